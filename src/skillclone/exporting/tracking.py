"""A controller's program with a manual mode, from which it takes over without a bump.

In manual each action is the actuator's given value, so delays and observers see what the plant
got. The first automatic step repeats that value. After it, with `auto` what the rules ask for,

    action = the value nearest to the last action between auto and auto + FADE*(the last gap)
    gap    = action - auto

So the gap shrinks at least geometrically, and an action always lies between its last value and what
the rules ask for. A plain offset would not do, as a law that adds to its last action sums it up.

An action that a requirement names does not fade, as that could carry it beyond its bound. It obeys
the rules at once, and a bound on its change then starts from the manual value.
"""

from dataclasses import dataclass

from skillclone.controllers.controller import Controller
from skillclone.controllers.machine import find_machine
from skillclone.controllers.schema import Actuator
from skillclone.controllers.takeover import FADE
from skillclone.exporting.accumulators import accumulators
from skillclone.expr.nodes import Expr, call, names_in, total
from skillclone.program.builder import Names
from skillclone.program.program import Assignment, Memory, Program

_FOLLOW_NOTE = "Follow the actuator in manual, and then close the gap to the rules"
_HOLD_NOTE = "In manual, nothing winds up"


@dataclass(frozen=True)
class Tracking:
    """`program` reads the controller's inputs, then `manual`, then `actuals`, one for each action.

    Until `manual` is first set it acts bit for bit as the controller does. `stage` is the memory
    cell that holds a state machine's stage, or 0 before the first step.
    """

    program: Program
    manual: str
    actuals: tuple[str, ...]
    stage: Memory | None


def with_tracking(controller: Controller) -> Tracking:
    """The controller's program, extended to follow the actuators while they are in manual."""
    plain = controller.program
    extension = _Extension(plain)
    actuators = {each.name: each for each in controller.actuators}
    bounded = names_in(*controller.specification.requirements)
    for assignment in plain.assignments:
        if actuator := actuators.get(assignment.name):
            # A discrete action has no way between its levels.
            fades = not (actuator.levels or actuator.name in bounded)
            extension.follow(actuator, assignment.expr, fades=fades)
        else:
            extension.assignments.append(assignment)
    for cell, gains in accumulators(controller).items():
        extension.hold(cell, gains)

    machine = find_machine(controller.steps)
    stages = [cell.name for cell in plain.memory if machine and cell.source == machine.stage]
    actuals = tuple(extension.actuals.values())
    program = Program(
        (*plain.inputs, extension.manual, *actuals),
        tuple(extension.memory.values()),
        tuple(extension.assignments),
        plain.outputs,
    )
    stage = extension.memory[stages[0]] if stages else None
    return Tracking(program, extension.manual, actuals, stage)


class _Extension:
    def __init__(self, plain: Program) -> None:
        self._names = Names([*plain.inputs, *(x.name for x in plain.assignments + plain.memory)])
        self.manual = self._names.fresh("manual")
        self.actuals = {name: self._names.fresh(f"{name}_manual") for name in plain.outputs}
        self.memory = {cell.name: cell for cell in plain.memory}
        self.assignments: list[Assignment] = []

    def follow(self, actuator: Actuator, wanted: Expr, *, fades: bool) -> None:
        """Assign the action. Unless it `fades`, it switches from manual to the rules at once."""
        name = actuator.name
        given = actuator.limited(self.actuals[name])
        auto = self._let(f"{name}_auto", wanted)
        if not fades:
            either = call("where", self.manual, given, auto)
            self.assignments.append(Assignment(name, either, "Follow the actuator in manual"))
            return
        gap = self._names.fresh(f"{name}_gap")
        last, last_gap = self._before(name), self._before(gap)
        reach = call("add", auto, call("mul", FADE, last_gap))
        closing = call("clip", last, call("min", auto, reach), call("max", auto, reach))
        automatic = call(
            "where", self._before(self.manual), last, call("where", last_gap, closing, auto)
        )
        self.assignments += [
            Assignment(name, call("where", self.manual, given, automatic), _FOLLOW_NOTE),
            Assignment(gap, call("sub", name, auto)),
        ]

    def hold(self, cell: Memory, gains: dict[tuple[str, str], float]) -> None:
        """In manual, keep `cell` still, or move it by `gains` on each (action - its wish)."""
        moves = [call("mul", gain, call("sub", *pair)) for pair, gain in gains.items()]
        held = total([cell.source, *moves]) if moves else cell.name
        either = call("where", self.manual, held, cell.source)
        source = self._let(f"{cell.source}_kept", either, _HOLD_NOTE)
        self.memory[cell.name] = Memory(cell.name, cell.initial, source)

    def _let(self, wish: str, expr: Expr, note: str = "") -> str:
        self.assignments.append(Assignment(self._names.fresh(wish), expr, note))
        return self.assignments[-1].name

    def _before(self, name: str) -> str:
        """A cell that holds what `name` held a step ago."""
        for cell in self.memory.values():
            if cell.source == name:
                return cell.name
        cell = Memory(self._names.fresh(f"{name}_before"), 0.0, name)
        self.memory[cell.name] = cell
        return cell.name
