"""Pruning: a rule stays only if the rows that it puts right pay a price for each of its bounds.

Rows of a log are so alike that a significance test is too generous. Held-out episodes set both that
price and how much stricter the test must be.
"""

from collections.abc import Callable

import numpy as np

from skillclone.arrays import Indices
from skillclone.fitting.cuts import thinned
from skillclone.fitting.examples import folds
from skillclone.fitting.rules.covering import Chain, Draft, Rows

# Finds chains in some rows, with bounds that are the given number of times as surprising as usual.
Learner = Callable[[Rows, float], list[Chain]]

_PRICES = np.array([1e-12, *2.0 ** np.arange(-16, -4)])  # shares of the rows to put right
_INDEPENDENT = 1.5  # rows whose labels persist less than this need no stricter test
_FOLD_ROWS = 10_000
_AS_GOOD = 1.01  # times the least held-out error


def pruned(learn: Learner, rows: Rows, episodes: Indices, max_rules: int) -> list[Draft]:
    """The rules that `learn` finds, under the strictness and price that do best held out."""
    chains, price = learn(rows, 1.0), 0
    persistence = _persistence(rows.labels)
    trials = [1.0] if persistence < _INDEPENDENT else [1.0, persistence**0.5, persistence]
    if len(trials) > 1 or any(np.ptp(_lengths(chain, rows)) for chain in chains):
        strictness, price = _validated(learn, rows, episodes, trials)
        chains = learn(rows, strictness) if strictness > 1 else chains
    lengths = np.array([_lengths(chain, rows)[price] for chain in chains])
    errors = [chain.errors(rows) for chain in chains] if lengths.sum() > max_rules else []
    while lengths.sum() > max_rules:
        gains = [e[n - 1] - e[n] if n else np.inf for e, n in zip(errors, lengths, strict=True)]
        lengths[np.argmin(gains)] -= 1
    drafts = []
    for chain, length in zip(chains, lengths, strict=True):
        drafts += chain.paying(length, rows, _PRICES[price] * rows.weights.sum())
    return drafts


def _persistence(labels: Indices) -> float:
    """How many times more seldom the label changes than it would if the rows were shuffled."""
    shares = np.bincount(labels) / len(labels)
    changes = int(np.count_nonzero(np.diff(labels)))
    return len(labels) * float(1 - shares @ shares) / max(changes, 1)


def _lengths(chain: Chain, rows: Rows) -> Indices:
    """How many of the chain's rules to keep at each price."""
    bounds = np.cumsum([0, *(len(draft.bounds) for draft in chain.drafts)])
    return (chain.errors(rows) / rows.weights.sum() + _PRICES[:, None] * bounds).argmin(axis=1)


def _validated(
    learn: Learner, rows: Rows, episodes: Indices, trials: list[float]
) -> tuple[float, int]:
    """The best strictness among the `trials`, and the number of its best price."""
    fold_of_row = folds(episodes)
    splits = [
        [rows.take(thinned(np.flatnonzero(side), _FOLD_ROWS)) for side in (~held, held)]
        for held in (fold_of_row == fold for fold in np.unique(fold_of_row))
    ]
    best, least = (1.0, 0), np.inf
    for strictness in trials:
        errors = np.zeros(len(_PRICES))
        for training, held in splits:
            for chain in learn(training, strictness):
                errors += chain.errors(held)[_lengths(chain, training)]
        if errors.min() * _AS_GOOD < least:
            least = errors.min()
            good = np.flatnonzero(errors <= least * _AS_GOOD)
            best = strictness, int(good[len(good) // 2])
    return best
