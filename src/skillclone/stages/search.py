"""Chooses how many stages there are, by what the whole machine costs with its own tests."""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Mask
from skillclone.stages.exits import Ways, find_ways
from skillclone.stages.formulas import tidy_laws
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.segmentation import Segmentation, recut, settled, split, unrolled, without

_STAGE = 5.0  # units that a stage must save
_FAILURES = 0.3  # the greatest share of runs that may be taken for failed attempts
_TRIAL = 4  # stages within which a search must show promise
_TRIES = 3  # splits that are followed up, of each segmentation
_PATIENCE = 2  # stages added in vain: two may be needed before either can be told by a test


@dataclass(frozen=True)
class Draft:
    """A machine, with stages counted from 0 in no order. `cost` is in nats."""

    found: Segmentation
    laws: tuple[StageLaw, ...]
    ways: tuple[Ways, ...]
    cost: float


def drafted(evidence: Evidence, found: Segmentation, waited: str) -> Draft:
    laws = tidy_laws(evidence, found)
    ways = find_ways(evidence, found, laws, waited)
    cost = found.cost + sum(each.cost for each in ways) + _STAGE * evidence.unit * len(laws)
    return Draft(found, tuple(laws), tuple(ways), cost)


def single_draft(evidence: Evidence, waited: str) -> Draft:
    labels = np.zeros(evidence.actions.edges[-1], np.int64)
    return drafted(evidence, settled(evidence, labels, chain=True, rounds=1), waited)


def best_draft(
    evidence: Evidence, single: Draft, most_stages: int, waited: str, bar: float
) -> Draft:
    """The best of a chain of stages, that chain with loops let in, and a graph grown afresh.

    Only a chain tells apart two stages with the same law, and only a graph finds a cycle. Each is
    given up if its first few stages do not bring the cost under `bar`.
    """
    search = _Search(evidence, most_stages, waited, bar)
    drafts = [
        search.grown(single),
        search.grown(replace(single, found=replace(single.found, chain=False))),
    ]
    if len(drafts[0].laws) > 1 and search.promising(drafts[0]):
        looped = settled(evidence, drafts[0].found.labels, chain=False)
        drafts.append(search.grown(drafted(evidence, looped, waited)))
    return min(drafts, key=_cost)


@dataclass(frozen=True)
class _Search:
    evidence: Evidence
    most_stages: int
    waited: str
    bar: float

    def promising(self, draft: Draft) -> bool:
        # A graph fits anything by switching at will, so it is judged with its tests.
        return (draft.found.cost if draft.found.chain else draft.cost) < self.bar

    def grown(self, start: Draft) -> Draft:
        """Split stages while that pays."""
        best, latest, in_vain = start, start, 0
        for _ in range(2 * self.most_stages):
            hopeless = len(latest.laws) >= _TRIAL and not self.promising(latest)
            if hopeless or len(latest.laws) >= self.most_stages or in_vain >= _PATIENCE:
                break
            worth = latest.found.cost - _STAGE * self.evidence.unit
            splits = [s for s in split(self.evidence, latest.found, _TRIES) if s.cost < worth]
            if not splits:
                break
            latest = min((drafted(self.evidence, s, self.waited) for s in splits), key=_cost)
            best, in_vain = (latest, 0) if latest.cost < best.cost else (best, in_vain + 1)
        return self._polished(best) if self.promising(best) else best

    def _polished(self, best: Draft) -> Draft:
        """Try dropping, doubling and recutting each stage, while that pays."""
        evidence = self.evidence
        while len(best.laws) > 1:
            fewer = [without(evidence, best.found, stage) for stage in range(len(best.laws))]
            more = unrolled(evidence, best.found) if len(best.laws) < self.most_stages else ()
            hopeful = [
                drafted(evidence, each, self.waited)
                for each in (*fewer, *more, *recut(evidence, best.found))
                if each.cost + _STAGE * evidence.unit * len(each.laws) < best.cost
            ]
            if (better := min(hopeful, key=_cost, default=best)).cost > best.cost - evidence.unit:
                break
            best = better
        return best


def _cost(draft: Draft) -> float:
    return draft.cost


def failed_runs(evidence: Evidence, draft: Draft) -> Mask:
    """The few runs that stop short of the stage where others end, with no branch of their own."""
    labels, actions = draft.found.labels, evidence.actions
    lasts = labels[actions.edges[1:] - 1]
    visited = np.zeros((len(lasts), len(draft.laws)), dtype=bool)
    visited[actions.run_of_row, labels] = True
    short = ~visited[:, np.bincount(lasts).argmax()]
    failed = short & (visited[~short][:, lasts].any(axis=0) | (short.sum() == 1))
    return failed & (failed.mean() <= _FAILURES)
