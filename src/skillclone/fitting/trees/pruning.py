"""m-estimate post-pruning. A node of n rows is expected to have the mean squared error

    (n * its own + m * the root's) / (n + m)

and becomes a leaf unless its children are expected to do better. A node's own error includes the
price of its terms. The prior is the root's error and not, as in CORElearn, that of the node's model
on all rows: a right leaf of a sharply bent law is very wrong elsewhere, and would be pruned for it.
"""

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.fitting.cuts import thinned
from skillclone.fitting.examples import folds
from skillclone.fitting.trees.design import Design, squared_errors
from skillclone.fitting.trees.growth import EXACT, Node, grow

_CANDIDATES = np.array([0.0, *2.0 ** np.arange(-12, 13)])
_TRAINING_ROWS = 6_000  # for each fold; m prices a leaf, so it carries over to more rows
_HELD_ROWS = 20_000
_PLENTY = 45_000  # rows; past this, one fold holds out enough
_AS_GOOD = 1.01  # times the least held-out error
_LUCK = 2.0  # in prices of a term: the most that the best of all the cuts gains on pure noise
_NEIGHBOURS = 8192  # rows in a row, on which independence is tested
_UNRELATED = 0.05  # the correlation of each error with the last


def surviving(root: Node, ms: Array) -> dict[Node, Mask]:
    """For each divided node, under which values of m its division is worth keeping."""
    keeps: dict[Node, Mask] = {}

    def expected(node: Node) -> Array:
        alone = node.weight * (node.cost + ms * root.cost / root.weight) / (node.weight + ms)
        if not node.division:
            return alone
        divided = expected(node.division.lower) + expected(node.division.upper)
        keeps[node] = divided < alone
        return np.minimum(divided, alone)

    expected(root)
    return keeps


def choose_m(design: Design, root: Node, max_leaves: int, min_leaf: int) -> float:
    """The m whose trees do best on held-out episodes; infinite if no split helps there."""
    if root.cost_of_leaves <= EXACT * root.weight or _is_beyond_doubt(design, root):
        return 0.0
    fold_of_row = folds(design.examples.episodes)
    errors, unsplit = np.zeros(len(_CANDIDATES)), 0.0
    for fold in range(1 if len(fold_of_row) > _PLENTY else fold_of_row.max() + 1):
        held = fold_of_row == fold
        rows = thinned(np.flatnonzero(~held), _TRAINING_ROWS)
        trial = grow(design, rows, max_leaves, min_leaf).root
        held_rows = thinned(np.flatnonzero(held), _HELD_ROWS)
        errors += _held_out(design, trial, held_rows, surviving(trial, _CANDIDATES))[0]
        unsplit += squared_errors(trial.coefficients, design.gram(held_rows)).sum()
    if unsplit <= errors.min() * _AS_GOOD:
        return np.inf
    good = np.flatnonzero(errors <= errors.min() * _AS_GOOD)
    return float(_CANDIDATES[good[len(good) // 2]])


def _is_beyond_doubt(design: Design, root: Node) -> bool:
    """Whether, on plenty of independent rows, each split gains far more than a search could."""
    if len(root.rows) <= _PLENTY or (np.diff(design.examples.episodes) < 0).any():
        return False
    for node in root.nodes():
        luck = _LUCK * design.penalty * node.cost / node.weight
        if node.division and node.cost - node.cost_of_leaves < luck:
            return False
    errors = np.empty((len(design.matrix), len(root.coefficients)))
    first = (len(design.matrix) - _NEIGHBOURS) // 2
    for leaf in (node for node in root.nodes() if not node.division):
        rows = leaf.rows[slice(*leaf.rows.searchsorted([first, first + _NEIGHBOURS]))]
        inputs, targets = np.hsplit(design.matrix[rows], [design.width])
        errors[rows] = targets - inputs @ leaf.coefficients.T
    errors = errors[first : first + _NEIGHBOURS]
    return bool(np.sum(errors[1:] * errors[:-1]) < _UNRELATED * np.sum(errors**2))


def _held_out(
    design: Design, node: Node, rows: Indices, keeps: dict[Node, Mask]
) -> tuple[Array, Array]:
    """The squared error on `rows` under each candidate m, and their Gram matrix."""
    if not (division := node.division):
        gram = design.gram(rows)
        return squared_errors(node.coefficients, gram).sum(keepdims=True), gram
    under, over = design.parted(rows, division.column, division.cut)
    lower, lower_gram = _held_out(design, division.lower, under, keeps)
    upper, upper_gram = _held_out(design, division.upper, over, keeps)
    gram = lower_gram + upper_gram
    return np.where(keeps[node], lower + upper, squared_errors(node.coefficients, gram).sum()), gram
