"""An FMU's variables, and its time."""

import math
from dataclasses import dataclass, replace

from skillclone.controllers.controller import Controller
from skillclone.exporting.columns import described, resting
from skillclone.expr.printing import format_expr
from skillclone.program.builder import Names
from skillclone.wording import printable

_SECONDS = {
    word + plural: seconds
    for seconds, spellings in [
        (1e-9, "ns nanosecond"),
        (1e-6, "us \u00b5s \u03bcs usec microsecond"),
        (1e-3, "ms msec millisecond"),
        (60.0, "min minute"),
        (3600.0, "h hr hour"),
        (86400.0, "d day"),
    ]
    for word in spellings.split()
    for plural in ("", "s")
}
_REPORTS = {
    "fault": "1: an input is NaN or infinite; 2: the rules have no finite value. The actions hold.",
    "out_of_range": "How many inputs lie outside what the logs covered",
    "stage": "The stage that gave the latest actions, from 1; 0 without stages",
}


@dataclass(frozen=True)
class Variable:
    name: str
    causality: str
    type: str
    description: str
    start: float = 0.0
    unit: str = ""


def variables(controller: Controller) -> list[Variable]:
    """The sensors, `manual` and its values, the actions and the reports, by value reference."""
    columns = controller.inputs + controller.actions
    names = Names(columns)
    # XML cannot hold every character, and a name may have no line break or tab.
    shown = {
        x: x if x and x.isprintable() else names.fresh(printable(x) or "value") for x in columns
    }
    sensors = [
        Variable(
            shown[each.name],
            "input",
            "Real",
            f"The logs covered {format_expr(each.low)} to {format_expr(each.high)}",
            middle if math.isfinite(middle := each.low / 2 + each.high / 2) else 0.0,
            printable(each.unit),
        )
        for each in controller.sensors
    ]
    actions = [
        Variable(shown[x.name], "output", "Real", described(x), resting(x), printable(x.unit))
        for x in controller.actuators
    ]
    manual = Variable(names.fresh("manual"), "input", "Boolean", "Follow the manual inputs")
    actuals = [
        replace(each, name=names.fresh(f"{each.name}_manual"), causality="input")
        for each in actions
    ]
    reports = [Variable(names.fresh(x), "output", "Integer", text) for x, text in _REPORTS.items()]
    return [*sensors, manual, *actuals, *actions, *reports]


def period(controller: Controller) -> float:
    """The sample time in seconds, as a simulator counts. An unknown unit is taken as seconds."""
    return float(controller.sample_time * _SECONDS.get(controller.time_unit.lower(), 1.0))
