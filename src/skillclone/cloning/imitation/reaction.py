"""The operator's reaction delay: how many rows pass between a state and the answer to it."""

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.imitation.vocabulary import Vocabulary
from skillclone.fitting.cuts import thinned
from skillclone.fitting.selection import least_squares
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.trees import branches

_LONGEST = 30
_MOST_ROWS = 4000
_EXACT = 1e-8  # of the actions' variance
_WORTHWHILE = 0.97  # the error with a delay, against the error without


def reaction_delay(vocabulary: Vocabulary) -> int:
    logs = vocabulary.logs
    longest = int(min(_LONGEST, np.quantile(np.diff(logs.edges), 0.75) // 8))
    rows = thinned(np.flatnonzero(logs.rows_after >= longest), _MOST_ROWS)
    if not longest or len(rows) < 40 or not vocabulary.features:
        return 0
    everything = vocabulary.lesson(0, rows)
    examples, actions = everything.examples, _as_numbers(logs)
    actions = (actions - actions.mean(axis=0)) / (actions.std(axis=0) + 1e-300)
    columns = np.column_stack([examples.values - examples.centre, np.ones(len(rows))])
    later = np.hstack([actions[rows + delay] for delay in range(longest + 1)])
    errors = ((later - columns @ least_squares(columns, later)) ** 2).mean(axis=0)
    errors = errors.reshape(longest + 1, -1).mean(axis=1)
    if errors[0] < _EXACT:
        return 0  # along one smooth path, any delay would fit as exactly
    # The first dip is the reaction. In a rhythmic task, later ones are only its echoes.
    guess = next((d for d in range(longest) if errors[d] <= errors[d + 1 : d + 3].min()), longest)

    def tree_error(delay: int) -> float:
        """A shift can also flatter a line that the operator does not follow, but not a tree."""
        tree = grow_trees(
            examples, actions[rows + delay], regressors=vocabulary.features, max_leaves=12
        )[-1]
        return sum(
            leaf.support * float(np.sum(np.square(leaf.errors))) for _, leaf in branches(tree)
        )

    if guess == 0 and errors[0] < 0.1:
        return 0
    tried = {
        delay: tree_error(delay) for delay in sorted({0, 1, min(2, longest), guess // 2, guess})
    }
    best = min(tried, key=lambda delay: tried[delay] * (1 + 0.02 * delay))
    return best if tried[best] < _WORTHWHILE * tried[0] else 0


def _as_numbers(logs: Demonstrations) -> Array:
    """The actions as (row, column). Words have no order, so among many each gets a column."""
    return np.column_stack([
        logs.table[each.name][:, None] == each.levels
        if len(each.labels) > 2
        else logs.table[each.name]
        for each in logs.actuators
    ]).astype(float)  # fmt: skip
