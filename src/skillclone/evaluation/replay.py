"""`evaluate_logs`: how closely a controller's actions follow those in other logs."""

import dataclasses
import math
from typing import Unpack

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.controllers.batch import levels_down
from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import targets_of
from skillclone.errors import LogError, OptionError, unknown
from skillclone.evaluation.results import json_text
from skillclone.evaluation.wiring import match, same_pace
from skillclone.files import PathLike
from skillclone.logs.actions import defined_actions
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.names import find_parts, given
from skillclone.logs.options import LogOptions, LogSource
from skillclone.logs.reading import read_logs
from skillclone.logs.sources import items_of
from skillclone.program.builder import Names
from skillclone.program.program import Program
from skillclone.wording import aligned, counted, printable

_CAVEATS = (
    "Following the logs does not show that it works in closed loop.",
    "Nor does straying show that it fails: refinement moves a clone away from its operator.",
)


class Agreement(Struct, frozen=True):
    """For a continuous action, the root mean square `error` and the share of variance `explained`.

    For a discrete one, the shares of rows that `match` and that hold the `commonest` value.
    """

    error: float | None = None
    explained: float | None = None
    match: float | None = None
    commonest: float | None = None

    def __str__(self) -> str:
        if self.match is not None:
            return f"matches in {self.match:.1%} of rows; the commonest value, {self.commonest:.1%}"
        error = f"root mean square error {self.error:.4g}"
        if self.explained is None:
            return error
        if self.explained < 0:
            return f"{error}; further off than a constant would be"
        return f"{error}; explains {self.explained:.1%} of the variance"


class Replay(Struct, frozen=True):
    """`undefined` counts the rows without a finite action, which `actions` leaves out.

    `out_of_range` is, for each input, the share of rows outside what the controller's logs covered.
    """

    episodes: int
    rows: int
    actions: dict[str, Agreement]
    undefined: int
    out_of_range: dict[str, float]
    notes: tuple[str, ...]

    def to_json(self) -> str:
        return json_text(self)

    def __str__(self) -> str:
        rows = [(name, str(agreement)) for name, agreement in self.actions.items()]
        rows += [
            (name, f"lies outside what the controller's logs covered in {share:.1%} of rows")
            for name, share in self.out_of_range.items()
            if share
        ]
        lines = [
            f"Replay of {counted(self.rows, 'row')} in {counted(self.episodes, 'episode')}",
            "",
            *aligned(rows),
            "",
        ]
        if self.undefined:
            lines.append(f"The rules had no finite value in {counted(self.undefined, 'row')}.")
        return "\n".join(map(printable, [*lines, *self.notes, *_CAVEATS]))

    __repr__ = __str__


def evaluate_logs(
    controller: Controller | PathLike, logs: LogSource, **options: Unpack[LogOptions]
) -> Replay:
    """Replay `controller` down `logs`. It knows its own columns; `options` say the rest."""
    controller = loaded(controller)
    data = logs_for(controller, logs, options)
    readings = data.columns([_spelling(name, data) for name in controller.inputs])
    logged = np.column_stack([_logged(actuator, data) for actuator in controller.actuators])
    levels = levels_down(looking_on(controller.program), np.c_[readings, logged], data.edges)
    undefined = np.isnan(levels[:, 0])
    scored = ~undefined
    scored[data.unacted] = False
    actions = {
        actuator.name: _agreement(actuator, levels[scored, at], logged[scored, at])
        for at, actuator in enumerate(controller.actuators)
        if scored.any()
    }
    outside = {
        sensor.name: float(np.mean((column < sensor.low) | (column > sensor.high)))
        for sensor, column in zip(controller.sensors, readings.T, strict=True)
    }
    return Replay(data.episode_count, len(data), actions, int(undefined.sum()), outside, data.notes)


