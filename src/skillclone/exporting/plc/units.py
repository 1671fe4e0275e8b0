"""The function block and its functions as data, from which the text and the XML are printed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from skillclone.controllers.schema import Actuator
from skillclone.exporting.columns import described, resting, titled
from skillclone.program.program import Assignment

if TYPE_CHECKING:
    from skillclone.exporting.plc.listing import StructuredTextListing

# What every block has besides its columns: the type, the first value, and what it is.
_CONTROLS = {
    "enable": ("BOOL", "TRUE", "while FALSE, the outputs and the memory stay as they are"),
    "reset": ("BOOL", "", "while TRUE, each call is the first of an episode"),
    "manual": ("BOOL", "", "while TRUE, each action follows its manual input"),
}
_REPORTS = {
    "fault": ("BOOL", "the rules could not act, so the actions hold, or follow in manual"),
    "fault_code": ("INT", "1: an input is NaN or infinite; 2: the rules have no finite value"),
    "out_of_range": ("BOOL", "an input lies outside what the logs covered; this is no fault"),
    "inputs_outside": ("INT", "how many do"),
    "stage": ("INT", "the stage that gave the latest actions, from 1; 0 without stages"),
}
PINS = (*_CONTROLS, *_REPORTS)

# Functions that the standard lacks, with their parameters and locals. A template has their bodies.
STAND_INS = {
    "finite": (("x",), ()),
    "floor": (("x",), ("whole",)),
    "atan2": (("y", "x"), ("angle",)),
    "tanh": (("x",), ("power", "excess")),
}


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    initial: str = ""
    comment: str = ""


@dataclass(frozen=True)
class Unit:
    """A program organisation unit: a function if it `returns` a type, or else a function block."""

    name: str
    returns: str
    inputs: list[Variable]
    outputs: list[Variable]
    locals: list[Variable]
    body: str


def units(code: StructuredTextListing) -> list[Unit]:
    """The block, after the functions that it calls."""
    block = _block(code)
    helpers = []
    for name, parameters, value in code.helpers():
        result = code.callee(name)
        lines = code.within([result, *parameters]).statements([Assignment(result, value)])
        helpers.append(_function(code, name, parameters, (), "\n".join(lines)))
    stand_ins = [
        _function(code, name, *variables, code.render("stand_ins.st", function=name))
        for name, variables in STAND_INS.items()
        if name in code.called or name == "finite"
    ]
    return [*stand_ins, *helpers, block]


def _function(
    code: StructuredTextListing,
    name: str,
    parameters: tuple[str, ...],
    others: tuple[str, ...],
    body: str,
) -> Unit:
    inputs, local = ([Variable(x, code.real) for x in names] for names in (parameters, others))
    returns = "BOOL" if name == "finite" else code.real
    return Unit(code.callee(name), returns, inputs, [], local, body.strip())


def _block(code: StructuredTextListing) -> Unit:
    controller, program, real = code.controller, code.program, code.real
    inputs = []
    for sensor in controller.sensors:
        port = code.ports[sensor.name]
        inputs.append(Variable(port, real, "", "" if titled(sensor) == port else titled(sensor)))
    inputs += [Variable(code.pins[pin], *rest) for pin, rest in _CONTROLS.items()]
    outputs, following = [], []
    for actuator in controller.actuators:
        port, given = code.ports[actuator.name], code.manual_ports[actuator.name]
        first = code.literal(resting(actuator))
        inputs.append(Variable(given, real, first, f"the value of {actuator.name} in manual"))
        outputs.append(Variable(port, real, first, described(actuator)))
        following.append((given, _follow(code, actuator)))
    for pin, (kind, comment) in _REPORTS.items():
        first = "1" if pin == "stage" and code.stage else ""
        outputs.append(Variable(code.pins[pin], kind, first, comment))
    memory = [Variable(code.name(x.name), real, code.literal(x.initial)) for x in program.memory]
    flag = Variable(code.name(code.tracking.manual), real, "", "1 until a manual step succeeds")
    work = [Variable(code.name(each.name), real) for each in program.assignments]
    body = code.render("block.st", following=following).strip()
    return Unit(code.title, "", inputs, outputs, [*memory, flag, *work], body)


def _follow(code: StructuredTextListing, actuator: Actuator) -> str:
    """The statements that set an output from its manual input."""
    port, given = code.ports[actuator.name], code.manual_ports[actuator.name]
    assignment = Assignment(port, actuator.limited(given))
    return "\n".join(code.within([port, given]).statements([assignment]))
