"""Which column each action drives, by a first-order fit: rate = gain*action - column/lag + c."""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.logs.demonstrations import Demonstrations

_WINDOWS_PER_RUN = 30  # rates are taken over windows, so that sensor noise does not drown them
_LAGS_PER_RUN = 3  # a column that is slower to settle is taken for an integrator
_IS_RATE = 0.85  # the least correlation of a speed with its position's rate
_STILL = 0.01  # of the spread of a column's rate
_LEAST_FIT = 0.3  # below this share of a column's rate, an action is not said to drive it


@dataclass(frozen=True)
class Drive:
    """`column` changes by `gain` in a row for each unit of the action.

    `fit` is the share of its rate that this explains. `lag` is the time, in rows and with the dead
    time, in which the column settles under a steady action; infinite if a run is too short
    for that. If the column is the rate of another, as a speed is, that is its `position`, and
    `direction` is the sign with which it moves.
    """

    column: str
    gain: float
    lag: float
    fit: float
    position: str = ""
    direction: float = 0.0

    @property
    def integrates(self) -> bool:
        return self.lag == np.inf


def window(logs: Demonstrations) -> int:
    """A number of rows over which the state changes plainly, but the action not much."""
    return max(1, round(float(np.median(np.diff(logs.edges))) / _WINDOWS_PER_RUN))


def unwrapped(logs: Demonstrations, names: tuple[str, ...]) -> Array:
    """The columns as (row, name), without the jumps of angles."""
    columns = logs.columns(names)
    for index, name in enumerate(names):
        if name in logs.angles:
            columns[:, index] = np.unwrap(columns[:, index])
    return columns


def find_drives(logs: Demonstrations) -> dict[str, Drive]:
    """The drive of each action that has one. No two actions share a column."""
    span = window(logs)
    rows = np.flatnonzero((logs.rows_after >= span) & (logs.rows_before >= span))
    if len(rows) < 2 * span + 3 or not logs.states:
        return {}
    states, actions = unwrapped(logs, logs.states), logs.columns(logs.actions)
    rates = _centred(states[rows + span] - states[rows]) / span
    levels = _centred(_means(states, rows, span))
    found = []
    for dead_time in sorted({0, 1, span // 4, span // 2, span}):
        pushes = _centred(_means(actions, rows - dead_time, span))
        for action, push in zip(logs.actions, pushes.T, strict=True):
            gains, leaks, fits = _first_order(rates, push, levels)
            # What a driven column carries follows the action too, but answers its changes less.
            fits = (
                fits + _first_order(*(np.diff(a, axis=0) for a in (rates, push, levels)))[2]
            ) / 2
            for column, gain, leak, fit in zip(logs.states, gains, leaks, fits, strict=True):
                lag = (
                    1 / leak + dead_time
                    if leak * span * _WINDOWS_PER_RUN > _LAGS_PER_RUN
                    else np.inf
                )
                found.append((action, Drive(column, float(gain), float(lag), float(fit))))
    # A load that is carried for most of a run fits as well as the hand, but is at times still.
    stirring = np.abs(states[rows + span] - states[rows]) > _STILL * span * rates.std(axis=0)
    moving = dict(zip(logs.states, stirring.mean(axis=0), strict=True))
    drives: dict[str, Drive] = {}
    for action, drive in sorted(
        found, key=lambda pair: -pair[1].fit * (1 + moving[pair[1].column])
    ):
        taken = action in drives or any(drive.column == d.column for d in drives.values())
        if drive.fit > _LEAST_FIT and not taken:
            drives[action] = drive
    driven = [logs.states.index(drive.column) for drive in drives.values()]
    likeness = _unit(levels[:, driven]).T @ _unit(rates)
    likeness[:, driven] = 0
    for action, row in zip(list(drives), likeness, strict=True):
        if abs(row[best := np.abs(row).argmax()]) > _IS_RATE:
            direction = float(np.sign(row[best]))
            drives[action] = replace(
                drives[action], position=logs.states[best], direction=direction
            )
    return drives


def _first_order(rates: Array, push: Array, levels: Array) -> tuple[Array, Array, Array]:
    """For each column: the gain, the leak, and the action's partial R squared."""
    tiny = np.finfo(float).tiny
    size = (levels**2).sum(axis=0) + tiny
    rate_on_level, push_on_level = (rates * levels).sum(axis=0) / size, push @ levels / size
    own_rates, own_push = rates - levels * rate_on_level, push[:, None] - levels * push_on_level
    shared = (own_rates * own_push).sum(axis=0)
    gains = shared / ((own_push**2).sum(axis=0) + 1e-9 * (push @ push) + tiny)
    fits = gains * shared / ((own_rates**2).sum(axis=0) + 1e-9 * (rates**2).sum(axis=0) + tiny)
    return gains, gains * push_on_level - rate_on_level, fits


def _means(columns: Array, rows: Indices, span: int) -> Array:
    sums = np.vstack([np.zeros(columns.shape[1]), np.cumsum(columns - columns[0], axis=0)])
    return (sums[rows + span] - sums[rows]) / span


def _centred(columns: Array) -> Array:
    return columns - columns.mean(axis=0)


def _unit(columns: Array) -> Array:
    return columns / (np.linalg.norm(columns, axis=0) + 1e-300)
