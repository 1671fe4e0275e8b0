"""Leaves out the rows in which nothing happened, for no reason that the logs show."""

from collections.abc import Mapping

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive, speeds, unwrapped

_SHORTEST = 5  # rows
_AT_REST = 3.5  # deviations of tremor
_JAMMED = 0.05  # of the motion that the actions would give if nothing were in the way
_STILL = 0.05  # of a state's range: the most that it moves in the later half of a pause
_SIGNAL = 0.5  # of another column's range: a jump that the operator was waiting for
_REST = 0.3  # of the rows before it: enough of a final rest to learn it, and not drown the work
_HABIT = 0.7  # the share of runs that must pause at one point for it to be part of the skill
_POINTS, _SAME_POINT = 30, 2  # along the way, and how many apart still count as one


def working_rows(logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]) -> Mask:
    """All rows but idle openings, stray pauses and jams, and the most of a long final rest.

    A wait is kept if most runs make it, if a switch begins it, or if a signal ends it.
    """
    keep, edges, smooth = np.ones(len(logs), dtype=bool), actions.edges, ~np.array(actions.discrete)
    sizes = np.abs(actions.values[smooth]) / actions.noise[smooth, None]
    idle = ((sizes < _AT_REST).all(axis=0) & smooth.any()) | _jammed(logs, actions, drives)
    starts, ends = _pauses(logs, idle, edges, [drive.column for drive in drives.values()])
    final, firsts = np.isin(ends, edges), edges[actions.run_of_row[starts]]
    switches = np.cumsum(np.diff(actions.values[~smooth], axis=1, prepend=0).any(axis=0))
    switched = switches[ends - 1] > switches[np.maximum(starts - _SHORTEST, firsts)]
    between = ~final & (starts > firsts)
    meant = switched.copy()
    meant[between] |= _habitual(starts[between], sizes.sum(axis=0) * ~idle, actions)
    spared = np.maximum(_REST * (starts - firsts), 2 * _SHORTEST).astype(np.int64) * final
    for start, end in zip((starts + spared)[~meant], ends[~meant], strict=True):
        keep[start:end] = False
    return keep


def _jammed(logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]) -> Mask:
    """The rows before which actions that set speeds have for a while moved nothing."""
    jammed, span = np.zeros(len(logs), dtype=bool), 2 * _SHORTEST
    if names := speeds(logs, drives, actions.discrete):
        rows = np.flatnonzero(logs.rows_before >= span)
        columns = unwrapped(logs, tuple(drives[name].column for name in names))
        asked = np.cumsum(logs.columns(names) * [drives[name].gain for name in names], axis=0)
        moved, asked = (np.linalg.norm(a[rows] - a[rows - span], axis=1) for a in (columns, asked))
        jammed[rows] = moved < _JAMMED * asked
    return jammed


def _pauses(
    logs: Demonstrations, idle: Mask, edges: Indices, driven: list[str]
) -> tuple[Indices, Indices]:
    """The starts and ends of the idle spells in which all comes to rest, and no signal is given."""
    bounds = np.union1d(np.flatnonzero(np.diff(idle)) + 1, edges)
    spells = idle[bounds[:-1]] & (np.diff(bounds) >= _SHORTEST)
    starts, ends = bounds[:-1][spells], bounds[1:][spells]
    marks = np.array([starts, (starts + ends) // 2, ends - np.isin(ends, edges)])
    # A vehicle that runs on with its helm amidships is at work.
    moved = unwrapped(logs, tuple(n for n in logs.states if n not in logs.disturbances))
    still = np.abs(moved[ends - 1] - moved[marks[1]]) <= _STILL * np.ptp(moved, axis=0)
    outside = tuple(name for name in (*logs.states, *logs.goal_columns) if name not in driven)
    others = unwrapped(logs, outside)
    early, late = np.abs(np.diff(others[marks], axis=0))
    signalled = late > early + _SIGNAL * np.ptp(others, axis=0)
    pauses = still.all(axis=1) & ~signalled.any(axis=1)
    return starts[pauses], ends[pauses]


def _habitual(starts: Indices, effort: Array, actions: Actions) -> Mask:
    """Which pauses most runs make too, after the same share of their `effort` (row,)."""
    spent, edges, runs = np.cumsum(effort), actions.edges, actions.run_of_row[starts]
    before, after = spent[edges[:-1]][runs], spent[edges[1:] - 1][runs]
    shares = (spent[starts] - before) / np.maximum(after - before, 1e-300)
    points = np.rint(_POINTS * shares).astype(np.int64)
    made = np.zeros((len(edges) - 1, _POINTS + 1), dtype=bool)
    for run, point in zip(runs, points, strict=True):
        made[run, max(point - _SAME_POINT, 0) : point + _SAME_POINT + 1] = True
    return made.mean(axis=0)[points] >= _HABIT
