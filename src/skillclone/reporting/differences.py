"""The verdict's figures, as rows that set the clone beside the operator."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillclone.controllers.controller import Controller
from skillclone.controllers.verdict import Estimate, Figure

# Each measure in words, with those that most often decide a review first.
_MEASURES = {
    "margin": "Margin on {}",
    "duration": "Time to the finish",
    "settling time": "Settling time of {}",
    "final error": "Final error of {}",
    "travel": "Total movement of {}",
    "peak": "Peak of {}, from where it rests",
    "overshoot": "Overshoot of {}",
    "error": "Mean error of {}",
    "path": "Distance of {} from the operator's path",
    "moves": "Number of moves of {}",
}
_TIMES, _WITHOUT_UNIT = ("duration", "settling time"), ("margin", "moves")
_ALIKE = 1.25  # the ratio within which two figures are about the same


@dataclass(frozen=True)
class Difference:
    """`comparison` says in words how the clone's figure stands to the operator's."""

    name: str
    unit: str
    clone: Estimate | None
    operator: Estimate | None
    comparison: str


def differences(controller: Controller, units: Mapping[str, str]) -> list[Difference]:
    """Figures on the stated goals and the actions come before those on other states."""
    central = {"", *dict(controller.goals), *controller.actions}

    def rank(figure: Figure) -> tuple[bool, int]:
        aside = figure.measure in _MEASURES and figure.subject not in central
        is_error = figure.measure in ("settling time", "final error")
        return aside and is_error, [*_MEASURES, figure.measure].index(figure.measure)

    def unit(figure: Figure) -> str:
        if figure.measure in _TIMES:
            return controller.time_unit
        return "" if figure.measure in _WITHOUT_UNIT else units.get(figure.subject, "")

    return [
        Difference(
            _MEASURES.get(each.measure, "{1} of {0}").format(each.subject, each.measure),
            unit(each),
            each.clone,
            each.operator,
            _comparison(each.clone, each.operator),
        )
        for each in sorted(controller.verdict.figures, key=rank)
    ]


def _comparison(clone: Estimate | None, operator: Estimate | None) -> str:
    if clone is None:
        return "diverged"
    if operator is None or operator.mean <= 0 or clone.mean < 0:
        return ""
    ratio = clone.mean / operator.mean
    if 1 / _ALIKE < ratio < _ALIKE:
        return "about the same"
    if ratio < 1:
        return "over 99% less" if 0 < ratio < 0.01 else f"{1 - ratio:.0%} less"
    return f"{ratio - 1:.0%} more" if ratio < 2 else f"{ratio:,.1f} times as much"
