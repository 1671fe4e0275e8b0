"""What closed-loop runs show of a finished candidate, beside the operator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.controllers.verdict import Estimate, Figure, Outcome
from skillclone.evaluation.estimates import mean_of, share_of
from skillclone.expr.numbers import significant
from skillclone.problem.courses import operator_runs
from skillclone.problem.dynamics import Dynamics
from skillclone.problem.problem import Problem, Requirement
from skillclone.problem.trajectories import Trajectories
from skillclone.rehearsal.scenarios import NEW_GOAL
from skillclone.tuning.candidate import Candidate


@dataclass(frozen=True)
class Finding:
    """One requirement, in one kind of scenario.

    Attributes:
        met, operator_met: The shares of the runs, and of the logs, that meet it.
        worst: The measure in the worst of the runs.
    """

    requirement: Requirement
    met: float
    operator_met: float
    worst: float


@dataclass(frozen=True)
class Evidence:
    """The `runs` of one candidate. `kinds` names the kinds of scenario; the first is as logged."""

    candidate: Candidate
    problem: Problem
    kinds: tuple[str, ...]
    runs: Trajectories

    @cached_property
    def cost(self) -> float:
        return float(self.problem.cost(self.runs).mean())

    @cached_property
    def jobs_done(self) -> Mask:
        """For each scenario, whether the job was done, in whatever manner."""
        return self.problem.successes(self.runs, only_the_job=True)[0]

    def success(self, kind: int | None = None) -> float:
        """The share of the runs of one kind, or of all, that meet every requirement."""
        return float(self.problem.successes(self.runs)[0, self._of(kind)].mean())

    def does_job(self, *kinds: int) -> float:
        """The share of the runs of those kinds that do the job, in whatever manner."""
        return float(self.jobs_done[np.isin(self.runs.course.kinds, kinds)].mean())

    def keeps(self, *measures: str) -> float:
        """The least share of the replays that meet a requirement on any of the `measures`."""
        kept = (met for each, met in self._checks.items() if each.measure in measures)
        return min((float(met[0, self._of(0)].mean()) for met in kept), default=1.0)

    @cached_property
    def _checks(self) -> dict[Requirement, Mask]:
        return self.problem.checks(self.runs)

    def findings(self, kind: int = 0) -> list[Finding]:
        ours, theirs = self.problem.measures(self.runs), self.problem.measures(self._logged)
        findings = []
        for each, met in self._checks.items():
            figures = np.nan_to_num(ours(*each[:2])[0, self._of(kind)], nan=np.inf, posinf=np.inf)
            logged = theirs(*each[:2]) if each.measure != "failure" else np.zeros(1)
            shares = met[0, self._of(kind)].mean(), np.mean(logged <= each.limit), figures.max()
            findings.append(Finding(each, *map(float, shares)))
        return findings

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """Only what was tried: without a set-point, no goal was moved."""
        movable = bool(self.problem.named("reference"))
        return tuple(
            Outcome(name, _short(share_of(self.jobs_done[self._distinct(kind)].tolist())))
            for kind, name in enumerate(self.kinds)
            if self._of(kind).any() and (movable or kind != NEW_GOAL)
        )

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        ours, theirs = self.problem.measures(self.runs), self.problem.measures(self._logged)
        course, figures = self.runs.course, []
        for name, measure, subject, factor in self._measures():
            lanes = self._distinct(0)
            if measure == "path":
                lanes = lanes & ~np.isnan(course.logged[subject]).all(axis=0)
            clone = _estimate(factor * ours(measure, subject)[0, lanes])
            operator = (
                None if measure == "path" else _estimate(factor * theirs(measure, subject)[0])
            )
            figures += [Figure(name, subject, clone, operator)] * bool(lanes.any())
        return tuple(figures)

    def _measures(self) -> Iterator[tuple[str, str, str, float]]:
        """Each figure's name, its measure and subject, and the factor that gives it its unit."""
        problem, step = self.problem, self.problem.logs.sample_time
        for name in problem.goals:
            yield from ((each, each, name, 1.0) for each in ("error", "final error", "overshoot"))
            yield "settling time", "settling", name, step
        if problem.finish:
            yield "duration", "duration", "", step
        for name in problem.named("state", "action"):
            if name in problem.noise or name in problem.logs.actions:  # a hidden rate is not
                yield from [("peak", "peak", name, 1.0)] * (name not in problem.goals)
                if name in self.runs.course.logged and name not in problem.logs.actions:
                    yield "path", "path", name, problem.variables[name].span
        for name in problem.named("action"):
            yield from ((each, each, name, problem.steps) for each in ("travel", "moves"))
        yield from (("margin", "breach", text, -1.0) for text in problem.conditions)

    @cached_property
    def _logged(self) -> Trajectories:
        return operator_runs(self.problem, self.problem.windows)

    def _of(self, kind: int | None) -> Mask:
        kinds = self.runs.course.kinds
        return kinds >= 0 if kind is None else kinds == kind

    def _distinct(self, kind: int) -> Mask:
        """Replaying one log twice is no more evidence than replaying it once."""
        lanes = self._of(kind)
        replays = kind == 0 and self.runs.course.logged
        return lanes & (np.cumsum(lanes) <= len(self.problem.windows)) if replays else lanes


def assess(candidate: Candidate, dynamics: Dynamics, batch: int) -> Evidence:
    """`candidate` has plain numbers, so what is judged is what will be saved."""
    runs = dynamics.close(candidate.steps).run(np.empty((1, 0)), batch)
    return Evidence(candidate, dynamics.problem, dynamics.kinds, runs)


def _estimate(values: Array) -> Estimate | None:
    estimate = mean_of(values.tolist()) if (np.abs(values) < 1e100).all() else None
    return estimate and _short(estimate)


def _short(estimate: Estimate) -> Estimate:
    low, high = (each and significant(each) for each in (estimate.low, estimate.high))
    return Estimate(significant(estimate.mean), low, high, estimate.count)
