"""How closely the logs pin down the gains of a PI law.

    change(u) = -Kp*change(e) - Ki*dt*e

The logged error is seldom the one that the controller saw: it is noisy, rounded or sampled slowly.
Fitting the action to it then gives gains that are too small. The reverse fit runs the law
backwards, to find the error that the actions imply, and matches that to the log. Noise in the error
does not bias it, and noise in the action makes its gains too large. The truth lies between the two.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtbtrs

from skillclone.arrays import Array, Mask

_BLOCKS, _DRAWS = 16, 300  # for the sampling error, by a bootstrap of blocks of the log
_RESETS = np.geomspace(1e-4, 10, 120)  # the values of Ki*dt/Kp that the reverse fit tries
_EXACT = 0.005  # the error left with Kp, against that without it, where noise can hide no gain
_PINNED = 1.5  # the greatest ratio of an interval's ends at which a gain counts as known


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def is_narrow(self) -> bool:
        return self.low * self.high > 0 and 1 / _PINNED <= self.low / self.high <= _PINNED

    def __str__(self) -> str:
        """Its ends are rounded outwards."""
        if not np.isfinite(self).all():
            return "anything"
        unit = 10 ** (np.floor(np.log10(np.abs(self).max() or 1)) - 2)
        return f"{np.floor(self.low / unit) * unit:g} to {np.ceil(self.high / unit) * unit:g}"


_UNKNOWN = Interval(-np.inf, np.inf)


@dataclass(frozen=True)
class GainBounds:
    """The intervals in which the logged controller's Kp and Ki lie."""

    proportional: Interval
    integral: Interval

    def sentence(self, action: str) -> str:
        if not self.proportional.is_narrow:
            claim = f"The logs do not pin down the gains of {action}, so do not rely on them"
        elif not self.integral.is_narrow:
            claim = f"The logs pin down Kp of {action}, but not its Ki"
        else:
            claim = f"The logs pin down the gains of {action}"
        return f"{claim}: allowing for noise in the readings, {self}."

    def __str__(self) -> str:
        return f"Kp may be {self.proportional}, and Ki {self.integral}"


def gain_bounds(moves: Array, columns: Array, free: Mask, sample_time: float) -> GainBounds:
    """Bounds that cover both the bias and the sampling error, and hold the plain fit's gains.

    Args:
        moves: The action's change in each row.
        columns: As (row, term): the error's change, the error, and any further terms of the law.
        free: The rows in which no limit cut the action's change short.
    """
    draws = np.random.default_rng(0).multinomial(_BLOCKS, [1 / _BLOCKS] * _BLOCKS, _DRAWS)
    weights = np.vstack([np.ones(_BLOCKS), draws])
    fits = [_forward(moves[free], columns[free], weights)]
    if _left(moves[free], columns[free]) > _EXACT * _left(moves[free], columns[free, 1:]):
        reverse = _reverse(moves * free, columns[:, :2] * free[:, None], weights)
        if reverse is None or _is_too_coarse(*columns[free, :2].T):
            return GainBounds(_UNKNOWN, _UNKNOWN)
        fits.append(reverse)
    gains, integrals = np.vstack(fits).T
    # If the controller ran faster than the log, up to a row's integral passes for a loss of gain,
    # and the logged errors add up to the integral only as closely.
    doubt = 1 + min(np.abs(integrals).max() / (np.abs(gains).max() or 1), 1)
    gains = np.append(gains, gains + integrals)
    integrals = np.append(integrals / doubt, integrals * doubt) / sample_time
    return GainBounds(*(Interval(float(x.min()), float(x.max())) for x in (gains, integrals)))


def _is_too_coarse(change: Array, error: Array) -> bool:
    """Whether the readings are rounded so far that they show little more than the error's sign."""
    steps = np.abs(change[change != 0])
    return bool(not len(steps) or steps.min() > error.std())


def _left(moves: Array, columns: Array) -> float:
    return float(np.sum((moves - columns @ np.linalg.lstsq(columns, moves)[0]) ** 2))


def _moments(table: Array, weights: Array) -> Array:
    """The sums of the products of the columns, as (draw, column, column)."""
    return np.tensordot(weights, [x.T @ x for x in np.array_split(table, _BLOCKS)], axes=1)


def _forward(moves: Array, columns: Array, weights: Array) -> Array:
    """Kp and Ki*dt by least squares, as (draw, gain)."""
    moments = _moments(np.column_stack([moves, columns]), weights)
    return -(np.linalg.pinv(moments[:, 1:, 1:]) @ moments[:, 1:, :1])[:, :2, 0]


def _reverse(moves: Array, columns: Array, weights: Array) -> Array | None:
    """Kp and Ki*dt from e = a*previous(e) - change(u)/(Kp + Ki*dt), where a = Kp/(Kp + Ki*dt)."""
    change, error = columns.T
    fits = []
    for kept in 1 / (1 + _RESETS):
        driven = np.array([moves, error - kept * (error - change)])
        recursion = np.tile([1, -kept], (len(moves), 1)).T  # as a banded triangular system
        fits.append(_moments(dtbtrs(recursion, driven.T, uplo="L")[0], weights))
    (implied, shared), (_, logged) = np.transpose(fits, (2, 3, 1, 0))  # each is (draw, reset)
    best = np.argmin(logged - shared**2 / np.fmax(implied, np.finfo(float).tiny), axis=1)
    implied, shared, logged = (x[np.arange(len(best)), best] for x in (implied, shared, logged))
    if shared.min() <= 0 <= shared.max():  # not even the sign is sure
        return None
    # The best fit may lie anywhere between the values tried, or below the least of them.
    tried = np.concatenate([[0], _RESETS, _RESETS[-1:]])
    resets = tried[np.append(best, best + 2)]
    # Rounding and slow sampling leave noise that partly follows the error. The poorer the fit, the
    # more of the gain that can hide, so it is divided by the share of the error that is explained.
    both = np.tile(-implied / shared * (implied * logged / shared**2), 2)
    return np.column_stack([both / (1 + resets), both * resets / (1 + resets)])
