"""The runs to draw, in one form and under the controller's names, wherever they come from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.batch import levels_down
from skillclone.controllers.controller import Controller
from skillclone.evaluation.replay import looking_on
from skillclone.evaluation.results import Evaluation, Trajectory
from skillclone.evaluation.wiring import match
from skillclone.learning.previews import RehearsedRuns
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.program import Program
from skillclone.rehearsal.scenarios import KINDS
from skillclone.reporting.charts import Role

MOST_RUNS = 4  # of each role
MOST_ROWS = 5_000  # of one run


@dataclass(frozen=True)
class Run:
    """`table` holds states and actions, and `goals` the goal of each state that has one."""

    role: Role
    time: Array
    table: Mapping[str, Array]
    goals: Mapping[str, Array]


def logged_runs(logs: Demonstrations) -> list[Run]:
    """The longest stretches, in the order of the logs."""
    longest = np.argsort(-np.diff(logs.edges), kind="stable")[:MOST_RUNS]
    runs = []
    for stretch in sorted(longest):
        first, end = logs.edges[stretch : stretch + 2]
        rows = np.arange(first, min(end, first + MOST_ROWS))
        table = {name: column[rows] for name, column in logs.table.items()}
        time = (rows - first) * logs.sample_time
        runs.append(Run("operator", time, table, _goals(logs.goals, table, len(rows))))
    return runs


def replayed_run(controller: Controller, run: Run) -> Run:
    """What the controller would have done at the readings of `run`."""
    levels = _outputs(looking_on(controller.program), run.table, len(run.time))
    return Run("replayed", run.time, dict(zip(controller.actions, levels, strict=True)), {})


def predicted_runs(rehearsed: RehearsedRuns, sample_time: float, logged: list[Run]) -> list[Run]:
    """Those from the logged starts to the logged goals, for as long as the `logged` runs."""
    runs, rows = [], max(len(run.time) for run in logged)
    for index in [at for at, kind in enumerate(rehearsed.kinds) if kind == KINDS[0]][:MOST_RUNS]:
        table = {name: values[index, :rows] for name, values in rehearsed.states.items()}
        steps = np.arange(1.0, len(next(iter(table.values()))) + 1)
        goals = {name: np.full(len(steps), each[index]) for name, each in rehearsed.goals.items()}
        runs.append(Run("predicted", steps * sample_time, table, goals))
    return runs


def measured_runs(controller: Controller, evaluation: Evaluation) -> list[Run]:
    """Successes and failures, each spread over the sweep."""
    trajectories = [each for point in evaluation.points for each in point.trajectories]
    runs = []
    for failed in (False, True):
        alike = [each for each in trajectories if (each.succeeded is False) == failed]
        picks = np.linspace(0, len(alike) - 1, min(len(alike), MOST_RUNS)).round().astype(int)
        runs += [
            _measured(controller, alike[at], "failed" if failed else "measured") for at in picks
        ]
    return runs


def _measured(controller: Controller, trajectory: Trajectory, role: Role) -> Run:
    # The last row has no action, unless it is the only one, when the actions are left out.
    rows = min(max(len(trajectory.time) - 1, 1), MOST_ROWS)
    theirs = {name: each[:rows] for name, each in trajectory.table.items() if len(each) >= rows}
    names = dict.fromkeys([*controller.columns, *controller.inputs, *controller.actions])
    table = {name: theirs[found] for name in names if (found := match(name, theirs))}
    for state, goal in controller.goals:
        if isinstance(goal, str) and (found := match(f"{state}_goal", theirs)):
            table[goal] = theirs[found]
    # A plant may number its words in another order, so they are worked out again.
    worded = [actuator.name for actuator in controller.actuators if actuator.labels]
    table = {name: column for name, column in table.items() if name not in worded}
    if worded and table.keys() >= set(controller.inputs):
        table |= zip(controller.actions, _outputs(controller.program, table, rows), strict=True)
    return Run(role, trajectory.time[:rows], table, _goals(dict(controller.goals), table, rows))


def _outputs(program: Program, table: Mapping[str, Array], rows: int) -> Array:
    """(output, row)"""
    readings = np.reshape([table[name] for name in program.inputs], (len(program.inputs), rows))
    return levels_down(program, readings.T).T


def _goals(
    goals: Mapping[str, str | float], table: Mapping[str, Array], rows: int
) -> dict[str, Array]:
    return {
        state: table[goal] if isinstance(goal, str) else np.full(rows, goal)
        for state, goal in goals.items()
        if not isinstance(goal, str) or goal in table
    }
