"""Ways back that no log shows: if what a stage took hold of slips away, go and fetch it again."""

from dataclasses import replace

import numpy as np

from skillclone.expr.nodes import call
from skillclone.expr.numbers import significant
from skillclone.stages.exits import Way
from skillclone.stages.formulas import servo
from skillclone.stages.gauges import distance
from skillclone.stages.laws import Evidence
from skillclone.stages.relations import PEER
from skillclone.stages.search import Draft

_MARGIN = 2.0  # times the greatest distance that the logs show in the later stages
_CARRIED = 2.0  # how many times that distance the thing must travel, to count as carried


def ways_back(evidence: Evidence, draft: Draft, order: list[int]) -> dict[int, Way]:
    """For each stage that carries what an earlier one approached, the way back to that one.

    `order` lists the stages as runs come to them.
    """
    relations, labels = evidence.relations, draft.found.labels
    found: dict[int, Way] = {}
    for position, stage in enumerate(order):
        servos = [servo(evidence, action, law) for action, law in enumerate(draft.laws[stage])]
        towards = [
            replace(each, offset=0.0)
            for each in servos
            if each
            and relations.each[each.term].own_price <= PEER
            and len(relations.each[each.term].slopes) == 2
        ]
        if not towards:
            continue
        gap = distance(evidence, towards)
        things = [relations.column(relations.each[each.term].mark) for each in towards]
        for later in order[position + 1 :]:
            rows = np.flatnonzero(labels == later)
            held = np.quantile(gap.values[rows], 0.99)
            inside = rows[:-1][
                (np.diff(rows) == 1) & (np.diff(evidence.actions.run_of_row[rows]) == 0)
            ]
            moves = np.array([thing[inside + 1] - thing[inside] for thing in things])
            travel = np.linalg.norm(moves.sum(axis=1)) / (len(rows) - len(inside))
            unguarded = all(
                order.index(way.target) > order.index(later) for way in draft.ways[later].each
            )
            if travel > _CARRIED * held > 0 and unguarded:
                limit = significant(max(_MARGIN * held, gap.values[labels == stage].mean() / 2), 2)
                found.setdefault(later, Way(call("gt", gap.expr, limit), stage, 0.0))
    return found
