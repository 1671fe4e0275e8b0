"""All that is learned from the logs before any controller: columns, plant and task."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from skillclone.cloning.survey.columns import join_angles
from skillclone.cloning.survey.episodes import (
    before_events,
    good_episodes,
    thinned_logs,
)
from skillclone.cloning.survey.modelling import model_plant, poor_fit, with_states
from skillclone.cloning.survey.screening import screen
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Expr, call, names_in
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear
from skillclone.identification.forecasts import estimated_states, forecast
from skillclone.identification.identified import Identified
from skillclone.identification.traces import Traces
from skillclone.logs.angles import in_own_units, in_radians
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.rehearsal.finish import find_finish, last_rows
from skillclone.rehearsal.habits import distance
from skillclone.rehearsal.task import Task, infer_task

_ROWS_TO_IMITATE = 40_000
_ROWS_TO_IDENTIFY = 4_000
_ECHO_ERROR = 0.1  # of a column's variance
_FIT_FOR_A_LOOSE_AIM = {"build up": 0.92, "mimic": 0.95}


@dataclass(frozen=True)
class Study:
    """What the logs show.

    Attributes:
        logs: The episodes to imitate, with only the states that matter.
        prelude: Signals that make states out of columns.
        events: Flags that end the motion, such as a contact. They are among the states.
        found: The plant model, if one could be fitted.
        task: What to rehearse, if the plant model can be trusted that far.
        obstacle: If it cannot, a sentence that says why.
        others: What each column outside the plant model reads during rehearsal.
    """

    logs: Demonstrations
    prelude: tuple[Signal, ...]
    events: tuple[str, ...]
    found: Identified | None
    task: Task | None
    obstacle: str
    others: dict[str, Expr]
    notes: tuple[str, ...]


def study(logs: Demonstrations, names: Names, *, insist: bool = False) -> Study:
    """With `insist`, any usable plant model is rehearsed in, however loose the aim."""
    logs, turns = in_radians(logs, names.fresh)
    good, notes = good_episodes(logs)
    if len(sample := thinned_logs(good, _ROWS_TO_IMITATE)) < len(good):
        notes.append(
            f"Learned from {len(sample):,} rows, in blocks spread across all {len(good):,}."
        )
    joined, angles = join_angles(thinned_logs(logs, _ROWS_TO_IDENTIFY), names)
    good = replace(
        with_states(sample, angles), states=joined.states, goals=joined.goals, angles=joined.angles
    )
    screened = screen(joined, good)
    model = model_plant(screened.traces, screened.columns, names)
    good = with_states(good.without(screened.dropped), model.memories)
    found, obstacle, events = model.found, model.obstacle, screened.events
    task, others = None, {}
    if found and not obstacle and not len(Traces(_moving(found, good, events)).double_steps):
        obstacle = "The episodes worth imitating are too short to show the task."
    if found and not obstacle:
        task, others = _task(found, good, events), _others(logs, found, angles, events)
        others |= _echoes(joined, found, screened.dropped) | in_own_units(turns)
        if found.fit < _FIT_FOR_A_LOOSE_AIM.get(task.kind, 0) and not insist:
            task, obstacle = None, poor_fit(found)  # a loose aim in a loose model would mislead
    prelude = (*turns, *angles, *model.memories)
    return Study(
        good, prelude, tuple(events), found, task, obstacle, others, (*notes, *screened.notes)
    )


def _moving(found: Identified, good: Demonstrations, events: list[str]) -> Demonstrations:
    """The rows and states of the good episodes that show the task."""
    logs = thinned_logs(good, 3 * _ROWS_TO_IDENTIFY)
    logs = logs.select(before_events(logs, events)) if events else logs
    return replace(logs, states=found.traces.logs.states)


def _task(found: Identified, good: Demonstrations, events: list[str]) -> Task:
    logs = _moving(found, good, events)
    traces, plant = Traces(logs), found.plant
    states = estimated_states(plant, traces)
    arrivals = dict(
        zip(plant.states, forecast(plant, traces, states, last_rows(logs), 1)[0], strict=True)
    )
    states |= {
        name: distance(states[name], 0, angle=True) for name in logs.angles if name in states
    }
    logs = replace(logs, table={**logs.table, **states}, states=tuple(plant.states))
    finish = None if events else find_finish(logs, arrivals)
    return infer_task(logs, finish, found.speeds, ends_on_event=bool(events))


def _others(
    logs: Demonstrations, found: Identified, angles: list[Signal], events: list[str]
) -> dict[str, Expr]:
    others: dict[str, Expr] = {
        name: 0.0 if name in events else float(logs.table[name][:_ROWS_TO_IMITATE].mean())
        for name in logs.states
        if name not in found.plant.states
    }
    for signal in angles:
        sine, cosine = names_in(signal.expr)
        if signal.name in found.plant.states:
            others |= {sine: call("sin", signal.name), cosine: call("cos", signal.name)}
        else:
            others[signal.name] = 0.0
    return others


def _echoes(logs: Demonstrations, found: Identified, dropped: Iterable[str]) -> dict[str, Expr]:
    """Lines for the dropped columns that follow the plant, as a user's feature may read them."""
    names = (*(name for name in logs.states if name in found.plant.states), *logs.goal_columns)
    examples = Examples(names, logs.columns(names), np.ones(len(logs)), logs.episode_of_row)
    echoes = {}
    for name in dropped:
        values = logs.table[name]
        line = fit_linear(examples, values, price=0.1).expr()
        if np.var(values - evaluate([line], logs.table)[:, 0]) < _ECHO_ERROR * values.var():
            echoes[name] = line
    return echoes
