"""The rows of the report's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Law
from skillclone.expr.logic import opposite, tightest
from skillclone.expr.nodes import all_of
from skillclone.expr.printing import format_expr
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Choice
from skillclone.models.rules import RuleList
from skillclone.models.trees import branches
from skillclone.reporting.runs import Run

_BINS = 40
_NEAR, _DIGITS_SHOWN = 0.02, 4  # a share of a range, and the digits of its ends


@dataclass(frozen=True)
class Support:
    """One rule: when it applies, the rows that it was fitted to, and its error on them."""

    condition: str
    rows: int
    error: str


@dataclass(frozen=True)
class Coverage:
    """`bars` counts logged rows from low to high, as shares of the tallest.

    `visited` is the range that the drawn closed-loop runs spanned.
    """

    name: str
    low: float
    high: float
    bars: list[float]
    visited: tuple[float, float] | None

    @property
    def outside(self) -> bool:
        """Whether the runs left the logged range by enough to matter, and to be seen."""
        least, most = self.visited or (self.low, self.high)
        rounding = max(abs(self.low), abs(self.high)) * 10 ** (1 - _DIGITS_SHOWN)
        return max(self.low - least, most - self.high) > _NEAR * (self.high - self.low) + rounding


def supports(controller: Controller) -> Iterator[tuple[str, list[Support]]]:
    """The targets and rules of each law that knows its support."""
    for step in controller.steps:
        rules = [*_supports(step)] if isinstance(step, Law) else []
        if any(rule.rows for rule in rules):
            yield ", ".join(map(format_expr, step.targets)), rules


def _supports(law: Law) -> Iterator[Support]:
    model = law.model
    if isinstance(model, RuleList):
        for rule in model.rules:
            rows, right = sum(rule.counts), rule.counts[model.levels.index(rule.level)]
            error = f"{1 - right / rows:.1%} wrong" if rows else ""
            yield Support(format_expr(all_of(rule.conditions)), rows, error)
        return
    for path, leaf in branches(model):
        tests = tightest(test if holds else opposite(test) for test, holds in path)
        errors = (
            f"{error:.1%} wrong" if isinstance(formula, Choice) else f"{error:.3g}"
            for formula, error in zip(leaf.formulas, leaf.errors, strict=False)
        )
        condition = format_expr(all_of(tests)) if tests else "always"
        yield Support(condition, leaf.support, ", ".join(errors))


def coverage(
    controller: Controller, logs: Demonstrations | None, measured: Sequence[Run]
) -> Iterator[Coverage]:
    """A row for each input and, with `logs`, for each continuous action."""
    ranges = {each.name: (each.low, each.high) for each in controller.sensors}
    for name in (each.name for each in controller.actuators if not each.levels):
        if logs:
            ranges[name] = logs.table[name].min(), logs.table[name].max()
    for name, (low, high) in ranges.items():
        bars = []
        if logs and 0 < (span := high - low) < np.inf:
            counts, _ = np.histogram((logs.table[name] - low) / span, _BINS, (0, 1))
            bars = (counts / max(counts.max(), 1)).tolist()
        columns = [run.table[name] for run in measured if name in run.table]
        visited = (min(map(np.min, columns)), max(map(np.max, columns))) if columns else None
        yield Coverage(name, low, high, bars, visited)
