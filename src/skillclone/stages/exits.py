"""The tests that end each stage: a threshold, nearness to a place, or a timer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import between
from skillclone.stages.gauges import Gauge, find_gauges
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.segmentation import Segmentation
from skillclone.stages.thresholds import Regrets
from skillclone.stages.visits import ENDED, Visits, extra_losses, visits_to
from skillclone.wording import counted

_SIDE_EXIT = 3.0  # units that any exit but a stage's main one must save
_BLIND = 1.5  # a timer's regret counts so much more, as it will not follow a changed plant
_MOST_EXITS = 3
_OUTLIER = 3.0  # units of regret beyond which one visit counts less and less


@dataclass(frozen=True)
class Way:
    """An exit to the stage `target`, counted from 0. `saving` is in nats."""

    test: Expr
    target: int
    saving: float
    words: str = ""
    timed: bool = False


@dataclass(frozen=True)
class Ways:
    """A stage's exits, in the order that they are tried.

    Attributes:
        onward: The stage that runs finally go on to, or None if they end in this one.
        longest: The longest stay in the logs, in rows.
        cost: The regret of leaving by these tests, and their price, in nats.
    """

    each: tuple[Way, ...]
    onward: int | None
    longest: int
    cost: float


def find_ways(
    evidence: Evidence, found: Segmentation, laws: Sequence[StageLaw], waited: str
) -> list[Ways]:
    """For each stage, its exits. `waited` names the count of steps spent in a stage."""
    extra, gauges = extra_losses(evidence, laws, found.labels), find_gauges(evidence, laws, waited)
    result = []
    for stage in range(len(laws)):
        visits = visits_to(stage, found, evidence.actions.edges)
        values = np.array([visits.waited, *(gauge.values[visits.rows] for gauge in gauges[1:])])
        onward, ways, cost = _onward(visits, evidence), [], 0.0
        for target in np.unique(visits.nexts[visits.nexts != ENDED]).tolist():
            regrets = visits.regrets(target, extra[target], extra[stage])
            cost += regrets.never
            fee = _SIDE_EXIT * evidence.unit
            if target == onward or (regrets.never > fee and np.sum(visits.nexts == target) > 1):
                prices = np.array([gauge.prices(stage, target) for gauge in gauges])
                way = _best_way(
                    gauges, values, prices * evidence.unit, regrets, target, evidence.unit
                )
                if way and (target == onward or way.saving > fee):
                    ways.append(replace(way, saving=way.saving - fee * (target != onward)))
        ways = sorted(ways, key=lambda way: (way.target != onward, -way.saving))[:_MOST_EXITS]
        cost -= sum(way.saving for way in ways)
        result.append(Ways(tuple(ways), onward, int((visits.ends - visits.starts).max()), cost))
    return result


def _onward(visits: Visits, evidence: Evidence) -> int | None:
    """Where most runs go on last leaving a stage, unless most come to rest in it."""
    lengths, left = visits.ends - visits.starts, visits.nexts != ENDED
    runs = evidence.actions.run_of_row[visits.starts]
    if not left.any():
        return None
    if (~left).sum() > len(np.unique(runs)) / 2 and np.median(lengths[~left]) > np.median(
        lengths[left]
    ):
        return None
    order = np.argsort(visits.starts[left], kind="stable")
    lasts = dict(zip(runs[left][order], visits.nexts[left][order], strict=True))
    return int(np.bincount(list(lasts.values())).argmax())


def _best_way(
    gauges: Sequence[Gauge],
    values: Array,
    prices: Array,
    regrets: Regrets,
    target: int,
    unit: float,
) -> Way | None:
    """The cheapest test. `values` is (gauge, row), and `prices` (gauge, over or under)."""
    scale = _OUTLIER * unit
    early, late = (scale * np.log1p(costs / scale) for costs in (regrets.early, regrets.late))
    robust = replace(regrets, early=early, late=late)
    scans = np.stack([robust.scan(values), robust.scan(-values)], axis=1)
    scans[0, :, 0] *= _BLIND
    index, under = divmod(int((scans[:, :, 0] + prices).argmin()), 2)
    cost, low, high = scans[index, under]
    if not np.isfinite(cost + prices[index, under]):
        return None
    sign, gauge, threshold = 1 - 2 * under, gauges[index], between(low, high)
    regret = regrets.cost(sign * values[index], threshold) * (1 if index else _BLIND)
    saving = regrets.never - regret - prices[index, under]
    if index == 0:
        test, words = (
            call("ge", gauge.expr, int(threshold) + 1),
            counted(int(threshold) + 1, "step"),
        )
        return Way(test, target, saving, f"for {words}", timed=True)
    test = call("lt" if under else "gt", gauge.expr, sign * threshold + 0.0)
    return Way(test, target, saving, gauge.until(bool(under), sign * threshold + 0.0))
