"""The plant model, and whether it has earned a rehearsal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.cloning.predictions import run_steps
from skillclone.controllers.steps import Signal
from skillclone.fitting.selection import least_squares
from skillclone.identification.identified import Identified
from skillclone.identification.memories import helpful_memory
from skillclone.identification.plant import identify
from skillclone.identification.structure import Column, describe_columns
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names

_MOST_STATES = 16  # with more, a few logs cannot pin down a plant
_USABLE_FIT, _GOOD_FIT, _CLEARLY_BETTER = 0.72, 0.92, 0.05
_FEW_STATES = 4  # among more, an inner state is not looked for
_LEAST_EXCITATION = 1e-5  # of an action's variance, beyond what the states explain


@dataclass(frozen=True)
class Modelling:
    """`obstacle` says why the model cannot be relied on, if it cannot. It may need `memories`."""

    found: Identified | None
    obstacle: str = ""
    memories: tuple[Signal, ...] = ()


def model_plant(traces: Traces, columns: list[Column], names: Names) -> Modelling:
    plain = _modelled(traces, columns, names)
    if not plain.found or len(columns) > _FEW_STATES:
        return plain
    if plain.found.fit >= _GOOD_FIT and not plain.obstacle:
        return plain
    means = {each.name: helpful_memory(traces, each) for each in columns if each.driven}
    note = "Running means, which stand in for inner states that the logs lack"
    memories = [Signal(names.fresh(f"{n}_mean"), expr, note) for n, expr in means.items() if expr]
    if not memories:
        return plain
    wider = Traces(with_states(traces.logs, memories))
    richer = _modelled(wider, describe_columns(wider), names)
    fits = (
        [max(richer.found.plant.equation(n).fit, 0) for n in traces.signals]
        if richer.found
        else [0]
    )
    better = np.mean(fits) > plain.found.fit + _CLEARLY_BETTER or (
        plain.obstacle and not richer.obstacle
    )
    return replace(richer, memories=tuple(memories)) if better else plain


def with_states(logs: Demonstrations, signals: Sequence[Signal]) -> Demonstrations:
    """`logs` with the signals as further states."""
    columns = run_steps(signals, logs.table, logs.edges)
    return replace(logs, table={**logs.table, **columns}, states=(*logs.states, *columns))


def poor_fit(found: Identified) -> str:
    return f"The plant model predicts only {found.fit:.0%} of held-out change."


def _modelled(traces: Traces, columns: list[Column], names: Names) -> Modelling:
    logs = traces.logs
    if not columns:
        return Modelling(None, "The logs are too short to show how the plant responds.")
    if len(columns) > _MOST_STATES:
        return Modelling(None, f"No plant model is fitted to more than {_MOST_STATES} states.")
    for action in logs.actions:
        if not _excited(traces, action):
            why = "it is constant, or follows exactly from the states"
            return Modelling(None, f"The effect of {action!r} cannot be identified: {why}.")
    if not any(column.driven for column in columns):
        return Modelling(None, "No state shows a clear response to the actions.")
    found = identify(traces, columns, names)
    for action, gains in zip(logs.actions, np.transpose([*found.gains.values()]), strict=True):
        if not gains.any():
            why = "no state clearly responds to it"
            return Modelling(found, f"The effect of {action!r} cannot be identified: {why}.")
    usable = max(found.fit, found.clear_fit) >= _USABLE_FIT and set(logs.goals) <= set(
        found.plant.states
    )
    return Modelling(found, "" if usable else poor_fit(found))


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
