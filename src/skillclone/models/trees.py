"""Model trees. A single leaf is a plain linear law; several targets share one tree's tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import Struct

from skillclone.expr.nodes import Expr
from skillclone.models.formulas import Choice, Formula, Linear


class Leaf(Struct, frozen=True, tag="leaf"):
    """One formula for each target.

    `support` counts the rows it was fitted to. `errors` gives, for each target, the root mean
    square error on them, or for a choice the share that it gets wrong.
    """

    formulas: tuple[Formula, ...]
    support: int = 0
    errors: tuple[float, ...] = ()


class Split(Struct, frozen=True, tag="split"):
    test: Expr
    yes: Tree
    no: Tree


Tree = Leaf | Split
Path = tuple[tuple[Expr, bool], ...]  # each test on the way to a leaf, and how it came out


def branches(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    """Each leaf, with the tests that lead to it."""
    if isinstance(tree, Leaf):
        yield path, tree
    else:
        yield from branches(tree.yes, (*path, (tree.test, True)))
        yield from branches(tree.no, (*path, (tree.test, False)))


def rewritten(
    tree: Tree, each_sum: Callable[[Linear, int | None], Linear], each_test: Callable[[Expr], Expr]
) -> Tree:
    """`tree` with other sums and tests. A sum comes with its target's index, or None if a score."""
    if isinstance(tree, Split):
        yes, no = (rewritten(side, each_sum, each_test) for side in (tree.yes, tree.no))
        return Split(each_test(tree.test), yes, no)
    formulas = (
        each_sum(each, index)
        if isinstance(each, Linear)
        else Choice(each.levels, tuple(each_sum(score, None) for score in each.scores))
        for index, each in enumerate(tree.formulas)
    )
    return Leaf(tuple(formulas), tree.support, tree.errors)
