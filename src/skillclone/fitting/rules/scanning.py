"""The kernel that finds, for each feature, the best bound to add to a rule.

A rule that covers weight n, of which p has its level, has the quality (p + m * prior) / (n + m).
This m-estimate is CN2's Laplace accuracy when m is 2 and the prior a half.
"""

import math

import numpy as np
from numba import njit

from skillclone.arrays import Array, Indices, Mask

QUALITY, SURPRISE, LOW, HIGH = range(4)

_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def _likelihood(hits: float, rows: float) -> float:
    if hits <= 0 or hits >= rows:
        return 0.0
    return hits * math.log(hits / rows) + (rows - hits) * math.log(1 - hits / rows)


@_kernel
def best_bounds(
    values: Array,
    order: Indices,
    grains: Array,
    positive: Mask,
    weights: Array,
    covered: Mask,
    m: float,
    prior: float,
) -> Array:
    """The best bound on each feature among the `covered` rows, as (feature, side, figure).

    `values` is (feature, row), `order` sorts each feature, and no cut parts values within one of
    its `grains`. Side 0 keeps the rows under the cut. The figures are the QUALITY of the narrowed
    rule, or 0 if there is no cut; the SURPRISE of the cut, as a likelihood ratio statistic on row
    counts; and the values LOW and HIGH next to it.
    """
    found = np.empty((len(values), 2, 4))
    rows = np.empty(len(weights) + 1, np.uint64)
    all_weight = all_gain = all_hits = 0.0
    for row in range(len(weights)):
        all_weight += weights[row] * covered[row]
        all_gain += weights[row] * (covered[row] & positive[row])
        all_hits += covered[row] & positive[row]
    for feature in range(len(values)):
        count, column = 0, values[feature]
        for row in order[feature]:
            rows[count] = row
            count += covered[np.uint64(row)]
        weight = gain = under = over = 0.0
        hits = under_at = under_hits = over_at = over_hits = 0
        for at in range(1, count):
            row = rows[at - 1]
            weight += weights[row]
            gain += weights[row] * positive[row]
            hits += positive[row]
            if column[rows[at]] - column[row] > grains[feature]:
                if gain + m * prior > under * (weight + m):
                    under, under_at, under_hits = (gain + m * prior) / (weight + m), at, hits
                rest = all_gain - gain + m * prior
                if rest > over * (all_weight - weight + m):
                    over, over_at, over_hits = rest / (all_weight - weight + m), at, hits
        for side in range(2):
            at, hits = (over_at, over_hits) if side else (under_at, under_hits)
            parted = _likelihood(hits, at) + _likelihood(all_hits - hits, count - at)
            found[feature, side, QUALITY] = over if side else under
            found[feature, side, SURPRISE] = 2 * (parted - _likelihood(all_hits, count))
            found[feature, side, LOW] = column[rows[at - 1]] if at else 0.0
            found[feature, side, HIGH] = column[rows[at]] if at else 0.0
    return found
