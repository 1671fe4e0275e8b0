"""What every learner is given: rows of features, and how much each row counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import Expr, minus
from skillclone.expr.numbers import rounded
from skillclone.models.formulas import Linear, Term

_BLOCKS_PER_FOLD = 3
_LARGEST_FOLD = 0.85  # of the rows; holding out more leaves too few to fit
_ROUNDING = 1e-3  # of the target's spread
_FAR_FROM_ZERO = 1e4  # spreads; past this a feature is written relative to its centre


@dataclass(frozen=True)
class Examples:
    """Rows in the order of time. Where two features serve equally well, learners take the earlier.

    Attributes:
        features: The expression behind each column.
        values: (row, feature).
        weights: How much each row counts, about 1 on average.
        episodes: Each row's episode.
    """

    features: tuple[Expr, ...]
    values: Array
    weights: Array
    episodes: Indices

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, keep: Mask | Indices) -> Examples:
        return Examples(self.features, self.values[keep], self.weights[keep], self.episodes[keep])

    def only(self, features: Sequence[Expr]) -> Examples:
        columns = [self.features.index(feature) for feature in features]
        return Examples(tuple(features), self.values[:, columns], self.weights, self.episodes)

    @cached_property
    def centre(self) -> Array:
        return self.weights @ self.values / self.weights.sum()

    @cached_property
    def spread(self) -> Array:
        return np.sqrt(self.weights @ (self.values - self.centre) ** 2 / self.weights.sum())

    @cached_property
    def scales(self) -> Array:
        """One over each spread; 0 where a column varies only by rounding."""
        varies = self.spread > 1e-13 * np.abs(self.centre)
        return np.divide(1.0, self.spread, out=np.zeros(len(varies)), where=varies)

    def linear(self, slopes: Array, intercept: float, target_spread: float) -> Linear:
        """`values @ slopes + intercept` in short numbers, each off by a thousandth of the target's
        spread at most. Features whose slope rounds to zero are left out."""
        tolerance = _ROUNDING * target_spread
        terms = []
        for index in np.flatnonzero(slopes):
            feature, centre, spread = self.features[index], self.centre[index], self.spread[index]
            origin = rounded(centre, spread) if abs(centre) > _FAR_FROM_ZERO * spread > 0 else 0.0
            size = np.hypot(centre - origin, spread)
            slope = rounded(slopes[index], tolerance / size) if size else 0.0
            intercept += slopes[index] * centre - slope * (centre - origin)
            if slope:
                terms.append(Term(slope, minus(feature, origin)))
        return Linear(tuple(terms), rounded(intercept, tolerance))


def folds(episodes: Indices, count: int = 3) -> Indices:
    """Each row's fold for validation: whole episodes if they share out well, else long blocks.

    Neighbouring rows of a log are nearly alike, so holding out single rows would flatter any fit.
    """
    numbers = np.unique(episodes, return_inverse=True)[1]
    if len(numbers) and numbers.max() + 1 >= count:
        whole = numbers % count
        if np.bincount(whole).max() <= _LARGEST_FOLD * len(whole):
            return whole
    return np.arange(len(episodes)) * count * _BLOCKS_PER_FOLD // len(episodes) % count
