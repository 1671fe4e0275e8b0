"""The search for one rule: a beam search on a sample of the rows, made exact on all of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillclone.arrays import Array, Indices, Mask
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
        self._values, self._weights, self._positive = values, weights, positive
        self._settings = settings
        gain = float(weights @ positive)
        self._m, self._prior = max(2.0, _M_SHARE * gain), gain / weights.sum()
        quality, self._bounds = self._beam_search()
        self.promise = (quality - self._prior) / (1 - self._prior) if self._bounds else 0.0

    def bounds(self) -> Bounds:
        """Each bound moved to its best place given the others; those not significant are gone."""
        bounds = list(self._bounds)
        at = 0
        while at < len(bounds):
            column, upper, _ = bounds[at]
            others = bounds[:at] + bounds[at + 1 :]
            rows = np.flatnonzero(meeting(others, self._values))
            values, weights = self._values[column].take(rows)[None], self._weights.take(rows)
            positive, grain = self._positive.take(rows), self._settings.grains[column : column + 1]
            found = self._scan(values, values.argsort(), grain, positive, weights, weights > 0)
            quality, surprise, low, high = found[0, int(upper)].tolist()
            without = (weights @ positive + self._m * self._prior) / (weights.sum() + self._m)
            if surprise < self._settings.critical or quality <= without:
                bounds, at = others, 0
            else:
                bounds[at] = Bound(column, upper, between(low, high))
                at += 1
        return tuple(bounds)

    def _beam_search(self) -> tuple[float, Bounds]:
        values, weights, positive = self._sample()
        order, settings = values.argsort(), self._settings
        best: tuple[float, Bounds] = (self._prior, ())
        beam = [best]
        for depth in range(_MOST_BOUNDS):
            narrowed: dict[
                float, Bounds
            ] = {}  # of equal qualities, mostly the same rows, one stays
            for before, bounds in beam:
                covered = meeting(bounds, values)
                found = self._scan(values, order, settings.grains, positive, weights, covered)
                found = found.reshape(-1, 4)
                qualities = found[:, QUALITY].round(_DIGITS)
                significant = found[:, SURPRISE] >= settings.critical
                # A first bound may show its worth only beside a second, as in exclusive or.
                useful = np.flatnonzero((qualities > before) & (significant | (depth == 0)))
                for at in useful[np.argsort(-qualities[useful], kind="stable")][
                    : settings.beam_width
                ]:
                    bound = Bound(
                        int(at) // 2, bool(at % 2), found[at, LOW] / 2 + found[at, HIGH] / 2
                    )
                    looser = (each for each in bounds if each[:2] != bound[:2])
                    rule = narrowed.setdefault(qualities[at], (*looser, bound))
                    if significant[at] and qualities[at] > best[0]:
                        best = qualities[at], rule
            beam = sorted(narrowed.items(), reverse=True)[: settings.beam_width]
        return best

    def _sample(self) -> tuple[Array, Array, Mask]:
        """Each kind of row is thinned apart and weighs what it did, so a rare level stays whole."""
        kinds = np.flatnonzero(self._positive), np.flatnonzero(~self._positive)
        samples = [thinned(kind, _SAMPLE) for kind in kinds]
        rows = np.concatenate(samples)
        strides = [len(kind) / len(sample) for kind, sample in zip(kinds, samples, strict=True)]
        positive = self._positive.take(rows)
        weights = self._weights.take(rows) * np.where(positive, *strides)
        return self._values.take(rows, axis=1), weights, positive

    def _scan(
        self,
        values: Array,
        order: Indices,
        grains: Array,
        positive: Mask,
        weights: Array,
        covered: Mask,
    ) -> Array:
        return best_bounds(values, order, grains, positive, weights, covered, self._m, self._prior)
