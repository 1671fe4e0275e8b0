"""What the operator's attempts show of each state: where it ends, and how far it goes."""

from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations

_ENDING = 0.15  # the last share of an attempt, in which it should have settled
_SHORTEST_ATTEMPT = 20


@dataclass(frozen=True)
class Habit:
    """Distances are from the state's goal or, if it has none, from `rest`.

    Attributes:
        rest: The typical value at the end of an attempt.
        reach: The greatest distance.
        miss: The root mean square distance at the end of an attempt.
        wobble: The deviation within the end of an attempt.
        below: How far it went under both its start and its goal.
        above: How far it went over both.
    """

    rest: float
    reach: float
    miss: float
    wobble: float
    below: float
    above: float


def attempts_in(logs: Demonstrations) -> Indices:
    """The first and last-plus-one row of each spell of constant goals, as (attempt, 2).

    Under a set-point that never holds still, each stretch is one attempt.
    """
    opens = logs.rows_before == 0
    moved = (np.diff(logs.columns(logs.goal_columns), axis=0, prepend=0) != 0).any(axis=1)
    spells = _spans(opens | moved)
    long = spells[np.diff(spells)[:, 0] >= _SHORTEST_ATTEMPT]
    return long if np.diff(long).sum() > len(logs) / 2 else _spans(opens)


def endings_of(attempts: Indices) -> list[Indices]:
    return [np.arange(end - max(1, int(_ENDING * (end - first))), end) for first, end in attempts]


def habit_of(values: Array, goal: Array | None, attempts: Indices, *, angle: bool) -> Habit:
    endings = endings_of(attempts)
    last = np.concatenate(endings)
    mean = np.angle(np.exp(1j * values[last]).mean()) if angle else values[last].mean()
    about = distance(values, mean, angle=angle)
    rest = rounded(mean, 0.5 * about[last].std() + 0.01 * np.abs(about).max())
    error = distance(values, rest if goal is None else goal, angle=angle)
    spells = [error[first:end] for first, end in attempts]
    return Habit(
        rest=rest,
        reach=max(np.abs(spell).max() for spell in spells) or 1.0,
        miss=float(np.sqrt(np.median([np.mean(error[rows] ** 2) for rows in endings]))),
        wobble=float(np.sqrt(np.median([error[rows].var() for rows in endings]))),
        below=max(min(spell[0], 0) - spell.min() for spell in spells),
        above=max(spell.max() - max(spell[0], 0) for spell in spells),
    )


def distance(values: Array, goal: Array | float, *, angle: bool) -> Array:
    error = values - goal
    return error - 2 * np.pi * np.rint(error / (2 * np.pi)) if angle else error


def _spans(opens: np.ndarray) -> Indices:
    edges = np.append(np.flatnonzero(opens), len(opens))
    return np.column_stack([edges[:-1], edges[1:]])
