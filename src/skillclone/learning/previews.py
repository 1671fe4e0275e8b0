"""What a controller's plant model predicts, as curves to draw."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from skillclone.arrays import Array, Indices
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import targets_of
from skillclone.identification.validation import held_out
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import KINDS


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
class RehearsedRuns:
    """The controller in the learned plant: predictions, not measurements.

    Attributes:
        kinds: Each run's kind of scenario, such as "as logged" or "new goals".
        states: For each state of the plant model, its value after each step, as (run, step).
        goals: For each state with a goal, that goal in each run.
    """

    kinds: list[str]
    states: dict[str, Array]
    goals: dict[str, Array]


def previews(
    controller: Controller, logs: Demonstrations
) -> tuple[Forecasts | None, RehearsedRuns | None]:
    """`logs` are those that the controller was learned from. Either part is None if the plant
    model could not be fitted, or did not earn a rehearsal."""
    with threadpool_limits(1):
        names = Names([*logs.table, *targets_of(controller.steps)])
        study = study_logs(logs, names, controller.specification, needed=controller.inputs)
    if not (identified := study.identified):
        return None, None
    starts, predicted = held_out(identified)
    order, plant = np.argsort(starts), identified.plant
    states = {
        e.name: predicted[:, at, order].T for at, e in enumerate(plant.equations) if not e.hidden
    }
    forecasts = Forecasts(identified.traces.logs, starts[order], states)
    if study.obstacle:
        return forecasts, None
    runs = LearnedPlant(study, 0).close(controller.steps).run(np.empty((1, 0)), REPORTING, stride=1)
    tracks = {name: runs.values[name][0].T for name in plant.states}
    goals = {name: each[0] for name, each in runs.course.goals.items()}
    return forecasts, RehearsedRuns([KINDS[kind] for kind in runs.course.kinds], tracks, goals)
