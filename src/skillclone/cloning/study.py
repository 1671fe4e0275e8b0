"""All that is learned from the logs before any controller: columns, plant and task."""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.cloning.bystanders import heeded_by_operator, heeded_by_plant
from skillclone.cloning.columns import is_counter, join_angles, plainly_useless
from skillclone.cloning.episodes import before_events, event_flags, good_episodes, thinned_logs
from skillclone.cloning.predictions import run_steps
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Expr, call, names_in
from skillclone.fitting.selection import least_squares
from skillclone.identification.forecasts import estimated_states, forecast
from skillclone.identification.memories import helpful_memory
from skillclone.identification.plant import Identified, identify
from skillclone.identification.structure import Column, describe_columns
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.rehearsal.finish import find_finish, last_rows
from skillclone.rehearsal.habits import distance
from skillclone.rehearsal.task import Task, infer_task

_ROWS_TO_IMITATE = 40_000
_ROWS_TO_IDENTIFY = 4_000
_FEWEST_STEPS = 25
_MOST_STATES = 16  # with more, a few logs cannot pin down a plant
_USABLE_FIT, _GOOD_FIT, _CLEARLY_BETTER = 0.72, 0.92, 0.05
_FIT_FOR_A_LOOSE_AIM = {"build up": 0.92, "mimic": 0.95}
_FEW_STATES = 4
_LEAST_EXCITATION = 1e-5  # of an action's variance, beyond what the states explain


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
    everything = logs
    good, notes = good_episodes(logs)
    good = thinned_logs(good, _ROWS_TO_IMITATE)
    logs, angles = join_angles(thinned_logs(logs, _ROWS_TO_IDENTIFY), names)
    good = replace(
        _extended(good, angles), states=logs.states, goals=logs.goals, angles=logs.angles
    )
    dropped = plainly_useless(logs if len(logs) > len(good) else good)
    logs = _without(logs, list(dropped))
    events = event_flags(logs)
    counters = [n for n in logs.states if n not in logs.goals and is_counter(logs, n)]
    moving = _moving(logs, [*events, *counters], events)

    traces, columns = Traces(moving), list[Column]()
    if len(traces.double_steps) >= _FEWEST_STEPS + 3 * len(moving.states) and moving.states:
        columns = describe_columns(traces)
    if columns and not logs.states_named:
        idle = [c.name for c in columns if not c.driven and c.name not in logs.goals]
        idle = [name for name in idle if name not in heeded_by_plant(traces, columns)]
        heeded = heeded_by_operator(
            thinned_logs(_without(good, list(dropped)), _ROWS_TO_IDENTIFY), idle, counters
        )
        dropped |= {name: "without effect" for name in idle if name not in heeded}
        dropped |= {name: "only a count or a label" for name in counters if name not in heeded}
        if set(dropped).intersection(moving.states):
            traces = Traces(_without(moving, list(dropped)))
            columns = describe_columns(traces)
    for why in dict.fromkeys(dropped.values()):
        columns_left_out = ", ".join(repr(name) for name in dropped if dropped[name] == why)
        notes.append(f"Left out as {why}: {columns_left_out}.")
    good = _without(good, list(dropped))

    prelude = angles
    found, obstacle = _plant(traces, columns, names)
    if found and found.fit < _GOOD_FIT and len(columns) <= _FEW_STATES:
        memories = _memories(traces, columns, names)
        richer = Traces(_extended(traces.logs, memories))
        rival, trouble = _plant(richer, describe_columns(richer), names) if memories else (None, "")
        if rival and _fit_of(rival, traces) > found.fit + _CLEARLY_BETTER:
            found, obstacle = rival, trouble
            good, prelude = _extended(good, memories), [*prelude, *memories]
    task, others = None, {}
    if found and not obstacle:
        task = _task(found, good, events)
        if found.fit < _FIT_FOR_A_LOOSE_AIM.get(task.kind, 0) and not insist:
            task, obstacle = None, _poor(found)  # a loose aim in a loose model would mislead
        others = _others(everything, found, angles, events)
    return Study(good, tuple(prelude), tuple(events), found, task, obstacle, others, tuple(notes))


def _memories(traces: Traces, columns: list[Column], names: Names) -> list[Signal]:
    found = {each.name: helpful_memory(traces, each) for each in columns if each.driven}
    note = "Running means, which stand in for inner states that the logs lack"
    return [Signal(names.fresh(f"{name}_mean"), expr, note) for name, expr in found.items() if expr]


def _fit_of(found: Identified, traces: Traces) -> float:
    return float(np.mean([max(found.plant.equation(name).fit, 0) for name in traces.signals]))


def _extended(logs: Demonstrations, signals: list[Signal]) -> Demonstrations:
    """`logs` with the signals as further states."""
    columns = run_steps(signals, logs.table, logs.edges)
    return replace(logs, table={**logs.table, **columns}, states=(*logs.states, *columns))


def _without(logs: Demonstrations, names: list[str]) -> Demonstrations:
    return replace(logs, states=tuple(name for name in logs.states if name not in names))


def _moving(logs: Demonstrations, still: list[str], events: list[str]) -> Demonstrations:
    """The rows and the states that smooth equations could describe."""
    logs = logs.select(before_events(logs, events)) if events else logs
    constant = [name for name in logs.states if np.ptp(logs.table[name]) == 0]
    return _without(logs, [*still, *constant])


def _plant(traces: Traces, columns: list[Column], names: Names) -> tuple[Identified | None, str]:
    """The plant model, and why it cannot be relied on, if it cannot."""
    logs = traces.logs
    if not columns:
        return None, "The logs are too short to show how the plant responds."
    if len(columns) > _MOST_STATES:
        return None, f"No plant model is fitted to more than {_MOST_STATES} states."
    for action in logs.actions:
        if not _excited(traces, action):
            return None, (
                f"The effect of {action} cannot be identified, as it never varies on its own: "
                "it is constant, or follows exactly from the states."
            )
    if not any(column.driven for column in columns):
        return None, "No state shows a clear response to the actions."
    found = identify(traces, columns, names)
    gains = np.array(list(found.gains.values()))
    if not gains.any(axis=0).all():
        idle = logs.actions[int(np.argmin(gains.any(axis=0)))]
        return found, f"The effect of {idle} cannot be identified: no state clearly responds to it."
    if found.fit < _USABLE_FIT or not set(logs.goals) <= set(found.plant.states):
        return found, _poor(found)
    return found, ""


def _poor(found: Identified) -> str:
    return f"The plant model predicts only {found.fit:.0%} of held-out change."


def _excited(traces: Traces, action: str) -> bool:
    logs = traces.logs
    actuator = logs.actuators[logs.actions.index(action)]
    values = logs.table[action]
    free = (values > actuator.low) & (values < actuator.high) | bool(actuator.levels)
    free = free if free.sum() > 5 * len(logs.states) + 10 else np.ones_like(free)
    known = logs.columns([*logs.states])[free]
    known, values = known - known.mean(axis=0), values[free] - values[free].mean()
    left = values - known @ least_squares(known, values)
    return bool(
        np.ptp(logs.table[action])
        and (not values.any() or left @ left > _LEAST_EXCITATION * values @ values)
    )


def _task(found: Identified, good: Demonstrations, events: list[str]) -> Task:
    logs = thinned_logs(good, 3 * _ROWS_TO_IDENTIFY)
    logs = logs.select(before_events(logs, events)) if events else logs
    logs = replace(logs, states=found.traces.logs.states)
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
    return infer_task(logs, finish, ends_on_event=bool(events))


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
