"""Angles: their periods, the check that one is in radians, and the conversion of the others."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.errors import OptionError
from skillclone.expr.nodes import call
from skillclone.expr.numbers import significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.names import find_parts, given
from skillclone.logs.options import LogOptions

_ONE_TURN = 1.05 * math.tau  # with room for noise
_OTHER_FREQUENCIES = (0.0, 0.35, 0.7, 1.4)
_CLEARLY_BETTER = 0.7  # of the squared error at the best other frequency
_ROWS_FITTED = 5_000
_DIGITS = 9  # of a conversion factor, so that a thousand turns add no visible error


def stated_periods(options: LogOptions, columns: Collection[str]) -> dict[str, float | None]:
    """Each angle's column, and the period that the user gave it, if any."""
    angles = options.get("angles")
    stated = angles if isinstance(angles, Mapping) else dict.fromkeys(given(options, "angles"))
    return {part: stated[name] for name in stated for part in find_parts(str(name), columns)}


def angle_periods(options: LogOptions, columns: Collection[str]) -> dict[str, float]:
    """The period of each angle's column, and of its set-point's."""
    periods = {name: each or math.tau for name, each in stated_periods(options, columns).items()}
    for state, goal in (options.get("goals") or {}).items():
        if isinstance(goal, str):
            pairs = zip(find_parts(str(state), columns), find_parts(goal, columns), strict=False)
            periods |= {set_point: periods[name] for name, set_point in pairs if name in periods}
    return periods


def shortest_way(changes: Array, period: float | None) -> Array:
    """Changes of an angle, brought within half its period. Without one, they stay as they are."""
    return changes - period * np.round(changes / period) if period else changes


def check_radians(logs: Demonstrations, name: str) -> None:
    """Refuse an angle that passes one turn in radians, unless the logs repeat with each turn."""
    values, goal = logs.table[name], logs.goals.get(name, 0.0)
    aims = logs.table[goal] if isinstance(goal, str) else np.full(len(logs), goal)
    unit = logs.units.get(name, "")
    if unit.startswith(("deg", "°")):
        raise OptionError(f"{name!r} is in degrees. Give its period, as in --angle {name}=360.")
    reach = max(np.ptp(values), np.abs(values).max(), np.abs(aims).max())
    if reach <= _ONE_TURN or unit == "rad":
        return
    if not any(_repeats_each_turn(angle, logs) for angle in (values, values - aims)):
        raise OptionError(
            f"{name!r} runs from {values.min():g} to {values.max():g}, which may be degrees or "
            f"counts. Give its period, as in --angle {name}=360, or --angle {name}=2pi for radians."
        )


def _repeats_each_turn(angle: Array, logs: Demonstrations) -> bool:
    """Whether its sine and cosine explain an action or a step far better than other waves do."""
    rows = np.flatnonzero(logs.rows_after > 0)
    rows = rows[:: len(rows) // _ROWS_FITTED + 1]
    settings = [logs.table[each][rows] for each in logs.actions]
    steps = [logs.table[each][rows + 1] - logs.table[each][rows] for each in logs.states]
    targets = np.column_stack([*settings, *steps])
    angle = angle[rows]

    def errors(frequency: float) -> Array:
        waves = np.sin(frequency * angle), np.cos(frequency * angle)
        terms = np.column_stack([np.ones(len(rows)), angle, *waves])
        return ((targets - terms @ np.linalg.lstsq(terms, targets)[0]) ** 2).sum(axis=0)

    others = np.min([errors(each) for each in _OTHER_FREQUENCIES], axis=0)
    noise = 1e-12 * (targets**2).sum(axis=0)
    return bool((errors(1.0) + noise < _CLEARLY_BETTER * others).any())


def in_radians(
    logs: Demonstrations, fresh: Callable[[str], str]
) -> tuple[Demonstrations, list[Signal]]:
    """Replace each angle that has another period, and its goal, with a new column in radians.

    The signals compute the new columns from the old, which stay in the table. Each divides one
    column by a number. `fresh` gives a name that nothing has.
    """
    table, goals = dict(logs.table), dict(logs.goals)
    signals: dict[tuple[str, float], Signal] = {}

    def converted(column: str, radian: float) -> str:
        if (column, radian) not in signals:
            name = fresh(f"{column}_rad")
            signals[column, radian] = Signal(
                name, call("div", column, radian), "Angles, in radians"
            )
            table[name] = table[column] / radian
        return signals[column, radian].name

    renamed = {}
    for state, period in logs.periods.items():
        radian = significant(period / math.tau, _DIGITS)
        renamed[state] = converted(state, radian)
        if isinstance(goal := goals.get(state), str):
            goals[state] = converted(goal, radian)
        elif goal is not None:
            goals[state] = significant(goal / radian, _DIGITS)
    return replace(
        logs,
        table=table,
        states=tuple(renamed.get(name, name) for name in logs.states),
        goals={renamed.get(name, name): goal for name, goal in goals.items()},
        angles=(*logs.angles, *renamed.values()),
        periods={},
        disturbances=tuple(renamed.get(name, name) for name in logs.disturbances),
    ), list(signals.values())
