"""The cost terms and requirements that the logs suggest: do the job, in the operator's manner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, names_in
from skillclone.problem.conditions import margin
from skillclone.problem.courses import beside_logs, operator_runs
from skillclone.problem.problem import CostTerm, Problem, Requirement, Residual
from skillclone.problem.routes import routes, spread_of
from skillclone.problem.variables import Variable, is_paced
from skillclone.program.tables import evaluate
from skillclone.settings import Pace


@dataclass(frozen=True)
class _Weights:
    """Of the cost terms. `freedom` multiplies the peaks and effort that the operator allowed."""

    error: float = 0.2
    final_error: float = 0.7
    unrest: float = 0.3
    duration: float = 2.5
    condition: float = 1.0
    sloth: float = 3.0
    path: float = 2.0
    peaks: float = 0.5
    effort: float = 0.5
    freedom: float = 1.0


_PACES: dict[Pace, _Weights] = {
    "operator": _Weights(),
    "faster": _Weights(error=0.8, duration=5.0, path=0.0, freedom=2.0),
    "gentler": _Weights(error=0.1, duration=1.0, path=0.0, freedom=0.6),
}
# The sizes at which a residual begins to count, as shares of the variable's reach or range:
_FINE, _SLIGHT, _NOTABLE = 0.01, 0.03, 0.1
_PART = 1 / 3  # the same, as a share of a tolerance or of what the operator took
_RESTLESS = 0.05  # of its reach; an operator who leaves more unrest has not settled
_FAR_FROM_THE_PATH = 0.15  # beyond the distance between the operator's own runs
_OFF_THE_ROUTE = 0.06  # at its farthest, beyond twice the spread of their routes
_PEAKS_ALLOWED, _EFFORT_ALLOWED = 1.25, 1.5  # times the operator's, before a run counts as failed
_HASTE_ALLOWED = 0.3  # of the operator's shortest stay at a level
_UNREST_ALLOWED = 5.0  # times the operator's
_GUIDING, _FREEDOM_OF_A_NOVICE = 0.15, 2.0  # a weight, and a factor on freedom
_ALONE = 4.0  # the factor on the weights of manner, where that is the whole job
_HIDDEN = 2.0  # deviations of a sensor's noise
_ROOMY = 0.75  # the quantile of a requirement's logged margins that gives their size
_GROWTH = 1.1
_MOST_COMPARED = 16  # of the operator's runs, each with each
_FEW_MOVES = 3  # in a run, which are always allowed


def with_objective(problem: Problem, pace: Pace) -> Problem:
    weights, course = _PACES[pace], operator_runs(problem, problem.windows).course
    logged = beside_logs(course, problem, problem.windows).logged
    if novice := all(np.isnan(each).all() for each in logged.values()):
        # The operator never did the job, so the job wins, and their manner only guides.
        weights = replace(
            weights,
            path=0.0,
            peaks=_GUIDING,
            effort=_GUIDING,
            freedom=_FREEDOM_OF_A_NOVICE * weights.freedom,
        )
    # Without an aim the manner is the whole job, and more rules would only fit these logs closer.
    thrift = 1.0 if problem.has_aim else _ALONE
    weights = replace(
        weights, **{n: thrift * getattr(weights, n) for n in ("path", "peaks", "sloth")}
    )
    objective = _Objective(problem, weights)
    parts = [
        *objective.job(),
        *objective.conditions(),
        *objective.path(),
        *objective.peaks(),
        *objective.effort(),
    ]
    terms = tuple(p for p in parts if isinstance(p, CostTerm) and p.weight and p.residuals)
    requirements = tuple(p for p in parts if isinstance(p, Requirement) and (p.job or not novice))
    return replace(problem, novice=novice, thrift=thrift, terms=terms, requirements=requirements)


_Parts = Iterator[CostTerm | Requirement]


class _Objective:
    def __init__(self, problem: Problem, weights: _Weights) -> None:
        self._problem, self._weights = problem, weights
        self._operator = operator_runs(problem, problem.windows)
        self._measure = problem.measures(self._operator)
        self._states = [problem.variables[name] for name in problem.named("state")]
        self._actions = [problem.variables[name] for name in problem.named("action")]

    def _most(self, measure: str, subject: str) -> float:
        """The most that the operator allowed in any run."""
        return self._weights.freedom * float(self._measure(measure, subject).max())

    def _noise(self, name: str) -> float:
        """How much of the operator's own motion the sensor's noise may have hidden."""
        return _HIDDEN * float(np.std(self._problem.noise.get(name, 0.0)))

    def job(self) -> _Parts:
        problem, weights = self._problem, self._weights
        steered = [each for each in self._states if each.goal is not None]
        errors, misses = [], []
        for each in steered:
            # An operator who lets upsets move a state, as in a surge tank, may well mean to.
            ease = each.upset * _PART * min(each.miss, each.tolerance)
            near = min(_PART * each.tolerance, _FINE * each.journey)
            errors.append(Residual("error", each.name, max(_FINE * each.reach, ease)))
            misses.append(Residual("final error", each.name, max(near, ease)))
        yield CostTerm("error", weights.error, tuple(errors))
        yield CostTerm("final error", weights.final_error, tuple(misses))
        yield from (Requirement("final error", v.name, v.tolerance, job=True) for v in steered)
        if finish := problem.finish:
            # Without goals, arriving soon is the whole job.
            weight = weights.duration / (1 + len(steered))
            usual = float(np.median(self._measure("duration", "")))
            scale = _FINE * float(np.ptp(self._margins(finish.test))) or 1.0
            yield CostTerm("duration", weight, (Residual("duration", "", _PART * usual),))
            yield CostTerm("finish", weights.final_error, (Residual("shortfall", "", scale),))
            yield Requirement("shortfall", "", 0.0, job=True)
        elif steered:
            others = [each for each in self._states if each.goal is None]
            most = np.inf if is_paced(problem.variables.values()) else _RESTLESS
            calm = [np.clip(each.wobble, _FINE * each.reach, most * each.reach) for each in others]
            unrest = [Residual("unrest", v.name, c) for v, c in zip(others, calm, strict=True)]
            yield CostTerm("unrest", weights.unrest, tuple(unrest))
            for _, name, scale, _ in unrest:
                limit = _UNREST_ALLOWED * scale + self._noise(name)
                yield Requirement("unrest", name, limit, job=True)
        elif not is_paced(problem.variables.values()):
            # With no aim to go by, a law could do nothing and leave all to the replayed errors.
            sloth = [Residual("sloth", each.name, _SLIGHT * each.span) for each in self._states]
            yield CostTerm("sloth", weights.sloth, tuple(sloth))

    def conditions(self) -> _Parts:
        """The user's requirements. Tuning aims a little inside each, as no model is exact."""
        for text, test in self._problem.conditions.items():
            yield Requirement("breach", text, 0.0, job=True)
            if text not in self._problem.enforced:
                spare = _NOTABLE * float(np.quantile(np.abs(self._margins(test)), _ROOMY)) or 1.0
                yield CostTerm(
                    text, self._weights.condition, (Residual("breach", text, spare, -spare),)
                )

    def _margins(self, test: Expr) -> Array:
        logs = self._problem.logs
        return evaluate([margin(test)], logs.table, logs.edges)

    def path(self) -> _Parts:
        """Each variable has a term of its own, so that the more repeatable ones count for more."""
        compared = [*self._states, *self._actions]
        for each in compared:
            residual = Residual("path", each.name, _SLIGHT)
            yield CostTerm(f"path of {each.name}", self._weights.path / len(compared), (residual,))
        if self._weights.path:
            scatter = self._scatter()
            for each in self._states:
                if each.goal is not None or self._problem.guessed:
                    yield Requirement("path", each.name, _FAR_FROM_THE_PATH + scatter[each.name])
                if each.holds:
                    haste = Residual("haste", each.name, _NOTABLE, _NOTABLE)
                    yield CostTerm(f"hold of {each.name}", self._weights.peaks, (haste,))
                    yield Requirement("haste", each.name, _HASTE_ALLOWED)
            yield from self._route()

    def _route(self) -> _Parts:
        """A mean distance hardly sees a corner that is cut, though that is where the wall is."""
        if places := [each for each in self._states if each.on_route]:
            problem, name = self._problem, places[0].name
            windows = problem.windows[:_MOST_COMPARED]
            course = beside_logs(operator_runs(problem, windows).course, problem, windows)
            spread = spread_of(routes(course, places), _OFF_THE_ROUTE)
            detour = Residual("detour", name, _SLIGHT, _OFF_THE_ROUTE / 2 + spread)
            yield CostTerm("route", self._weights.peaks, (detour,))
            yield Requirement("detour", name, _OFF_THE_ROUTE + 2 * spread)

    def peaks(self) -> _Parts:
        problem, residuals = self._problem, []
        aimless = not (problem.has_aim or is_paced(problem.variables.values()))
        if aimless and (problem.cut_short or any(map(self._builds_up, self._states))):
            return  # whatever the operator was after lies just beyond all that the logs show
        crossing = names_in(problem.finish.test) if problem.finish else []
        for each in (*self._states, *self._actions):
            if each.turns or each.name in crossing:
                continue
            most = {side: self._most(side, each.name) for side in ("over", "under")}
            if problem.goals:  # a new goal may lie the other way
                most = dict.fromkeys(most, max(most.values()))
            if each.goal is not None:
                most["pace"] = self._most("pace", each.name)
            for measure, allowed in most.items():
                size = allowed if measure == "pace" else max(allowed, _PART * each.reach)
                if measure != "pace" and each.goal is not None:
                    size = max(allowed, each.tolerance / _NOTABLE)
                elif measure == "under" and each.low > 0 and not problem.goals:
                    size = min(size, each.low / 2 / _NOTABLE)  # a gap must not reach zero
                residuals.append(Residual(measure, each.name, _NOTABLE * size or 1.0, allowed))
                if each.role == "state":
                    limit = _PEAKS_ALLOWED * allowed + _NOTABLE * size + self._noise(each.name)
                    yield Requirement(measure, each.name, limit)
        yield CostTerm("peaks", self._weights.peaks, tuple(residuals))

    def _builds_up(self, state: Variable) -> bool:
        """Whether, in most runs, its swings keep growing from each third to the next."""
        thirds = np.array_split(np.abs(self._operator.values[state.name][0] - state.rest), 3)
        first, middle, last = (each.max(axis=0) for each in thirds)
        return bool(np.mean((middle > _GROWTH * first) & (last > _GROWTH * middle)) >= 0.5)

    def effort(self) -> _Parts:
        residuals = []
        for each in self._actions:
            few = _FEW_MOVES / self._problem.steps
            for measure, spare in (("travel", _NOTABLE * each.span * few), ("moves", few)):
                allowed = self._most(measure, each.name) + spare
                residuals.append(Residual(measure, each.name, _PART * allowed, allowed))
                yield Requirement(measure, each.name, _EFFORT_ALLOWED * allowed)
        yield CostTerm("effort", self._weights.effort, tuple(residuals))

    def _scatter(self) -> dict[str, float]:
        """How far each of the operator's runs typically lies from the nearest of the others."""
        problem = self._problem
        windows = problem.windows[:_MOST_COMPARED]
        runs, count = operator_runs(problem, windows), len(windows)
        course = beside_logs(runs.course, problem, windows)
        logged = course.logged
        everywhere = {
            name: np.repeat(values[0].T[:count, :, None], count, axis=2)
            for name, values in runs.values.items()
        }
        measure = problem.measures(replace(runs, course=course, values=everywhere))
        apart = np.array([measure("path", name) for name in logged])
        nearest = (apart.sum(axis=0) + np.diag(np.full(count, np.inf))).argmin(axis=0)
        gaps = np.median(apart[:, nearest, np.arange(count)], axis=1)
        return dict(zip(logged, gaps.tolist(), strict=True))
