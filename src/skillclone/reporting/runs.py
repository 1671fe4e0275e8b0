"""The runs to draw, in one form and under the controller's names, wherever they come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.batch import levels_down
from skillclone.controllers.controller import Controller
from skillclone.evaluation.results import Evaluation, Point, Trajectory
from skillclone.evaluation.wiring import match
from skillclone.learning.previews import Replayed
from skillclone.logs.demonstrations import Demonstrations
from skillclone.reporting.charts import SERIES_COLOURS, Role, Series
from skillclone.reporting.measurements import fails, place_of

MOST_RUNS = 3  # of each role
MOST_ROWS = 5_000  # of one run


@dataclass(frozen=True)
class Run:
    """`table` holds states and actions, and `goals` the goal of each state that has one.

    `series` tells the point of a sweep.
    """

    role: Role
    time: Array
    table: Mapping[str, Array]
    goals: Mapping[str, Array]
    series: Series | None = None
    units: Mapping[str, str] = field(default_factory=dict)


def logged_runs(logs: Demonstrations) -> list[Run]:
    """The stretches whose lengths are nearest that of a typical row's, in the order of the logs."""
    lengths = np.diff(logs.edges)
    oddness = abs(lengths - np.median(lengths[logs.stretch_of_row]))
    runs = []
    for stretch in sorted(np.argsort(oddness, kind="stable")[:MOST_RUNS]):
        rows = logs.edges[stretch] + np.arange(min(lengths[stretch], MOST_ROWS))
        runs.append(_run("operator", {n: each[rows] for n, each in logs.table.items()}, logs))
    return runs


def typical(replays: Sequence[Replayed], logs: Demonstrations) -> Replayed:
    """The middle one by cost, among those in which a set-point moves if there are any."""
    moving = [r for r in replays if any(np.ptp(r.operator[n]) for n in logs.goal_columns)]
    among = moving or replays
    return among[(len(among) - 1) // 2]


def side_by_side(replayed: Replayed, logs: Demonstrations) -> list[Run]:
    """The operator's run, and the clone's replay of it."""
    return [_run("operator", replayed.operator, logs), _run("predicted", replayed.clone, logs)]


def evaluated_runs(controller: Controller, evaluation: Evaluation) -> list[Run]:
    """In a sweep, a run at each of some points that shows how that point usually goes."""
    if len(evaluation.points) == 1:
        return measured_runs(controller, evaluation.points[0].trajectories)
    kinds = [[each for each in evaluation.points if fails(each) == bad] for bad in (False, True)]
    room = [len(SERIES_COLOURS) - min(len(others), MOST_RUNS) for others in reversed(kinds)]
    chosen = [each for kind, most in zip(kinds, room, strict=True) for each in _spread(kind, most)]
    chosen.sort(key=lambda point: [*point.settings.values()])
    # A point keeps its successes first, and its failures last.
    runs = measured_runs(
        controller, [each.trajectories[-1 if fails(each) else 0] for each in chosen]
    )
    return [
        replace(run, series=Series(place_of(point), colour))
        for run, point, colour in zip(runs, chosen, SERIES_COLOURS, strict=False)
    ]


def measured_runs(controller: Controller, trajectories: Sequence[Trajectory]) -> list[Run]:
    return [_measured(controller, each) for each in trajectories]


def _spread(points: list[Point], most: int) -> list[Point]:
    return [points[round(at)] for at in np.linspace(0, len(points) - 1, min(len(points), most))]


def _run(role: Role, table: Mapping[str, Array], logs: Demonstrations) -> Run:
    rows = len(table[logs.actions[0]])
    return Run(
        role,
        np.arange(rows, dtype=float) * logs.sample_time,
        table,
        _goals(logs.goals, table, rows),
    )


def _measured(controller: Controller, trajectory: Trajectory) -> Run:
    # The last row has no action, unless it is the only one, when the actions are left out.
    rows = min(max(len(trajectory.time) - 1, 1), MOST_ROWS)
    theirs = {name: each[:rows] for name, each in trajectory.table.items() if len(each) >= rows}
    names = dict.fromkeys([*controller.columns, *controller.inputs, *controller.actions])
    sources = {name: found for name in names if (found := match(name, theirs))}
    for state, goal in controller.goals:
        if isinstance(goal, str) and (found := match(f"{state}_goal", theirs)):
            sources[goal] = found
    # A plant may number its words in another order, so they are worked out again.
    worded = [actuator.name for actuator in controller.actuators if actuator.labels]
    table = {name: theirs[found] for name, found in sources.items() if name not in worded}
    if worded and table.keys() >= set(controller.inputs):
        readings = np.reshape([table[name] for name in controller.inputs], (-1, rows))
        table |= zip(controller.actions, levels_down(controller.program, readings.T).T, strict=True)
    return Run(
        "failed" if trajectory.succeeded is False else "measured",
        trajectory.time[:rows],
        table,
        _goals(dict(controller.goals), table, rows),
        units={name: unit for name in sources if (unit := trajectory.units.get(sources[name]))},
    )


def _goals(
    goals: Mapping[str, str | float], table: Mapping[str, Array], rows: int
) -> dict[str, Array]:
    return {
        state: table[goal] if isinstance(goal, str) else np.full(rows, goal)
        for state, goal in goals.items()
        if not isinstance(goal, str) or goal in table
    }
