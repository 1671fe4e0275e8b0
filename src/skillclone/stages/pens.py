"""Logs in which the actions are velocities, so that a machine can be replayed without a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal, Step
from skillclone.expr.nodes import call
from skillclone.fitting.predictions import run_steps
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.stages.actions import episode_edges
from skillclone.stages.curves import closest, evenly, period
from skillclone.stages.drives import Drive

_KINEMATIC = 0.55  # the least fit of a drive
_UNHINDERED = 0.98  # and the least where other columns move too
_ANCHORED = 0.3  # of the spread of the runs' ends: what a column that they follow may leave
_GAP_POINTS = 300
_OVERTIME = 2  # how much longer than its log a replay runs


@dataclass(frozen=True)
class Pen:
    """Logs in which each action that varies is the velocity of a column."""

    logs: Demonstrations
    drives: Mapping[str, Drive]

    @cached_property
    def axes(self) -> list[str]:
        return [drive.column for drive in self.drives.values()]

    @cached_property
    def positions(self) -> Array:
        return self.logs.columns(self.axes)

    @cached_property
    def size(self) -> float:
        return float(np.linalg.norm(np.ptp(self.positions, axis=0)))

    @cached_property
    def runs(self) -> list[Array]:
        return np.split(self.positions, episode_edges(self.logs)[1:-1])

    @cached_property
    def period(self) -> int:
        """The rows in which the longest run goes round once; 0 if it does not go round."""
        return period(max(self.runs, key=len))

    @cached_property
    def goals(self) -> list[str | float | None]:
        """For each axis its stated goal, or else a column that the runs end at or go round."""
        logs, last = self.logs, self.period or 1
        anchors = np.array([run[-last:].mean(axis=0) for run in self.runs]).T
        ends = episode_edges(logs)[1:] - 1
        others = [name for name in logs.states if name not in self.axes and len(ends) > 2]
        goals = []
        for axis, anchor in zip(self.axes, anchors, strict=True):
            spreads = {name: np.std(anchor - logs.table[name][ends]) for name in others}
            near = [name for name in others if spreads[name] < _ANCHORED * anchor.std()]
            goals.append(logs.goals.get(axis, min(near, key=spreads.__getitem__, default=None)))
        return goals

    def stray(self, steps: Sequence[Step], names: Names) -> float:
        """How far replays from the logged starts lie from their logs, as a share of the size."""
        runs = [np.arange(first, end) for first, end in pairwise(episode_edges(self.logs))]
        longer = [
            run[np.minimum(np.arange(round(_OVERTIME * len(run))), len(run) - 1)] for run in runs
        ]
        edges, rows = np.cumsum([0, *map(len, longer)]), np.concatenate(longer)
        table = {name: column[rows] for name, column in self.logs.table.items()}
        started, plant = names.fresh("started"), []
        for action, drive in self.drives.items():
            table[logged := names.fresh("logged")] = table[drive.column]
            move = call("mul", drive.gain, call("previous", action))
            moved = call("add", call("previous", drive.column), move)
            plant.append(
                Signal(drive.column, call("where", call("previous", started), moved, logged))
            )
        loop = [*plant, Signal(started, 1.0), *steps]
        replayed = run_steps(loop, table, edges, self.logs.actuators)
        paths = np.column_stack([replayed[axis] for axis in self.axes])
        gaps = [
            _gap(path, self.positions[run])
            for path, run in zip(np.split(paths, edges[1:-1]), runs, strict=True)
        ]
        return float(np.nan_to_num(np.mean(gaps), nan=np.inf)) / self.size


def find_pen(logs: Demonstrations, drives: Mapping[str, Drive]) -> Pen | None:
    """None where replay would be false: if other things move, the pen may be pushing on them."""
    varied = [action for action in logs.actions if np.ptp(logs.table[action])]
    rows = np.flatnonzero(logs.rows_before > 0)
    moving = [
        name for name in logs.states if np.any(logs.table[name][rows] != logs.table[name][rows - 1])
    ]
    least_fit = _KINEMATIC if len(moving) <= len(varied) else _UNHINDERED
    velocities = {
        action: drive
        for action in varied
        if (drive := drives.get(action)) and drive.integrates and drive.fit > least_fit
        if drive.column not in logs.angles
    }
    return Pen(logs, velocities) if len(velocities) == len(varied) > 1 else None


def _gap(replay: Array, logged: Array) -> float:
    """The mean distance from each path to the other, and from the replay's end to the log."""
    replay, logged = evenly(replay, _GAP_POINTS), evenly(logged, _GAP_POINTS)
    off, missed = (
        np.linalg.norm(a - b[closest(a, b)], axis=1)
        for a, b in ((replay, logged), (logged, replay))
    )
    return float(off.mean() + missed.mean() + off[-1]) / 3
