"""CN2's outer loop: find a rule, set aside the rows that it covers, and repeat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.fitting.rules.beam import Bounds, Search, Settings, meeting

OTHER = -1


@dataclass(frozen=True)
class Rows:
    """`values` is (feature, row), and `labels` count from 0 to under `level_count`."""

    values: Array
    labels: Indices
    weights: Array
    level_count: int

    def take(self, rows: Indices) -> Rows:
        values = self.values.take(rows, axis=1)
        return Rows(values, self.labels.take(rows), self.weights.take(rows), self.level_count)

    def tally(self, covered: Mask | bool = True) -> Array:
        """The weight of each level among the covered rows."""
        return np.bincount(self.labels, self.weights * covered, self.level_count).astype(float)


class Draft(NamedTuple):
    """A rule, and the label to give the rows left over if the list ends with it."""

    bounds: Bounds
    label: int
    otherwise: int


@dataclass(frozen=True)
class Chain:
    """Rules in the order found, any first few of which make a list. With none, all is `first`.

    A chain that describes `only` one label sees every other as OTHER.
    """

    first: int
    drafts: list[Draft]
    only: int | None = None

    def errors(self, rows: Rows) -> Array:
        """The weight that the first 0, 1, ... rules label wrongly."""
        labels = self._labels(rows)
        left, settled = rows.weights, 0.0
        errors = [left @ (labels != self.first)]
        for bounds, label, otherwise in self.drafts:
            covered = left * meeting(bounds, rows.values)
            left, settled = left - covered, settled + covered @ (labels != label)
            errors.append(settled + left @ (labels != otherwise))
        return np.array(errors)

    def paying(self, length: int, rows: Rows, price: float) -> list[Draft]:
        """Of the first `length` rules, those that put right more weight than `price` a bound,
        compared with leaving their rows to the rules after them."""
        drafts, labels = self.drafts[:length], self._labels(rows)
        covers, reaching = [], [np.ones(len(labels), bool)]
        for draft in drafts:
            covers.append(meeting(draft.bounds, rows.values))
            reaching.append(reaching[-1] & ~covers[-1])
        kept: list[Draft] = []
        wrong_later = labels != (drafts[-1].otherwise if drafts else self.first)
        for draft, covered, reached in [*zip(drafts, covers, reaching, strict=False)][::-1]:
            wrong = (covered & (labels != draft.label)) | (~covered & wrong_later)
            gain = rows.weights @ (reached & wrong_later) - rows.weights @ (reached & wrong)
            if gain > price * len(draft.bounds):
                kept, wrong_later = [draft, *kept], wrong
        return kept

    def _labels(self, rows: Rows) -> Indices:
        if self.only is None:
            return rows.labels
        return np.where(rows.labels == self.only, rows.labels, OTHER)


def ordered_chain(rows: Rows, settings: Settings, max_rules: int) -> Chain:
    """Rules for whichever level is most promising, each learnt from the rows left by the last."""
    chain = Chain(int(rows.tally().argmax()), [])
    while len(chain.drafts) < max_rules and len(labels := np.flatnonzero(rows.tally())) > 1:
        searches = [
            Search(rows.values, rows.weights, rows.labels == each, settings) for each in labels
        ]
        for search in sorted(searches, key=lambda search: -search.promise):
            if bounds := search.bounds():
                break
        else:
            break
        covered = meeting(bounds, rows.values)
        label = int(rows.tally(covered).argmax())
        rows = rows.take(np.flatnonzero(~covered))
        chain.drafts.append(Draft(bounds, label, int(rows.tally().argmax())))
    return chain


def level_chain(rows: Rows, label: int, settings: Settings, max_rules: int) -> Chain:
    """Rules for one level. Rows of other levels stay, so that each rule holds on its own."""
    chain = Chain(OTHER, [], only=label)
    while len(chain.drafts) < max_rules:
        positive = rows.labels == label
        if positive.all() or not positive.any():
            break
        if not (bounds := Search(rows.values, rows.weights, positive, settings).bounds()):
            break
        chain.drafts.append(Draft(bounds, label, OTHER))
        rows = rows.take(np.flatnonzero(~(positive & meeting(bounds, rows.values))))
    return chain
