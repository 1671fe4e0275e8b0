"""Ways back that no log shows: if what a stage took hold of slips away, go and fetch it again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Mask
from skillclone.expr.nodes import call
from skillclone.expr.numbers import significant
from skillclone.stages.alignment import visit_edges
from skillclone.stages.exits import Way
from skillclone.stages.formulas import Servo, servo
from skillclone.stages.gauges import distance
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.relations import PEER
from skillclone.stages.search import Draft

_ALMOST_ALL = 0.99
_MARGIN = 2.0  # times the greatest distance that the logs show in the later stages
_CARRIED = 2.0  # how many times that distance the thing must travel, to count as carried


def ways_back(evidence: Evidence, draft: Draft, order: list[int]) -> dict[int, Way]:
    """For each stage that carries what an earlier one approached, the way back to that one.

    `order` lists the stages as runs come to them.
    """
    found: dict[int, Way] = {}
    for position, stage in enumerate(order):
        if not (towards := _approach(evidence, draft.laws[stage])):
            continue
        gap = distance(evidence, towards)
        far = gap.values[draft.found.labels == stage].mean()
        for index, later in enumerate(order[position + 1 :], position + 1):
            if any(way.target in order[:index] for way in draft.ways[later].each):
                continue  # the logs show a way back
            rows = draft.found.labels == later
            held = np.quantile(gap.values[rows], _ALMOST_ALL)
            if _travel(evidence, towards, rows) > _CARRIED * held > 0:
                test = call("gt", gap.expr, significant(max(_MARGIN * held, far / _MARGIN), 2))
                found.setdefault(later, Way(test, stage, 0.0))
    return found


def _approach(evidence: Evidence, law: StageLaw) -> list[Servo]:
    """The law's servos on peers, without their offsets."""
    servos = filter(None, (servo(evidence, action, each) for action, each in enumerate(law)))
    pairs = [(each, evidence.relations.each[each.term]) for each in servos]
    return [
        replace(s, offset=0.0) for s, r in pairs if r.own_price <= PEER and isinstance(r.mark, str)
    ]


def _travel(evidence: Evidence, towards: Sequence[Servo], rows: Mask) -> float:
    """How far the thing approached moves in one visit to the stage of `rows`, on average."""
    relations, visits = (
        evidence.relations,
        visit_edges(rows.astype(np.int64), evidence.actions.edges),
    )
    starts, ends = visits[:-1][rows[visits[:-1]]], visits[1:][rows[visits[:-1]]] - 1
    thing = np.array([relations.column(relations.each[each.term].mark) for each in towards])
    return float(np.linalg.norm(thing[:, ends] - thing[:, starts], axis=0).mean())
