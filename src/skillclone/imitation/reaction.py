"""The operator's reaction delay: how many rows pass between a state and the answer to it."""

from dataclasses import replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.examples import Examples
from skillclone.fitting.selection import residuals
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.imitation.vocabulary import Vocabulary
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.trees import branches
from skillclone.preprocessing.episodes import thinned_logs

_LONGEST, _DELAYS_IN_A_STRETCH = 30, 8  # rows; the logs cannot show a longer delay
_LEAVES = 12
_FEWEST_ROWS, _ROWS_FOR_EACH_FEATURE = 40, 4
_NEARLY_LINEAR = 0.1  # of the actions' variance, or of that of their steps
_PRICE_OF_A_ROW = 0.02
_EXACT = 1e-8  # of the actions' variance
_WORTHWHILE = 0.97  # the error with a delay, against the error without


def reaction_delay(vocabulary: Vocabulary) -> int:
    vocabulary = replace(vocabulary, logs=(logs := thinned_logs(vocabulary.logs)))
    longest = min(_LONGEST, logs.usual_length // _DELAYS_IN_A_STRETCH)
    rows = np.flatnonzero((logs.rows_after >= longest) & (logs.rows_before > 1))
    if not longest or len(rows) < _FEWEST_ROWS or not vocabulary.features:
        return 0
    everything = vocabulary.training_set(0, rows)
    examples, actions = everything.examples, _as_numbers(logs)
    actions = (actions - actions.mean(axis=0)) / (actions.std(axis=0) + 1e-300)
    columns = np.column_stack([examples.values - examples.centre, np.ones(len(rows))])
    later = np.hstack([actions[rows + delay] for delay in range(longest + 1)])
    errors = (residuals(columns, later) ** 2).mean(axis=0)
    errors = errors.reshape(longest + 1, -1).mean(axis=1)
    if errors[0] < _EXACT:
        return 0  # along one smooth path, any delay would fit as exactly
    # The first dip is the reaction. In a rhythmic task, later ones are only its echoes.
    guess = next((d for d in range(longest) if errors[d] <= errors[d + 1 : d + 3].min()), longest)

    def tree_error(delay: int) -> float:
        """A shift can also flatter a line that the operator does not follow, but not a tree."""
        tree = grow_trees(
            examples, actions[rows + delay], regressors=vocabulary.features, max_leaves=_LEAVES
        )[-1]
        return sum(
            leaf.support * float(np.sum(np.square(leaf.errors))) for _, leaf in branches(tree)
        )

    if (guess == 0 and errors[0] < _NEARLY_LINEAR) or _answers_at_once(examples, actions, rows):
        return 0
    tried = {
        delay: tree_error(delay) for delay in sorted({0, 1, min(2, longest), guess // 2, guess})
    }
    best = min(tried, key=lambda delay: tried[delay] * (1 + _PRICE_OF_A_ROW * delay))
    return best if tried[best] < _WORTHWHILE * tried[0] else 0


def _answers_at_once(examples: Examples, actions: Array, rows: Indices) -> bool:
    """Whether the actions' steps follow from the steps of the same row, far better than from those
    of the row before. Integrators and cascades make an action lag a state without any delay."""
    at = np.flatnonzero(rows[2:] - rows[:-2] == 2) + 2
    if len(at) < _FEWEST_ROWS + _ROWS_FOR_EACH_FEATURE * len(examples.features):
        return False
    values, steps = examples.values - examples.centre, actions[rows[at]] - actions[rows[at] - 1]

    def left(back: int) -> float:
        now = values[at - back]
        columns = np.column_stack([now, now - values[at - back - 1], np.ones(len(at))])
        misses = residuals(columns, steps)
        return float(np.mean(misses.var(axis=0) / (steps.var(axis=0) + 1e-300)))

    return left(0) < min(_NEARLY_LINEAR, left(1) / 2)


def _as_numbers(logs: Demonstrations) -> Array:
    """The actions as (row, column). Words have no order, so among many each gets a column."""
    return np.column_stack([
        logs.table[each.name][:, None] == each.levels
        if len(each.labels) > 2
        else logs.table[each.name]
        for each in logs.actuators
    ]).astype(float)  # fmt: skip
