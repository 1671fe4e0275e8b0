"""What a controller's plant model predicts, as curves to draw."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from skillclone.arrays import Array, Indices
from skillclone.cloning.survey.study import study
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import targets_of
from skillclone.identification.validation import held_out
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.rehearsal.scenarios import KINDS
from skillclone.rehearsal.stage import Rehearsal, Stage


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
        seen = study(logs, Names(logs.table))
    if not (seen.found and controller.plant and seen.found.plant.states == controller.plant.states):
        return None, None
    plant = seen.found.plant
    starts, predicted = held_out(seen.found)
    order = np.argsort(starts)
    states = {
        e.name: predicted[:, at, order].T for at, e in enumerate(plant.equations) if not e.hidden
    }
    forecasts = Forecasts(seen.found.traces.logs, starts[order], states)
    if not seen.task:
        return forecasts, None
    steps = [step for step in controller.steps if step.targets[0] not in targets_of(seen.prelude)]
    rehearsal = Rehearsal(Stage(seen.found, seen.task, seen.others, seed=0), steps)
    runs = rehearsal.runs(np.empty((1, 0)), [0], stride=1)
    tracks = {name: values[0].T for name, values in runs.states.items()}
    kinds = [KINDS[index % len(KINDS)] for index in range(runs.roughness.shape[1])]
    return forecasts, RehearsedRuns(kinds, tracks, runs.goals)
