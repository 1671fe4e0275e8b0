"""`evaluate_logs`: how closely a controller's actions follow those in other logs."""

from typing import Unpack

import numpy as np
from msgspec import Struct

from skillclone.arrays import Array
from skillclone.controllers.batch import levels_down
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError, unknown
from skillclone.evaluation.results import aligned, json_text
from skillclone.evaluation.wiring import match, same_pace
from skillclone.expr.printing import printable
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import LogOptions, LogSource
from skillclone.logs.reading import read_logs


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
        share = "" if self.explained is None else f"; explains {self.explained:.1%} of the variance"
        return f"root mean square error {self.error:.4g}{share}"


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
            f"Replay of {self.rows:,} rows in {self.episodes} episode(s)",
            "",
            *aligned(rows),
            "",
        ]
        if self.undefined:
            lines.append(f"The rules had no finite value in {self.undefined:,} row(s).")
        lines += [*self.notes, "Following the logs does not show that it works in closed loop."]
        return "\n".join(map(printable, lines))


def evaluate_logs(controller: Controller, logs: LogSource, **options: Unpack[LogOptions]) -> Replay:
    """Replay `controller` down `logs`. It knows its own columns; `options` say the rest."""
    known: LogOptions = {
        "actions": controller.actions,
        "states": controller.inputs,
        "angles": [name for name in controller.angles if name in controller.inputs],
        "discrete": [each.name for each in controller.actuators if each.levels],
        "continuous": [each.name for each in controller.actuators if not each.levels],
    }
    data = read_logs(logs, **(known | options))
    # Logs with no time column have a sample time of 1, and are taken on trust.
    timed = data.sample_time != 1 or options.get("time")
    if timed and not same_pace(data.sample_time, controller.sample_time):
        raise LogError(
            f"The controller acts every {controller.sample_time:g} time units, but the logs have a "
            f"row every {data.sample_time:g}. Use --sample-time {controller.sample_time:g}."
        )
    readings = data.columns([_spelling(name, data) for name in controller.inputs])
    levels = levels_down(controller, readings, data.edges)
    undefined = np.isnan(levels[:, 0])
    scored = ~undefined
    scored[data.unacted] = False
    theirs = {actuator.name: actuator for actuator in data.actuators}
    actions = {}
    for actuator, ours in zip(controller.actuators, levels[scored].T, strict=True):
        name = _spelling(actuator.name, data)
        if len(ours):
            actions[actuator.name] = _agreement(
                actuator, ours, theirs[name], data.table[name][scored]
            )
    outside = {
        sensor.name: float(np.mean((column < sensor.low) | (column > sensor.high)))
        for sensor, column in zip(controller.sensors, readings.T, strict=True)
    }
    return Replay(data.episode_count, len(data), actions, int(undefined.sum()), outside, data.notes)


def _spelling(name: str, data: Demonstrations) -> str:
    if found := match(name, data.table):
        return found
    raise LogError(unknown("column", name, data.table))


def _agreement(ours: Actuator, given: Array, theirs: Actuator, logged: Array) -> Agreement:
    if bool(ours.labels) != bool(theirs.labels):
        raise LogError(f"{ours.name!r} holds words on one side, and numbers on the other.")
    if not ours.levels:
        squared, variance = float(np.mean((given - logged) ** 2)), float(np.var(logged))
        explained = 1 - squared / variance if np.ptp(logged) else None
        return Agreement(error=squared**0.5, explained=explained)
    commonest = float(np.unique(logged, return_counts=True)[1].max() / len(logged))
    if ours.labels:  # each side numbers only the words that it has seen
        same = np.take(ours.labels, given.astype(int)) == np.take(theirs.labels, logged.astype(int))
    else:
        same = given == logged
    return Agreement(match=float(same.mean()), commonest=commonest)
