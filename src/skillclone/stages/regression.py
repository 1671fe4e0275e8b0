"""Sparse, robust regression of an action that saturates.

The loss of a row is Student's t on `target - clip(law, low, high)`, so a row at a limit says only
that the law lies beyond it. Fits are by iteratively reweighted least squares.
"""

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.compilation import kernel

FREEDOM = 3.0  # of the t distribution: heavy tails, as rows of other stages are outliers
MOST_TERMS = 3
_ITERATIONS, _CONVERGED = 20, 3e-4
_ANNEALING = 0.6  # how fast the scale of the weights falls to the noise
_SHORTLIST = 3  # the features that get a full fit, besides the favoured ones
_AT_LIMIT = 2.5  # how many deviations inside a limit a saturated action may tremble


@kernel
def robust_fit(
    features: Array, chosen: Indices, target: Array, low: Array, high: Array, noise: float
) -> tuple[Array, float, Array]:
    """Fit `target` (row,) to a constant and the `chosen` rows of `features` (feature, row).

    Returns:
        The intercept followed by the gains, the loss in nats, and each row's last weight.
    """
    rows, size = len(target), len(chosen) + 1
    design = np.ones((rows, size))
    centres = np.zeros(size)
    for term in range(1, size):
        column = features[chosen[term - 1]]
        centres[term] = column.mean()
        for row in range(rows):
            design[row, term] = column[row] - centres[term]
    weights = np.ones(rows)
    for row in range(rows):
        if min(target[row] - low[row], high[row] - target[row]) < _AT_LIMIT * noise and size > 1:
            weights[row] = 1e-3
    wishes, misses, gains = np.zeros(rows), np.zeros(rows), np.zeros(size)
    spread = np.inf
    for iteration in range(_ITERATIONS):
        gains = _weighted_least_squares(design, target, weights)
        before, spread = spread, 0.0
        for row in range(rows):
            wishes[row] = 0.0
            for term in range(size):
                wishes[row] += gains[term] * design[row, term]
            misses[row] = target[row] - min(max(wishes[row], low[row]), high[row])
            spread += abs(misses[row]) / rows
        # The scale shrinks to the noise, so that a poor start is not taken for all outliers.
        width = FREEDOM * max(noise, spread * _ANNEALING**iteration) ** 2
        for row in range(rows):
            beyond = not low[row] <= wishes[row] <= high[row]
            censored = beyond and abs(misses[row]) < 2 * _AT_LIMIT * noise
            weights[row] = 1e-9 if censored else width / (width + (target[row] - wishes[row]) ** 2)
        if spread * _ANNEALING**iteration < noise and abs(before - spread) < _CONVERGED * spread:
            break
    for term in range(1, size):
        gains[0] -= gains[term] * centres[term]
    return gains, _loss(misses, noise), weights


@kernel
def _loss(misses: Array, noise: float) -> float:
    total, factor = 0.0, 1.0
    for miss in misses:
        factor *= 1 + (miss / noise) ** 2 / FREEDOM
        if factor > 1e100:  # one logarithm serves many rows
            total, factor = total + np.log(factor), 1.0
    return (FREEDOM + 1) / 2 * (total + np.log(factor))


@kernel
def _weighted_least_squares(design: Array, target: Array, weights: Array) -> Array:
    """By Gauss-Jordan elimination. A term that adds nothing to the others gets no gain."""
    size = design.shape[1]
    system = np.zeros((size, size + 1))
    for i in range(size):
        for j in range(i, size + 1):
            total = 0.0
            for row in range(len(target)):
                other = design[row, j] if j < size else target[row]
                total += weights[row] * design[row, i] * other
            system[i, j] = total
            if j < size:
                system[j, i] = total
    floors = np.array([1e-10 * system[i, i] + 1e-300 for i in range(size)])
    for i in range(size):
        scale = 1 / system[i, i] if system[i, i] > floors[i] else 0.0
        for k in range(size + 1):
            system[i, k] *= scale
        for j in range(size):
            factor = system[j, i] * (j != i)
            for k in range(size + 1):
                system[j, k] -= factor * system[i, k]
    return system[:, size].copy()


