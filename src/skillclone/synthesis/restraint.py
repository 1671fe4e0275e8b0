"""Sparing an actuator: a dead band, as people keep; a filter; and rest once a mode comes on."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.controllers.machine import find_machine
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.expr.nodes import any_of, call
from skillclone.expr.numbers import rounded, significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, Split
from skillclone.preprocessing.episodes import before_events
from skillclone.problem.parameters import SPREAD, positive
from skillclone.problem.problem import Problem
from skillclone.program.builder import Names

_SELDOM = 0.5  # the share of the steps in which an operator who uses a dead band moves
_BAND_NOTE = "The actuator is left alone until a move is worth it"
_NOISY = 0.5  # a sensor's noise, against how much the state itself moves at rest
_FILTER = 0.7
_FILTER_NOTE = "A filter, which keeps the sensors' noise from the actuator"
_ROUNDING = 0.02  # of an actuator's range


def with_restraint(steps: Sequence[Step], problem: Problem, names: Names) -> tuple[Step, ...]:
    """The steps, with a dead band on each continuous action that the operator mostly left alone,
    or else a filter on it if the sensors are noisy."""
    logs, result = problem.logs, list[Step]()
    noisy = any(
        each.std() > _NOISY * problem.variables[n].wobble for n, each in problem.noise.items()
    )
    bands = {each.name: _band(logs, each) for each in logs.actuators if not each.levels}
    restrained = [name for name, band in bands.items() if band or noisy]
    for step in steps:
        if not isinstance(step, Law):
            result.append(step)
            continue
        asked = {n: names.fresh(f"{n}_asked") for n in step.targets if n in restrained}
        result.append(replace(step, targets=tuple(asked.get(n, n) for n in step.targets)))
        for name, wish in asked.items():
            held = call("previous", name)
            if band := bands[name]:
                width = positive(band, 2 * SPREAD, idle=0.0)
                worth = call("gt", call("abs", call("sub", wish, held)), width)
                result.append(Signal(name, call("where", worth, wish, held), _BAND_NOTE))
            else:
                move = call("mul", positive(_FILTER, high=1, idle=1.0), call("sub", wish, held))
                result.append(Signal(name, call("add", held, move), _FILTER_NOTE))
    return tuple(result)


def _band(logs: Demonstrations, actuator: Actuator) -> float:
    """Half the operator's usual move; or 0, if they moved the actuator most of the time."""
    values = logs.table[actuator.name]
    free = (logs.rows_before > 0) & (actuator.low < values) & (values < actuator.high)
    moves = np.abs(np.diff(values, prepend=0))[free]
    seldom = moves.any() and np.mean(moves > 0) < _SELDOM
    return significant(np.median(moves[moves > 0]) / 2, 2) if seldom else 0.0


def with_modes(
    steps: Sequence[Step], logs: Demonstrations, modes: Sequence[str]
) -> tuple[Step, ...]:
    """While any of the `modes` is on, the actions take the values that the operator then kept."""
    after = ~before_events(logs, list(modes)) if modes else np.zeros(0, dtype=bool)
    if not after.any() or find_machine(steps):  # whose own tests may read the modes
        return tuple(steps)
    kept = {}
    for each in logs.actuators:
        values, counts = np.unique(logs.table[each.name][after], return_counts=True)
        usual = rounded(np.median(logs.table[each.name][after]), _ROUNDING * (each.high - each.low))
        kept[each.name] = float(values[counts.argmax()]) if each.levels else usual

    def guarded(step: Step) -> Step:
        if (
            not isinstance(step, Law)
            or isinstance(step.model, RuleList)
            or step.targets[0] not in kept
        ):
            return step
        rest = Leaf(tuple(Linear((), kept[name]) for name in step.targets), int(after.sum()))
        return replace(step, model=Split(any_of(modes), rest, step.model))

    return tuple(map(guarded, steps))
