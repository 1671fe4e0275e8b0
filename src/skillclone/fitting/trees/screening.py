"""Ranking features for a split without fitting its sides, by a score test of a break in the fit.

With whitened inputs z and the node's residuals r, let S be the sum of r z over the share p of the
rows that lies under a cut. If the inputs were spread alike on both sides, fitting the sides apart
would lower the squared error by |S|^2 / (p (1 - p)). That takes a sum of vectors, not of matrices.
"""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.fitting.trees.search import COLLINEAR

# The inner bins evenly span as many values as there are bins, so that outliers seldom stretch them.
_BINS = 12


@kernel
def _scores(design: Array, width: int, rows: Indices, gram: Array) -> Array:
    """r z as (row, target and input). `gram` may be that of more rows than these."""
    size, count = len(gram), len(rows)
    left, columns = gram.copy(), np.empty((size, count))
    for at in range(count):
        for i in range(size):
            columns[i, at] = design[np.uint64(rows[at]), i]
    for k in range(width):  # Gram-Schmidt, which leaves the residuals in place of the targets
        scale = left[k, k] ** -0.5 if left[k, k] > COLLINEAR * (gram[k, k] + gram[0, 0]) else 0.0
        unit = columns[k]
        for at in range(count):
            unit[at] *= scale
        for i in range(k + 1, size):
            share, later = left[i, k] * scale, columns[i]
            for j in range(k + 1, i + 1):
                left[i, j] -= share * left[j, k] * scale
            for at in range(count):
                later[at] -= share * unit[at]
    scores = np.empty((count, (size - width) * width))
    for target in range(size - width):
        for k in range(width):
            for at in range(count):
                scores[at, target * width + k] = columns[width + target, at] * columns[k, at]
    return scores


@kernel
def estimated_gains(
    design: Array,
    width: int,
    grains: Array,
    columns: Indices,
    rows: Indices,
    gram: Array,
    min_leaf: int,
) -> Array:
    """For each of `columns` of `grains`, the most that a cut between its bins seems to gain."""
    scores = _scores(design, width, rows, gram)
    count, length = scores.shape
    gains, values = np.empty(len(columns)), np.empty(count)
    sums, counts = np.empty((_BINS, length)), np.empty(_BINS)
    for index in range(len(columns)):
        low, high, grain = np.inf, -np.inf, grains[columns[index]]
        for at in range(count):
            values[at] = grain[np.uint64(rows[at])]
        for draw in range(_BINS):
            value = values[draw * count // _BINS]
            low, high = min(low, value), max(high, value)
        sums.fill(0.0)
        counts.fill(0.0)
        scale = (_BINS - 2) / (high - low + 1)
        for at in range(count):
            place = np.uint64(min(max(1 + (values[at] - low) * scale, 0.0), _BINS - 1.0))
            counts[place] += 1
            for k in range(length):
                sums[place, k] += scores[at, k]
        for bin in range(1, _BINS):
            counts[bin] += counts[bin - 1]
            for k in range(length):
                sums[bin, k] += sums[bin - 1, k]
        gains[index] = 0.0
        for bin in range(_BINS - 1):
            share, square = counts[bin] / count, 0.0
            for k in range(length):
                square += (sums[bin, k] - share * sums[-1, k]) ** 2
            if min_leaf <= counts[bin] <= count - min_leaf:
                gains[index] = max(gains[index], square / (share * (1 - share)))
    return gains
