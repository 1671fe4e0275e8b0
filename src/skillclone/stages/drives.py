"""Which column each action drives, by a first-order fit: rate = gain*action - column/lag + c."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.logs.demonstrations import Demonstrations

_WINDOWS_PER_RUN = 30  # rates are taken over windows, so that sensor noise does not drown them
_LAGS_PER_RUN = 3  # a column that is slower to settle is taken for an integrator
_IS_RATE = 0.85  # the least correlation of a speed with its position's rate
_DELAYS = (0, 0.2, 0.4, 0.7, 1)  # as shares of a window: room for a dead time or a slow actuator
_AS_ONE = 0.8  # how alike two columns' rates and fits are, if one may be carrying the other
_RIDGE = 1e-7  # as the delayed copies of a smooth action are nearly alike
_LEAST_FIT = 0.3  # below this share of a column's rate, an action is not said to drive it


@dataclass(frozen=True)
class Drive:
    """`column` changes by `gain` in a row for each unit of the action.

    `fit` is the share of its rate that this explains. `lag` is the time, in rows,
    in which the column settles under a steady action; infinite if a run is too short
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


def speeds(
    logs: Demonstrations, drives: Mapping[str, Drive], discrete: Sequence[bool]
) -> list[str]:
    """The continuous actions, if each sets the rate of a column; otherwise none."""
    names = [name for name, fixed in zip(logs.actions, discrete, strict=True) if not fixed]
    return names if all(name in drives and drives[name].integrates for name in names) else []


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
    reach = max(span, len(_DELAYS) - 1)
    rows = np.flatnonzero((logs.rows_after >= span) & (logs.rows_before >= reach))
    if len(rows) < 4 * reach or not logs.states:
        return {}
    states, actions = unwrapped(logs, logs.states), logs.columns(logs.actions)
    rates = _centred(states[rows + span] - states[rows]) / span
    levels = _centred(_means(states, rows, span))
    delays = sorted({round(share * reach) for share in _DELAYS})
    fitted = [
        _responses(
            rates, np.hstack([_means(column[:, None], rows - d, span) for d in delays]), levels
        )
        for column in actions.T
    ]
    gains, leaks, fits = np.stack(fitted, axis=1)
    fits[:, np.isin(logs.states, logs.disturbances)] = 0
    travel = np.abs(states[rows + span] - states[rows]).sum(axis=0)
    drives = {}
    for action, column in _matched(fits, rates, travel).items():
        gain, leak, fit = (float(each[action, column]) for each in (gains, leaks, fits))
        lag = 1 / leak if leak * span * _WINDOWS_PER_RUN > _LAGS_PER_RUN else np.inf
        drives[logs.actions[action]] = Drive(logs.states[column], gain, lag, fit)
    return _with_positions(drives, logs.states, rates, levels)


def _responses(rates: Array, pushes: Array, levels: Array) -> Array:
    """Each column's gain, leak and fit under one action, as (3, column)."""
    pushes = _centred(pushes)
    gains, leaks, slow = _first_order(rates, pushes, levels)
    slow = np.maximum(slow, _first_order(rates, pushes, 0 * levels)[2])
    # What merely keeps pace with the work follows the action too, but not its changes.
    quick = _first_order(*(np.diff(each, axis=0) for each in (rates, pushes, levels)))[2]
    return np.array([gains, leaks, (slow + quick) / 2])


def _matched(fits: Array, rates: Array, travel: Array) -> dict[int, int]:
    """The column of each action that has one, from `fits` (action, column)."""
    owners, as_one = fits.argmax(axis=0), unit_columns(rates).T @ unit_columns(rates) > _AS_ONE
    matched = {}
    for action, row in enumerate(fits * (owners == np.arange(len(fits))[:, None])):
        if row[best := row.argmax()] > _LEAST_FIT:
            # A load that is carried for most of a run fits as well as the hand, but travels less.
            rivals = as_one[best] & (row > _AS_ONE * row[best]) & (travel < 2 * travel[best])
            matched[action] = int((travel * rivals).argmax())
    return matched


def _with_positions(
    drives: dict[str, Drive], states: tuple[str, ...], rates: Array, levels: Array
) -> dict[str, Drive]:
    driven = [states.index(drive.column) for drive in drives.values()]
    likeness = unit_columns(levels[:, driven]).T @ unit_columns(rates)
    likeness[:, driven] = 0
    result = {}
    for (action, drive), row in zip(drives.items(), likeness, strict=True):
        best = int(np.abs(row).argmax())
        moved = replace(drive, position=states[best], direction=float(np.sign(row[best])))
        result[action] = moved if abs(row[best]) > _IS_RATE else drive
    return result


def _first_order(rates: Array, pushes: Array, levels: Array) -> tuple[Array, Array, Array]:
    """For each column: the gain, the leak, and the partial R squared of the delayed actions.

    `rates` and `levels` are (row, column), and `pushes` is (row, delay). All are centred.
    """
    units, sizes = unit_columns(levels), np.linalg.norm(levels, axis=0) + 1e-300
    rate_on_level, push_on_level = (rates * units).sum(axis=0), units.T @ pushes
    gram = pushes.T @ pushes
    gram += np.eye(len(gram)) * (_RIDGE * gram.trace() + 1e-300)
    own_grams = gram - push_on_level[:, :, None] * push_on_level[:, None, :]
    shared = rates.T @ pushes - rate_on_level[:, None] * push_on_level
    gains = np.linalg.solve(own_grams, shared[:, :, None])[:, :, 0]
    left = (1 + _RIDGE) * (rates**2).sum(axis=0) - rate_on_level**2 + 1e-300
    leaks = ((gains * push_on_level).sum(axis=1) - rate_on_level) / sizes
    return gains.sum(axis=1), leaks, (gains * shared).sum(axis=1) / left


def _means(columns: Array, rows: Indices, span: int) -> Array:
    sums = np.vstack([np.zeros(columns.shape[1]), np.cumsum(columns - columns[0], axis=0)])
    return (sums[rows + span] - sums[rows]) / span


def _centred(columns: Array) -> Array:
    return columns - columns.mean(axis=0)


def unit_columns(columns: Array) -> Array:
    """Each column scaled to length one, unless it is all zeros."""
    return columns / (np.linalg.norm(columns, axis=0) + 1e-300)
