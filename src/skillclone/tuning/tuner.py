"""Refining one candidate's parameters in closed loop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Parameter
from skillclone.expr.numbers import rounded
from skillclone.problem.dynamics import CHOOSING, Dynamics
from skillclone.problem.parameters import settled
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.cma import CmaEs

_PRICE_OF_A_PARAMETER = 0.008
_NEAR_TIE, _ALL_PRUNING = 0.025, 0.12  # the cost of leaving out one parameter, and all of them
_PRIOR_WIDTH = 2.0  # spreads; farther out the prior has Cauchy's heavy tails
_AVERAGED = 0.25  # the last share of a round's generations
_ROUNDING = 0.01  # of a parameter's spread


class Tuner:
    """Minimises the mean cost, plus `prior` times the mean of log(1 + (move / 2 spreads)^2).

    Attributes:
        runs, cost: Those of the best parameters so far, in scenarios that the search never sees.
    """

    def __init__(
        self,
        candidate: Candidate,
        dynamics: Dynamics,
        *,
        prior: float,
        population: int,
        seed: Sequence[int],
    ) -> None:
        self._candidate, self._problem, self._prior = candidate, dynamics.problem, prior
        self.loop = dynamics.close(candidate.steps)
        self._search = CmaEs(self.loop.parameters, population, np.random.default_rng(seed))
        self._generation = 0
        self._idle: list[int] = []
        self._values = self._search.values(self._search.centre)
        self.cost = np.inf
        self._take(self._values, below=np.inf)

    @property
    def rank(self) -> float:
        """The cost, and the price of the candidate's complexity."""
        live = len(self._values) - len(self._idle)
        return self.cost + self._problem.thrift * (
            _PRICE_OF_A_PARAMETER * live + self._candidate.complexity
        )

    def refine(self, generations: int) -> None:
        if not (self.loop.parameters and generations):
            return
        centres = []
        for _ in range(generations):
            points = self._search.sample()
            moved = np.log1p((points / _PRIOR_WIDTH) ** 2).mean(axis=1)
            costs = self._costs(self._values_at(points), self._generation)
            self._search.update(costs + self._prior * moved)
            self._generation += 1
            centres.append(self._search.centre)
        # Each generation meets other scenarios, so the mean of the last few is steadier than any.
        values = self._values_at(np.mean(centres[-max(1, int(_AVERAGED * generations)) :], axis=0))
        self._take(values, below=self.cost)

    def prune(self) -> None:
        """Make idle for good, one after another, the parameters that hardly help."""
        parameters, limit = self.loop.parameters, self.cost + _ALL_PRUNING
        able = [
            i for i, each in enumerate(parameters) if each.idle is not None and i not in self._idle
        ]
        if not able:
            return
        trials = np.tile(self._values, (len(able), 1))
        trials[range(len(able)), able] = [parameters[index].idle for index in able]
        costs = self._costs(trials)
        for at in np.argsort(costs, kind="stable")[: (costs < self.cost + 2 * _NEAR_TIE).sum()]:
            trial = self._values.copy()
            trial[able[at]] = trials[at, able[at]]
            if self._take(trial, below=min(limit, self.cost + _NEAR_TIE)):
                self._idle.append(able[at])

    def result(self) -> Candidate:
        """The candidate with short, plain numbers."""
        pairs = zip(self.loop.parameters, self._values, strict=True)
        numbers = {parameter: _short(parameter, value) for parameter, value in pairs}
        steps = settled(self._candidate.steps, self._problem.logs.actions, numbers)
        return replace(self._candidate, steps=steps)

    def _take(self, values: Array, *, below: float) -> bool:
        """Keep `values` as the best so far, if they cost less than `below`."""
        runs = self.loop.run(values[None], CHOOSING)
        if better := (cost := float(self._problem.cost(runs).mean())) < below:
            self._values, self.runs, self.cost = values, runs, cost
        return better

    def _values_at(self, points: Array) -> Array:
        values = self._search.values(points)
        values[..., self._idle] = self._values[self._idle]
        return values

    def _costs(self, values: Array, batch: int = CHOOSING) -> Array:
        return self._problem.cost(self.loop.run(values, batch)).mean(axis=1)


def _short(parameter: Parameter, value: float) -> float:
    if value == parameter.idle or value == float(parameter):
        return float(value)
    spread = parameter.spread * (value / parameter if parameter.low > 0 else 1)
    return float(np.clip(rounded(value, _ROUNDING * spread), parameter.low, parameter.high))
