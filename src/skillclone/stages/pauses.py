"""Leaves out the rows in which the operator did nothing, for no reason that the logs show."""

from collections.abc import Mapping

import numpy as np

from skillclone.arrays import Indices, Mask
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive, unwrapped

_SHORTEST = 5  # rows
_AT_REST = 3.5  # deviations of tremor
_STILL = 0.05  # of a driven column's range: the most that it moves in the later half of a pause
_SIGNAL = 0.5  # of another column's range: a jump that the operator was waiting for
_REST = 0.3  # of the rows before it: enough of a final rest to learn it, and not drown the work
_HABIT = 0.7  # the share of runs that must pause at one point for it to be part of the skill
_POINTS, _SAME_POINT = 30, 2  # along the way, and how many apart still count as one


def working_rows(logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]) -> Mask:
    """All rows but idle openings, stray pauses, and the most of a long final rest.

    A wait is kept if most runs make it, or if a signal ends it.
    """
    keep, smooth = np.ones(len(logs), dtype=bool), ~np.array(actions.discrete)
    sizes = np.abs(actions.values[smooth]) / actions.noise[smooth, None]
    idle, edges = (sizes < _AT_REST).all(axis=0) & smooth.any(), actions.edges
    driven = [drives[a].column for a in np.compress(smooth, logs.actions) if a in drives]
    starts, ends = _pauses(logs, idle, edges, driven)
    last = np.isin(ends, edges)
    for start, end in zip(starts[last], ends[last], strict=True):
        worked = start - edges[actions.run_of_row[start]]
        keep[start + max(round(_REST * worked), 2 * _SHORTEST) : end] = False
    starts, ends = starts[~last], ends[~last]
    runs, effort = actions.run_of_row[starts], np.cumsum(sizes.sum(axis=0) * ~idle)
    before, after = effort[edges[:-1]][runs], effort[edges[1:] - 1][runs]
    points = np.rint(_POINTS * (effort[starts] - before) / (after - before)).astype(np.int64)
    openings, made = starts == edges[runs], np.zeros((len(edges) - 1, _POINTS + 1), dtype=bool)
    for run, point in zip(runs[~openings], points[~openings], strict=True):
        made[run, max(point - _SAME_POINT, 0) : point + _SAME_POINT + 1] = True
    habitual = made.mean(axis=0)[points] >= _HABIT
    for start, end, kept in zip(starts, ends, habitual & ~openings, strict=True):
        keep[start:end] = kept
    return keep


def _pauses(
    logs: Demonstrations, idle: Mask, edges: Indices, driven: list[str]
) -> tuple[Indices, Indices]:
    """The starts and ends of the idle spells in which all comes to rest, and no signal is given."""
    bounds = np.union1d(np.flatnonzero(np.diff(idle)) + 1, edges)
    spells = idle[bounds[:-1]] & (np.diff(bounds) >= _SHORTEST)
    starts, ends = bounds[:-1][spells], bounds[1:][spells]
    middles = (starts + ends) // 2
    moved = unwrapped(logs, tuple(driven) or logs.states)
    drift = np.abs(moved[ends - 1] - moved[middles])
    still = (drift <= _STILL * np.ptp(moved, axis=0)).all(axis=1)
    others = unwrapped(
        logs, tuple(n for n in (*logs.states, *logs.goal_columns) if n not in driven)
    )
    early, late = np.abs(
        np.diff(others[np.array([starts, middles, ends - np.isin(ends, edges)])], axis=0)
    )
    signalled = (late > _SIGNAL * np.ptp(others, axis=0) + early).any(axis=1)
    return starts[still & ~signalled], ends[still & ~signalled]
