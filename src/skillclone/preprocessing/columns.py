"""Columns that need no learning to judge: constants, echoes, and angles as sine and cosine."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import call
from skillclone.expr.numbers import significant
from skillclone.fitting.selection import residuals
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names

_FEWEST_ROWS = 30  # below this, columns resemble each other by chance
_LONGEST_ECHO = 6  # rows
_ECHO_ERROR = 0.005  # the share of a column's variance that earlier actions leave
_WHITE = 1.7  # the mean square of steps, against the variance; 2 for white noise
_EVEN_STEPS = 0.02  # the spread of a counter's steps, against their size
_OFF_THE_CIRCLE, _SHORTEST_ARC, _FEWEST_ANGLES = 0.01, 0.02, 10
_SELDOM = 0.05  # of the steps
_ALIKE = 0.9  # share of variance


def plainly_useless(logs: Demonstrations) -> dict[str, str]:
    """Each such column, with the reason."""
    optional = [name for name in logs.states if name not in (*logs.goals, *logs.disturbances)]
    useless = {name: "constant" for name in optional if np.ptp(logs.table[name]) == 0}
    if logs.states_named or len(logs) < _FEWEST_ROWS:
        return useless
    inside = logs.rows_before[1:] > 0
    # The noisier of two alike is the echo, so the noisier are judged first.
    varied = [name for name in reversed(optional) if name not in useless]
    for name in sorted(varied, key=lambda n: (n in logs.angles, -round(_jitter(logs.table[n]), 6))):
        others = {
            f"an echo of {other!r}": logs.table[other]
            for other in logs.states
            if other not in (name, *useless)
        }
        for state, goal in logs.goals.items():
            if isinstance(goal, str):
                if is_stepped(logs, goal):  # one that keeps moving may be computed from a state
                    others[f"an echo of {goal!r}"] = logs.table[goal]
                others[f"an echo of {state!r} less its goal"] = logs.table[state] - logs.table[goal]
        for reason, source in others.items():
            if _echoes(logs.table[name], source, inside):
                useless[name] = reason
                break
        else:
            if action := _echoed_action(logs.table[name], logs):
                useless[name] = f"an echo of an earlier {action!r}"
    return useless


def is_setting(logs: Demonstrations, name: str) -> bool:
    """Whether a column holds still within each episode, as a goal or an object's place does."""
    return not _steps(logs, name).any()


def is_stepped(logs: Demonstrations, name: str) -> bool:
    """Whether a column holds still but for a step now and then, as one that is set by hand does."""
    steps = _steps(logs, name)
    return bool(np.count_nonzero(steps) <= _SELDOM * len(steps))


def is_label(logs: Demonstrations, name: str) -> bool:
    """Whether a column is a setting in whole numbers, which may only name the episodes."""
    values = logs.table[name]
    return is_setting(logs, name) and bool((values == values.round()).all())


def is_selector(logs: Demonstrations, name: str) -> bool:
    """Whether a column is a setting that several episodes share, as the kind of a job is."""
    firsts = logs.table[name][np.unique(logs.episode_of_row, return_index=True)[1]]
    return is_setting(logs, name) and np.unique(firsts, return_counts=True)[1].min() > 1


def is_counter(logs: Demonstrations, name: str) -> bool:
    """Whether a column moves by the same step in every row."""
    steps = _steps(logs, name)
    return bool(steps.any() and np.ptp(steps) <= _EVEN_STEPS * np.abs(steps).max())


def _steps(logs: Demonstrations, name: str) -> Array:
    return np.diff(logs.table[name])[logs.rows_before[1:] > 0]


def _jitter(values: Array) -> float:
    return float(np.median(np.abs(np.diff(values, 2))) / values.std())


def _echoes(values: Array, source: Array, inside: np.ndarray) -> bool:
    """Whether `values` is `source` in other units, give or take white noise."""
    values, source = values - values.mean(), source - source.mean()
    if not source.any() or (values @ source) ** 2 < _ALIKE * (values @ values) * (source @ source):
        return False
    left = values - source * (values @ source) / (source @ source)
    if left @ left < 1e-9 * (values @ values):
        return True
    persistent = np.mean(np.diff(values)[inside] ** 2) < values.var()
    return bool(persistent and np.mean(np.diff(left)[inside] ** 2) > _WHITE * left.var())


def _echoed_action(values: Array, logs: Demonstrations) -> str:
    """The action that `values` merely follows within a few rows, as a readback does, if any."""
    rows = np.flatnonzero(np.minimum(logs.rows_before, logs.rows_after) >= _LONGEST_ECHO)
    if len(rows) < _FEWEST_ROWS:
        return ""
    target = values[rows] - values[rows].mean()

    def left(action: str, shifts: range) -> float:
        columns = np.column_stack([logs.table[action][rows + shift] for shift in shifts])
        columns -= columns.mean(axis=0)
        return float(np.var(residuals(columns, target)))

    for name in logs.actions:
        earlier, later = left(name, range(-_LONGEST_ECHO, 0)), left(name, range(_LONGEST_ECHO))
        # What matches the present and later actions just as well may be their cause.
        if earlier < min(_ECHO_ERROR * target.var(), later / 2 - 1e-9 * target.var()):
            return name
    return ""


def join_angles(logs: Demonstrations, names: Names) -> tuple[Demonstrations, list[Signal]]:
    """Replace each pair of columns on the unit circle with the angle that it stands for."""
    bounded = [n for n in logs.states if np.abs(logs.table[n]).max() < 1 + 10 * _OFF_THE_CIRCLE]
    signals: list[Signal] = []
    for first, second in combinations(bounded, 2):
        if first not in logs.states or second not in logs.states:
            continue
        x, y = logs.table[first], logs.table[second]
        if (
            np.abs(x**2 + y**2 - 1).mean() > _OFF_THE_CIRCLE
            or len(np.unique(x)) < _FEWEST_ANGLES
            or min(x.std(), y.std()) < _SHORTEST_ARC
        ):
            continue
        goals = [logs.goals.get(name) for name in (first, second)]
        if any(isinstance(goal, str) for goal in goals) or (goals[0] is None) != (goals[1] is None):
            continue
        name = names.fresh("angle")
        # Either reading serves. The one that puts the start or the goal at zero reads best.
        along = np.abs(np.array(goals if goals[0] is not None else (x[0], y[0]), dtype=float))
        cosine, sine = (first, second) if along[0] >= along[1] else (second, first)
        signals.append(Signal(name, call("atan2", sine, cosine), "Angles, from sine and cosine"))
        kept = {state: goal for state, goal in logs.goals.items() if state not in (first, second)}
        if goals[0] is not None:
            kept[name] = significant(
                np.arctan2(float(logs.goals[sine]), float(logs.goals[cosine])), 5
            )
        logs = replace(
            logs,
            table={**logs.table, name: np.arctan2(logs.table[sine], logs.table[cosine])},
            states=tuple(name if each == first else each for each in logs.states if each != second),
            goals=kept,
            angles=(*logs.angles, name),
            disturbances=(*logs.disturbances, *[name] * (first in logs.disturbances)),
        )
    return logs, signals
