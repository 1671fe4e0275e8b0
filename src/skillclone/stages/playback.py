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
    """The share of the varying actions' variance that the steps miss, in the median episode.

    A machine that misses one switch is wrong for the rest of that log, which would swamp a mean.
    """
    edges, logged = episode_edges(logs), logs.columns(logs.actions)
    given = played(steps, logs.actuators, logs.actions, logs.table, edges)
    if not (varied := np.ptp(logged, axis=0) > 0).any():
        return 0.0
    shares = np.mean((given - logged)[:, varied] ** 2 / logged[:, varied].var(axis=0), axis=1)
    return float(np.median(np.add.reduceat(shares, edges[:-1]) / np.diff(edges)))
