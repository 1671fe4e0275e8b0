"""The mean of several runs along one curve, and how far along it each row lies."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.stages.drives import unit_columns

POINTS = 120  # of a mean curve
_ROUNDS = 3
_END_ONLY = 8  # the power of progress by which an open curve is bent onto the runs' mean end
_REPEATS = 0.1  # the most that a rhythm differs from itself a period on, against its own variance
_DIRECTION = 0.1  # in matching points: the weight of their direction, against the curve's size
_PROGRESS = 1.0  # and that of the share of the way gone


@dataclass(frozen=True)
class Curve:
    """`points` is (point, axis), evenly spaced. A closed curve's last is also its first.

    `nearest` gives each logged row's point.
    """

    points: Array
    nearest: Indices
    closed: bool


def lengths(points: Array) -> Array:
    """The distance along `points` (point, axis) to each."""
    return np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def evenly(points: Array, count: int = POINTS) -> Array:
    along = lengths(points)
    at = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(at, along, column) for column in points.T])


def mean_curve(positions: Array, velocities: Array, edges: Indices, lap: int) -> Curve:
    """Match rows to the curve and average them, in turn. Both arrays are (row, axis).

    The curve is closed if the runs go round once in `lap` rows.
    """
    runs = [slice(first, end) for first, end in pairwise(edges)]
    size = float(np.linalg.norm(np.ptp(positions, axis=0)))
    longest = max((positions[run] for run in runs), key=len)
    speeds = np.linalg.norm(velocities, axis=1)
    gone = [np.cumsum(speeds[run]) for run in runs]
    progress = np.concatenate([each / max(each[-1], 1e-300) for each in gone])
    if lap:
        points = evenly(longest[-lap - 1 :])
        points -= np.linspace(0, 1, POINTS)[:, None] * (points[-1] - points[0])  # so that it closes
    else:
        points = np.mean([evenly(positions[run]) for run in runs], axis=0)
    weight, end = 0.0 if lap else _PROGRESS, points[-1]
    rows = _signature(positions / size, velocities, weight * progress)
    for _ in range(_ROUNDS):
        tangents = np.gradient(points, axis=0)
        marks = _signature(points / size, tangents, np.linspace(0, weight, POINTS))
        nearest = closest(rows, marks)
        # Only the sideways part of the offsets counts, or the ends would be drawn in.
        offsets, tangents = positions - points[nearest], unit_columns(tangents.T).T[nearest]
        offsets -= tangents * (offsets * tangents).sum(axis=1, keepdims=True)
        totals = [np.bincount(nearest, speeds * each, POINTS) for each in (*offsets.T, 1.0)]
        near = _blurred(np.column_stack(totals), POINTS // 16, closed=bool(lap))
        points = points + near[:, :-1] / (near[:, -1:] + 1e-300)
        if lap:
            points = _blurred(points, 1, closed=True)
        else:
            points += np.linspace(0, 1, POINTS)[:, None] ** _END_ONLY * (end - points[-1])
            points[1:-1] = _blurred(points, 1, closed=False)[1:-1]
        points = evenly(points)
    return Curve(points, nearest, bool(lap))


def closest(points: Array, marks: Array) -> Indices:
    """For each of `points` (point, axis), the index of the nearest of a few `marks`."""
    return ((marks**2).sum(axis=1) - 2 * points @ marks.T).argmin(axis=1)


def _blurred(points: Array, reach: int, *, closed: bool) -> Array:
    """Each row as the weighted mean of those within `reach`. Beyond an open end lie zeros."""
    around = (
        (points[-reach - 1 : -1], points[1 : reach + 1]) if closed else (0 * points[:reach],) * 2
    )
    window = np.hanning(2 * reach + 3)[1:-1]
    padded = np.vstack([around[0], points, around[1]])
    return np.column_stack([np.convolve(each, window / window.sum(), "valid") for each in padded.T])


def _signature(positions: Array, velocities: Array, progress: Array) -> Array:
    return np.column_stack([positions, _DIRECTION * unit_columns(velocities.T).T, progress])


def period(run: Array) -> int:
    """The rows after which the later part of a run repeats itself; 0 if it does not."""
    late = run[len(run) // 4 :]
    lags = np.unique(np.linspace(1, len(late) // 2, 400).astype(int))
    if len(lags) < 4 or not np.ptp(late[len(late) // 2 :], axis=0).any():
        return 0
    spread = 2 * late[len(late) // 2 :].var(axis=0).sum()
    gaps = np.array([((late[lag:] - late[:-lag]) ** 2).sum(axis=1).mean() for lag in lags]) / spread
    dips = (
        (gaps[1:-1] < _REPEATS) & (gaps[1:-1] <= gaps[2:]) & (np.maximum.accumulate(gaps)[:-2] > 1)
    )
    return int(lags[1:-1][dips.argmax()]) if dips.any() else 0
