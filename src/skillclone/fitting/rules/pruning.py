"""Pruning: a rule stays only if the rows that it puts right pay a price for each of its bounds.

Rows of a log are too alike for a significance test to set that price, so held-out episodes do.
"""

from collections.abc import Callable

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.cuts import thinned
from skillclone.fitting.examples import folds
from skillclone.fitting.rules.covering import Chain, Draft, Rows

_PRICES = np.array([1e-12, *2.0 ** np.arange(-16, -4)])  # shares of the rows to put right
_TRAINING_ROWS = 10_000  # for each fold
_AS_GOOD = 1.01  # times the least held-out error


def pruned(
    learn: Callable[[Rows], list[Chain]], rows: Rows, episodes: Indices, max_rules: int
) -> list[Draft]:
    """The rules that `learn` finds, pruned at the price that does best on held-out rows."""
    chains = learn(rows)
    errors = [chain.errors(rows) / rows.weights.sum() for chain in chains]
    by_price = np.array([_lengths(*each) for each in zip(chains, errors, strict=True)])
    flawless = all(each[-1] == 0 for each in errors)
    price_matters = (by_price != by_price[:, :1]).any()
    price = _best_price(learn, rows, episodes) if price_matters and not flawless else 0
    lengths = by_price[:, price]
    while lengths.sum() > max_rules:
        gains = [e[n - 1] - e[n] if n else np.inf for e, n in zip(errors, lengths, strict=True)]
        lengths[np.argmin(gains)] -= 1
    drafts = []
    for chain, length in zip(chains, lengths, strict=True):
        drafts += chain.paying(length, rows, _PRICES[price] * rows.weights.sum())
    return drafts


def _lengths(chain: Chain, errors: Array) -> Indices:
    """How many rules to keep at each price, given the share of rows that each length gets wrong."""
    bounds = np.cumsum([0, *(len(draft.bounds) for draft in chain.drafts)])
    return (errors + _PRICES[:, None] * bounds).argmin(axis=1)


def _best_price(learn: Callable[[Rows], list[Chain]], rows: Rows, episodes: Indices) -> int:
    fold_of_row = folds(episodes)
    errors = np.zeros(len(_PRICES))
    for fold in range(fold_of_row.max() + 1):
        training = rows.take(thinned(np.flatnonzero(fold_of_row != fold), _TRAINING_ROWS))
        held = rows.take(np.flatnonzero(fold_of_row == fold))
        for chain in learn(training):
            lengths = _lengths(chain, chain.errors(training) / training.weights.sum())
            errors += chain.errors(held)[lengths]
    good = np.flatnonzero(errors <= errors.min() * _AS_GOOD)
    return int(good[len(good) // 2])
