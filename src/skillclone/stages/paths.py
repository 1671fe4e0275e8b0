"""Free-hand paths and rhythms as stages, for actions that are the velocities of columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.machine import Exit, Stage
from skillclone.controllers.steps import Signal, Step
from skillclone.expr.nodes import Expr, call, minus
from skillclone.expr.numbers import rounded, significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.program.builder import Names
from skillclone.stages.actions import episode_edges
from skillclone.stages.assembly import time_out
from skillclone.stages.curves import closest, evenly, lengths, mean_curve
from skillclone.stages.drives import Drive
from skillclone.stages.playback import played
from skillclone.stages.sentences import point
from skillclone.stages.strokes import Stroke, fit_strokes

_KINEMATIC = 0.7  # how much of a column's rate its action must explain
_UNHINDERED = 0.98  # and how much, where other columns move too
_PRECISION = 3e-4  # of the path's size, or of a stroke's speed: what rounding may change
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
        paths = played(loop, self.logs.actuators, self.axes, table, edges)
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


def path_stages(pen: Pen, most_stages: int, waited: str) -> list[Stage]:
    """Strokes that end in a landing on the goal, or that go round for ever; none if none fit."""
    logs, edges = pen.logs, episode_edges(pen.logs)
    frame = _Frame(pen)
    velocities = logs.columns(list(pen.drives)) * [drive.gain for drive in pen.drives.values()]
    positions = pen.positions - frame.weights[:, None] * frame.shifts
    velocities = velocities - np.gradient(frame.weights)[:, None] * frame.shifts * frame.inner
    curve = mean_curve(positions, velocities, edges)
    strokes = fit_strokes(curve, positions, velocities, edges, most_stages - (not curve.closed))
    stages = []
    for number, stroke in enumerate(strokes, 1):
        test = call("or", frame.past(stroke), time_out(waited, stroke.rows))
        following = number % len(strokes) + 1 if curve.closed else number + 1
        end = point(rounded(value, 10 * _PRECISION * pen.size) for value in stroke.end)
        sentence = f"Curve {point(pen.axes)} towards {end}{frame.remark}, until abreast of it."
        stages.append(Stage(frame.following(stroke), (Exit(test, following),), sentence))
    if strokes and not curve.closed:
        stages.append(frame.landing(strokes[-1], curve.points[-1]))
    return stages


class _Frame:
    """How a path moves with its goal: wholly at its end, and at its start as the logs show."""

    def __init__(self, pen: Pen) -> None:
        self.pen, logs, edges = pen, pen.logs, episode_edges(pen.logs)
        self.goals = [logs.goals.get(axis) for axis in pen.axes]
        self.moving = [goal for goal in self.goals if isinstance(goal, str)]
        self.remark = ", moved with the goal" if self.moving else ""
        self.spread = np.array(
            [[goal == name for name in self.moving] for goal in self.goals], float
        )
        self.usual = logs.columns(self.moving).mean(axis=0)
        self.shifts = (logs.columns(self.moving) - self.usual) @ self.spread.T
        shifts, starts = self.shifts[edges[:-1]], pen.positions[edges[:-1]]
        # Goals that hardly differ say nothing, and the whole path is then taken to move.
        prior = (0.05 * pen.size) ** 2
        moved = (shifts * (starts - starts.mean(axis=0))).sum()
        self.at_start = float(np.clip((moved + prior) / ((shifts**2).sum() + prior), 0, 1))
        gone = [lengths(pen.positions[first:end]) for first, end in pairwise(edges)]
        self.weights = self._weight(np.concatenate([each / max(each[-1], 1e-300) for each in gone]))
        self.inner = ((logs.rows_before > 0) & (logs.rows_after > 0))[:, None]

    def following(self, stroke: Stroke) -> Leaf:
        first, last = self._weight(np.array(stroke.span))
        carried = (last - first) * stroke.speed / np.linalg.norm(stroke.end - stroke.start)
        on_shift = carried * np.eye(len(stroke.chord)) - (first + last) / 2 * stroke.matrix
        sums = [
            self._sum(
                stroke.matrix[axis] / drive.gain,
                on_shift[axis] / drive.gain,
                stroke.drift[axis] / drive.gain,
                stroke,
                stroke.speed / abs(drive.gain),
            )
            for axis, drive in enumerate(self.pen.drives.values())
        ]
        return self._leaf(sums)

    def past(self, stroke: Stroke) -> Expr:
        chord, weight = stroke.chord, self._weight(np.array(stroke.span))[1]
        ahead = self._sum(
            chord, -weight * chord, -float(chord @ stroke.end), stroke, self.pen.size / 10
        )
        return call("gt", Linear(ahead.terms).expr(), 0 - ahead.intercept)

    def landing(self, last: Stroke, end: Array) -> Stage:
        """A servo on each axis, which takes over at the speed of the last stroke."""
        pen = self.pen
        rate = min(last.speed / np.linalg.norm(end - last.end), 0.5)
        marks = [
            rounded(at, _PRECISION * pen.size) if goal is None else goal
            for goal, at in zip(self.goals, end, strict=True)
        ]
        sums = [
            Linear((Term(significant(-rate / drive.gain, 2), minus(drive.column, mark)),))
            for drive, mark in zip(pen.drives.values(), marks, strict=True)
        ]
        return Stage(self._leaf(sums), (), f"Bring {point(pen.axes)} to {point(marks)}, and stay.")

    def _weight(self, progress: Array) -> Array:
        return self.at_start + (1 - self.at_start) * progress

    def _sum(
        self, on_position: Array, on_shift: Array, constant: float, stroke: Stroke, scale: float
    ) -> Linear:
        """A sum over the axes and goals, rounded about the middle of the stroke."""
        gains = np.append(on_position, on_shift @ self.spread)
        middle = (stroke.start + stroke.end) / 2
        value, centre = on_position @ middle + constant, np.append(middle, self.usual)
        tolerance = 10 * _PRECISION * scale
        reach = np.linalg.norm(stroke.end - stroke.start) / 2
        short = np.array([rounded(gain, tolerance / reach) for gain in gains])
        terms = map(Term, short.tolist(), [*self.pen.axes, *self.moving])
        return Linear(
            tuple(t for t in terms if t.coefficient), rounded(value - short @ centre, tolerance)
        )

    def _leaf(self, sums: Sequence[Linear]) -> Leaf:
        logs, by_action = self.pen.logs, dict(zip(self.pen.drives, sums, strict=True))
        return Leaf(
            tuple(by_action.get(a, Linear((), float(logs.table[a][0]))) for a in logs.actions)
        )


def _gap(replay: Array, logged: Array) -> float:
    """The mean distance from each path to the other, and from the replay's end to the log."""
    replay, logged = evenly(replay, _GAP_POINTS), evenly(logged, _GAP_POINTS)
    off, missed = (
        np.linalg.norm(a - b[closest(a, b)], axis=1)
        for a, b in ((replay, logged), (logged, replay))
    )
    return float(off.mean() + missed.mean() + off[-1]) / 3
