"""Choosing one node's split: the feature on a sample of its rows, and then the exact cut."""

import math
from typing import NamedTuple

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.cuts import thinned
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.screening import estimated_gains
from skillclone.fitting.trees.search import best_cuts

# Rows on which a node's features are compared. Later splits matter less, and get fewer.
_SAMPLES = (2048, 1024, 512)
_SPLITS_PER_SAMPLE = 6
_ROWS_PER_INPUT = 24
_FINALISTS = 3
_REACH = 12  # rows of the sample on each side of its cut, between which the exact cut is sought
_ROUNDS = 64  # more than any search needs, as each leaves about an eighth of the rows open
_TIE = 1e-7


class Cut(NamedTuple):
    """`halves` holds the Gram matrices of the rows at or under `grain`, and of those over it."""

    column: int
    grain: float
    halves: Array


def choose_cut(
    design: Design, rows: Indices, gram: Array, min_leaf: int, earlier_splits: int
) -> Cut | None:
    """The cut of `rows` that leaves two linear fits the least error, if any is allowed.

    The first splits of a tree compare features by fitting both sides, and the rest by an estimate.
    """
    tier = min(earlier_splits // _SPLITS_PER_SAMPLE, len(_SAMPLES) - 1)
    sample = thinned(rows, max(_SAMPLES[tier], _ROWS_PER_INPUT * design.width))
    least, tests = max(1, min_leaf * len(sample) // len(rows)), design.tests
    if tier < len(_SAMPLES) - 1:
        finalists = sorted(each.column for each in _ranked(design, tests, sample, least, 1))
    else:
        gains = estimated_gains(
            design.matrix, design.width, design.grains, tests, sample, gram, least
        )
        best = (gains >= gains.max() * (1 - _TIE)).argmax()
        finalists = [tests[best]] if gains[best] else []
    few = len(rows) < 2 * len(sample)  # so that searching them all costs less than two searches
    if few and len(finalists) == 1:
        sample, least = rows, min_leaf
    found = _ranked(design, np.array(finalists) if finalists else tests, sample, least)
    if found and len(sample) < len(rows):
        nearby = [] if few else _near(design, rows, gram, min_leaf, found[0], sample)
        found = nearby or _ranked(design, np.array([found[0].column]), rows, min_leaf)
    return found[0] if found else None


def _near(
    design: Design, rows: Indices, gram: Array, min_leaf: int, rough: Cut, sample: Indices
) -> list[Cut]:
    """The best cut of all `rows` among those close to the cut of their sample."""
    values = np.sort(design.grains[rough.column].take(sample))
    place = int(values.searchsorted(rough.grain, "right"))
    low, high = values[max(place - _REACH, 0)], values[min(place + _REACH, len(values)) - 1]
    below, rest = design.parted(rows, rough.column, low - 1)
    near, above = design.parted(rest, rough.column, high)
    # The larger side's Gram matrix is what the others leave of the node's.
    outer, larger = np.empty((2, *gram.shape)), int(len(above) > len(below))
    outer[1 - larger] = design.gram(below if larger else above)
    outer[larger] = gram - outer[1 - larger] - design.gram(near)
    fewest, most = min_leaf - len(below), len(rows) - min_leaf - len(below)
    columns = np.array([rough.column])
    errors, grains, halves = best_cuts(
        design.matrix, design.width, design.grains, columns, near, outer, fewest, most, _ROUNDS
    )
    return [Cut(rough.column, grains[0], halves)] if errors[0] < math.inf else []


def _ranked(
    design: Design, columns: Indices, rows: Indices, min_leaf: int, rounds: int = _ROUNDS
) -> list[Cut]:
    """The cuts of the best few columns, the earlier of equals first."""
    size, most = design.matrix.shape[1], len(rows) - min_leaf
    outer = np.zeros((2, size, size))
    errors, grains, halves = best_cuts(
        design.matrix, design.width, design.grains, columns, rows, outer, min_leaf, most, rounds
    )
    ties = min(errors.tolist()) * (1 + _TIE) + 1e-12 * len(rows)
    ranked = sorted((max(e, ties), at) for at, e in enumerate(errors.tolist()) if e < math.inf)
    return [
        Cut(columns[at], grains[at], halves[2 * at : 2 * at + 2]) for _, at in ranked[:_FINALISTS]
    ]
