"""Qualitative trees, after QUIN and Pade: where a quantity rises or falls with each feature.

Local regressions give the slopes at a sample of rows. Along a trajectory the features move
together, so a slope's sign counts only if it survives resampling of whole stretches of rows. A
small tree then groups the rows that agree.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.numbers import rounded
from skillclone.fitting.cuts import thinned

_MOST_ROWS = 1500
_ANCHORS = 128  # rows at which slopes are taken
_BLOCKS, _RESAMPLES = 24, 16
_CLEAR = 5.0  # deviations of a slope over the resamples
_NARROWEST = 0.5  # a neighbourhood's squared radius, for each feature of unit deviation
_NEAR = 0.15  # the share of the rows that each regression takes in
_ROWS_FOR_EACH_TERM = 12
_AT_REST = 0.1  # the weight of a row at rest, in placing the anchors
_NOVEL = 1e-3  # of its own variance, that a feature must not share with the others
_TELLING = 0.03  # of the unexplained variance, that leaving the feature out must add
_SLIGHT = 0.03  # of the largest slope
_AGREEMENT = 0.6  # the share of a phase's rows that must show a sign
_DISSENT = 0.1  # and that may show the other
_SMALLEST_PHASE = 12  # anchors
_WORTH_A_SPLIT = 0.2  # in squared signs for each row
_DEPTH = 2

Bound = tuple[int, bool, float]  # a feature, whether it is above, and the threshold


@dataclass(frozen=True)
class Phase:
    """Within the `bounds`, `signs` gives -1, 1, or 0 for no clear sign, for each feature."""

    bounds: tuple[Bound, ...]
    signs: Array


def phases(features: Array, targets: Array, tests: Array | None = None) -> list[list[Phase]]:
    """Each target's phases.

    The arrays are (row, column) in the order of time, and no feature is constant. Bounds are on
    the columns of `tests`, which by default are the features.
    """
    rows = thinned(np.arange(len(features)), _MOST_ROWS)
    scaled = (features - np.median(features, axis=0)) / features.std(axis=0)
    # Logs dwell where the plant rests, but the strategy lies on the way there.
    interest = np.cumsum(_AT_REST + np.minimum(np.linalg.norm(scaled[rows], axis=1), 1))
    marks = (np.arange(_ANCHORS) + 0.5) / _ANCHORS * interest[-1]
    anchors = rows[np.searchsorted(interest, marks)]
    spreads = targets.std(axis=0)
    outputs = (targets[rows] - targets.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    signs = _stable_signs(scaled[rows], outputs, scaled[anchors])
    tested = (features if tests is None else tests)[anchors]
    return [list(_divide(tested, each, ())) for each in signs]


def _stable_signs(features: Array, targets: Array, anchors: Array) -> Array:
    """(target, anchor, feature)"""
    count, width = len(features), features.shape[1] + 1
    distances = (anchors**2).sum(axis=1)[:, None] - 2 * anchors @ features.T
    distances += (features**2).sum(axis=1)
    near = min(max(int(_NEAR * count), _ROWS_FOR_EACH_TERM * width), count - 1)
    radii = np.maximum(np.partition(distances, near, axis=1)[:, [near]], _NARROWEST * (width - 1))
    weights = np.maximum(1 - distances / radii, 0)
    columns = np.column_stack([np.ones(count), features, targets])
    products = (columns[:, :, None] * columns[:, None, :]).reshape(count, -1)
    blocks = np.array_split(np.arange(count), _BLOCKS)
    by_block = np.array([weights[:, rows] @ products[rows] for rows in blocks])
    shares = np.random.default_rng(0).exponential(size=(_RESAMPLES + 1, _BLOCKS))
    shares[0] = 1
    grams = np.tensordot(shares, by_block, 1).reshape(
        len(shares), len(anchors), *[len(columns.T)] * 2
    )
    inverses = np.linalg.inv(grams[..., :width, :width] + 1e-9 * np.eye(width))
    slopes = inverses @ grams[..., :width, width:]

    gram, best = grams[0], slopes[0, :, 1:]
    squares = np.einsum("aii->ai", gram)
    varied = squares[:, 1:width] - gram[:, 0, 1:width] ** 2 / (gram[:, :1, 0] + 1e-300)
    own = 1 / np.einsum("aii->ai", inverses[0])[:, 1:]
    left = squares[:, width:] - (slopes[0] * gram[:, :width, width:]).sum(axis=1)
    clear = np.abs(best) > _CLEAR * slopes[1:, :, 1:].std(axis=0)
    clear &= (own > _NOVEL * varied + 1e-6)[..., None]
    clear &= best**2 * own[..., None] > _TELLING * left[:, None] + 1e-9
    clear &= np.abs(best) > _SLIGHT * np.abs(best * clear).max(axis=1, keepdims=True)
    return (np.sign(best) * clear).transpose(2, 0, 1)


def _divide(tests: Array, signs: Array, bounds: tuple[Bound, ...]) -> Iterator[Phase]:
    ups, downs = (signs > 0).mean(axis=0), (signs < 0).mean(axis=0)
    agreed = (np.maximum(ups, downs) >= _AGREEMENT) & (np.minimum(ups, downs) <= _DISSENT)
    here = Phase(bounds, np.sign(ups - downs) * agreed)
    cut = _best_cut(tests, signs)
    if cut is None or len(bounds) == _DEPTH:
        yield here
        return
    parts: list[Phase] = []
    for above in (False, True):
        side = (tests[:, cut[0]] > cut[1]) == above
        parts += _divide(tests[side], signs[side], (*bounds, (cut[0], above, cut[1])))
    # Phases are worth telling apart only if one has a sign that the whole lacks.
    news = any(((part.signs != 0) & (part.signs != here.signs)).any() for part in parts)
    yield from parts if news else [here]


def _best_cut(tests: Array, signs: Array) -> tuple[int, float] | None:
    count = len(tests)
    order = np.argsort(tests, axis=0, kind="stable")
    values, below = np.take_along_axis(tests, order, 0), np.arange(1, count)[:, None]
    sums = (signs - signs.mean(axis=0))[order].cumsum(axis=0)[:-1]
    gains = (sums**2).sum(axis=2) / (below * (count - below))
    gains *= (np.diff(values, axis=0) > 0) & (np.minimum(below, count - below) >= _SMALLEST_PHASE)
    if gains.max(initial=0) < _WORTH_A_SPLIT:
        return None
    at, column = np.unravel_index(gains.argmax(), gains.shape)
    # A boundary is only known to within a few rows, so its shortest number will do.
    low, high = values[at - 1, column], values[at + 2, column]
    return int(column), rounded(low / 2 + high / 2, 0.499 * (high - low))
