"""Laying out runs: what they ask of a clone, and what the operator made of the same."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Expr, names_in
from skillclone.problem.conditions import margin
from skillclone.problem.measures import extents
from skillclone.problem.problem import Problem
from skillclone.problem.trajectories import Course, Trajectories, moments
from skillclone.problem.variables import Attempts
from skillclone.program.tables import evaluate

_NEARLY = 2.0  # tolerances, within which the operator counts as having met a goal


def rows_of(problem: Problem, windows: Indices) -> Indices:
    """The logged row at each step of a run, as (step, window). Past its end, a log holds still."""
    firsts, ends = windows.T
    return np.minimum(firsts + np.arange(problem.steps + 1)[:, None], ends - 1)


def course_of(
    problem: Problem, starts: Mapping[str, Array], references: Mapping[str, Array], slack: Array
) -> Course:
    """`references` are (step + 1, scenario). No run is compared with a log."""
    seen, count = moments(problem.steps, problem.stride) - 1, len(slack)
    series = np.array([*references.values()]).reshape(len(references), problem.steps + 1, count)[
        :, :-1
    ]
    # Most scenarios change their references at the same steps as some other.
    changes = np.packbits(np.diff(series, axis=1).any(axis=0), axis=0).T
    _, unlike, alike = np.unique(changes, axis=0, return_index=True, return_inverse=True)
    attempts = [Attempts.under(series[:, :, each].T) for each in unlike]
    firsts = np.array([each.firsts[seen] for each in attempts])[alike.ravel()].T
    # A state is seen after a step. A moving reference has gone on, but a new attempt has not begun.
    moving = np.array([each.moving for each in attempts])[alike.ravel()]
    goals, origins, scenarios = {}, {}, np.arange(count)
    for name, start in starts.items():
        variable = problem.variables[name]
        if isinstance(variable.goal, str):
            aims = references[variable.goal]
            goals[name] = aims[seen[:, None] + moving, scenarios]
            # A later attempt sets out from the goal before.
            begun = np.where(firsts > 0, aims[firsts - 1, scenarios], start)
            origins[name] = distance(begun, aims[firsts, scenarios], angle=variable.angle)
        else:
            origins[name] = distance(start, variable.rest, angle=variable.angle)
            if variable.goal is not None:
                goals[name] = np.full((len(seen), count), variable.goal)
    settling = np.array([each.settling[seen] for each in attempts])[alike.ravel()].T
    elapsed, kinds = seen[:, None] + 1 - firsts, np.zeros(count, dtype=np.int64)
    return Course(goals, origins, settling, elapsed, {}, {}, slack, kinds, problem.stride)


def recorded_runs(problem: Problem, table: Mapping[str, Array], lengths: Indices) -> Trajectories:
    """Some runs of one member, from columns that are (step + 1, run) and hold their last rows."""
    seen, states = moments(problem.steps, problem.stride), problem.named("state")
    values = {name: table[name][seen][None] for name in states}
    totals = {("duration", ""): lengths[None].astype(float)}
    for name in problem.named("action"):
        values[name], steps = table[name][seen - 1][None], np.abs(np.diff(table[name], axis=0))
        totals["travel", name] = steps.sum(axis=0)[None] / lengths
        totals["moves", name] = (steps > 0).sum(axis=0)[None] / lengths

    def margins(test: Expr) -> Array:
        columns = {name: table[name].T.ravel() for name in names_in(test)}
        edges = np.arange(len(lengths) + 1) * (problem.steps + 1)
        return evaluate([margin(test)], columns, edges).reshape(1, len(lengths), -1)

    totals |= {("breach", k): -margins(test).min(axis=2) for k, test in problem.conditions.items()}
    if problem.finish:  # which is crossed just after a log's last row
        totals["shortfall", ""] = np.zeros((1, len(lengths)))
    starts = {name: table[name][0] for name in states}
    references = {name: table[name] for name in problem.named("reference")}
    return Trajectories(
        course_of(problem, starts, references, np.ones(len(lengths))), values, totals
    )


def operator_runs(problem: Problem, windows: Indices) -> Trajectories:
    """The logs in the `windows`, as the runs of one member."""
    rows = rows_of(problem, windows)
    names = {*problem.variables, *names_in(*problem.conditions.values())}
    table = {name: problem.logs.table[name][rows] for name in names}
    return recorded_runs(problem, table, rows[-1] - rows[0] + 1)


def beside_logs(course: Course, problem: Problem, windows: Indices) -> Course:
    """`course`, compared with the logs in `windows`.

    A log that fails its goal, or breaks a requirement, is no path to keep.
    """
    runs = operator_runs(problem, windows)
    measure = problem.measures(runs)
    kept = moments(problem.steps, problem.stride)[:, None] < np.diff(windows)[:, 0]
    kept &= course.kinds == 0
    for each in problem.steered:
        near = max(each.tolerance, each.usual_tolerance)  # asking for more is no reason to stray
        kept &= measure("final error", each.name) <= _NEARLY * (near + min(each.wobble, near))
    for text in problem.conditions.keys() - problem.enforced:
        kept &= measure("breach", text) <= 0
    logged = {name: np.where(kept, values[0], np.nan) for name, values in runs.values.items()}
    reached = {
        name: extents(runs.values[name][0], origins, problem.variables[name])
        for name, origins in runs.course.origins.items()
        if not problem.goals
    }
    if problem.cut_short:  # getting that far ended the episodes, so it is the aim from the start
        reached = {name: each[-1:] for name, each in reached.items()}
    return replace(course, logged=logged, extents=reached)
