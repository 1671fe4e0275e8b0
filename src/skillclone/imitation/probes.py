"""Quick looks at the logs, which decide what is worth fitting properly."""

import numpy as np

from skillclone.fitting.cuts import thinned
from skillclone.fitting.descent import saturation
from skillclone.fitting.examples import folds
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.predictions import predictions, unexplained
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.imitation.loops import Loops
from skillclone.imitation.vocabulary import Vocabulary
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.trees import Leaf
from skillclone.preprocessing.episodes import ENOUGH_ROWS

_LEAVES = 8
_LONG, _VERY_LONG = 100, 1000  # rows, of one or two logs and of more
_JOURNEY = 2.5  # the first error, against the greatest in the second half
_REGULAR, _MACHINE_LIKE = 0.6, 0.9  # the share of an action's steps that a PI law explains
_EXACTLY_STATIC = 0.9999
_CLEARLY_LESS = 0.97


def quick_error(vocabulary: Vocabulary, delay: int) -> float:
    """The share of the actions that a small tree leaves unexplained."""
    logs, training = vocabulary.logs, vocabulary.training_set(delay)
    training = training.rows(thinned(np.arange(len(training.actions)), ENOUGH_ROWS))
    tree = grow_trees(
        training.examples, training.actions, regressors=training.regressors, max_leaves=_LEAVES
    )[-1]
    return unexplained(
        logs.actuators,
        predictions(tree, logs.actions, training.table, logs.actuators),
        training.actions,
    )


def tells_of_a_loop(loops: Loops, plain: Vocabulary, delay: int, *, modelled: bool) -> bool:
    """Whether the PI laws tell the logs better than any law without integral action."""
    static_fit, static_step_fit = _static_fits(plain, delay)
    if static_fit > _EXACTLY_STATIC:
        return False
    if not _is_running_plant(plain.logs):
        # What a static law leaves of the action itself is the integral's work.
        integrates = 1 - loops.replay_fit < (1 - static_fit) / 2
        return loops.step_fit > _MACHINE_LIKE and integrates
    if loops.step_fit < _REGULAR and loops.replay_fit < 0.5:
        # It may be a person. Then a law that drifts is the last resort.
        return static_fit <= 0.5 and not modelled
    return 1 - loops.step_fit < _CLEARLY_LESS * (1 - static_step_fit)


def _static_fits(vocabulary: Vocabulary, delay: int) -> tuple[float, float]:
    """The shares of the held-out actions, and of their steps, that a linear law explains."""
    logs, training = vocabulary.logs, vocabulary.training_set(delay)
    fold, guesses = folds(training.examples.episodes), np.zeros_like(training.actions)
    for held in (fold == each for each in np.unique(fold)):
        rest = training.rows(~held)
        pairs = zip(rest.actions.T, logs.actuators, strict=True)
        leaf = Leaf(
            tuple(fit_linear(rest.terms, target, limits=saturation(each)) for target, each in pairs)
        )
        guesses[held] = predictions(leaf, logs.actions, training.rows(held).table, logs.actuators)
    inside = (np.diff(fold) == 0) & (np.diff(training.examples.episodes) == 0)
    steps = (np.diff(each, axis=0)[inside] for each in (guesses, training.actions))
    return 1 - unexplained(logs.actuators, guesses, training.actions), 1 - unexplained(
        logs.actuators, *steps
    )


def _is_running_plant(logs: Demonstrations) -> bool:
    """Whether the logs are long and begin in regulation, rather than with a journey to a goal."""
    lengths = np.bincount(logs.episode_of_row)
    if lengths.max() < _LONG or (logs.episode_count > 2 and lengths.max() < _VERY_LONG):
        return False
    firsts = np.cumsum(lengths) - lengths
    stepped = np.diff(logs.columns(logs.goal_columns), axis=0)[logs.rows_before[1:] > 0].any()
    for state in logs.goals if not stepped else ():
        error = np.abs(logs.error(state))
        later = error[logs.rows_before >= lengths[logs.episode_of_row] // 2]
        if np.median(error[firsts]) > _JOURNEY * later.max(initial=0):
            return False
    return True
