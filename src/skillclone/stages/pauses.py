"""Leaves out the rows in which the operator did nothing, for no reason that the logs show."""

from collections.abc import Mapping

import numpy as np

from skillclone.arrays import Mask
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive, unwrapped

_SHORTEST = 5  # rows
_AT_REST = 3.5  # deviations of tremor
_STILL = 0.05  # of a column's range: the most that it moves in a pause
_HABIT = 0.7  # the share of runs that must pause at one point for it to be part of the skill
_SAME_POINT = 0.1  # of the way


def working_rows(logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]) -> Mask:
    """All rows but idle openings and stray pauses.

    The final rest is kept, and so is a wait that most runs make or that a signal ends.
    """
    keep, smooth = np.ones(len(logs), dtype=bool), ~np.array(actions.discrete)
    if not smooth.any():
        return keep
    sizes = np.abs(actions.values[smooth]) / actions.noise[smooth, None]
    idle = (sizes < _AT_REST).all(axis=0)
    names = (*logs.states, *logs.goal_columns)
    columns = unwrapped(logs, names)
    columns /= np.ptp(columns, axis=0) + 1e-300
    outside = [name not in [drive.column for drive in drives.values()] for name in names]
    runs, edges, effort = actions.run_of_row, actions.edges, np.cumsum(sizes.sum(axis=0) * ~idle)
    bounds = np.union1d(np.flatnonzero(np.diff(idle)) + 1, edges)
    pauses = []
    for index in np.flatnonzero(idle[bounds[:-1]] & (np.diff(bounds) >= _SHORTEST)):
        start, end = bounds[index : index + 2]
        first, last = edges[runs[start]], edges[runs[start] + 1] - 1
        if end > last or np.ptp(columns[start:end], axis=0).max(initial=0) > _STILL:
            continue
        if np.abs(columns[end] - columns[end - 1])[outside].max(initial=0) <= 2 * _STILL:
            way = (effort[start] - effort[first]) / max(effort[last] - effort[first], 1e-12)
            pauses.append((start, end, way, start == first))
    made = np.zeros((len(edges) - 1, round(3 / _SAME_POINT) + 1), dtype=bool)
    for start, _, way, opening in pauses:
        cell = round(3 * way / _SAME_POINT)
        made[runs[start], max(cell - 2, 0) : cell + 3] |= not opening
    habitual = made.mean(axis=0) >= _HABIT
    for start, end, way, opening in pauses:
        keep[start:end] = not opening and habitual[round(3 * way / _SAME_POINT)]
    return keep
