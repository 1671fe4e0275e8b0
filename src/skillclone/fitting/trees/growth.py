"""Best-first growth: the leaf whose split lowers the error most is split next."""

from __future__ import annotations

import math
from bisect import insort
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.cuts import thinned
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.search import best_cuts
from skillclone.fitting.trees.stepwise import sparse_fits

EXACT = 1e-8  # of the targets' variance: an error this small is lost when the leaf is rounded

# Rows of a node on which its features are compared. Later splits matter less, and get fewer.
_SAMPLE = 2048
_FULL_SAMPLES = 6
_ROWS_PER_INPUT = 24
_FINALISTS = 3
_ROUNDS = 64  # more than any search needs, as each leaves about an eighth of the rows open
_TIE = 1e-7


@dataclass(eq=False)
class Node:
    """Some rows and their fits. `cost` is the squared error plus the price of the fits' terms."""

    rows: Indices
    gram: Array
    coefficients: Array
    cost: float
    division: Division | None = None

    @property
    def weight(self) -> float:
        return float(self.gram[0, 0])


@dataclass(frozen=True)
class Division:
    """Rows whose grain in `column` is at most `cut` go to `lower`."""

    column: int
    cut: float
    lower: Node
    upper: Node


def grow(design: Design, rows: Indices, max_leaves: int, min_leaf: int) -> tuple[Node, list[Node]]:
    """The root, and the nodes that were divided, in order."""
    root = _node(design, rows, design.gram(rows))
    divided: list[Node] = []
    offers: list[tuple[float, Node, Division]] = []
    fresh = [root]
    while len(divided) + 1 < max_leaves:
        size = max(_SAMPLE // (1 + len(divided) // _FULL_SAMPLES), _ROWS_PER_INPUT * design.width)
        for node in fresh:
            if division := _divide(design, node, min_leaf, size):
                gain = node.cost - division.lower.cost - division.upper.cost
                if gain > 0:
                    insort(offers, (gain, node, division), key=itemgetter(0))
        if not offers:
            break
        _, node, division = offers.pop()
        node.division = division
        divided.append(node)
        fresh = [division.lower, division.upper]
    return root, divided


def _node(design: Design, rows: Indices, gram: Array) -> Node:
    coefficients = np.empty((len(gram) - design.width, design.width))
    penalty = math.log(len(design.matrix) + 1)  # as in the Bayesian information criterion
    cost = sparse_fits(gram, design.zeros, len(rows), penalty, coefficients)
    return Node(rows, gram, coefficients, cost)


def _divide(design: Design, node: Node, min_leaf: int, sample_size: int) -> Division | None:
    if len(node.rows) < 2 * min_leaf or node.cost <= EXACT * node.weight or not len(design.tests):
        return None

    def search(columns: Indices, rows: Indices, rounds: int) -> list[tuple[int, float, Array]]:
        """The best columns, the earlier of equals first, with their cuts and Gram matrices."""
        least = max(1, min_leaf * len(rows) // len(node.rows))
        errors, cuts, halves = best_cuts(
            design.matrix, design.width, design.grains, columns, rows, least, rounds
        )
        ties = min(errors.tolist()) * (1 + _TIE) + 1e-12 * len(rows)
        ranked = sorted((max(e, ties), at) for at, e in enumerate(errors.tolist()) if e < math.inf)
        return [
            (columns[at], cuts[at], halves[2 * at : 2 * at + 2]) for _, at in ranked[:_FINALISTS]
        ]

    sample = thinned(node.rows, sample_size)
    finalists = sorted(column for column, _, _ in search(design.tests, sample, 1))
    found = search(np.array(finalists) if finalists else design.tests, sample, _ROUNDS)
    if found and len(sample) < len(node.rows):
        found = search(np.array([found[0][0]]), node.rows, _ROUNDS)
    if not found:
        return None
    column, cut, halves = found[0]
    under = design.grains[column].take(node.rows) <= cut
    lower = _node(design, node.rows.compress(under), halves[0])
    upper = _node(design, node.rows.compress(~under), halves[1])
    return Division(int(column), float(cut), lower, upper)
