"""The kernel that finds, for each feature, the best bound to add to a rule.

A rule that covers weight n, of which p has its level, has the quality (p + m * prior) / (n + m).
This m-estimate is CN2's Laplace accuracy when m is 2 and the prior a half.
"""

import math

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.compilation import kernel

QUALITY, SURPRISE, LOW, HIGH = range(4)


@kernel
def _likelihood(hits: float, misses: float) -> float:
    if hits <= 0 or misses <= 0:
        return 0.0
    return -hits * math.log1p(misses / hits) - misses * math.log1p(hits / misses)


@kernel
def best_bounds(
    values: Array,
    order: Indices,
    grains: Array,
    weights: Array,
    covered: Mask,
    strides: tuple[float, float],
    m: float,
    prior: float,
) -> Array:
    """The best bound on each feature among the `covered` rows, as (feature, side, figure).

    `values` is (feature, row), `order` sorts each feature, and no cut parts values within one of
    its `grains`. `weights` are positive for rows with the level and negative for the rest, and a
    row of each kind stands for `strides` rows of the log.

    Side 0 keeps the rows under the cut. The figures are the QUALITY of the narrowed rule, or 0 if
    there is no cut; the SURPRISE of the cut, as a likelihood ratio statistic; and the values LOW
    and HIGH next to it.
    """
    found = np.empty((len(values), 2, 4))
    rows = np.empty(len(weights) + 1, np.uint64)
    all_hits = all_misses = 0.0
    for row in range(len(weights)):
        all_hits += max(weights[row], 0.0) * covered[row]
        all_misses -= min(weights[row], 0.0) * covered[row]
    for feature in range(len(values)):
        count, column = 0, values[feature]
        for row in order[feature]:
            rows[count] = row
            count += covered[np.uint64(row)]
        hits = misses = 0.0
        under = over = (0.0, 0, 0.0, 0.0)  # the quality, the place, and the weights under it
        for at in range(1, count):
            row = rows[at - 1]
            hits += max(weights[row], 0.0)
            misses -= min(weights[row], 0.0)
            if column[rows[at]] - column[row] > grains[feature]:
                p, n = hits * strides[0], misses * strides[1]
                if p + m * prior > under[0] * (p + n + m):
                    under = ((p + m * prior) / (p + n + m), at, hits, misses)
                p, n = all_hits * strides[0] - p, all_misses * strides[1] - n
                if p + m * prior > over[0] * (p + n + m):
                    over = ((p + m * prior) / (p + n + m), at, hits, misses)
        for side in range(2):
            quality, at, hits, misses = over if side else under
            parted = _likelihood(hits, misses) + _likelihood(all_hits - hits, all_misses - misses)
            found[feature, side, QUALITY] = quality
            found[feature, side, SURPRISE] = 2 * (parted - _likelihood(all_hits, all_misses))
            found[feature, side, LOW] = column[rows[at - 1]] if at else 0.0
            found[feature, side, HIGH] = column[rows[at]] if at else 0.0
    return found
