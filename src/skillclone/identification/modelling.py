"""Choosing the kind of plant model, and saying whether it has earned a part in tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skillclone.controllers.steps import Signal
from skillclone.fitting.predictions import with_states
from skillclone.fitting.selection import residuals
from skillclone.identification.contact import shows_contact
from skillclone.identification.identified import Identified
from skillclone.identification.lagged import lagged_model
from skillclone.identification.memories import running_means
from skillclone.identification.sparse import GOOD_FIT, sparse_model
from skillclone.identification.structure import Column, describe_columns
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names

_MANY_STATES = 10  # among more, a few logs seldom pin down nonlinear equations
_FEW_STATES = 4  # among more, an inner state is not looked for
_USABLE_FIT = 0.72
_CLEARLY_BETTER = 0.05  # in fit, for a later kind of model to displace an earlier
_LEAST_EXCITATION = 1e-5  # of an action's variance, beyond what the states explain
_ROWS_FOR_EACH_STATE = 10


@dataclass(frozen=True)
class Modelling:
    """`obstacle` says why controllers must not be tuned in the model, if they must not.

    `memories` compute the states of the model that are running means of columns. `contact` is
    whether the machine pushes or picks up something, which the model cannot capture.
    """

    identified: Identified | None
    obstacle: str = ""
    memories: tuple[Signal, ...] = ()
    contact: bool = False


def model_plant(traces: Traces, columns: list[Column], names: Names, *, aimed: bool) -> Modelling:
    """Sparse equations for the `columns`, if there are any. Where those fall short: the same with
    running means for inner states, or a linear model with lags. `aimed` is whether the user
    stated goals."""
    if not traces.is_long_enough:
        return Modelling(None, "The logs are too short to show how the plant responds.")
    for action in traces.moved_actions:
        if excitation(traces.logs, action, traces.logs.states) <= _LEAST_EXCITATION:
            why = "it follows exactly from the states"
            return Modelling(None, f"The effect of {action!r} cannot be identified: {why}.")
    if not traces.signals:
        return Modelling(None, "No state shows a clear response to the actions.")
    kinds = [partial(_sparse, traces, columns, names)] * bool(columns)
    kinds += [partial(_with_means, traces, columns, names)] * (0 < len(columns) <= _FEW_STATES)
    few = sum(1 + column.lacks_rate for column in columns) <= _MANY_STATES
    contact = shows_contact(traces)
    if few and (aimed or not contact):
        kinds.append(partial(_lagged, traces))
    else:  # equations would take long or be false, and could serve only to steer to a goal
        kinds = [partial(_lagged, traces), *(kinds if aimed else [])]
    best = Modelling(None)
    for kind in kinds:
        # Running means that still fit poorly stand for nothing, and have no claim to go first.
        lead = _CLEARLY_BETTER * (-1 if best.memories and _merit(best) < GOOD_FIT else 1)
        if not _is_good(best) and _merit(rival := kind()) > _merit(best) + lead:
            best = rival
    return replace(best, contact=contact)


def _sparse(traces: Traces, columns: list[Column], names: Names) -> Modelling:
    return _judged(sparse_model(traces, columns, names))


def _with_means(traces: Traces, columns: list[Column], names: Names) -> Modelling:
    if not (memories := running_means(traces, columns, names)):
        return Modelling(None)
    wider = Traces(with_states(traces.logs, memories))
    return replace(_sparse(wider, describe_columns(wider), names), memories=memories)


def _lagged(traces: Traces) -> Modelling:
    return _judged(lagged_model(traces))


def _is_good(model: Modelling) -> bool:
    """A running mean can mimic a dead time, and a good mean fit hide a poor one of a goal."""
    if not model.identified or model.memories or _merit(model) < GOOD_FIT:
        return False
    plant = model.identified.plant
    return all(plant.equation(name).fit >= GOOD_FIT for name in model.identified.logs.goals)


def _merit(model: Modelling) -> float:
    """The fit, on the logged columns alone. A model that has met an obstacle comes after all."""
    if not model.identified:
        return -np.inf
    fit, logged = model.identified.fit, model.identified.plant.equations
    if model.memories:
        means = {each.name for each in model.memories}
        fit = np.mean([max(e.fit, 0) for e in logged if not (e.hidden or e.name in means)]).item()
    return fit - bool(model.obstacle)


def _judged(identified: Identified) -> Modelling:
    logs = identified.traces.logs
    if idle := identified.idle_actions or ([] if identified.traces.moved_actions else logs.actions):
        why = "no state clearly responds to it"
        return Modelling(identified, f"The effect of {idle[0]!r} cannot be identified: {why}.")
    if identified.fit < _USABLE_FIT or not set(logs.goals) <= set(identified.plant.states):
        poor = f"The plant model predicts only {identified.fit:.0%} of held-out change."
        return Modelling(identified, poor)
    return Modelling(identified)


def excitation(logs: Demonstrations, action: str, columns: Sequence[str], lags: int = 0) -> float:
    """The share of the action, away from its limits, that no sum of the `columns` explains.

    Only that part can show what the action does. The sum may reach `lags` rows back.
    """
    actuator, values = logs.actuators[logs.actions.index(action)], logs.table[action]
    free = (values > actuator.low) & (values < actuator.high) | bool(actuator.levels)
    free = free if free.sum() > _ROWS_FOR_EACH_STATE * len(columns) else np.ones_like(free)
    rows = np.flatnonzero(free)
    earlier = (rows - np.minimum(lag, logs.rows_before[rows]) for lag in range(lags + 1))
    known = np.hstack([logs.columns(list(columns))[each] for each in earlier])
    known, values = known - known.mean(axis=0), values[rows] - values[rows].mean()
    left = residuals(known, values)
    return float(left @ left / (values @ values)) if values.any() else 1.0
