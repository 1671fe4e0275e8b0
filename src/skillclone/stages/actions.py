"""The logged actions as laws must explain them: their noise, their limits and their loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.regression import FREEDOM

_LEAST_NOISE = 0.04  # of an action's spread: finer detail is not worth a stage
_LEVEL_NOISE = 0.1  # of the least gap between levels, so that a wrong level is a plain outlier
_FEW_VALUES = 4  # an action that takes no more is treated as discrete
_LONGEST_HOLD = 8.0  # rows: longer holds are more likely stages than inattention
_MAD = 1.4826  # a normal distribution's deviation, over its median absolute deviation
_PLATEAU = 0.08  # the share of rows at an action's extreme that shows a limit of the operator's own


@dataclass(frozen=True)
class Actions:
    """What laws are fitted to.

    Attributes:
        values: (action, row).
        bases: (action, row). What is added to a law to give the action: zero, or a PI law's reset.
        limits: (action, 2). The actuator's, or the narrower ones that the operator kept to.
        noise: The standard deviation of each action's tremor.
        discrete: Whether each action only takes a few levels.
        edges: The first row of each run, and then the number of rows.
    """

    values: Array
    bases: Array
    limits: Array
    noise: Array
    discrete: tuple[bool, ...]
    edges: Indices

    @cached_property
    def run_of_row(self) -> Indices:
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    @cached_property
    def hold(self) -> float:
        """For how many rows the operator usually leaves the continuous actions as they are."""
        moved = np.flatnonzero(np.diff(self.values[~np.array(self.discrete)], axis=1).any(axis=0))
        return min(float(np.median(np.diff(moved))), _LONGEST_HOLD) if len(moved) > 1 else 1.0

    def losses(self, wishes: Array, rows: Indices | slice = slice(None)) -> Array:
        """The Student-t loss in nats, as (action, row), of a law that gives `wishes`."""
        given = np.clip(wishes + self.bases[:, rows], self.limits[:, :1], self.limits[:, 1:])
        misses = (self.values[:, rows] - given) / self.noise[:, None]
        return (FREEDOM + 1) / 2 * np.log1p(misses**2 / FREEDOM)


def episode_edges(logs: Demonstrations) -> Indices:
    return np.searchsorted(logs.episode_of_row, np.arange(logs.episode_count + 1))


def logged_actions(logs: Demonstrations) -> Actions:
    values = np.ascontiguousarray(logs.columns(logs.actions).T)
    noise, limits, discrete = [], [], []
    for actuator, column in zip(logs.actuators, values, strict=True):
        levels = np.unique(column)
        discrete.append(bool(actuator.levels) or len(levels) <= _FEW_VALUES)
        if discrete[-1]:
            noise.append(_LEVEL_NOISE * np.diff(levels).min() if len(levels) > 1 else 1.0)
            limits.append((actuator.low, actuator.high))
        else:
            noise.append(max(_tremor(column, actuator), _LEAST_NOISE * column.std()))
            limits.append(_kept_limits(column, np.array([actuator.low, actuator.high]), noise[-1]))
    bases = np.zeros_like(values)
    return Actions(
        values,
        bases,
        np.array(limits, float),
        np.array(noise),
        tuple(discrete),
        episode_edges(logs),
    )


def _tremor(column: Array, actuator: Actuator) -> float:
    """A robust deviation from second differences, of moves only and away from the limits."""
    moves = column[np.diff(column, prepend=np.inf) != 0]
    free = (actuator.low < moves) & (moves < actuator.high)
    bends = np.diff(moves, 2)[free[2:] & free[1:-1] & free[:-2]]
    return _MAD * float(np.median(np.abs(bends))) / np.sqrt(6) if len(bends) else 0.0


def _kept_limits(column: Array, widest: Array, noise: float) -> tuple[float, float]:
    """An operator who cruises at part of full speed piles rows up there, with none beyond."""
    limits = []
    for sign, limit in zip((-1, 1), widest, strict=True):
        values = sign * column
        plateau = np.quantile(values, 1 - _PLATEAU / 2)
        for _ in range(3):
            plateau = np.median(values[values >= plateau - 2 * noise])
        at = np.mean(np.abs(values - plateau) < 2 * noise)
        below = np.mean(np.abs(values - plateau + 4 * noise) < 2 * noise)
        piled = at > max(_PLATEAU, 3 * below) and values.max() < plateau + 5 * noise
        inside = 3 * noise < plateau < sign * limit - 2 * noise
        limits.append(sign * rounded(plateau, noise / 4) if piled and inside else limit)
    return limits[0], limits[1]
