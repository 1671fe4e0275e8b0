"""The rows of the report's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Sensor
from skillclone.controllers.steps import Law
from skillclone.evaluation.results import Evaluation, figures
from skillclone.expr.logic import opposite, tightest
from skillclone.expr.nodes import all_of
from skillclone.expr.printing import format_expr
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Choice
from skillclone.models.rules import RuleList
from skillclone.models.trees import branches
from skillclone.reporting.runs import Run

MOST_POINTS = 200  # of a sweep
_BINS = 40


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

    sensor: Sensor
    bars: list[float]
    visited: tuple[float, float] | None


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
    for sensor in controller.sensors:
        bars, name = [], sensor.name
        if logs and 0 < (span := sensor.high - sensor.low) < np.inf:
            counts, _ = np.histogram((logs.table[name] - sensor.low) / span, _BINS, (0, 1))
            bars = (counts / max(counts.max(), 1)).tolist()
        columns = [run.table[name] for run in measured if name in run.table]
        visited = (min(map(np.min, columns)), max(map(np.max, columns))) if columns else None
        yield Coverage(sensor, bars, visited)


def results(evaluation: Evaluation) -> list[dict[str, str]]:
    """For each point of the sweep, its figures as the command prints them."""
    points = evaluation.points[:MOST_POINTS]
    return [dict(figures(point, brief=bool(point.settings))) for point in points]
