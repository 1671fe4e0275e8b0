"""The figures by which a run is judged. Each is taken alike of the clone and of the operator.

    error        the mean distance from the goal
    final error  the greatest distance from the goal while the run should have settled
    unrest       the deviation over the end of the run
    over, under  how far it goes beyond where it began and where it is bound; without goals,
                 beyond the range of the logs
    pace         the greatest change from one moment to the next
    path         the distance from the operator's own run, as a share of the variable's range
    detour       in replay, the farthest that it gets from the operator's route, at whatever pace,
                 as a share of the ranges; it is the same for each variable on the route
    sloth        how far it falls short of having moved as widely as the operator had by then
    haste        in replay, the share of the operator's time at a level that it leaves out
    overshoot    how far it passes its goal
    settling     the steps until it stays within its tolerance
    peak         the greatest distance from where it rests

A run's source adds totals that take in every step:

    travel       the mean size of an action's steps
    moves        the share of steps in which an action changes
    duration     the steps until the finish
    shortfall    how far it stays from the finish
    breach       the most by which a requirement fails; negative if it always holds
"""

from collections.abc import Mapping

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array
from skillclone.problem.path import path_distances
from skillclone.problem.routes import detours, routes
from skillclone.problem.trajectories import Trajectories
from skillclone.problem.variables import ENDING, Variable, is_paced

_FAR = 4.0  # times the journey; a run that has gone farther is lost, and the sooner the worse
_WARP = 0.25  # the share of a run by which it may lead or lag, where the operator sets the pace


def extents(values: Array, origins: Array, variable: Variable) -> Array:
    """The farthest that each run has yet been from its start. Moments are the last axis but one."""
    moved = np.abs(distance(values, origins + variable.rest, angle=variable.angle))
    return np.fmax.accumulate(np.where(moved < _FAR * variable.span, moved, 0), axis=-2)


class Measures:
    """Call it with a measure and a variable's name, for that figure as (member, scenario)."""

    def __init__(self, runs: Trajectories, variables: Mapping[str, Variable]) -> None:
        self._runs, self._variables = runs, variables
        self._figures = runs.figures
        self._figures.update(runs.totals)
        self._errors: dict[str, Array] = {}

    def __call__(self, measure: str, subject: str) -> Array:
        if (measure, subject) not in self._figures:
            take = getattr(self, "_" + measure.replace(" ", "_"))
            with np.errstate(all="ignore"):
                self._figures[measure, subject] = take(self._variables[subject])
        return self._figures[measure, subject]

    def _error(self, variable: Variable) -> Array:
        return np.fmin(np.abs(self._distance(variable)), _FAR * variable.journey).mean(axis=1)

    def _final_error(self, variable: Variable) -> Array:
        return (np.abs(self._distance(variable)) * self._runs.course.settling).max(axis=1)

    def _unrest(self, variable: Variable) -> Array:
        errors = self._distance(variable)
        return errors[:, -max(2, round(ENDING * errors.shape[1])) :].std(axis=1)

    def _over(self, variable: Variable) -> Array:
        return self._beyond(variable, 1)

    def _under(self, variable: Variable) -> Array:
        return self._beyond(variable, -1)

    def _pace(self, variable: Variable) -> Array:
        values = self._runs.values[variable.name]
        return np.abs(distance(values[:, 1:], values[:, :-1], angle=variable.angle)).max(axis=1)

    def _path(self, variable: Variable) -> Array:
        logged = self._runs.course.logged
        if not logged:
            return np.zeros_like(self._runs.values[variable.name][:, 0])
        compared = [self._variables[name] for name in logged]
        sizes = np.array([each.span for each in compared])
        theirs = np.array([*logged.values()]).T
        lanes = np.flatnonzero(~np.isnan(theirs[:, :, 0]).all(axis=1))
        ours = np.array([self._runs.values[name][..., lanes] for name in logged])
        distances = np.zeros((len(theirs), ours.shape[1], len(compared)))
        distances[lanes] = path_distances(
            np.divide(ours.transpose(3, 1, 2, 0), sizes, order="C"),
            np.divide(theirs[lanes], sizes, order="C"),
            np.array([2 * np.pi * each.angle for each in compared]) / sizes,
            0 if is_paced(self._variables.values()) else int(_WARP * theirs.shape[1]),
        )
        self._figures |= {("path", n): d for n, d in zip(logged, distances.T, strict=True)}
        return self._figures["path", variable.name]

    def _detour(self, variable: Variable) -> Array:
        course = self._runs.course
        if not course.logged:
            return np.zeros_like(self._runs.values[variable.name][:, 0])
        places = [each for each in self._variables.values() if each.on_route]
        ours = np.array([self._distance(each) / each.span for each in places], dtype=float)
        theirs = routes(course, places)
        return detours(np.ascontiguousarray(ours.transpose(3, 1, 2, 0)), theirs).T

    def _sloth(self, variable: Variable) -> Array:
        course = self._runs.course
        if variable.name not in course.extents:
            return np.zeros_like(self._runs.values[variable.name][:, 0])
        ours = extents(self._runs.values[variable.name], course.origins[variable.name], variable)
        return np.maximum(course.extents[variable.name] - ours, 0).mean(axis=1)

    def _haste(self, variable: Variable) -> Array:
        course, errors = self._runs.course, self._distance(variable)
        frames = errors, self._runs.values[variable.name]
        stays = [
            (np.abs(frames[absolute] - level) < band).sum(axis=1) * course.stride / rows
            for level, band, rows, absolute in variable.holds
        ]
        least = np.min(stays, axis=0)
        return np.maximum(1 - least, 0) * (course.kinds == 0)

    def _overshoot(self, variable: Variable) -> Array:
        towards = -np.sign(self._runs.course.origins[variable.name])
        return np.maximum((towards * self._distance(variable)).max(axis=1), 0)

    def _settling(self, variable: Variable) -> Array:
        away = ~(np.abs(self._distance(variable)) <= variable.tolerance)
        return (away * self._runs.course.elapsed).max(axis=1).astype(float)

    def _peak(self, variable: Variable) -> Array:
        return np.abs(self._distance(variable)).max(axis=1)

    def _distance(self, variable: Variable) -> Array:
        if variable.name not in self._errors:
            goal = self._runs.course.goals.get(variable.name, variable.rest)
            values = self._runs.values[variable.name]
            goal = np.asarray(goal, values.dtype)
            self._errors[variable.name] = distance(values, goal, angle=variable.angle)
        return self._errors[variable.name]

    def _beyond(self, variable: Variable, side: int) -> Array:
        course, errors = self._runs.course, self._distance(variable)
        bound = np.maximum(side * course.origins.get(variable.name, np.zeros(1)), 0)
        if not course.goals:
            logged = (variable.low, variable.high)[side > 0] - variable.rest
            bound = np.maximum(bound, side * logged)
        elif variable.goal is None:  # where it rests may depend on the goal
            bound = np.maximum(bound, (side * errors[:, -2:]).min(axis=1, keepdims=True))
        if bound.shape[-2:-1] not in ((), (1,)):  # each attempt has a bound of its own
            errors, bound = errors - (side * bound).astype(errors.dtype), np.zeros(1)
        farthest = errors.max(axis=1, keepdims=True) if side > 0 else -errors.min(1, keepdims=True)
        return np.maximum(farthest - bound, 0)[:, 0]
