"""Widening a table: each predicate applied to the variables, then to the variables that it adds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.steps import Signal
from skillclone.errors import OptionError
from skillclone.expr.logic import is_test
from skillclone.expr.nodes import Call, Expr, names_in
from skillclone.fitting.background.literals import Variable, applied, bindings, result_of
from skillclone.fitting.background.predicates import Predicate
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

MOST_DEPTH = 4
MOST_FEATURES = 100  # new ones

_ROUNDING = 1e-9  # of a column's largest value


@dataclass(frozen=True)
class Widened:
    """What background knowledge adds.

    Attributes:
        features: The new features, shallowest first, and then the variables. Learners take the
            earlier of equals, so `x - goal` is preferred to `x` and `goal`.
        steps: The signals that the new features name, in order.
        table: The table with a column for each of those signals.
    """

    features: tuple[Expr, ...]
    steps: tuple[Signal, ...]
    table: dict[str, Array]


def widen(
    predicates: Sequence[Predicate],
    variables: Sequence[Variable],
    table: Mapping[str, Array],
    *,
    depth: int = 1,
    edges: Indices | None = None,
    taken: Iterable[str] = (),
) -> Widened:
    """The features that `predicates` give, up to `depth` literals deep.

    What is undefined on some row, constant, or a copy or mirror image of another feature is left
    out. `edges` marks the stretches for operators with memory, as in `run_rows`. New names avoid
    the table's columns and those `taken`.

    Raises:
        OptionError: A predicate fits no variables, or there would be over `MOST_FEATURES`.
    """
    if not (isinstance(depth, Integral) and 1 <= depth <= MOST_DEPTH):
        raise OptionError(f"The depth must be from 1 to {MOST_DEPTH}, not {depth!r}.")
    widener = _Widener(variables, table, edges, Names([*table, *taken]))
    known, newest, unused = list(variables), set(variables), list(predicates)
    for _ in range(depth):
        added = []
        for predicate in predicates:
            for bound in bindings(predicate, known):
                if newest.intersection(bound.values()):
                    unused = [each for each in unused if each is not predicate]
                    added += widener.add(predicate, bound)
        known, newest = known + added, set(added)
    if unused:
        raise OptionError(
            f"No variables have the types that {unused[0].name} needs. What it adds, subtracts or "
            "compares must share a type, as a state does with its set-point column. Name such a "
            "goal, or state the parameters' types, as in 'leq(A: x, B: y) = A <= B'."
        )
    features = (*widener.features, *(variable.name for variable in variables))
    return Widened(features, tuple(widener.steps), widener.table)


class _Widener:
    def __init__(
        self,
        variables: Sequence[Variable],
        table: Mapping[str, Array],
        edges: Indices | None,
        names: Names,
    ) -> None:
        self.features: list[Expr] = []
        self.steps: list[Signal] = []
        self.table = dict(table)
        self._edges, self._names = edges, names
        self._constant = {name for name, column in table.items() if np.ptp(column) == 0}
        # Columns are compared by a few random sums of their rows.
        rows = len(next(iter(table.values())))
        self._mixture = np.random.default_rng(0).standard_normal((3, rows)) / rows**0.5
        self._given = [self._sketch(table[variable.name]) for variable in variables]
        self._added: list[Array] = []

    def add(self, predicate: Predicate, bound: Mapping[str, Variable]) -> list[Variable]:
        """Keep a literal if it is new. Returns the variable that it adds, if any."""
        expr = applied(predicate.body, bound)
        column = np.ascontiguousarray(evaluate([expr], self.table, self._edges)[:, 0])
        if not self._is_new(expr, column):
            return []
        if len(self.features) == MOST_FEATURES:
            raise OptionError(
                f"The background knowledge gives over {MOST_FEATURES} new features. "
                "Lower the depth, state the parameters' types, or use fewer predicates."
            )
        self._added.append(self._sketch(column))
        if (
            isinstance(expr, Call)
            and is_test(expr)
            and all(isinstance(each, str) for each in expr.arguments)
        ):
            self.features.append(expr)  # x <= goal says more than any name would
            return []
        name = self._names.fresh("_".join([predicate.name, *(v.name for v in bound.values())]))
        self.features.append(name)
        self.steps.append(Signal(name, expr))
        self.table[name] = column
        return [] if is_test(expr) else [result_of(predicate, bound, name)]

    def _is_new(self, expr: Expr, column: Array) -> bool:
        if not np.isfinite(column).all():
            return False
        tolerance = _ROUNDING * np.abs(column).max()
        if np.ptp(column) <= tolerance:
            return False
        # If the logs hold one goal, 0, then x - goal copies x there but not for any other goal.
        rivals = self._added + ([] if self._constant & {*names_in(expr)} else self._given)
        sketch, others = self._sketch(column), np.reshape(rivals, (-1, len(self._mixture)))
        return all(
            np.abs(others - sign * sketch).max(axis=1).min(initial=np.inf) > tolerance
            for sign in (1, -1)
        )

    def _sketch(self, column: Array) -> Array:
        """Tests count as 1 and -1, which makes an opposite a mirror image."""
        is_boolean = np.all((column == 0) | (column == 1))
        return self._mixture @ (2 * column - 1 if is_boolean else column)
