"""The tests that end each stage: a threshold, nearness to a place, a timer, or two of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import between
from skillclone.stages.gauges import Gauge, find_gauges
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.relations import OTHER
from skillclone.stages.segmentation import Segmentation
from skillclone.stages.thresholds import Regrets
from skillclone.stages.visits import ENDED, Visits, extra_losses, visits_to
from skillclone.wording import counted

_SIDE_EXIT = 3.0  # units that any exit but a stage's main one must save
_BLIND = 1.5  # a timer's regret counts so much more, as it will not follow a changed plant
_OPTIMISM = 1.0  # visits' worth of regret that choosing a test hides, as in Akaike's criterion
_AND = 3.0  # units that a second comparison in a test must save
_LUCK_OF_TWO = 3.0  # times as much regret is hidden by choosing among all the pairs
_VISITS_FOR_TWO, _GATES = 3, 2  # that such a test needs; and the first comparisons that are tried
_SLIGHT = 0.02  # of a gauge's range in all the logs
_MOST_EXITS = 3  # of a stage, so that it stays readable
_OUTLIER = 3.0  # times the usual regret, or units: beyond it a visit or a run counts less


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
        stays: The longest stay of each run that comes to it, in rows.
        cost: The regret of leaving by these tests, and their price, in nats.
    """

    each: tuple[Way, ...]
    onward: int | None
    stays: Indices
    cost: float


def find_ways(
    evidence: Evidence, found: Segmentation, laws: Sequence[StageLaw], waited: str
) -> list[Ways]:
    """For each stage, its exits. `waited` names the count of steps spent in a stage."""
    extra, gauges = extra_losses(evidence, laws, found.labels), find_gauges(evidence, laws, waited)
    return [
        _Leaving(evidence, stage, visits_to(stage, found, evidence.actions.edges), gauges).ways(
            extra
        )
        for stage in range(len(laws))
    ]


class _Comparison(NamedTuple):
    """Whether the row `at` of `_Leaving._signed` is over the `threshold`."""

    at: int
    threshold: float


