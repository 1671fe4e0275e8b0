"""A path as a chain of strokes, each an affine flow that follows one bend of the mean curve.

With s the distance along a stroke's chord and n the offset from it,

    ds/dt = speed,    dn/ds = slope + bend*s - pull*n,    pull > 0.

So a stroke always reaches the plane that ends it, and draws a pushed run back on the way.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.stages.alignment import visit_edges
from skillclone.stages.curves import POINTS, Curve, lengths

_STEEPEST = 0.6  # the least cosine between a stroke's chord and its direction anywhere
_LOOSEST = 0.1  # of the curve's length: how far a stroke may ever stray from it
# For an open curve and a closed one, which has no starts to keep apart and is held more tightly:
_TOLERANCES = 0.001, 0.0003  # how far a stroke should stray at most, of the curve's length
_PULLS = (0.5, 1.0, 2.0, 4.0), (2.0, 4.0)  # tried for each stroke, per chord

_LANDING = 4  # the last points of an open curve, where runs are drawn straight to its end


@dataclass(frozen=True)
class Stroke:
    """`velocity = matrix @ position + drift` in a row, until `position @ chord > end @ chord`.

    `span` holds the shares of the way at which it begins and ends, and `rows` the longest it took.
    """

    matrix: Array
    drift: Array
    chord: Array
    start: Array
    end: Array
    span: tuple[float, float]
    speed: float
    rows: int


def fit_strokes(
    curve: Curve, positions: Array, velocities: Array, edges: Indices, most: int
) -> list[Stroke]:
    """At most `most` strokes. Those of an open curve stop just short of its end."""
    points = curve.points if curve.closed else curve.points[:-_LANDING]
    if not (knots := _fewest_knots(points, most, _TOLERANCES[curve.closed])):
        return []
    labels = np.searchsorted(knots, curve.nearest, "right") - 1
    if curve.closed:
        labels = np.minimum(labels, len(knots) - 2)
    visits, strokes = visit_edges(labels, edges), []
    entries = np.repeat(visits[:-1], np.diff(visits))
    for index, (first, last) in enumerate(pairwise(knots)):
        rows = np.flatnonzero(labels == index)
        start, end = points[first], points[last]
        chord = (end - start) / np.linalg.norm(end - start)
        if len(rows) < 3 or (speed := float(np.mean(velocities[rows] @ chord))) <= 0:
            return []
        here, entry = positions[rows] - start, positions[entries[rows]] - start
        matrix, slope = _flow(here, entry, velocities[rows], end - start, _PULLS[curve.closed])
        drift = speed * (chord + slope - matrix @ start)
        span = first / (POINTS - 1), last / (POINTS - 1)
        longest = int((rows - entries[rows]).max()) + 1
        strokes.append(Stroke(speed * matrix, drift, chord, start, end, span, speed, longest))
    return strokes


def _fewest_knots(points: Array, most: int, share: float) -> list[int]:
    """The knots of at most `most` pieces, loosening the tolerance from `share` as need be."""
    while share < _LOOSEST:
        if len(knots := _knots(points, share * lengths(points)[-1])) <= most + 1:
            return knots
        share *= 1.2
    return []


def _knots(points: Array, tolerance: float) -> list[int]:
    """Where to cut, so that each piece is nearly a parabola over its chord."""
    knots = [0]
    while knots[-1] < len(points) - 1:
        last = min(knots[-1] + 2, len(points) - 1)
        while last + 1 < len(points) and _is_one_bend(points[knots[-1] : last + 2], tolerance):
            last += 1
        knots.append(last)
    if len(knots) > 2 and knots[-1] - knots[-2] < 3:
        del knots[-2]
    return knots


def _is_one_bend(points: Array, tolerance: float) -> bool:
    chord, moves = points[-1] - points[0], np.diff(points, axis=0)
    if (moves @ chord <= _STEEPEST * np.linalg.norm(chord) * np.linalg.norm(moves, axis=1)).any():
        return False
    along = (points - points[0]) @ chord / (chord @ chord)
    offsets, arch = points - points[0] - np.outer(along, chord), along * (1 - along)
    misses = offsets - np.outer(arch, arch @ offsets / (arch @ arch))
    return bool(np.linalg.norm(misses, axis=1).max() < tolerance)


def _flow(
    here: Array,
    entry: Array,
    velocities: Array,
    reach: Array,
    pulls: tuple[float, ...],
) -> tuple[Array, Array]:
    """The matrix and constant of dn/ds, fitted so that runs from each `entry` pass through `here`.

    Fitting the path itself, and not its slopes, keeps small errors of direction from adding up.
    """
    length = float(np.linalg.norm(reach))
    chord = reach / length
    across = np.eye(len(chord)) - np.outer(chord, chord)
    speed = float(np.mean(velocities @ chord))
    s, s0 = here @ chord, entry @ chord
    weights = np.sqrt(np.linalg.norm(velocities, axis=1, keepdims=True))  # by distance, not time
    fits = []
    for per_chord in pulls:
        pull = min(per_chord / length, 0.5 / speed)  # more would overshoot within a row
        decay = np.exp(-pull * np.maximum(s - s0, -length))
        design = (
            weights * np.column_stack([1 - decay, s - 1 / pull - (s0 - 1 / pull) * decay]) / pull
        )
        target = weights * ((here - decay[:, None] * entry) @ across)
        slope, bend = solution = np.linalg.lstsq(design, target)[0]
        matrix = np.outer(bend, chord) - pull * across
        fits.append((float(((design @ solution - target) ** 2).sum()), matrix, slope))
    return min(fits, key=lambda fit: fit[0])[1:]
