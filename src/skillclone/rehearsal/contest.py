"""Choosing among candidates: rounds of refinement in which the worse ones drop out."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed

from skillclone.arrays import Array
from skillclone.controllers.steps import Law, Step
from skillclone.expr.nodes import Call, Knob, walk
from skillclone.expr.numbers import rounded
from skillclone.models.model import rule_count
from skillclone.rehearsal.knobs import settled
from skillclone.rehearsal.scenarios import KINDS
from skillclone.rehearsal.search import Search
from skillclone.rehearsal.stage import BATCHES, Rehearsal, Stage

_POPULATION = 16
_JUDGING = range(BATCHES - 8, BATCHES - 4)  # batches that refinement never sees
_REPORTING = range(BATCHES - 4, BATCHES)  # and those that choosing never sees
# How many candidates each round keeps, and the generations for which each is refined.
_ROUNDS = ((10, 8), (6, 16), (4, 26), (2, 50))
_USUAL_WORK = 90_000  # heavier candidates get fewer generations, which bounds the time
_MOST_EXTRA = 3.0  # and lighter ones get more, up to this many times
_HOPELESS = 2.5  # behind the leader, in cost
_PRICE_OF_A_NUMBER = 0.008
_PRICE_OF_A_BEND = 0.025
_NEAR_TIE, _ALL_SIMPLIFYING = 0.025, 0.12  # the cost of leaving out one knob, and all of them
_PRICE_OF_A_LINE, _FREE_LINES = 0.05, 22


@dataclass(frozen=True)
class Candidate:
    name: str
    method: str
    steps: tuple[Step, ...]

    @cached_property
    def handicap(self) -> float:
        """Products and branches are harder to read, and riskier away from the logs."""
        bends = 0.0
        for step in self.steps:
            nodes = (node for expr in step.expressions() for node in walk(expr))
            count = sum(_bends(node) for node in nodes if isinstance(node, Call))
            # A controller that cancels the plant model's own bends flatters itself in that model.
            bends += count + rule_count(step.model) - 1 if isinstance(step, Law) else count / 2
        lines = sum(
            len(step.targets) * (rule_count(step.model) if isinstance(step, Law) else 1)
            for step in self.steps
        )
        return _PRICE_OF_A_BEND * bends + _PRICE_OF_A_LINE * max(lines - _FREE_LINES, 0)


def _bends(node: Call) -> int:
    if node.operator == "mul":
        return max(len(node.arguments) - 2, 0)
    return node.operator in ("abs", "clip", "max", "square")


@dataclass(frozen=True)
class Result:
    """A candidate with plain numbers. `success` is predicted, for each of `scenarios.KINDS`."""

    candidate: Candidate
    cost: float
    success: dict[str, float]


class _Entry:
    def __init__(
        self, candidate: Candidate, stage: Stage, seed: Sequence[int], loyalty: float
    ) -> None:
        self.candidate, self._loyalty = candidate, loyalty
        self.rehearsal = Rehearsal(stage, candidate.steps)
        self._search = Search(self.rehearsal.knobs, _POPULATION, np.random.default_rng(seed))
        self._generation = 0
        self._idle: list[int] = []
        self.values = self._search.values(self._search.centre)
        self.cost = float(self._costs(self.values[None])[0])

    @property
    def rank(self) -> float:
        return (
            self.cost
            + _PRICE_OF_A_NUMBER * (len(self.values) - len(self._idle))
            + self.candidate.handicap
        )

    def refine(self, generations: int) -> None:
        if not self.rehearsal.knobs:
            return
        for _ in range(
            max(1, round(generations * min(_MOST_EXTRA, _USUAL_WORK / self.rehearsal.work)))
        ):
            points = self._search.sample()
            batch = self._generation % _JUDGING.start
            costs = self.rehearsal.outcome(self._values_at(points), [batch]).costs.mean(axis=1)
            self._search.update(costs + self._loyalty * np.log1p(points**2 / 4).mean(axis=1))
            self._generation += 1
        values = self._values_at(self._search.centre)
        if (cost := float(self._costs(values[None])[0])) < self.cost:
            self.values, self.cost = values, cost

    def fork(self, seed: Sequence[int]) -> "_Entry":
        """The same candidate, in a fresh search that sets out from where this one has come."""
        other = copy(self)
        other._idle = [*self._idle]
        other._search = Search(self.rehearsal.knobs, _POPULATION, np.random.default_rng(seed))
        other._search.centre = self._search.centre
        return other

    def simplify(self) -> None:
        """Make idle for good, one after another, the knobs that hardly help."""
        knobs, limit = self.rehearsal.knobs, self.cost + _ALL_SIMPLIFYING
        idle = [
            at for at, knob in enumerate(knobs) if knob.idle is not None and at not in self._idle
        ]
        if not idle:
            return
        trials = np.tile(self.values, (len(idle), 1))
        trials[range(len(idle)), idle] = [knobs[index].idle for index in idle]
        costs = self._costs(trials)
        for at in np.argsort(costs, kind="stable")[: (costs < self.cost + 2 * _NEAR_TIE).sum()]:
            trial = self.values.copy()
            trial[idle[at]] = trials[at, idle[at]]
            if (cost := self._costs(trial[None])[0]) < min(limit, self.cost + _NEAR_TIE):
                self.values, self.cost = trial, cost
                self._idle.append(idle[at])

    def _values_at(self, points: Array) -> Array:
        values = self._search.values(points)
        values[..., self._idle] = self.values[self._idle]
        return values

    def result(self) -> Result:
        knobs, stage = self.rehearsal.knobs, self.rehearsal.stage
        numbers = {
            knob: _short(knob, value) for knob, value in zip(knobs, self.values, strict=True)
        }
        outcome = self.rehearsal.outcome(np.array([list(numbers.values())]), _REPORTING)
        shares = outcome.successes.reshape(-1, len(KINDS)).mean(axis=0).tolist()
        steps = settled(self.candidate.steps, stage.task.logs.actions, numbers)
        candidate = Candidate(self.candidate.name, self.candidate.method, steps)
        return Result(candidate, self.cost, dict(zip(KINDS, shares, strict=True)))

    def _costs(self, values: Array) -> Array:
        return self.rehearsal.outcome(values, _JUDGING).costs.mean(axis=1)


def contest(
    candidates: Sequence[Candidate],
    stage: Stage,
    *,
    loyalty: float | None,
    seed: int,
    workers: int,
    progress: Callable[[float], None],
) -> list[Result]:
    """All the candidates, best first. The result is the same for any number of workers.

    `loyalty` is the price of moving the knobs from their fitted values; None leaves them alone.
    """
    with Parallel(workers, prefer="threads", require="sharedmem") as parallel:
        entries = [
            _Entry(each, stage, [seed, at], loyalty or 0) for at, each in enumerate(candidates)
        ]
        running = entries
        for number, (keep, generations) in enumerate(_ROUNDS if loyalty is not None else ()):
            running = sorted(running, key=lambda entry: entry.rank)[:keep]
            if number > 1:
                # The turns of hopeless candidates go to further searches from the leader's numbers.
                hopeful = [each for each in running if each.rank < running[0].rank + _HOPELESS]
                forks = [
                    running[0].fork([seed, number, at]) for at in range(len(running) - len(hopeful))
                ]
                running, entries = hopeful + forks, entries + forks
            if number == len(_ROUNDS) - 1:  # so that what remains can adapt
                parallel(delayed(entry.simplify)() for entry in running)
            parallel(delayed(entry.refine)(generations) for entry in running)
            progress((number + 1) / len(_ROUNDS))
        entries.sort(key=lambda entry: entry.rank)
        # Of a candidate and its forks, only the best is reported.
        best = {entry.candidate.name: entry for entry in reversed(entries)}
        entries = sorted(best.values(), key=lambda entry: entry.rank)
        if loyalty is not None:
            entries[0].simplify()
        return list(parallel(delayed(entry.result)() for entry in entries))


def _short(knob: Knob, value: float) -> float:
    if value == knob.idle or value == float(knob):
        return float(value)
    tolerance = 0.004 * value if knob.low > 0 else 0.01 * knob.spread
    return float(np.clip(rounded(value, tolerance), knob.low, knob.high))
