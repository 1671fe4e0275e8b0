"""An oblique tree that also acts well beside the logged path.

Logs of a repeated motion lie along a thin path, which leaves each leaf's gains across it open,
though those are what steady the machine. So a smooth network is fitted to the logs first. It
labels scattered copies of the logged rows, and the tree is fitted to those.
"""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.fitting.cuts import is_boolean
from skillclone.fitting.examples import Examples
from skillclone.fitting.network import fit_network
from skillclone.fitting.oblique.fitting import ObliqueLearner
from skillclone.models.trees import Tree

_COPIES = 100_000
_SCATTER = 0.4  # the most, as a share of each feature's spread
_STEPS = 1_000  # of descent for the tree, and more for each leaf:
_STEPS_PER_LEAF = 120
_FIRST_LEAVES = 4
_LEAST_GAIN = 0.1  # the share of the error on the logs that twice the leaves must remove


def fit_smoothed(
    examples: Examples,
    actions: Array,
    actuators: Sequence[Actuator],
    *,
    max_leaves: int,
    effort: float = 1.0,
    seed: int = 0,
) -> Tree:
    """An oblique tree with no more leaves than pay. `effort` scales the time that it takes.

    The leaves' supports and errors are those of the copies.
    """
    rng = np.random.default_rng(seed)
    network = fit_network(examples, actions, actuators, effort=effort, rng=rng)
    copies = _scattered(examples, round(effort * _COPIES), rng)
    labels = network(copies.values)
    learner = ObliqueLearner(copies, labels, actuators, seed=seed)

    def fit(leaves: int) -> tuple[Tree, float]:
        steps = round(effort * (_STEPS + _STEPS_PER_LEAF * leaves))
        tree = learner.fit(copies, labels, max_leaves=leaves, steps=steps)
        return tree, learner.loss(examples, actions)

    tree, loss = fit(leaves := min(_FIRST_LEAVES, max_leaves))
    while leaves < max_leaves:
        larger, less = fit(more := min(2 * leaves, max_leaves))
        if less > loss * (1 - _LEAST_GAIN * (more / leaves - 1)):
            break
        tree, loss, leaves = larger, less, more
    return tree


def _scattered(examples: Examples, count: int, rng: np.random.Generator) -> Examples:
    """Copies of the rows, some near and some far. Flags stay as they are."""
    copies = examples.rows(rng.integers(len(examples), size=count))
    movable = [not is_boolean(examples, at) for at in range(len(examples.features))]
    reach = _SCATTER * rng.random((count, 1)) * examples.spread * movable
    values = copies.values + reach * rng.standard_normal(reach.shape)
    return Examples(examples.features, values, copies.weights, copies.episodes)
