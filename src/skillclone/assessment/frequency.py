"""The classical margins of a stable sampled loop, from its frequency response.

With the loop open at one actuator, x' = A x + b u is the plant and the controller, and c x is what
the controller asks of that actuator. The loop's transfer function is L(z) = -c (zI - A)^-1 b.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import matrix_balance, schur

from skillclone.arrays import Array

Response = Callable[[Array], NDArray[np.complex128]]  # of frequencies, in radians a step

_SLOWEST = 1e-7  # radians a step
_GRID = np.union1d(np.geomspace(_SLOWEST, np.pi, 700), np.linspace(_SLOWEST, np.pi, 500))
_BESIDE_A_POLE = 1 + np.array([-1e-2, -1e-3, -1e-5, 1e-5, 1e-3, 1e-2])  # a resonance is narrow
_ZOOMS, _ZOOM = 3, 32  # each narrows a crossing by this factor
_NEARLY_REAL = 0.05  # the imaginary part at a phase crossover, against the real part
WIDEST_GAIN = 1000.0  # a factor beyond this is no limit that a plant model could show


class Limits(NamedTuple):
    """The factors on the gain, the degrees of phase and the steps of delay that end stability."""

    gain_low: float | None
    gain_high: float | None
    phase: float | None
    delay: float | None


def stability_limits(a: Array, b: Array, c: Array) -> Limits:
    """The nearest limit of each kind, or None if there is none. A + b c must be stable."""
    balanced, (scales, _) = matrix_balance(a, permute=False, separate=True)
    triangle, basis = schur(balanced, output="complex")
    into, out = basis.conj().T @ (b / scales), (c * scales) @ basis

    def response(frequencies: Array) -> NDArray[np.complex128]:
        z = np.exp(1j * frequencies.ravel())
        x = np.zeros((len(a), len(z)), dtype=complex)
        for row in reversed(range(len(a))):
            x[row] = (into[row] + triangle[row, row + 1 :] @ x[row + 1 :]) / (
                z - triangle[row, row]
            )
        return -(out @ x).reshape(frequencies.shape)

    resonances = np.outer(np.abs(np.angle(np.diag(triangle))), _BESIDE_A_POLE)
    grid = np.union1d(_GRID, np.clip(resonances, _SLOWEST, np.pi))
    with np.errstate(all="ignore"):
        values = response(grid)
        ends = grid[[0, -1]]  # where the response is real without crossing
        real = response(np.append(_crossings(response, np.imag, grid, values), ends))
        factors = -1 / real.real[np.abs(real.imag) < -_NEARLY_REAL * real.real]
        crossovers = _crossings(response, lambda value: np.abs(value) - 1, grid, values)
        phases = np.angle(-response(crossovers))
    return Limits(
        max(factors[(factors > 1 / WIDEST_GAIN) & (factors < 1)].tolist(), default=None),
        min(factors[(factors > 1) & (factors < WIDEST_GAIN)].tolist(), default=None),
        min(np.degrees(np.abs(phases)).tolist(), default=None),
        min((phases % (2 * np.pi) / crossovers).tolist(), default=None),
    )


def _crossings(
    response: Response,
    measure: Callable[[NDArray[np.complex128]], Array],
    grid: Array,
    values: NDArray[np.complex128],
) -> Array:
    """The frequencies at which a measure of the response changes sign."""
    (at,) = np.nonzero(np.diff(measure(values) > 0))
    low, high, each = grid[at], grid[at + 1], np.arange(len(at))
    for _ in range(_ZOOMS if len(at) else 0):
        finer = np.linspace(low, high, _ZOOM + 1)
        first = np.diff(measure(response(finer)) > 0, axis=0).argmax(axis=0)
        low, high = finer[first, each], finer[first + 1, each]
    return (low + high) / 2
