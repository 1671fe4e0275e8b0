"""Runs a machine's steps down the logs, as they will run when shipped."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Step, lower_steps, reads_of, targets_of
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Builder
from skillclone.program.tables import run_rows
from skillclone.stages.actions import episode_edges


def played(
    steps: Sequence[Step],
    actuators: Sequence[Actuator],
    outputs: Sequence[str],
    table: Mapping[str, Array],
    edges: Indices,
) -> Array:
    """The `outputs` as (row, output). Memory starts afresh at each of `edges`."""
    targets = targets_of(steps)
    inputs = [name for name in reads_of(steps) if name not in targets]
    builder = Builder(inputs, targets, {each.name: each.start for each in actuators})
    lower_steps(steps, actuators, builder)
    return run_rows(builder.finish(outputs), table, edges)


def unexplained(steps: Sequence[Step], logs: Demonstrations) -> float:
    """The share of each action's variance that the steps miss, averaged over those that vary."""
    given = played(steps, logs.actuators, logs.actions, logs.table, episode_edges(logs))
    logged = logs.columns(logs.actions)
    varied = np.ptp(logged, axis=0) > 0
    shares = np.mean((given - logged) ** 2, axis=0)[varied] / logged.var(axis=0)[varied]
    return float(shares.mean()) if varied.any() else 0.0
