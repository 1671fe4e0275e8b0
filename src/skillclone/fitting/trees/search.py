"""Kernels that find where to cut a feature so that two linear fits leave the least error.

A row of `design` is (1, regressors, targets) times the root of its weight, and its first `width`
entries are inputs. The Gram matrix of some rows then holds all that a fit to them needs. A search
tries a few cuts, closes in on the best, and repeats until no value is left between neighbours.

`grams` holds the rows settled under every cut that is still open, then each bin between the cuts,
then the rows settled over them.
"""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel

COLLINEAR = 1e-10  # an input adds nothing once the earlier ones leave only this share of it

_CUTS = 16
_DRAWS = 3 * _CUTS
_BLOCK = 128  # rows that are multiplied at once


@kernel
def _choose_cuts(values: Array, best: float, ceiling: float, draws: Array, cuts: Array) -> int:
    """Fill `cuts` in ascending order with `best` and rough quantiles of the other values under
    `ceiling`. Returns how many values the quantiles were drawn from."""
    count, parts = 0, min(len(values), _DRAWS)
    for part in range(parts):
        for at in range(part * len(values) // parts, (part + 1) * len(values) // parts):
            if values[at] != best and values[at] < ceiling:
                place = count
                while place and draws[place - 1] > values[at]:
                    draws[place] = draws[place - 1]
                    place -= 1
                draws[place] = values[at]
                count += 1
                break
    place = 0
    for cut in range(_CUTS - 1):
        value = draws[(2 * cut + 1) * count // (2 * _CUTS - 2)] if count else best
        cuts[cut + (value > best)] = value
        place += value <= best
    cuts[place] = best
    return count


@kernel
def _sum_bins(design: Array, rows: Indices, values: Array, cuts: Array, grams: Array) -> Indices:
    """Add each row to its bin's Gram matrix. Returns how many rows are at or under each cut."""
    size, count = design.shape[1], len(rows)
    bins, by_bin = np.empty(count, np.int64), np.empty(count, np.int64)
    ends = np.empty(_CUTS + 1, np.int64)  # each bin's start, until its rows are placed
    bins.fill(0)
    ends[0] = 0
    for cut in range(_CUTS):
        under, threshold = count, cuts[cut]
        for at in range(count):
            over = values[at] > threshold
            bins[at] += over
            under -= over
        ends[cut + 1] = under
    for at in range(count):
        by_bin[ends[bins[at]]] = rows[at]
        ends[bins[at]] += 1
    block, product = np.empty((_BLOCK, size)), np.empty((size, size))
    for bin in range(_CUTS + 1):
        for first in range(ends[bin - 1] if bin else 0, ends[bin], _BLOCK):
            filled = min(_BLOCK, ends[bin] - first)
            for at in range(filled):
                row = np.uint64(by_bin[np.uint64(first + at)])
                for j in range(size):
                    block[at, j] = design[row, j]
            np.dot(block[:filled].T, block[:filled], product)
            for i in range(size):
                for j in range(i + 1):
                    grams[bin + 1, i, j] += product[i, j]
    return ends


@kernel
def _fit_sides(grams: Array, width: int, sides: Array, work: Array) -> None:
    """Fit both sides of every cut at once, by elimination, each in a lane of `sides`.

    Lane c is below cut c and lane _CUTS + c above it. `work[0]` takes their squared errors.
    """
    size, lanes = len(sides), range(2 * _CUTS)
    for i in range(size):
        for j in range(i + 1):
            below, above = grams[0, i, j], grams[_CUTS + 2, i, j]
            for cut in range(_CUTS):
                below += grams[cut + 1, i, j]
                above += grams[_CUTS + 1 - cut, i, j]
                sides[i, j, cut], sides[i, j, 2 * _CUTS - 1 - cut] = below, above
        for lane in lanes:
            work[i, lane] = COLLINEAR * (sides[i, i, lane] + sides[0, 0, lane])
    for k in range(width):
        for lane in lanes:
            pivot = sides[k, k, lane]
            work[k, lane] = 1 / pivot if pivot > work[k, lane] else 0.0
        for i in range(k + 1, size):
            for j in range(k + 1, i + 1):
                target, left, right, inverse = sides[i, j], sides[i, k], sides[j, k], work[k]
                for lane in lanes:
                    target[lane] -= left[lane] * right[lane] * inverse[lane]
    for lane in lanes:
        work[0, lane] = 0.0
        for i in range(width, size):
            work[0, lane] += sides[i, i, lane]


@kernel
def _close_in(cuts: Array, best: float, ceiling: float, grams: Array) -> tuple[float, float]:
    """The cuts next to `best`. Empties the bins, and settles those beyond these cuts."""
    floor = -np.inf
    for cut in cuts:
        floor = cut if cut < best else floor
        ceiling = cut if best < cut < ceiling else ceiling
    for bin in range(_CUTS + 1):
        under = bin < _CUTS and cuts[bin] <= floor
        over = bin > 0 and cuts[bin - 1] >= ceiling
        for i in range(grams.shape[1]):
            for j in range(i + 1):
                if under or over:
                    grams[0 if under else _CUTS + 2, i, j] += grams[bin + 1, i, j]
                grams[bin + 1, i, j] = 0.0
    return floor, ceiling


@kernel
def _sum_halves(grams: Array, cuts: Array, best: float, halves: Array) -> None:
    halves.fill(0.0)
    for at in range(_CUTS + 3):
        half = halves[0 if at == 0 or (at <= _CUTS and cuts[at - 1] <= best) else 1]
        for i in range(len(half)):
            for j in range(i + 1):
                half[i, j] = half[j, i] = half[i, j] + grams[at, i, j]


@kernel
def best_cuts(
    design: Array,
    width: int,
    grains: Array,
    columns: Indices,
    rows: Indices,
    outer: Array,
    fewest: int,
    most: int,
    rounds: int,
) -> tuple[Array, Array, Array]:
    """For each of `columns` of `grains`: the least squared error found, the cut that gives it, and
    the Gram matrices of the rows at or under that cut and of those over it.

    `outer` holds the Gram matrices of further rows that lie under every cut, and over every cut.
    The error is infinite if no cut has from `fewest` to `most` of `rows` at or under it.
    """
    size = design.shape[1]
    errors, bests = np.empty(len(columns)), np.empty(len(columns))
    halves = np.empty((2 * len(columns), size, size))
    grams, sides = np.empty((_CUTS + 3, size, size)), np.empty((size, size, 2 * _CUTS))
    work, draws, cuts = np.empty((size, 2 * _CUTS)), np.empty(_DRAWS), np.empty(_CUTS)
    open_rows, values = np.empty(len(rows), np.int64), np.empty(len(rows))
    for index in range(len(columns)):
        best, ceiling, least, count, settled = np.inf, np.inf, np.inf, len(rows), 0
        for at in range(count):
            open_rows[at], values[at] = rows[at], grains[columns[index], rows[at]]
            best = min(best, values[at])  # the one cut of a test that seldom fails
        grams.fill(0.0)
        for i in range(size):
            for j in range(i + 1):
                grams[0, i, j], grams[_CUTS + 2, i, j] = outer[0, i, j], outer[1, i, j]
        for turn in range(rounds):
            drawn = _choose_cuts(values[:count], best, ceiling, draws, cuts)
            if not drawn:
                break
            under = _sum_bins(design, open_rows[:count], values, cuts, grams)
            _fit_sides(grams, width, sides, work)
            least = np.inf
            for cut in range(_CUTS):
                below = settled + under[cut]
                error = work[0, cut] + work[0, _CUTS + cut]
                if below < fewest:
                    best = cuts[cut]  # any cut that is allowed lies above this one
                elif below <= most and error < least:
                    best, least = cuts[cut], error
            _sum_halves(grams, cuts, best, halves[2 * index : 2 * index + 2])
            if turn == rounds - 1 or count < _CUTS:
                break
            floor, ceiling = _close_in(cuts, best, ceiling, grams)
            kept = 0
            for at in range(count):
                open_rows[kept], values[kept] = open_rows[at], values[at]
                settled += values[at] <= floor
                kept += (floor < values[at]) & (values[at] <= ceiling)
            count = kept
        errors[index], bests[index] = least, best
    return errors, bests, halves
