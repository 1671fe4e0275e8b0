"""Holds that are timed from arrival: heat to 72, and only then stay there for 80 steps.

The law is the same before and after, so only the steadier timing shows that there are two stages.
"""

from dataclasses import replace

import numpy as np

from skillclone.arrays import Indices
from skillclone.stages.alignment import visit_edges
from skillclone.stages.formulas import servo
from skillclone.stages.laws import Evidence
from skillclone.stages.search import Draft, drafted

_NEARNESS = (0.05, 0.1, 0.2, 0.4)  # that are tried as arrival, of a servo's usual first error
_STEADIER = 0.5  # the deviation of the time after arrival, against that of the whole stay
_FEWEST_VISITS = 3


def with_soaks(evidence: Evidence, draft: Draft, most_stages: int, waited: str) -> Draft:
    for stage in range(len(draft.laws)):
        timed = any(way.timed for way in draft.ways[stage].each[:1])
        if timed and len(draft.laws) < most_stages and len(held := _held(evidence, draft, stage)):
            found, labels = draft.found, draft.found.labels.copy()
            labels[held] = len(found.laws)
            laws = (*found.laws, found.laws[stage])
            split = drafted(evidence, replace(found, laws=laws, labels=labels), waited)
            draft = replace(split, cost=draft.cost)
    return draft


def _held(evidence: Evidence, draft: Draft, stage: int) -> Indices:
    """The stage's rows after one of its servos arrives, if the stay is timed from then."""
    labels, runs = draft.found.labels, evidence.actions.edges
    edges = visit_edges(labels, runs)
    left = (labels[edges[:-1]] == stage) & ~np.isin(edges[1:], runs)
    visits = [np.arange(a, b) for a, b in zip(edges[:-1][left], edges[1:][left], strict=True)]
    servos = [servo(evidence, action, law) for action, law in enumerate(draft.laws[stage])]
    if len(visits) < _FEWEST_VISITS or any(law.ramp for law in draft.laws[stage]):
        return edges[:0]
    best, spread = edges[:0], np.std([len(rows) for rows in visits])
    for errors in (np.abs(each.errors(evidence)) for each in servos if each):
        first = np.median([errors[rows[0]] for rows in visits])
        for share in _NEARNESS:
            held = [rows[np.minimum.accumulate(errors[rows]) < share * first] for rows in visits]
            lengths = [len(rows) for rows in held]
            if min(lengths) > 1 and max(np.std(lengths), 0.5) < _STEADIER * spread:
                best, spread = np.concatenate(held), np.std(lengths)
    return best
