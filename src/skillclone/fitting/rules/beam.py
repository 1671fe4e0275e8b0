"""The search for one rule: a beam search on a sample of the rows, made exact on all of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.expr.numbers import between
from skillclone.fitting.cuts import thinned
from skillclone.fitting.rules.scanning import HIGH, LOW, QUALITY, SURPRISE, best_bounds

_SAMPLE = 1024  # rows with the level, and as many without
_MOST_BOUNDS = 8
# Of the level's weight. Laplace's m of 2 prefers a small pocket that label noise happened to miss.
_M_SHARE = 0.2
_DIGITS = 12  # to which qualities are compared, so that the earlier of equal features wins


class Bound(NamedTuple):
    """The feature is over `threshold` if `upper`, and otherwise at most that."""

    column: int
    upper: bool
    threshold: float


Bounds = tuple[Bound, ...]


def meeting(bounds: Iterable[Bound], values: Array) -> Mask:
    """Which rows of `values`, (feature, row), meet all the bounds."""
    holds = np.ones(values.shape[1], bool)
    for column, upper, threshold in bounds:
        holds &= values[column] > threshold if upper else values[column] <= threshold
    return holds


@dataclass(frozen=True)
class Settings:
    """`grains` is each feature's rounding error, and `critical` the least significant surprise."""

    grains: Array
    beam_width: int
    critical: float


class Search:
    """Looks for bounds that set the `positive` rows apart; there must be rows of both kinds.

    `promise` rates the best bounds on the sample, from 0 to 1, comparably between levels.
    """

    def __init__(self, values: Array, weights: Array, positive: Mask, settings: Settings) -> None:
        self._values, self._settings = values, settings
        self._weights = weights * (2.0 * positive - 1.0)
        gain = float(weights @ positive)
        self._m, self._prior = max(2.0, _M_SHARE * gain), gain / weights.sum()
        quality, self._bounds = self._beam_search(positive)
        self.promise = (quality - self._prior) / (1 - self._prior) if self._bounds else 0.0

    def bounds(self) -> Bounds:
        """Each bound moved to its best place given the others; those not significant are gone."""
        bounds, m, prior = list(self._bounds), self._m, self._prior
        at = 0
        while at < len(bounds):
            column, upper, _ = bounds[at]
            others = bounds[:at] + bounds[at + 1 :]
            rows = np.flatnonzero(meeting(others, self._values))
            values, weights = self._values[column].take(rows)[None], self._weights.take(rows)
            grain, every = self._settings.grains[column : column + 1], np.ones(len(rows), bool)
            found = best_bounds(
                values, values.argsort(), grain, weights, every, (1.0, 1.0), m, prior
            )
            quality, surprise, low, high = found[0, int(upper)].tolist()
            without = (np.maximum(weights, 0).sum() + m * prior) / (np.abs(weights).sum() + m)
            if surprise < self._settings.critical or quality <= without:
                bounds, at = others, 0
            else:
                bounds[at] = Bound(column, upper, between(low, high))
                at += 1
        return tuple(bounds)

    def _beam_search(self, positive: Mask) -> tuple[float, Bounds]:
        # Each kind of row is thinned apart, so that a rare level stays whole.
        hits, misses = np.flatnonzero(positive), np.flatnonzero(~positive)
        rows = np.concatenate([thinned(hits, _SAMPLE), thinned(misses, _SAMPLE)])
        strides = max(len(hits) / _SAMPLE, 1.0), max(len(misses) / _SAMPLE, 1.0)
        values, weights = self._values.take(rows, axis=1), self._weights.take(rows)
        scan = partial(best_bounds, values, values.argsort(), self._settings.grains, weights)
        width = self._settings.beam_width
        best: tuple[float, Bounds] = (self._prior, ())
        beam = [best]
        for depth in range(_MOST_BOUNDS):
            narrowed: dict[float, Bounds] = {}  # equal qualities mostly mean the same rows
            for before, bounds in beam:
                found = scan(meeting(bounds, values), strides, self._m, self._prior).reshape(-1, 4)
                qualities = found[:, QUALITY].round(_DIGITS)
                significant = found[:, SURPRISE] >= self._settings.critical
                # A first bound may show its worth only beside a second, as in exclusive or.
                useful = np.flatnonzero((qualities > before) & (significant | (depth == 0)))
                for at in useful[np.argsort(-qualities[useful], kind="stable")][:width].tolist():
                    bound = Bound(at // 2, bool(at % 2), found[at, LOW] / 2 + found[at, HIGH] / 2)
                    others = (each for each in bounds if each[:2] != bound[:2])
                    rule = narrowed.setdefault(qualities[at], (*others, bound))
                    if significant[at] and qualities[at] > best[0]:
                        best = qualities[at], rule
            beam = sorted(narrowed.items(), reverse=True)[:width]
        return best
