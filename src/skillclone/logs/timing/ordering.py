"""Puts rows in order, and tells a clock that restarts from a row that came late."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.errors import LogError
from skillclone.logs.notes import Notes
from skillclone.logs.table import Table, changes
from skillclone.logs.timing.steps import is_even, typical_step

_COMMON = 0.3  # a fault in this share of the steps is a feature of the log, and no accident
_FEWEST_STEPS = 10  # to judge such a share by
_OVERLAP = 3  # rows that must fall on earlier times to show a restart


def in_order(table: Table, notes: Notes) -> Table:
    """The table with `episodes` counting up, and `time` rising strictly within each."""
    if table.time is not None and not (timed := np.isfinite(table.time)).all():
        notes.count("Left out", (~timed).sum(), "row", "with no readable time")
        table = table.take(timed)
    table = _by_episode(table, notes)
    if table.time is None or table.episodes is None:
        return table
    steps = table.steps
    if (steps > 0).all():
        return table
    if (steps < 0).sum() > 4 * (steps > 0).sum():
        notes.add("Reversed rows that came newest first.")
        backwards = table.take(slice(None, None, -1))
        return in_order(
            replace(backwards, episodes=table.episodes[-1] - table.episodes[::-1]), notes
        )
    return _one_row_each_time(_sorted(table, table.time, table.episodes, notes), notes)


def _by_episode(table: Table, notes: Notes) -> Table:
    """Gathers episodes whose rows are interleaved, as from several simulators at once."""
    if table.episodes is None:
        return replace(table, episodes=np.zeros(len(table), np.int64))
    labels = table.episodes[table.opens]
    if (np.diff(labels, prepend=-1) == 1).all():
        return table
    named = labels[labels >= 0]
    recurring = len(named) > len(np.unique(named))
    rows = np.arange(len(table))
    if recurring and (table.time is not None or table.opens.mean() > 0.5):
        rows = np.argsort(table.episodes, kind="stable")
    labels = table.episodes[rows]
    notes.count("Left out", (labels < 0).sum(), "row", "with no episode label")
    episodes = np.cumsum(changes(labels), dtype=np.int64)[labels >= 0]
    return replace(table.take(rows[labels >= 0]), episodes=episodes)


def _sorted(table: Table, time: Array, episodes: Indices, notes: Notes) -> Table:
    opens = changes(episodes)
    steps = table.steps
    shuffled = len(steps) >= _FEWEST_STEPS and (steps < 0).mean() > _COMMON
    if not shuffled:
        opens |= _restarts(time, opens, typical_step(steps), (steps == 0).mean() < _COMMON)
    episodes = np.cumsum(opens)
    late = (np.diff(time) < 0) & ~opens[1:]
    table = replace(table, episodes=episodes)
    if not late.any():
        return table
    notes.count("Sorted the rows, as time ran backwards at", late.sum(), "row", "of the logs")
    table = table.take(np.lexsort((time, episodes)))
    steps = table.steps
    if shuffled and ((steps == 0).mean() > _COMMON or not is_even(steps, typical_step(steps))):
        raise LogError(
            f"In {table.origin}, the time in {table.clock!r} runs back and forth. Name another "
            "column with --time or, if episodes are mixed together, their labels with --episode."
        )
    return table


def _restarts(time: Array, opens: Mask, step: float, repeats_are_rare: bool) -> Mask:
    """Where time falls back onto times already seen. A late row fills a hole instead."""
    restarts = np.zeros(len(time), bool)
    falls = np.append(False, np.diff(time) < 0) & ~opens
    first = 0
    for row, end in pairwise([*np.flatnonzero(falls | opens), len(time)]):
        if opens[row]:
            first = row
            continue
        again = time[row : row + np.searchsorted(time[row:end], time[row - 1] + step / 2)]
        from_the_top = time[row] <= time[first] + step / 2
        if from_the_top or len(again) >= _OVERLAP:
            reach = int(min((time[row - 1] - time[row]) / step, row)) if step > 0 else row
            seen = np.sort(time[max(first, row - 2 * reach - _FEWEST_STEPS) : row])
            near = np.searchsorted(seen, again + 0.55 * step) > np.searchsorted(
                seen, again - 0.55 * step
            )
            if near.sum() >= max(1 if from_the_top else _OVERLAP, len(again) / 2) or (
                from_the_top and near.sum() >= min(_OVERLAP, len(seen))
            ):
                restarts[row], first = True, row
    if restarts.any() and repeats_are_rare:  # an episode of one row leaves the clock at its start
        starts = np.flatnonzero((restarts | opens)[:-1])
        restarts[starts + 1] |= time[starts + 1] == time[starts]
    return restarts


def _one_row_each_time(table: Table, notes: Notes) -> Table:
    assert table.time is not None and table.episodes is not None
    repeats = ~changes(table.time) & ~table.opens
    rows = np.flatnonzero(repeats)
    differing = np.zeros(len(rows), bool)
    for name in table.readings:
        values = np.nan_to_num(table.columns[name].numbers)
        differing |= values[rows] != values[rows - 1]
    if len(table) > _FEWEST_STEPS and differing.sum() > _COMMON * len(table):
        return _spread_out(table, repeats, notes)
    notes.count("Left out", len(rows), "row", "whose time the next row repeats")
    return table.take(~np.append(repeats[1:], False)) if len(rows) else table


def _spread_out(table: Table, repeats: Mask, notes: Notes) -> Table:
    """Even times for rows whose clock is too coarse to tell them apart."""
    assert table.time is not None
    sizes = np.diff(np.flatnonzero(~repeats))[1:]  # the first and last ticks may be partial
    if not len(sizes) or _interleaved(table, int(np.median(sizes))):
        raise LogError(
            f"In {table.origin}, many rows share each time in {table.clock!r}. If they belong to "
            "different episodes or signals, name the column that says so with --episode or --tag."
        )
    tick = typical_step(table.steps)
    full = sizes[np.abs(sizes - np.median(sizes)) <= 1]
    steps = np.diff(table.time, prepend=table.time[0])
    time = np.cumsum(np.where(steps > 1.5 * tick, steps, tick / full.mean()))
    notes.add("Several rows share each time, so they were taken to be evenly spaced.")
    return replace(table, time=time + table.time[0])


def _interleaved(table: Table, lag: int) -> bool:
    """Whether a reading is more like the one `lag` rows away than like its neighbour."""
    for name in table.readings if lag > 1 else ():
        values = np.nan_to_num(table.columns[name].numbers[:10_000])
        if np.abs(values[lag:] - values[:-lag]).mean() < 0.5 * np.abs(np.diff(values)).mean():
            return True
    return False
