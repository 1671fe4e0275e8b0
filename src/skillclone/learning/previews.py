"""The runs and forecasts behind a verdict, step by step, as curves to draw."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from skillclone.arrays import Array, Indices
from skillclone.assessment.evidence import assess
from skillclone.assessment.sentences import shortcoming
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import targets_of
from skillclone.evaluation.results import Trajectory
from skillclone.identification.identified import Identified
from skillclone.identification.validation import held_out
from skillclone.learning.judged import Judged, recall
from skillclone.logs.demonstrations import Demonstrations
from skillclone.preprocessing.episodes import good_episodes
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.problem import Problem
from skillclone.problem.study import study_logs
from skillclone.problem.trajectories import Trajectories
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import REPLAY
from skillclone.tuning.candidate import Candidate


@dataclass(frozen=True)
class Forecasts:
    """Open-loop predictions by equations whose numbers were fitted without the stretch predicted.

    Attributes:
        logs: The rows that the plant model was fitted to.
        starts: The row of `logs` from which each forecast sets out, ascending.
        states: For each logged state, its values 1, 2, ... rows after each start, as (start, step).
    """

    logs: Demonstrations
    starts: Indices
    states: dict[str, Array]


@dataclass(frozen=True)
class Replayed:
    """The clone in closed loop in the learned plant, under the inputs of one piece of log.

    Attributes:
        operator, clone: Each column from the first step on. The clone's end at the finish.
        faults: A clause for each requirement that it broke, of the job or of the operator's manner.
    """

    operator: dict[str, Array]
    clone: dict[str, Array]
    faults: tuple[str, ...]


@dataclass(frozen=True)
class Previews:
    """What can be drawn of a controller and its logs.

    Attributes:
        imitated: The episodes that were imitated.
        replays: One for each piece of log that was replayed, from the least cost to the greatest.
        measured: Episodes in the simulator, if the verdict was measured in one.
        afresh: Whether the logs had to be studied again, so that the runs are not the judged ones.
    """

    imitated: Demonstrations
    forecasts: Forecasts | None = None
    replays: tuple[Replayed, ...] = ()
    measured: tuple[Trajectory, ...] = ()
    afresh: bool = False


def previews(controller: Controller, logs: Demonstrations) -> Previews:
    """The judged runs if `controller` has just been judged against `logs`; otherwise new ones."""
    remembered = recall(controller, logs)
    if not (remembered or controller.plant):
        return Previews(good_episodes(logs)[0])
    with threadpool_limits(1):
        judged = remembered or _studied_again(controller, logs)
        study = judged.study
        discarded = study.contact and not controller.verdict.figures  # as the verdict did
        replays = () if study.obstacle or judged.measured or discarded else _replays(judged)
        return Previews(
            study.problem.logs if replays else good_episodes(logs)[0],
            _forecasts(study.identified) if study.identified else None,
            replays,
            judged.measured,
            afresh=not remembered,
        )


def _studied_again(controller: Controller, logs: Demonstrations) -> Judged:
    names = Names([*logs.table, *targets_of(controller.steps)])
    study = study_logs(logs, names, controller.specification, needed=controller.inputs)
    return Judged(study, 0, controller.steps)


def _forecasts(identified: Identified) -> Forecasts:
    starts, predicted = held_out(identified)
    order, equations = np.argsort(starts), identified.plant.equations
    states = {e.name: predicted[:, at, order].T for at, e in enumerate(equations) if not e.hidden}
    return Forecasts(identified.traces.logs, starts[order], states)


def _replays(judged: Judged) -> tuple[Replayed, ...]:
    plant, problem = LearnedPlant(judged.study, judged.seed), judged.study.problem
    runs = assess(Candidate("", "", judged.steps), plant, REPORTING).runs
    costs = problem.cost(runs)[0]
    every_step = plant.close(judged.steps).run(np.empty((1, 0)), REPORTING, stride=1)
    rows = plant.batch(REPORTING).scenarios.rows
    lanes = np.flatnonzero(runs.course.kinds == REPLAY)
    lanes = lanes[np.unique(rows[0, lanes], return_index=True)[1]]  # few logs are each run again
    return tuple(
        Replayed(*_tracks(problem, every_step, lane, rows[:, lane]), _faults(problem, runs, lane))
        for lane in lanes[np.argsort(costs[lanes], kind="stable")]
    )


def _faults(problem: Problem, runs: Trajectories, lane: int) -> tuple[str, ...]:
    measure = problem.measures(runs)
    broken = (each for each, met in problem.checks(runs).items() if not met[0, lane])
    return tuple(shortcoming(each, measure(*each[:2])[0, lane]) for each in broken)


def _tracks(
    problem: Problem, runs: Trajectories, lane: int, rows: Indices
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The operator's columns and the clone's. `rows` holds the logged row at each step."""
    table, steps = problem.logs.table, int(runs.totals["duration", ""][0, lane])
    # A state that no column shows, such as a hidden rate, would mean nothing to the reader.
    states = [name for name in problem.named("state") if name in problem.noise]
    actions, references = problem.named("action"), problem.named("reference")
    shown = [*states, *actions, *references, *problem.named("disturbance")]
    clone = {
        name: np.r_[table[name][rows[0]], runs.values[name][0, :steps, lane]] for name in states
    }
    held = {name: runs.values[name][0, :steps, lane] for name in actions}
    held |= {name: table[name][rows[:steps]] for name in references}
    clone |= {name: np.r_[values, values[-1]] for name, values in held.items()}
    return {name: table[name][np.unique(rows)] for name in shown}, clone
