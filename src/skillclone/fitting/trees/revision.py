"""Undoing greedy splits in the light of the later ones.

An early split is chosen as if each side were linear, so it may fall on the wrong feature or beside
the true boundary, and later splits are spent on making up for it. Those later splits see purer
rows, and do find the boundaries. So the tree's cuts are put in their best order, each is moved to
where the subtrees on its two sides fit best, and the leaves that this frees are grown again.
"""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.cuts import thinned
from skillclone.fitting.trees.arrangement import Plan, best_arrangement
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.growth import EXACT, Division, Growth, Node, fitted_node, grow

_TOP_LEAVES = 8  # the size at which a tree is revised; more cuts would bound too many boxes
_SAMPLE = 4096  # rows on which arrangements are compared
_NEAR_ROWS = 256  # the rows nearest a cut, which one revision may move across it
_WORTHWHILE = 0.95  # times the cost; a smaller saving is not worth a second growth
_REVISIONS = 8


def grow_and_revise(design: Design, max_leaves: int, min_leaf: int) -> Node:
    """The root of a tree on all rows, whose top was revised for as long as that paid."""
    top = min(max_leaves, _TOP_LEAVES)
    growth = grow(design, np.arange(len(design.matrix)), top, min_leaf)
    for _ in range(_REVISIONS):
        if not (root := _revised(growth, top)):
            break
        growth = Growth(design, root, min_leaf).extend(top)
    return growth.extend(max_leaves).root


def _revised(growth: Growth, max_leaves: int) -> Node | None:
    """A clearly cheaper tree, if there is one."""
    design, root, min_leaf = growth.design, growth.root, growth.min_leaf
    if len(growth.divided) < 2 or root.cost_of_leaves <= EXACT * root.weight:
        return None
    sample = thinned(root.rows, _SAMPLE)
    least = max(min_leaf * len(sample) // len(root.rows), min(min_leaf, design.width + 1))
    plan = best_arrangement(design, sample, growth.cuts(), max_leaves, least)
    best, wanted = root, _WORTHWHILE * root.cost_of_leaves
    if plan != (present := _plan(root)):
        after, before = (_built(design, each, sample, least) for each in (plan, present))
        if after.cost_of_leaves < before.cost_of_leaves * _WORTHWHILE:
            best = after if sample is root.rows else _built(design, plan, root.rows, min_leaf)
    plan, saving = _shifted(design, best)
    if saving > 0 and best.cost_of_leaves - saving < wanted:
        shifted = _built(design, plan, root.rows, min_leaf)
        best = min(best, shifted, key=lambda tree: tree.cost_of_leaves)
    return best if best.cost_of_leaves < wanted else None


def _plan(node: Node) -> Plan:
    if not (division := node.division):
        return None
    return division.column, division.cut, _plan(division.lower), _plan(division.upper)


def _built(design: Design, plan: Plan, rows: Indices, min_leaf: int) -> Node:
    """`plan` fitted to `rows`, without the splits that leave too few rows or do not pay."""
    if plan is None:
        return fitted_node(design, rows, design.gram(rows))
    column, cut, *plans = plan
    sides = design.parted(rows, column, cut)
    if min(map(len, sides)) < min_leaf:
        return _built(design, plans[len(sides[1]) > len(sides[0])], rows, min_leaf)
    lower, upper = (_built(design, *each, min_leaf) for each in zip(plans, sides, strict=True))
    node = fitted_node(design, rows, lower.gram + upper.gram)
    if lower.cost_of_leaves + upper.cost_of_leaves < node.cost:
        node.division = Division(column, cut, lower, upper)
    return node


def _shifted(design: Design, node: Node) -> tuple[Plan, float]:
    """The tree with each cut moved to where its two subtrees fit best, and the error saved."""
    if not (division := node.division):
        return None, 0.0
    values = design.grains[division.column].take(node.rows)
    distances, last = abs(values - division.cut), min(_NEAR_ROWS, len(values)) - 1
    near = np.flatnonzero(distances <= np.partition(distances, last)[last])
    near = near[values[near].argsort()]
    rows, values = node.rows[near], values[near]
    # What it costs to send each row to the lower side, rather than to the upper.
    extra = _errors(design, division.lower, rows) - _errors(design, division.upper, rows)
    totals = np.where(np.diff(values, append=np.inf) > 0, extra.cumsum(), np.inf)
    lower, lower_saving = _shifted(design, division.lower)
    upper, upper_saving = _shifted(design, division.upper)
    saving = extra[values <= division.cut].sum() - totals.min() + lower_saving + upper_saving
    return (division.column, float(values[totals.argmin()]), lower, upper), saving


def _errors(design: Design, node: Node, rows: Indices) -> Array:
    """Each row's squared error in the tree under `node`."""
    if division := node.division:
        lower, upper = (_errors(design, side, rows) for side in (division.lower, division.upper))
        return np.where(design.grains[division.column].take(rows) <= division.cut, lower, upper)
    block = design.matrix.take(rows, axis=0)
    misses = block[:, : design.width] @ node.coefficients.T - block[:, design.width :]
    return np.einsum("ij,ij->i", misses, misses)
