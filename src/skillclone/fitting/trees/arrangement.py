"""The best tree that a few given cuts can form, by dynamic programming over the boxes they bound.

The n cuts of one column bound (n + 1)(n + 2) / 2 intervals, and a box is one interval of each
column. Intervals are numbered shortest first, so the two parts of a box always come before it.
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.search import COLLINEAR
from skillclone.fitting.trees.stepwise import SPLIT_TERMS

Plan = tuple[int, float, "Plan", "Plan"] | None  # column, cut, lower and upper; None is a leaf

_ENTRIES = 70_000  # in all the boxes' Gram matrices, which keeps this quicker than one growth


def best_arrangement(
    design: Design, rows: Indices, cuts: Iterable[tuple[int, float]], max_leaves: int, min_leaf: int
) -> Plan:
    """The cheapest tree on `rows` among those made of `cuts`, each a column and a grain.

    If they would bound too many boxes, the later cuts are left out.
    """
    grid = _affordable(cuts, _ENTRIES // design.matrix.shape[1] ** 2)
    costs = _leaf_costs(design, rows, grid, min_leaf)
    splits = _splits([len(each) for each in grid.values()])
    least = np.repeat(costs[:, None], max_leaves + 1, axis=1)
    choices = np.full((len(costs), max_leaves + 1, 2), -1)
    _share_leaves(splits, least, choices)

    def plan(box: int, leaves: int) -> Plan:
        split, share = choices[box, leaves]
        if split < 0:
            return None
        _, lower, upper, axis, place = splits[split]
        column = list(grid)[axis]
        return column, grid[column][place], plan(lower, share), plan(upper, leaves - share)

    return plan(len(costs) - 1, max_leaves)


def _affordable(cuts: Iterable[tuple[int, float]], most_boxes: int) -> dict[int, list[float]]:
    """Each column's cuts in ascending order."""
    grid: dict[int, list[float]] = {}
    for column, cut in cuts:
        finer = grid | {column: sorted({*grid.get(column, ()), cut})}
        if math.prod(math.comb(len(each) + 2, 2) for each in finer.values()) <= most_boxes:
            grid = finer
    return grid


@cache
def _intervals(cuts: int) -> tuple[Array, Indices]:
    """Which cells each interval covers, and each way to part one: (whole, lower, upper, cut)."""
    spans = [(low, low + size) for size in range(1, cuts + 2) for low in range(cuts + 2 - size)]
    covers = [[low <= cell < high for cell in range(cuts + 1)] for low, high in spans]
    parts = [
        (whole, spans.index((low, middle)), spans.index((middle, high)), middle - 1)
        for whole, (low, high) in enumerate(spans)
        for middle in range(low + 1, high)
    ]
    return np.array(covers, float), np.array(parts)


def _leaf_costs(
    design: Design, rows: Indices, grid: dict[int, list[float]], min_leaf: int
) -> Array:
    """Each box's squared error as one leaf with every term, plus the price of those terms."""
    cells, size = np.zeros(len(rows), np.int16), design.matrix.shape[1]
    for column, cuts in grid.items():
        values = design.grains[column].take(rows)
        cells *= len(cuts) + 1
        for cut in cuts:
            cells += values > cut
    counts = np.bincount(cells, minlength=math.prod(len(cuts) + 1 for cuts in grid.values()))
    ordered = design.matrix.take(rows[cells.argsort(kind="stable")], axis=0)
    grams = np.array([block.T @ block for block in np.split(ordered, counts.cumsum()[:-1])])
    sums, boxes = np.column_stack([counts, grams.reshape(len(counts), -1)]), 1
    for cuts in grid.values():
        covers = _intervals(len(cuts))[0]
        sums, boxes = covers @ sums.reshape(boxes, len(cuts) + 1, -1), boxes * len(covers)
    sums = sums.reshape(boxes, -1)
    allowed = sums[:, 0] >= min_leaf
    counts, entries = sums[allowed, 0], sums[allowed, 1:]
    entries[:, :: size + 1] += COLLINEAR * (entries[:, :: size + 1] + entries[:, :1])
    # The corner of a Gram matrix's Cholesky factor is the root of what the inputs leave unfitted.
    corners = np.linalg.cholesky(entries.reshape(-1, size, size))[:, design.width :, design.width :]
    prices = design.penalty * (design.width + SPLIT_TERMS) / np.maximum(counts - design.width, 1)
    costs = np.full(boxes, np.inf)
    costs[allowed] = (corners**2).sum(axis=(1, 2)) * (1 + prices)
    return costs


def _splits(cut_counts: list[int]) -> Indices:
    """Each way to part a box, in the boxes' order: (box, lower, upper, axis, the axis's cut)."""
    shape = [math.comb(count + 2, 2) for count in cut_counts]
    tables = [np.empty((0, 5), np.int64)]
    for axis, count in enumerate(cut_counts):
        parts, stride = _intervals(count)[1], math.prod(shape[axis + 1 :])
        others = np.arange(math.prod(shape)).reshape(-1, shape[axis], stride)[:, 0].ravel()
        table = np.empty((len(others), len(parts), 5), np.int64)
        table[..., :3] = others[:, None, None] + stride * parts[:, :3]
        table[..., 3], table[..., 4] = axis, parts[:, 3]
        tables.append(table.reshape(-1, 5))
    splits = np.concatenate(tables)
    return splits.take(splits[:, 0].argsort(kind="stable"), axis=0)


@kernel
def _share_leaves(splits: Indices, least: Array, choices: Indices) -> None:
    """Lower `least`, (box, most leaves), from each box's cost as a leaf to that of its best tree.

    `choices` takes the split at the top of that tree, and how many leaves its lower side may have.
    """
    for split in range(len(splits)):
        box, lower, upper = splits[split, 0], splits[split, 1], splits[split, 2]
        for leaves in range(2, least.shape[1]):
            for share in range(1, leaves):
                cost = least[lower, share] + least[upper, leaves - share]
                if cost < least[box, leaves]:
                    least[box, leaves] = cost
                    choices[box, leaves, 0], choices[box, leaves, 1] = split, share
