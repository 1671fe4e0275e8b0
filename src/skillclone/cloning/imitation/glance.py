"""Quick looks at the logs, which decide what is worth fitting properly."""

import numpy as np

from skillclone.cloning.imitation.vocabulary import Vocabulary
from skillclone.cloning.predictions import predictions, unexplained
from skillclone.fitting.cuts import thinned
from skillclone.fitting.descent import saturation
from skillclone.fitting.examples import folds
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.trees import Leaf
from skillclone.rehearsal.habits import attempts_in, distance

_MOST_ROWS = 4000
_LONG = 100  # rows


def quick_error(vocabulary: Vocabulary, delay: int, max_leaves: int = 8) -> float:
    """The share of the actions that a small tree leaves unexplained."""
    logs, lesson = vocabulary.logs, vocabulary.lesson(delay)
    lesson = lesson.rows(thinned(np.arange(len(lesson.actions)), _MOST_ROWS))
    tree = grow_trees(
        lesson.examples, lesson.actions, regressors=lesson.regressors, max_leaves=max_leaves
    )[-1]
    return unexplained(
        logs.actuators,
        predictions(tree, logs.actions, lesson.table, logs.actuators),
        lesson.actions,
    )


def static_fits(vocabulary: Vocabulary, delay: int) -> tuple[float, float]:
    """The shares of the held-out actions, and of their steps, that a linear law explains."""
    logs, lesson = vocabulary.logs, vocabulary.lesson(delay)
    fold, guesses = folds(lesson.examples.episodes), np.zeros_like(lesson.actions)
    for held in (fold == each for each in np.unique(fold)):
        rest = lesson.rows(~held)
        pairs = zip(rest.actions.T, logs.actuators, strict=True)
        leaf = Leaf(
            tuple(fit_linear(rest.terms, target, limits=saturation(each)) for target, each in pairs)
        )
        guesses[held] = predictions(leaf, logs.actions, lesson.rows(held).table, logs.actuators)
    inside = (np.diff(fold) == 0) & (np.diff(lesson.examples.episodes) == 0)
    steps = (np.diff(each, axis=0)[inside] for each in (guesses, lesson.actions))
    return 1 - unexplained(logs.actuators, guesses, lesson.actions), 1 - unexplained(
        logs.actuators, *steps
    )


def is_running_plant(logs: Demonstrations) -> bool:
    """Whether the logs are long and begin in regulation, rather than with a journey to a goal."""
    lengths = np.bincount(logs.episode_of_row)
    if lengths.max() < _LONG or (logs.episode_count > 2 and lengths.max() < 10 * _LONG):
        return False
    firsts = np.cumsum(lengths) - lengths
    for state, goal in logs.goals.items():
        aim = logs.table[goal] if isinstance(goal, str) else goal
        error = np.abs(distance(logs.table[state], aim, angle=state in logs.angles))
        later = error[logs.rows_before >= lengths[logs.episode_of_row] // 2]
        if len(attempts_in(logs)) == logs.episode_count and np.median(
            error[firsts]
        ) > 2.5 * later.max(initial=0):
            return False
    return True
