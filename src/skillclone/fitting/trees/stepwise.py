"""Kernels that choose a leaf's terms from its Gram matrix, which `search` describes."""

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.compilation import kernel
from skillclone.fitting.trees.search import COLLINEAR

_LEAST_SHARE = 0.004  # of the squared error; residuals of logs are too alike to trust a test alone
_NEGLIGIBLE = 1e-10  # of the target's variance
_TIE = 1e-6
SPLIT_TERMS = 2  # what choosing a leaf's feature and threshold is charged as


@kernel
def _sweep(matrix: Array, k: int, active: Mask) -> None:
    """Bring input k into the fit, or take it out (Goodnight's sweep operator)."""
    pivot = matrix[k, k]
    for j in range(len(matrix)):
        matrix[k, j] /= pivot
    for i in range(len(matrix)):
        if i != k:
            factor = matrix[i, k]
            for j in range(len(matrix)):
                matrix[i, j] -= factor * matrix[k, j]
            matrix[i, k] = -factor / pivot
    matrix[k, k] = 1 / pivot
    active[k] = not active[k]


@kernel
def _best_move(matrix: Array, active: Mask, floors: Array, price: float) -> int:
    """The term that earns least, if less than `price`; else the input that would earn most, if
    more; else 0. Of equals, the later goes and the earlier comes."""
    target = len(matrix) - 1
    worst, least, best, most = 0, price, 0, price * (1 + 2 * _TIE)
    for k in range(1, target):
        earns = matrix[k, target] * matrix[k, target] / matrix[k, k]
        if active[k] and earns <= least:
            worst, least = k, min(earns * (1 + _TIE), price)
        elif not active[k] and matrix[k, k] > floors[k] and earns > most:
            best, most = k, earns * (1 + _TIE)
    return worst if worst else best


@kernel
def _drop_intercept(matrix: Array, active: Mask, zero: Array, price: float, fit: Array) -> None:
    """Move `fit` to pass through the point `zero`, if that costs less than `price`."""
    miss, leverage = -zero[-1], 0.0
    for i in range(len(fit)):
        miss += fit[i] * zero[i]
        for j in range(len(fit)):
            leverage += zero[i] * matrix[i, j] * zero[j] if active[i] and active[j] else 0.0
    if miss * miss < price * leverage:
        for i in range(len(fit)):
            for j in range(len(fit)):
                fit[i] -= (
                    matrix[i, j] * zero[j] * miss / leverage if active[i] and active[j] else 0.0
                )


@kernel
def sparse_fits(gram: Array, zeros: Array, rows: int, penalty: float, fits: Array) -> float:
    """Fill `fits`, (target, input), so that every term lowers the squared error by at least
    `penalty` times the residual variance. Returns the squared error plus that price of the terms.

    `zeros` holds, for each target, what the inputs and then the target are when 0 in the log.

    Stepwise selection starts from all inputs that the earlier ones do not explain, which keeps the
    earlier of collinear inputs, and again from none, which finds a later one that serves alone.
    """
    width = fits.shape[1]
    matrix, floors = np.empty((width + 1, width + 1)), np.empty(width)
    active = np.empty(width, np.bool_)
    total = 0.0
    for target in range(len(fits)):
        price, hurdle, least = 0.0, 0.0, np.inf
        for start in range(2):
            for i in range(width + 1):
                for j in range(width + 1):
                    matrix[i, j] = gram[i + target * (i == width), j + target * (j == width)]
            terms = 0
            for k in range(width):
                active[k], floors[k] = False, COLLINEAR * (gram[k, k] + gram[0, 0])
                if k == 0 or (start == 0 and matrix[k, k] > floors[k]):
                    _sweep(matrix, k, active)
                    terms += 1
            if start == 0:
                error = float(matrix[width, width])
                price = max(penalty * error / max(rows - terms, 1), _NEGLIGIBLE * float(gram[0, 0]))
                hurdle = max(price, _LEAST_SHARE * error)
            for _ in range(4 * width):
                k = _best_move(matrix, active, floors, hurdle)
                if not k:
                    break
                _sweep(matrix, k, active)
                terms += 1 if active[k] else -1
            cost = max(float(matrix[width, width]), 0.0) + price * (terms + SPLIT_TERMS)
            if cost < least - price / 2:
                least = cost
                for k in range(width):
                    fits[target, k] = matrix[k, width] if active[k] else 0.0
                _drop_intercept(matrix, active, zeros[target], price, fits[target])
        total += least
    return total
