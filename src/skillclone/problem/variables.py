"""The variables of a control problem, and how the operator treated each."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations

Role = Literal["state", "action", "reference", "disturbance", "mode"]

ENDING = 0.15  # the last share of an attempt, in which it should have settled
_SHORTEST_ATTEMPT = 20  # rows
_TIGHTEST, _USUAL, _LOOSEST = 0.02, 0.05, 0.1  # tolerances, as shares of the reach
_ARRIVED = 0.15  # of the reach; an operator who misses by more did not get there
_STEADY = 1.5  # the most by which an upset state's error differs between the parts of a log
_CROSSINGS = 6  # of its goal, in each episode, which an upset state makes at least
_CROSSINGS_IF_JOSTLED = 1.5  # where the logs show what upsets it
_PUSHED = 1.1  # times the greatest error at any start
_SAME_LENGTH = 0.1
_REGULAR = 0.5  # how strongly an oscillation must undo and then repeat itself
_MISSES_ALLOWED = 3.0  # times the operator's own
_USUAL_JOURNEY, _LONGEST_JOURNEY = 30.0, 6.0  # times the operator's miss, and times the reach


class Hold(NamedTuple):
    """For at least `rows`, the distance from the goal is within `band` of the `level`.

    If `absolute`, the state itself is, wherever its goal lies.
    """

    level: float
    band: float
    rows: int
    absolute: bool


@dataclass(frozen=True)
class Variable:
    """A column with a role. Distances are from its goal or, if it has none, from `rest`.

    Attributes:
        goal: A reference column or a constant.
        low, high: The range in the logs.
        moves: The share of the steps in which it changes.
        rest: The typical value at the end of an attempt.
        reach: The greatest distance.
        miss: The root mean square distance at the end of an attempt.
        wobble: The deviation within the end of an attempt.
        upset: Whether upsets or switching, rather than where it began, account for its distance.
        oscillates: Whether it still swings regularly as the attempts end.
        stated: The tolerance that the user gave it.
        holds: The levels at which every run stays a while, on its way from its start to its end.
        on_route: Whether it is one of several positions whose route to their goals is to be kept.
    """

    name: str
    role: Role
    unit: str
    angle: bool
    goal: str | float | None
    low: float
    high: float
    moves: float
    rest: float
    reach: float
    miss: float
    wobble: float
    upset: bool
    oscillates: bool
    stated: float | None = None
    holds: tuple[Hold, ...] = ()
    on_route: bool = False

    @property
    def turns(self) -> bool:
        """Whether it is an angle that swings a long way round."""
        return self.angle and self.reach > np.pi / 2

    @property
    def span(self) -> float:
        """The size of its range in the logs."""
        if self.angle or isinstance(self.goal, str):
            return min(self.high - self.low, 2 * self.reach) or 1.0
        return self.high - self.low or 1.0

    @property
    def journey(self) -> float:
        """How far a goal may be moved. Logs that begin near a set-point understate that."""
        arrived = self.upset or self.miss < _ARRIVED * self.reach
        if not (isinstance(self.goal, str) and arrived):
            return self.reach
        usual = np.clip(_USUAL_JOURNEY * self.miss, self.reach, _LONGEST_JOURNEY * self.reach)
        return float(min(usual, max(self.reach, 1.0)) if self.angle else usual)

    @property
    def tolerance(self) -> float:
        """How near its goal the variable must stay."""
        return self.stated or self.usual_tolerance

    @property
    def usual_tolerance(self) -> float:
        """About as near as it stayed under the operator."""
        allowed = max(_MISSES_ALLOWED * self.miss, _TIGHTEST * self.reach)
        if not self.upset:
            arrived = self.miss < _ARRIVED * self.reach
            allowed = min(allowed, (_LOOSEST if arrived else _USUAL) * self.reach)
        return allowed


@dataclass(frozen=True)
class Attempts:
    """The spells of constant references in one run. Under moving ones, the run is one attempt.

    Attributes:
        firsts: For each row, the first row of its attempt.
        endings: The rows in which the goals should be met, for each attempt.
    """

    firsts: Indices
    endings: list[Indices]
    moving: bool = False

    @classmethod
    def under(cls, references: Array) -> "Attempts":
        """`references` is (row, reference)."""
        count = len(references)
        opens = np.append(0, np.flatnonzero(np.diff(references, axis=0).any(axis=1)) + 1)
        spells = [(a, b) for a, b in pairwise([*opens, count]) if b - a >= _SHORTEST_ATTEMPT]
        if len(opens) > 1 and sum(end - first for first, end in spells) <= count / 2:
            return cls(
                np.zeros(count, dtype=np.int64), [np.arange(int(ENDING * count), count)], True
            )
        spells = spells or [(0, count)]
        endings = [np.arange(end - max(1, int(ENDING * (end - a))), end) for a, end in spells]
        return cls(np.repeat(opens, np.diff(opens, append=count)), endings)

    @property
    def settling(self) -> Mask:
        return np.isin(np.arange(len(self.firsts)), np.concatenate(self.endings))


def ends_vary(logs: Demonstrations) -> bool:
    lengths = np.bincount(logs.episode_of_row)
    return bool(np.ptp(lengths) > _SAME_LENGTH * lengths.max())


def is_paced(variables: Iterable[Variable]) -> bool:
    """Whether a reference or an outside input sets the pace, rather than the operator."""
    return any(each.moves for each in variables if each.role in ("reference", "disturbance"))


def endings_in(logs: Demonstrations, windows: Indices) -> list[Indices]:
    """The rows at the end of each attempt in the `windows`, which are (window, first and end)."""
    references = logs.columns(logs.goal_columns)
    return [a + rows for a, b in windows for rows in Attempts.under(references[a:b]).endings]


def describe(logs: Demonstrations, name: str, role: Role, endings: list[Indices]) -> Variable:
    values, angle, goal = logs.table[name], name in logs.angles, logs.goals.get(name)
    last = np.concatenate(endings)
    mean = np.angle(np.exp(1j * values[last]).mean()) if angle else values[last].mean()
    about = distance(values, mean, angle=angle)
    rest = rounded(mean, about[last].std() / 2 + _TIGHTEST * np.abs(about).max() / 2)
    rest = goal if isinstance(goal, float) else rest
    aim = np.full(len(logs), rest) if goal is None else logs.aim(name)
    error = distance(values, aim, angle=angle)
    travel = max(np.ptp(aim[rows]) for rows in endings) / 2  # of a reference that keeps moving
    miss = float(np.sqrt(np.median([np.mean(error[rows] ** 2) for rows in endings])))
    swings = [_oscillates(error[max(rows[0] - 2 * len(rows), 0) : rows[-1]]) for rows in endings]
    oscillates = bool(
        not travel and np.mean(swings) >= 0.5 and miss > _TIGHTEST * np.abs(error).max()
    )
    steady = 1 / _STEADY < miss / (np.sqrt(np.mean(error**2)) or 1) < _STEADY
    crossings = np.count_nonzero(np.diff(error[np.abs(error) > miss / 2] > 0))
    upset = steady and crossings >= _CROSSINGS * logs.episode_count and not oscillates
    switched = all(each.levels for each in logs.actuators)  # and so can only cycle about a goal
    upset |= switched and oscillates and miss < _ARRIVED * (1 + steady) * np.abs(error).max()
    upset |= crossings >= _CROSSINGS_IF_JOSTLED * logs.episode_count and _is_jostled(
        logs, error, aim, miss
    )
    return Variable(
        name,
        role,
        logs.units.get(name, ""),
        angle,
        goal,
        float(values.min()),
        float(values.max()),
        float(np.mean((np.diff(values, prepend=0) != 0) & (logs.rows_before > 0))),
        rest,
        reach=float(max(np.abs(error).max(), 0 if angle else travel)) or 1.0,
        miss=miss,
        wobble=float(np.sqrt(np.median([error[rows].var() for rows in endings]))),
        upset=bool(upset),
        oscillates=oscillates,
    )


def _is_jostled(logs: Demonstrations, error: Array, aim: Array, miss: float) -> bool:
    """Whether outside inputs, and no start or change of goal, made the errors; and not for good."""
    opening = (logs.rows_before == 0) | (np.diff(aim, prepend=0) != 0)
    moving = any(np.diff(logs.table[n])[~opening[1:]].any() for n in logs.disturbances)
    pushed = np.abs(error).max() > _PUSHED * np.abs(error[opening]).max()
    return bool(moving and pushed and miss < _STEADY * np.sqrt(np.mean(error**2)))


def _oscillates(errors: Array) -> bool:
    """Whether the autocorrelation falls well below zero and then comes well back."""
    if len(errors) < _SHORTEST_ATTEMPT or not np.ptp(errors):
        return False
    power = np.abs(np.fft.rfft(errors - errors.mean(), 2 * len(errors))) ** 2
    echoes = np.fft.irfft(power)[: len(errors)]
    trough = int(np.argmin(echoes))
    return bool(
        -echoes[trough] > _REGULAR * echoes[0] and echoes[trough:].max() > _REGULAR * echoes[0]
    )
