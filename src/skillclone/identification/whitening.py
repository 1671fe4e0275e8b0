"""Regression on the differences of a noisy signal.

Differencing a reading k times leaves its sensor noise e as the moving average D e. With whatever
else the equation misses, the residual has covariance s^2 (D D' + slack I). Whitening both sides by
it smooths them just as much as the noise calls for, and gives a likelihood by which to compare
rival equations.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.fitting.selection import least_squares

_STENCILS = {1: (-1.0, 1.0), 2: (1.0, -2.0, 1.0)}
_AUTOCOVARIANCE = {1: (2.0, -1.0), 2: (6.0, -4.0, 1.0)}
_SLACKS = {1: (1e-3, 1e-2, 0.04, 0.15, 1.0, 1e3), 2: (1e-6, 3e-5, 1e-3, 2e-2, 0.3, 5.0, 1e3)}


class Whitener:
    """For differences of the given `order` that start at `rows`, which ascend."""

    def __init__(self, rows: Indices, order: int, slack: float) -> None:
        self.rows, self.order, self.slack = rows, order, slack
        bands = np.zeros((order + 1, len(rows)))
        bands[0] = _AUTOCOVARIANCE[order][0] + slack
        overlaps = np.array([*_AUTOCOVARIANCE[order], 0.0])
        for offset in range(1, order + 1):
            apart = rows[offset:] - rows[:-offset]
            bands[offset, :-offset] = overlaps[np.minimum(apart, order + 1)]
        self._factor = cholesky_banded(bands, lower=True, check_finite=False)
        self._log_determinant = 2 * np.log(self._factor[0]).mean()

    def __call__(self, values: Array) -> Array:
        columns = np.ascontiguousarray(values if values.ndim == 2 else values[:, None])
        return _solve_lower(self._factor, columns).reshape(values.shape)

    def misfit(self, residual_variance: Array | float) -> Array:
        """Minus twice the log likelihood for each row, up to a constant."""
        return np.log(np.maximum(residual_variance, 1e-300)) + self._log_determinant

    def denoise(self, signal: Array) -> Array:
        """`signal` without the part that is most likely sensor noise."""
        pull = cho_solve_banded((self._factor, True), difference(signal, self.rows, self.order))
        clean = signal.copy()
        for offset, weight in enumerate(_STENCILS[self.order]):
            clean[self.rows + offset] -= weight * pull
        return clean


@dataclass(frozen=True)
class Regression:
    whiten: Whitener
    slopes: Array
    misfit: float
    noise: float  # the sensor's deviation, in the units of the differences


def difference(signal: Array, rows: Indices, order: int) -> Array:
    first, *rest = (weight * signal[rows + at] for at, weight in enumerate(_STENCILS[order]))
    return sum(rest, first)


def whiteners(rows: Indices, order: int) -> Iterator[Whitener]:
    """One for each plausible ratio of the equation's own error to the sensor's noise."""
    return (Whitener(rows, order, slack) for slack in _SLACKS[order])


def likeliest(choices: list[Whitener], columns: Array, target: Array) -> Regression:
    """The regression of `target` on `columns` under the whitener that suits it best."""
    both = np.column_stack([target, columns])
    fits = []
    for whiten in choices:
        white = whiten(both)
        slopes = least_squares(white[:, 1:], white[:, 0])
        variance = float(np.mean((white[:, 0] - white[:, 1:] @ slopes) ** 2))
        fits.append(Regression(whiten, slopes, float(whiten.misfit(variance)), variance**0.5))
    return min(fits, key=lambda fit: fit.misfit)


@kernel
def _solve_lower(bands: Array, values: Array) -> Array:
    """Forward substitution, across all columns at once. LAPACK takes them one by one."""
    solved = np.empty_like(values)
    for row in range(len(values)):
        scale = 1 / bands[0, row]
        for column in range(values.shape[1]):
            solved[row, column] = values[row, column] * scale
        for back in range(1, min(len(bands), row + 1)):
            weight = bands[back, row - back] * scale
            for column in range(values.shape[1]):
                solved[row, column] -= weight * solved[row - back, column]
    return solved
