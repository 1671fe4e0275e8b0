"""What models and steps give down the rows of a log, and how much of the actions that explains."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step, lower_steps, reads_of, targets_of
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.model import Model
from skillclone.program.builder import Builder
from skillclone.program.tables import run_rows

_NUDGE = 0.2  # of a state's deviation


def run_steps(
    steps: Sequence[Step],
    table: Mapping[str, Array],
    edges: Indices | None = None,
    actuators: Sequence[Actuator] = (),
) -> dict[str, Array]:
    """A column for each name that the steps assign."""
    if not steps:
        return {}
    targets = targets_of(steps)
    inputs = [name for name in reads_of(steps) if name not in targets]
    builder = Builder(inputs, targets, {each.name: each.start for each in actuators})
    lower_steps(steps, actuators, builder)
    return dict(zip(targets, run_rows(builder.finish(targets), table, edges).T, strict=True))


def with_states(logs: Demonstrations, signals: Sequence[Signal]) -> Demonstrations:
    """`logs` with the signals as further states."""
    columns = run_steps(signals, logs.table, logs.edges)
    return replace(logs, table={**logs.table, **columns}, states=(*logs.states, *columns))


def predictions(
    model: Model,
    targets: Sequence[str],
    table: Mapping[str, Array],
    actuators: Sequence[Actuator] = (),
) -> Array:
    """(row, target)"""
    columns = run_steps([Law(tuple(targets), model)], table, actuators=actuators)
    return np.column_stack(list(columns.values()))


def unexplained_by(steps: Sequence[Step], logs: Demonstrations) -> float:
    """`unexplained`, for steps that run down the logs on their own memory."""
    columns = run_steps(steps, logs.table, logs.edges, logs.actuators)
    guessed = np.column_stack([columns[name] for name in logs.actions])
    return unexplained(logs.actuators, guessed, logs.columns(logs.actions))


def pull(steps: Sequence[Step], logs: Demonstrations, state: str) -> Array:
    """How each action changes on average down the logs, if `state` reads a little higher."""
    higher = {**logs.table, state: logs.table[state] + _NUDGE * logs.table[state].std()}
    before, after = (run_steps(steps, t, logs.edges, logs.actuators) for t in (logs.table, higher))
    return np.array([np.mean(after[name] - before[name]) for name in logs.actions])


def unexplained(actuators: Sequence[Actuator], guessed: Array, logged: Array) -> float:
    """The error of `guessed`, where always guessing the mean or the commonest level would be 1."""
    shares = []
    for actuator, guess, truth in zip(actuators, guessed.T, logged.T, strict=True):
        if actuator.levels:
            error = np.mean(guess != truth)
            usual = 1 - np.unique(truth, return_counts=True)[1].max() / len(truth)
        else:
            error, usual = np.mean((guess - truth) ** 2), truth.var()
        shares.append(error / usual if usual else float(error > 0))
    return float(np.fmin(np.mean(shares), 1e6))