@dataclass(frozen=True)
class _Leaving:
    """How one stage is left."""

    evidence: Evidence
    stage: int
    visits: Visits
    gauges: Sequence[Gauge]

    def ways(self, extra: Array) -> Ways:
        """`extra` is as `extra_losses` gives."""
        visits, onward, ways, cost = self.visits, self._onward(), [], 0.0
        for target in np.unique(visits.nexts[visits.nexts != ENDED]).tolist():
            regrets = visits.regrets(target, extra[target], extra[self.stage])
            cost += (never := self._total(regrets.never))
            fee = 0.0 if target == onward else _SIDE_EXIT * self.evidence.unit
            hopeful = not fee or (never > fee and np.sum(visits.nexts == target) > 1)
            way = self._best_way(regrets, target, never - fee) if hopeful else None
            if way and (not fee or way.saving > 0):
                ways.append(way)
        ways = sorted(ways, key=lambda way: (way.target != onward, -way.saving))[:_MOST_EXITS]
        stays = np.zeros(self._runs.max() + 1, np.int64)
        np.maximum.at(stays, self._runs, visits.ends - visits.starts)
        return Ways(tuple(ways), onward, stays[stays > 0], cost - sum(way.saving for way in ways))

    @cached_property
    def _runs(self) -> Indices:
        return self.evidence.actions.run_of_row[self.visits.starts]

    @cached_property
    def _signed(self) -> Array:
        """Each gauge and then its negative, in the rows where exits are tested."""
        rows = self.visits.rows
        values = [self.visits.waited, *(gauge.values[rows] for gauge in self.gauges[1:])]
        return np.array([sign * each for each in values for sign in (1, -1)])

    def _onward(self) -> int | None:
        """Where most runs go on last leaving the stage, unless most come to rest in it."""
        visits, runs = self.visits, self._runs
        lengths, left = visits.ends - visits.starts, visits.nexts != ENDED
        mostly_last = (~left).sum() > len(np.unique(runs)) / 2
        if not left.any() or (mostly_last and np.median(lengths[~left]) > np.median(lengths[left])):
            return None
        order = np.argsort(visits.ends[left], kind="stable")
        lasts = dict(zip(runs[left][order], visits.nexts[left][order], strict=True))
        return int(np.bincount(list(lasts.values())).argmax())

    def _total(self, costs: Array) -> float:
        """The sum over visits, with a run that went quite wrong counted as merely a bad one."""
        by_run = np.bincount(self._runs, costs, len(self.evidence.actions.edges) - 1)
        bad = _OUTLIER * max(np.quantile(by_run, 0.75), _OUTLIER * self.evidence.unit)
        return float(np.minimum(by_run, bad).sum())

    def _best_way(self, regrets: Regrets, target: int, at_stake: float) -> Way | None:
        """The exit with the least regret and price. It saves what those leave of `at_stake`."""
        unit, taken = self.evidence.unit, np.sum(self.visits.nexts == target)
        prices = unit * np.array([gauge.prices(self.stage, target) for gauge in self.gauges])
        robust = regrets.softened(_OUTLIER * unit)

        def best(given: _Comparison | None = None) -> _Comparison | None:
            values = self._signed if given is None else self._where(given, self._signed)
            scans = robust.scan(values).reshape(-1, 2, 3)
            scans[0, :, 0] = _BLIND * scans[0, 0, 0], np.inf  # time only runs one way
            frail = OTHER * unit * self._is_frail(scans[:, :, 1].ravel(), target).reshape(-1, 2)
            at = int((scans[:, :, 0] + prices + frail).argmin())
            cost, low, high = scans.reshape(-1, 3)[at]
            return _Comparison(at, between(low, high)) if np.isfinite(cost) else None

        def cost(*tests: _Comparison) -> float:
            values = self._signed[tests[-1].at]
            values = self._where(tests[0], values) if len(tests) > 1 else values
            regret = self._total(regrets.costs(values, tests[-1].threshold))
            blind = _BLIND if any(each.at == 0 for each in tests) else 1
            price = sum(prices.flat[each.at] for each in tests) + _AND * unit * (len(tests) - 1)
            luck = _LUCK_OF_TWO ** (len(tests) - 1)
            return regret * luck * (blind + _OPTIMISM / taken) + price

        options: list[tuple[_Comparison, ...]] = [(single,)] if (single := best()) else []
        if taken >= _VISITS_FOR_TWO and (not single or cost(single) > 2 * _AND * unit):
            for gate in self._gates(robust, target):
                if (second := best(gate)) and (first := best(second)):
                    options.append((first, second))
        if not options:
            return None
        tests = min(options, key=lambda each: cost(*each))
        exprs, words = zip(*map(self._worded, tests), strict=True)
        test = call("and", *exprs) if len(tests) > 1 else exprs[0]
        timed = [each.at for each in tests] == [0]
        return Way(test, target, at_stake - cost(*tests), ", and ".join(words), timed)

    def _is_frail(self, thresholds: Array, target: int) -> Mask:
        """Which comparisons tell the time only by accident, and so would not without the tremor.

        Such a gauge barely stirs in this stage, or it hovers just short of its threshold.
        """
        visits, values = self.visits, self._signed
        lengths = (visits.ends - visits.starts)[visits.visit_of_row]
        quarter = (4 * visits.waited // np.maximum(lengths, 1)) * (visits.nexts == target)[
            visits.visit_of_row
        ]
        third, fourth = (values @ (quarter == k) / max(np.sum(quarter == k), 1) for k in (2, 3))
        slight = _SLIGHT * np.repeat([0, *(gauge.span for gauge in self.gauges[1:])], 2)
        hovers = (np.abs(thresholds - third) < slight) & (fourth - third < thresholds - fourth)
        return hovers | (np.ptp(values, axis=1) < slight)

    def _where(self, test: _Comparison, values: Array) -> Array:
        """The `values`, which pass no threshold unless the `test` holds."""
        return np.where(self._signed[test.at] > test.threshold, values, -np.inf)

    def _gates(self, regrets: Regrets, target: int) -> list[_Comparison]:
        """Of the tests that hold whenever the exit is taken, those that hold least before."""
        switches = self.visits.edges[1:][self.visits.nexts == target] - 1
        least = np.nextafter(self._signed[:, switches].min(axis=1), -np.inf)
        early = (self._signed > least[:, None]) @ regrets.early
        return [_Comparison(int(at), least[at]) for at in np.argsort(early, kind="stable")[:_GATES]]

    def _worded(self, test: _Comparison) -> tuple[Expr, str]:
        gauge, under = self.gauges[test.at // 2], test.at % 2
        if test.at == 0:
            steps = int(test.threshold) + 1
            return call("ge", gauge.expr, steps), f"for {counted(steps, 'step')}"
        threshold = (1 - 2 * under) * test.threshold + 0.0  # never -0
        return call("lt" if under else "gt", gauge.expr, threshold), gauge.until(
            bool(under), threshold
        )
