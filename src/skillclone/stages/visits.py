"""The visits to a stage, and the regret of leaving each at another time than the operator did."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.stages.alignment import clocks, visit_edges
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.segmentation import Segmentation
from skillclone.stages.thresholds import Regrets

ENDED = -1  # what follows a visit during which the log ends
_LEAST_REGRET = 0.2  # nats a row, so that timing counts even where two laws agree


@dataclass(frozen=True)
class Visits:
    """Each stay in one stage: its rows from `starts` up to `ends`, and what came next.

    `firsts` is the first row in which its exits are tested, and `next_ends` is where the following
    stay ended.
    """

    starts: Indices
    firsts: Indices
    ends: Indices
    nexts: Indices
    next_ends: Indices

    @cached_property
    def edges(self) -> Indices:
        return np.append(0, np.cumsum(self.ends + (self.nexts != ENDED) - self.firsts))

    @cached_property
    def visit_of_row(self) -> Indices:
        return np.repeat(np.arange(len(self.starts)), np.diff(self.edges))

    @cached_property
    def rows(self) -> Indices:
        """The rows in which the exits are tested, visit by visit."""
        return np.arange(self.edges[-1]) + (self.firsts - self.edges[:-1])[self.visit_of_row]

    @property
    def waited(self) -> Array:
        return (self.rows - self.starts[self.visit_of_row]).astype(float)

    def regrets(self, target: int, worse: Array, stayed: Array) -> Regrets:
        """For the exit to `target`.

        `worse` and `stayed` hold, for every row of the logs, the extra loss of the target's law and
        of this stage's own.
        """
        taken, sums = self.nexts == target, np.append(0, np.cumsum(worse))
        until = np.where(taken | (self.nexts == ENDED), self.ends, self.next_ends)  # a wrong turn
        early = sums[until[self.visit_of_row]] - sums[self.rows]
        spans, sums = (self.next_ends - self.ends) * taken, np.append(0, np.cumsum(stayed))
        late_edges, ends = np.append(0, np.cumsum(spans)), np.repeat(self.ends, spans)
        delays = np.arange(late_edges[-1]) - np.repeat(late_edges[:-1], spans) + 1
        return Regrets(self.edges, early, late_edges, sums[ends + delays] - sums[ends])


def visits_to(stage: int, found: Segmentation, runs: Indices) -> Visits:
    """`runs` holds the first row of each run, and then the number of rows."""
    edges = visit_edges(found.labels, runs)
    starts, ends, labels = edges[:-1], edges[1:], found.labels[edges[:-1]]
    nexts = np.where(np.isin(ends, runs), ENDED, np.roll(labels, -1))
    opening = np.isin(starts, runs)
    table = np.array(
        [starts, starts + ~(opening & (labels == found.first)), ends, nexts, np.roll(ends, -1)]
    )
    skipped = np.array([starts, starts, starts, labels, ends])
    skips = opening & (labels != stage) & (stage == found.first)
    return Visits(*np.hstack([table[:, labels == stage], skipped[:, skips]]))


def extra_losses(evidence: Evidence, laws: Sequence[StageLaw], labels: Indices) -> Array:
    """As (stage, row): how much worse each law explains a row than that of the row's own stage."""
    rows, clock = np.arange(len(labels)), clocks(labels, evidence.actions.edges)
    losses = np.array([evidence.losses(law, rows, clock).sum(axis=0) for law in laws])
    return np.maximum(losses - losses[labels, rows], 0) + _LEAST_REGRET
