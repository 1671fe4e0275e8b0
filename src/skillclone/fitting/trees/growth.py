"""Best-first growth: the leaf whose split lowers the error most is split next."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Self

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.trees.cutting import choose_cut
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.stepwise import sparse_fits

EXACT = 1e-8  # of the targets' variance: an error this small is lost when the leaf is rounded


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

    @property
    def cost_of_leaves(self) -> float:
        return sum(node.cost for node in self.nodes() if not node.division)

    def nodes(self) -> Iterator[Node]:
        """This node and all beneath it, parents first."""
        yield self
        if self.division:
            yield from self.division.lower.nodes()
            yield from self.division.upper.nodes()


@dataclass(frozen=True)
class Division:
    """Rows whose grain in `column` is at most `cut` go to `lower`."""

    column: int
    cut: float
    lower: Node
    upper: Node


class Growth:
    """A tree that can be grown further. `divided` lists its inner nodes, parents first."""

    def __init__(self, design: Design, root: Node, min_leaf: int) -> None:
        self.design, self.root, self.min_leaf = design, root, min_leaf
        nodes = list(root.nodes())
        self.divided = [node for node in nodes if node.division]
        self._fresh = [node for node in nodes if not node.division]
        self._offers: list[tuple[float, Node, Division]] = []

    def extend(self, max_leaves: int) -> Self:
        """Divide leaves until there are `max_leaves`, or no split would pay for its terms."""
        while len(self.divided) + 1 < max_leaves and len(self.design.tests):
            while self._fresh:
                self._offer(self._fresh.pop(0))
            if not self._offers:
                break
            _, node, division = self._offers.pop()
            node.division = division
            self.divided.append(node)
            self._fresh = [division.lower, division.upper]
        return self

    def cuts(self) -> list[tuple[int, float]]:
        """The column and cut of each split that was made, and then of those found but not made."""
        made = [node.division for node in self.divided if node.division]
        waiting = [division for _, _, division in reversed(self._offers)]
        return [(each.column, each.cut) for each in made + waiting]

    def _offer(self, node: Node) -> None:
        """Queue the node's best split, if that pays for its terms."""
        design = self.design
        if len(node.rows) < 2 * self.min_leaf or node.cost <= EXACT * node.weight:
            return
        if cut := choose_cut(design, node.rows, node.gram, self.min_leaf, len(self.divided)):
            under, over = design.parted(node.rows, cut.column, cut.grain)
            lower = fitted_node(design, under, cut.halves[0])
            upper = fitted_node(design, over, cut.halves[1])
            if (gain := node.cost - lower.cost - upper.cost) > 0:
                division = Division(int(cut.column), float(cut.grain), lower, upper)
                insort(self._offers, (gain, node, division), key=itemgetter(0))


def grow(design: Design, rows: Indices, max_leaves: int, min_leaf: int) -> Growth:
    """A tree grown greedily on `rows`."""
    return Growth(design, fitted_node(design, rows, design.gram(rows)), min_leaf).extend(max_leaves)


def fitted_node(design: Design, rows: Indices, gram: Array) -> Node:
    """A leaf with sparse fits to `rows`, whose Gram matrix is `gram`."""
    coefficients = np.empty((len(gram) - design.width, design.width))
    cost = sparse_fits(gram, design.zeros, len(rows), design.penalty, coefficients)
    return Node(rows, gram, coefficients, cost)
