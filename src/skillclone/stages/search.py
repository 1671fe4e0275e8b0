"""Chooses how many stages there are, by what the whole machine costs with its own tests."""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.stages.exits import Ways, find_ways
from skillclone.stages.formulas import tidy_laws
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.segmentation import Segmentation, recut, settled, split, unrolled, without

_STAGE = 5.0  # units that a stage must save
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


def best_draft(evidence: Evidence, single: Draft, most_stages: int, waited: str) -> Draft:
    """The best of a chain of stages, that chain with loops let in, and a graph grown afresh.

    Only a chain tells apart two stages with the same law, and only a graph finds a cycle.
    """
    chain = _grown(evidence, single, most_stages, waited)
    starts = [replace(single, found=replace(single.found, chain=False))]
    if len(chain.laws) > 1:
        starts.append(drafted(evidence, settled(evidence, chain.found.labels, False), waited))
    return min(
        [chain, *(_grown(evidence, each, most_stages, waited) for each in starts)], key=_cost
    )


def _grown(evidence: Evidence, start: Draft, most_stages: int, waited: str) -> Draft:
    """Split stages while that pays, and then try dropping, doubling and recutting each."""
    best = latest = start
    in_vain = 0
    for _ in range(2 * most_stages):
        if len(latest.laws) >= most_stages or in_vain >= _PATIENCE:
            break
        worth = latest.found.cost - _STAGE * evidence.unit
        splits = [each for each in split(evidence, latest.found, _TRIES) if each.cost < worth]
        if not splits:
            break
        latest = min((drafted(evidence, each, waited) for each in splits), key=_cost)
        best, in_vain = (latest, 0) if latest.cost < best.cost else (best, in_vain + 1)
    while len(best.laws) > 1:
        fewer = [without(evidence, best.found, stage) for stage in range(len(best.laws))]
        more = unrolled(evidence, best.found) if len(best.laws) < most_stages else ()
        hopeful = [
            drafted(evidence, each, waited)
            for each in (*fewer, *more, *recut(evidence, best.found))
            if each.cost + _STAGE * evidence.unit * len(each.laws) < best.cost
        ]
        if (better := min(hopeful, key=_cost, default=best)).cost > best.cost - evidence.unit:
            break
        best = better
    return best


def _cost(draft: Draft) -> float:
    return draft.cost
