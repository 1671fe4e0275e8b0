"""A controller as a person reads it. Every number printed is the number that runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from skillclone.controllers.machine import find_machine
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.controllers.verdict import Estimate, Margin, Verdict
from skillclone.dynamics.model import PlantModel
from skillclone.expr.printing import format_expr
from skillclone.models.text import LevelText, model_lines
from skillclone.wording import aligned, bulleted, joined, printable

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

_CONTENDERS_SHOWN, _FIGURES_SHOWN = 6, 16
_MEASURES = ("margin", "duration", "final error", "settling time", "overshoot", "travel", "peak")


def rules(controller: Controller) -> str:
    lines = [
        f"{printable(controller.method).capitalize()} controller, "
        f"acting every {format_expr(controller.sample_time)} "
        + (printable(controller.time_unit) or "in the logs' time"),
        f"  reads {', '.join(map(_named, controller.sensors)) or 'nothing'}",
        *(f"  sets {_named(each)} {choices(each)}" for each in controller.actuators),
        "",
    ]
    return "\n".join([*lines, *(f"  {line}" for line in step_lines(controller))])


def describe(controller: Controller) -> str:
    parts = [rules(controller)]
    if controller.strategy:
        parts.append("\n".join(["The operator's strategy", *bulleted(controller.strategy)]))
    if controller.plant:
        parts.append("\n".join(plant_lines(controller.plant)))
    if controller.verdict.notes:
        parts.append("\n".join(["About the logs", *bulleted(controller.verdict.notes)]))
    parts.append("\n".join(verdict_lines(controller.verdict)))
    return "\n\n".join(parts)


def step_lines(
    controller: Controller, more: Callable[[Step], Iterable[str]] = lambda _: ()
) -> Iterator[str]:
    """The steps in order. A step's note is a comment above it, written once for a run of steps.

    `more` gives further lines to follow a step.
    """
    actuators = {actuator.name: actuator for actuator in controller.actuators}

    def level_text(target: str, level: float) -> str:
        actuator = actuators.get(target)
        worded = actuator and actuator.labels and level in actuator.levels
        return repr(actuator.logged(level)) if actuator and worded else format_expr(level)

    machine, note = find_machine(controller.steps), ""
    for step in controller.steps:
        if machine and step in machine.steps:
            yield from machine.lines(level_text) if step is machine.law else ()
            continue
        if step.note and step.note != note:
            yield f"# {printable(step.note)}"
        note = step.note
        yield from _one_step(step, level_text)
        yield from more(step)


def _one_step(step: Step, level_text: LevelText) -> Iterator[str]:
    if isinstance(step, Law):
        yield from model_lines(step.model, step.targets, level_text)
    elif isinstance(step, Signal):
        yield f"{format_expr(step.name)} = {format_expr(step.expr)}"
    else:
        yield from step.lines()


def plant_lines(plant: PlantModel) -> Iterator[str]:
    yield f"Plant equations, and how much held-out change they predict {plant.horizon} steps ahead"
    for equation in plant.equations:
        share = "   -" if equation.hidden else f"{max(equation.fit, 0):4.0%}"
        yield f"  {share}  {format_expr(equation.name)}' = {format_expr(equation.rate.expr())}"
        for word, stop in (("below", equation.floor), ("above", equation.ceiling)):
            if stop is not None:
                yield f"        {format_expr(equation.name)} cannot go {word} {format_expr(stop)}"
    for response in plant.responses:
        name, delays = format_expr(response.action), []
        if response.dead_time:
            delays.append(f"a dead time of {response.dead_time * plant.sample_time:.3g}")
        if response.weight < 1:
            delays.append(f"a lag of about {plant.sample_time * (1 / response.weight - 0.5):.2g}")
        if delays:
            yield f"        {name} takes effect after {' and '.join(delays)}"


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    yield f"Verdict: {verdict.trust}"
    yield from bulleted(verdict.reasons)
    if rows := [*_figure_rows(verdict)][:_FIGURES_SHOWN]:
        yield ""
        yield from aligned([("Mean (95% interval)", "Clone", "Operator"), *rows])
    if verdict.margins:
        yield ""
        yield from margin_lines(verdict.margins)
    if len(verdict.contenders) < 2:
        return
    shown = verdict.contenders[:_CONTENDERS_SHOWN]
    width = max(len(printable(each.name)) for each in shown) + 2
    yield ""
    rehearsed = shown[0].cost is not None
    headings = "Predicted success  Predicted cost" if rehearsed else "Held-out fit"
    yield f"  {'Candidate':{width}}  Rules  {headings}"
    for index, each in enumerate(shown):
        name = ("  " if index else "* ") + printable(each.name)
        predicted = f"{_figure(each.success, '.0%'):>17}  {_figure(each.cost, '.2f'):>14}"
        figures = predicted if rehearsed else f"{_figure(each.fit, '.1%'):>12}"
        yield f"  {name:{width}}  {each.rules:5}  {figures}"
    if len(verdict.contenders) > len(shown):
        yield f"    and {len(verdict.contenders) - len(shown)} more"


def margin_lines(margins: Sequence[Margin]) -> Iterator[str]:
    """A table of the margins, and then why any actuator has none."""
    rows, remarks = margin_table(margins)
    if rows:
        yield from aligned([("Margins at the goals", "Gain", "Phase (degrees)", "Delay"), *rows])
    yield from (f"  {each}" for each in remarks)


def margin_table(margins: Sequence[Margin]) -> tuple[list[tuple[str, str, str, str]], list[str]]:
    """Rows of the actuator, gain, phase and delay; and sentences on those that have no margin."""
    rows, lacking = [], dict[str, list[str]]()
    for each in margins:
        place = format_expr(each.actuator) + (f" in stage {each.stage}" if each.stage else "")
        if each.obstacle:
            lacking.setdefault(each.obstacle, []).append(place)
            continue
        gains = f"x{each.gain_low or 0:g} " + (
            f"to x{each.gain_high:g}" if each.gain_high else "and up"
        )
        phase, delay = ("any" if x is None else f"{x:g}" for x in (each.phase, each.delay))
        rows.append((place, gains, phase, delay))
    return rows, [
        f"No margin applies to {joined(each)}: {printable(why)}." for why, each in lacking.items()
    ]


def _figure_rows(verdict: Verdict) -> Iterator[tuple[str, str, str]]:
    """The figures that most often decide a review come first."""
    for measure in _MEASURES:
        for each in (figure for figure in verdict.figures if figure.measure == measure):
            name = f"{measure} of {each.subject}" if each.subject else measure
            yield name, _interval(each.clone), _interval(each.operator)


def _interval(estimate: Estimate | None) -> str:
    if estimate is None or estimate.low is None:
        return f"{estimate.mean:g}" if estimate else "-"
    return f"{estimate.mean:g} ({estimate.low:g} to {estimate.high:g})"


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _named(column: Sensor | Actuator) -> str:
    return format_expr(column.name) + (f" [{printable(column.unit)}]" if column.unit else "")


def choices(actuator: Actuator) -> str:
    """The values that it can take, in words."""
    if actuator.labels:
        return "to one of " + ", ".join(map(repr, actuator.labels))
    if actuator.levels:
        return "to the nearest of " + ", ".join(map(format_expr, actuator.levels))
    return f"within {format_expr(actuator.low)} to {format_expr(actuator.high)}"