@kernel
def _promise(features: Array, chosen: Indices, target: Array, weights: Array) -> Array:
    """How much each feature would lower the weighted squared error, beside the chosen ones."""
    rows, roots = len(target), np.sqrt(weights)
    basis = np.empty((len(chosen) + 2, rows))
    for index in range(len(basis)):
        last = index == len(basis) - 1
        for row in range(rows):
            value = target[row] if last else features[chosen[index - 1], row] if index else 1.0
            basis[index, row] = value * roots[row]
        _orthonormalise(basis[index], basis[:index])
    promise, column = np.zeros(len(features)), np.empty(rows)
    for feature in range(len(features)):
        for row in range(rows):
            column[row] = features[feature, row] * roots[row]
        _orthonormalise(column, basis[:-1])
        promise[feature] = _dot(column, basis[-1]) ** 2
    return promise


@kernel
def _orthonormalise(column: Array, basis: Array) -> None:
    before = _dot(column, column)
    for unit in basis:
        share = _dot(column, unit)
        for row in range(len(column)):
            column[row] -= share * unit[row]
    after = _dot(column, column)
    scale = 1 / np.sqrt(after) if after > 1e-14 * before else 0.0
    for row in range(len(column)):
        column[row] *= scale


@kernel
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for row in range(len(left)):
        total += left[row] * right[row]
    return total


@kernel
def _shortlist(
    promise: Array, favoured: Mask, first: bool, prices: Array, most: float
) -> list[int]:
    """The most promising features that cost under `most`, and for a `first` term the favoured."""
    tried = [index for index in range(len(promise)) if first and favoured[index]]
    for _ in range(_SHORTLIST):
        best, found = 0.0, -1
        for index in range(len(promise)):
            if promise[index] > best and prices[index] < most and index not in tried:
                best, found = promise[index], index
        if found >= 0:
            tried.append(found)
    return tried


@kernel
def sparse_fit(
    features: Array,
    target: Array,
    low: Array,
    high: Array,
    noise: float,
    prices: Array,
    surcharge: float,
    favoured: Mask,
    feedback: Array,
    damping: Indices,
) -> tuple[Indices, Array, float]:
    """Add terms one at a time, while each lowers the loss by more than it costs.

    Args:
        features: (feature, row).
        target: The action, with `low` and `high` its limits in each row.
        noise: The scale of the loss.
        prices: Of each feature, in nats. Every term after the first costs `surcharge` more.
        favoured: The features that are always tried as the first term.
        feedback: How each feature responds to the action. A law may not feed back positively.
        damping: For each feature, another that comes with it as the first term; or -1.

    Returns:
        The chosen features, the intercept and their gains, and what the terms cost.
    """
    chosen, paid = np.zeros(0, np.int64), 0.0
    gains, loss, weights = robust_fit(features, chosen, target, low, high, noise)
    while len(chosen) < MOST_TERMS:
        count = len(chosen)
        extra = surcharge if count else 0.0
        if loss < prices.min() + extra:
            break
        promise = _promise(features, chosen, target, weights if count else np.ones(len(target)))
        tried = _shortlist(promise, favoured, count == 0, prices, loss - extra)
        known, best, price = chosen, loss, 0.0
        for feature in tried:
            paired = count == 0 and damping[feature] >= 0
            trial = np.full(count + 1 + paired, damping[feature])
            for term in range(count + 1):
                trial[term] = known[term] if term < count else feature
            fit = robust_fit(features, trial, target, low, high, noise)
            loop, cost = 0.0, extra
            for term, index in enumerate(trial):
                part = fit[0][term + 1] * feedback[index]
                loop += max(part, 0.0) if paired else part  # a pair must each be stable
                cost += prices[index] * (term >= count)
            if loop <= 0 and fit[1] + cost < best:
                chosen, price = trial, cost
                gains, loss, weights = fit
                best = loss + price
        if len(chosen) == count:
            break
        paid += price
    return chosen, gains, paid