def logs_for(
    controller: Controller, logs: LogSource, options: LogOptions, *, whole: bool = False
) -> Demonstrations:
    """The logs under the controller's roles: its own columns or, if `whole`, all and its goals."""
    known: LogOptions = {
        "actions": controller.actions,
        "states": controller.inputs,
        "angles": {name: math.tau for name in controller.angles if name in controller.inputs},
        "discrete": [each.name for each in controller.actuators if each.levels],
        "continuous": [each.name for each in controller.actuators if not each.levels],
    }
    if whole:
        del known["states"]
        known["goals"] = dict(controller.goals)
        known["angles"] = dict.fromkeys(controller.angles, math.tau) | dict(controller.periods)
        known["limits"] = {a.name: (a.low, a.high) for a in controller.actuators if not a.levels}
    # An action that the logs lack must be defined again, as NAME=change(COLUMN).
    if defined := defined_actions(options):
        others = [
            name for name in controller.actions if not any(find_parts(d, [name]) for d in defined)
        ]
        options["actions"] = [*given(options, "actions"), *others]
    if ("goals" if whole else "states") in options or ("actions" in options and not defined):
        raise OptionError(
            f"The controller names its own actions and {'goals' if whole else 'states'}. "
            "Leave those options out."
        )
    items = items_of(logs)
    ready = all(isinstance(item, Demonstrations) for item in items)
    data = read_logs(items, **(options if ready else known | options))
    # Logs with no time column have a sample time of 1, and are taken on trust.
    timed = data.sample_time != 1 or options.get("time")
    if timed and not same_pace(data.sample_time, controller.sample_time):
        raise LogError(
            f"The controller acts every {controller.sample_time:g} time units, but the logs have a "
            f"row every {data.sample_time:g}. Use --sample-time {controller.sample_time:g}."
        )
    if whole:
        data = _as_the_controller_has_them(controller, data)
    return data


def _as_the_controller_has_them(controller: Controller, data: Demonstrations) -> Demonstrations:
    """`data` with the controller's own spellings, sample time, limits and words.

    A column that only shares its name with one of the controller's signals gets another.
    """
    aimed = [name for pair in controller.goals for name in pair if isinstance(name, str)]
    own = [*controller.inputs, *controller.actions, *aimed]
    signals = targets_of(controller.steps)
    fresh = Names([*data.table, *signals]).fresh
    names = {name: fresh(f"{name}_logged") if name in signals else name for name in data.table}
    names |= {_spelling(name, data): name for name in own}
    table = {names[name]: column for name, column in data.table.items()}
    return dataclasses.replace(
        data,
        table=table | {each.name: _logged(each, data) for each in controller.actuators},
        states=tuple(names[name] for name in data.states),
        goals={names[n]: names[g] if isinstance(g, str) else g for n, g in data.goals.items()},
        actuators=controller.actuators,
        angles=tuple(names[name] for name in data.angles),
        periods={names[name]: period for name, period in data.periods.items()},
        disturbances=tuple(names[name] for name in data.disturbances),
        sample_time=controller.sample_time,
        units={names.get(name, name): unit for name, unit in data.units.items()},
    )


def _spelling(name: str, data: Demonstrations) -> str:
    if found := match(name, data.table):
        return found
    raise LogError(unknown("column", name, data.table))


def looking_on(program: Program) -> Program:
    """`program` with the logged actions as further inputs, which it remembers in place of its own.

    The plant answered the logged actions. A controller that took them for its own would blame the
    difference on the plant, and drift.
    """
    names = Names([*program.inputs, *(each.name for each in program.assignments + program.memory)])
    own = {action: names.fresh(action) for action in program.outputs}
    assignments = (
        replace(each, name=own.get(each.name, each.name)) for each in program.assignments
    )
    return Program((*program.inputs, *own), program.memory, (*assignments,), (*own.values(),))


def _logged(ours: Actuator, data: Demonstrations) -> Array:
    """The logged action, with words as the controller's levels, and -1 for a word new to it."""
    name = _spelling(ours.name, data)
    words = next(each.labels for each in data.actuators if each.name == name)
    if bool(ours.labels) != bool(words):
        raise LogError(f"{ours.name!r} holds words on one side, and numbers on the other.")
    if not words:
        return data.table[name]
    levels = [ours.labels.index(word) if word in ours.labels else -1 for word in words]
    return np.array(levels, dtype=float)[data.table[name].astype(int)]


def _agreement(actuator: Actuator, given: Array, logged: Array) -> Agreement:
    if actuator.levels:
        commonest = np.unique(logged, return_counts=True)[1].max() / len(logged)
        return Agreement(match=float(np.mean(given == logged)), commonest=float(commonest))
    squared, variance = float(np.mean((given - logged) ** 2)), float(np.var(logged))
    explained = 1 - squared / variance if np.ptp(logged) else None
    return Agreement(error=squared**0.5, explained=explained)
