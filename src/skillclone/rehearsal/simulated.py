"""A user's simulator as `Dynamics`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Step
from skillclone.evaluation.trials import Trials, succeeded_in
from skillclone.evaluation.wiring import Wiring, match
from skillclone.expr.nodes import names_in
from skillclone.fitting.predictions import run_steps
from skillclone.plants.episodes import Episode
from skillclone.problem.courses import recorded_runs
from skillclone.problem.dynamics import CHOOSING, REPORTING
from skillclone.problem.parameters import parameters_in, settled
from skillclone.problem.problem import CostTerm, Problem, Requirement, Residual
from skillclone.problem.study import Study
from skillclone.problem.trajectories import Trajectories

_LEAST_REGRET = 0.01
_WEIGHT_OF_RETURN, _WEIGHT_OF_FAILURE = 3.0, 2.0


@dataclass(frozen=True)
class Episodes:
    """How many episodes each member runs in a batch of each kind."""

    tuning: int
    choosing: int
    reporting: int


class SimulatedPlant:
    """The job is the simulator's own: its reward, or its test of success. The manner is the
    operator's, in whatever the simulator shows.

    `build` makes a whole controller of some steps.
    """

    def __init__(
        self,
        study: Study,
        trials: Trials,
        build: Callable[[Sequence[Step]], Controller],
        episodes: Episodes,
    ) -> None:
        self.trials, self.build, self.kinds = trials, build, (f"in {trials.job.plant.name}",)
        self._study, self._counts = (
            study,
            {CHOOSING: episodes.choosing, REPORTING: episodes.reporting},
        )
        self._tuning, self._seeds = episodes.tuning, dict[int, list[int]]()
        logs = study.logs
        self.usual_return = (
            None if logs.rewards is None else logs.rewards.sum() / logs.episode_count
        )
        self._baseline = self.usual_return
        self.latest: list[Episode] = []
        self.problem = self._restated(study.problem)

    def close(self, steps: Sequence[Step]) -> "_Loop":
        return _Loop(self, tuple(steps))

    def runs(self, controllers: Sequence[Controller], batch: int) -> Trajectories:
        if batch not in self._seeds:
            self._seeds[batch] = self.trials.seeds(self._counts.get(batch, self._tuning))
        members = self.trials.run(controllers, self._seeds[batch])
        self.latest = members[0]
        runs = [self._measured(episodes) for episodes in members]
        values = {name: np.vstack([r.values[name] for r in runs]) for name in runs[0].values}
        totals = {key: np.vstack([r.totals[key] for r in runs]) for key in runs[0].totals}
        return Trajectories(runs[0].course, values, totals)

    def _measured(self, episodes: list[Episode]) -> Trajectories:
        problem, job = self.problem, self.trials.job
        tables = [self._table(each) for each in episodes]
        lengths = np.array([max(len(each.actions), 1) for each in episodes])
        rows = np.minimum(np.arange(problem.steps + 1)[:, None], lengths - 1)
        table = {
            name: np.column_stack([t[name][r] for t, r in zip(tables, rows.T, strict=True)])
            for name in tables[0]
        }
        runs = recorded_runs(problem, table, lengths)
        tested = self.trials.has_test(episodes)
        failures = [tested and not succeeded_in(job, each) for each in episodes]
        returns = np.array([each.reward or 0.0 for each in episodes])
        if self._baseline is None:  # the first controller to be tried sets the scale
            self._baseline = float(returns.mean())
        # It is 1 at the baseline, and stays positive however far a return exceeds that.
        regret = np.exp(np.arcsinh((self._baseline - returns) / (abs(self._baseline) or 1.0)))
        totals = {("failure", ""): np.array([failures], float), ("regret", ""): regret[None]}
        return replace(runs, totals={**runs.totals, **totals})

    def _table(self, episode: Episode) -> dict[str, Array]:
        """The episode under the names of the logs."""
        job, study = self.trials.job, self._study
        assert isinstance(job.driver, Wiring)
        readings, count = episode.readings(job.plant), len(episode.states)
        for name, sink in zip(study.logs.actions, job.driver.sinks, strict=True):
            readings[name] = np.append(episode.actions[:, sink], 0.0)
        table = {name: readings[source] for name, source in self._sources.items()}
        table |= {name: readings[name][:count] for name in study.logs.actions}
        with np.errstate(all="ignore"):
            return table | run_steps(self._conversions, table)

    def _restated(self, problem: Problem) -> Problem:
        job, study = self.trials.job, self._study
        assert isinstance(job.driver, Wiring)
        offered = [*(state.name for state in job.plant.states), *job.ranges]
        self._sources = {n: found for n in study.logs.table if (found := match(n, offered))}
        self._sources |= zip(job.driver.controller.inputs, job.driver.sources, strict=True)
        for state, goal in job.driver.controller.goals:
            if isinstance(goal, str) and match(state, job.plant.goals):
                self._sources[goal] = job.plant.goals[str(match(state, job.plant.goals))]
        self._conversions = [
            each for each in study.conversions if self._sources.keys() >= {*names_in(each.expr)}
        ]
        shown = {*self._sources, *study.logs.actions, *(each.name for each in self._conversions)}
        variables = {
            name: each
            for name, each in problem.variables.items()
            if name in shown and (not isinstance(each.goal, str) or each.goal in shown)
        }
        conditions = {k: t for k, t in problem.conditions.items() if shown >= {*names_in(t)}}

        def applies(part: Residual | Requirement) -> bool:
            guessed = problem.guessed and part.measure in ("error", "final error", "unrest")
            return not guessed and part.subject in (*variables, *conditions)

        terms = [
            replace(term, residuals=tuple(filter(applies, term.residuals)))
            for term in problem.terms
        ]
        terms.append(CostTerm("failure", _WEIGHT_OF_FAILURE, (Residual("failure", "", 1.0),)))
        terms.append(
            CostTerm("return", _WEIGHT_OF_RETURN, (Residual("regret", "", _LEAST_REGRET),))
        )
        stated = [r for r in problem.requirements if r.measure == "breach" and applies(r)]
        stated += [
            r
            for r in problem.requirements
            if r.measure == "final error" and applies(r) and variables[r.subject].stated
        ]
        return replace(
            problem,
            variables=variables,
            conditions=conditions,
            finish=None,
            steps=max(job.steps // problem.stride, 2) * problem.stride,
            terms=tuple(term for term in terms if term.residuals),
            requirements=(Requirement("failure", "", 0.0, job=True), *stated),
        )


class _Loop:
    effort = 1.0

    def __init__(self, plant: SimulatedPlant, steps: Sequence[Step]) -> None:
        self.plant, self.steps, self.parameters = plant, steps, parameters_in(steps)

    def run(self, values: Array, batch: int) -> Trajectories:
        actions = self.plant.problem.logs.actions
        members = (dict(zip(self.parameters, row, strict=True)) for row in values)
        controllers = [self.plant.build(settled(self.steps, actions, each)) for each in members]
        return self.plant.runs(controllers, batch)
