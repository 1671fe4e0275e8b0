"""Fitting model trees."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real

import numpy as np

from skillclone import limits
from skillclone.arrays import Array
from skillclone.errors import OptionError
from skillclone.expr.nodes import Expr
from skillclone.expr.numbers import between
from skillclone.fitting.cuts import is_boolean, side_of_cut
from skillclone.fitting.examples import Examples
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.growth import Division, Node, grow
from skillclone.fitting.trees.pruning import choose_m, surviving
from skillclone.fitting.trees.revision import grow_and_revise
from skillclone.models.trees import Leaf, Split, Tree


def fit_tree(
    examples: Examples,
    targets: Array,
    *,
    tests: Sequence[Expr] | None = None,
    regressors: Sequence[Expr] | None = None,
    max_leaves: int = 8,
    min_leaf: int | None = None,
    m: float | None = None,
) -> Tree:
    """A revised and pruned tree with a sparse linear formula for each target in each leaf.

    Args:
        examples: The features and weights. Rows of no weight are ignored.
        targets: (row, target). They share one tree, and each counts in units of its spread.
        tests: The features that may be split on; by default all.
        regressors: The features that leaves may use; by default all.
        max_leaves: The size of the tree before pruning.
        min_leaf: The fewest rows in a leaf; by default a few more than it has coefficients.
        m: How hard to prune, from 0 up. By default it is chosen on held-out episodes.
    """
    if m is not None and not (isinstance(m, Real) and m >= 0):
        raise OptionError(f"m must be a number from 0 up, not {m!r}.")
    design = Design(examples, targets, tests, regressors)
    min_leaf = _checked_min_leaf(design, max_leaves, min_leaf)
    root = grow_and_revise(design, max_leaves, min_leaf)
    if m is None:
        m = choose_m(design, root, max_leaves, min_leaf) if root.division else 0.0
    keeps = surviving(root, np.array([m])) if m < np.inf else {}
    return _Writer(design).tree(root, [node for node, keep in keeps.items() if keep[0]])


def grow_trees(
    examples: Examples,
    targets: Array,
    *,
    tests: Sequence[Expr] | None = None,
    regressors: Sequence[Expr] | None = None,
    max_leaves: int = 8,
    min_leaf: int | None = None,
) -> list[Tree]:
    """The nested, unpruned trees of 1, 2, ... leaves from one greedy growth. See `fit_tree`.

    The list stops short of `max_leaves` once no split would pay for the terms that it adds.
    """
    design = Design(examples, targets, tests, regressors)
    min_leaf = _checked_min_leaf(design, max_leaves, min_leaf)
    growth = grow(design, np.arange(len(design.matrix)), max_leaves, min_leaf)
    root, divided, writer = growth.root, growth.divided, _Writer(design)
    return [writer.tree(root, divided[:count]) for count in range(len(divided) + 1)]


def _checked_min_leaf(design: Design, max_leaves: int, min_leaf: int | None) -> int:
    if not (isinstance(max_leaves, Integral) and 1 <= max_leaves <= limits.RULES):
        raise OptionError(f"max_leaves must be from 1 to {limits.RULES}, not {max_leaves!r}.")
    if min_leaf is None:
        return design.width + 10
    if not (isinstance(min_leaf, Integral) and min_leaf >= 1):
        raise OptionError(f"min_leaf must be a whole number from 1 up, not {min_leaf!r}.")
    return int(min_leaf)


class _Writer:
    """Turns grown nodes into trees, rounding each leaf and threshold only once."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._leaves: dict[Node, Leaf] = {}
        self._tests: dict[Node, tuple[Expr, bool]] = {}

    def tree(self, node: Node, divided: Collection[Node]) -> Tree:
        if node.division and node in divided:
            if node not in self._tests:
                self._tests[node] = self._test(node.division)
            test, upper = self._tests[node]
            sides = self.tree(node.division.lower, divided), self.tree(node.division.upper, divided)
            return Split(test, sides[upper], sides[not upper])
        if node not in self._leaves:
            self._leaves[node] = self._design.leaf(node.coefficients, node.gram, len(node.rows))
        return self._leaves[node]

    def _test(self, division: Division) -> tuple[Expr, bool]:
        """The test, and whether it holds on the upper side.

        It names the smaller side, which is less often split again, so that trees print flat.
        """
        examples, column = self._design.examples, division.column
        values = examples.values[:, column]
        low, high = values[division.lower.rows].max(), values[division.upper.rows].min()
        upper = is_boolean(examples, column) or len(division.upper.rows) < len(division.lower.rows)
        return side_of_cut(examples, column, between(low, high), upper=upper), upper
