"""Free-hand paths and rhythms as stages, for actions that are the velocities of columns."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.machine import Exit, Stage
from skillclone.expr.nodes import Expr, call, minus, total
from skillclone.expr.numbers import rounded, significant
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.stages.actions import episode_edges
from skillclone.stages.assembly import time_out
from skillclone.stages.curves import lengths, mean_curve
from skillclone.stages.pens import Pen
from skillclone.stages.sentences import point
from skillclone.stages.strokes import Stroke, fit_strokes

_PRECISION = 3e-4  # of the path's size, or of a stroke's speed: what rounding may change


def path_stages(pen: Pen, most_stages: int, waited: str) -> list[Stage]:
    """Strokes that end in a landing on the goal, or that go round for ever; none if none fit."""
    logs, edges = pen.logs, episode_edges(pen.logs)
    frame = _Frame(pen)
    velocities = logs.columns(list(pen.drives)) * [drive.gain for drive in pen.drives.values()]
    positions = pen.positions - frame.weights[:, None] * frame.shifts
    velocities = velocities - np.gradient(frame.weights)[:, None] * frame.shifts * frame.inner
    curve = mean_curve(positions, velocities, edges, pen.period)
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
        self.goals = pen.goals
        self.moving = list(dict.fromkeys(goal for goal in self.goals if isinstance(goal, str)))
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
        share = float(np.clip((moved + prior) / ((shifts**2).sum() + prior), 0, 1))
        self.at_start = 1.0 if pen.period else share
        gone = [lengths(run) for run in pen.runs]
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
        offsets = [rounded(at, 10 * _PRECISION * pen.size) for at in end - self.spread @ self.usual]
        marks = [
            pen.logs.goals.get(axis, total([goal or 0.0, offset]))
            for axis, goal, offset in zip(pen.axes, self.goals, offsets, strict=True)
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
