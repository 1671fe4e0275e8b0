"""Reads signals at even times. Readings are interpolated; what an operator sets is held."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import find_parts, given
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table, changes
from skillclone.logs.timing.steps import BRIDGED, typical_step

_EXACT = 1e-3  # of a step: a reading so close to a time is the reading at that time
_EARLY = 0.1  # of a step: a setting that comes so soon after a time is meant for that time


def even_times(table: Table, step: float, columns: int) -> tuple[Array, Indices]:
    """Times `step` apart that span an ordered table but not its gaps, and their episodes."""
    assert table.time is not None and table.episodes is not None
    gaps = np.diff(table.time, prepend=table.time[0]) > longest_bridge(table)
    firsts = np.flatnonzero(table.opens | gaps)
    spans = table.time[np.append(firsts[1:], len(table)) - 1] - table.time[firsts]
    check_shape(spans.sum() / step, columns)
    counts = (spans / step + _EXACT).astype(np.int64) + 1
    ticks = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    times = np.repeat(table.time[firsts], counts) + ticks * step
    return times, np.repeat(table.episodes[firsts], counts)


def longest_bridge(table: Table) -> float:
    return BRIDGED * float(np.nan_to_num(typical_step(table.steps)))


def is_held(name: str, table: Table, options: LogOptions) -> bool:
    """Whether a column keeps its value between readings, as settings, words and flags do."""
    column = table.columns[name]
    goals = [goal for goal in (options.get("goals") or {}).values() if isinstance(goal, str)]
    settings = _columns(given(options, "actions", "episode") + goals, table)
    flag = np.isin(column.numbers[np.isfinite(column.numbers)], (0, 1)).all()
    return name in settings or column.is_text or bool(flag)


def resampled(
    table: Table, times: Array, episodes: Indices, options: LogOptions, *, bridge: float
) -> tuple[dict[str, Column], Mask]:
    """An ordered table's columns at `times`, and which of those times its readings cover.

    A time is covered if readings at most `bridge` apart lie round it. With an infinite bridge,
    settings also hold after their last reading.
    """
    assert table.time is not None
    time, last = table.time, len(table) - 1
    step = min(np.diff(times[:1000])[np.diff(times[:1000]) > 0].tolist() or [0.0])
    step = float(np.fmin(step, typical_step(table.steps)))
    before = _last_rows(table, times + _EXACT * step, episodes)
    setting = _last_rows(table, times + _EARLY * step, episodes)
    after = np.minimum(before + 1, last)
    assert table.episodes is not None
    span = np.where(table.episodes[after] == episodes, time[after] - time[before], 0)
    exact = (before >= 0) & (times - time[before] <= _EXACT * step)
    between = (before >= 0) & (span > 0) & (span <= bridge)
    weight = np.divide(times - time[before], span, np.zeros(len(times)), where=between & ~exact)
    angles, rewards = (_columns(given(options, key), table) for key in ("angles", "reward"))
    columns, covered = {}, np.ones(len(times), bool)
    for name, column in table.columns.items():
        known = exact | between
        if name in (*rewards, table.reward):
            column = Column(_summed(column.numbers, before, changes(episodes), table.episodes))
        elif is_held(name, table, options):
            lasting = np.isinf(bridge) | (times - time[setting] < bridge / BRIDGED)
            column, known = column.take(setting), (setting >= 0) & (known | lasting)
        else:
            start = column.numbers[before]
            with np.errstate(invalid="ignore"):
                rise = column.numbers[after] - start
                rise = (rise + np.pi) % (2 * np.pi) - np.pi if name in angles else rise
                values = np.where(weight > 0, start + weight * rise, start)
            column = replace(column.take(before), numbers=values)
        columns[name] = column.only(known)
        covered &= known | column.bookkeeping
    return columns, covered


def _last_rows(table: Table, times: Array, episodes: Indices) -> Indices:
    """For each time, the last row of its episode that is no later; -1 if there is none."""
    assert table.time is not None and table.episodes is not None
    rows = np.full(len(times), -1)
    for first, end in pairwise([*np.flatnonzero(changes(episodes)), len(times)]):
        low, high = np.searchsorted(table.episodes, [episodes[first], episodes[first] + 1])
        count = np.searchsorted(table.time[low:high], times[first:end], side="right")
        rows[first:end] = np.where(count > 0, low + count - 1, -1)
    return rows


def _summed(rewards: Array, rows: Indices, opens: Mask, episodes: Indices) -> Array:
    """The rewards from each of `rows` up to the next, so that every episode keeps its total."""
    totals = np.append(0, np.nancumsum(rewards))
    closes = np.append(opens[1:], True)
    ends = np.where(closes, np.searchsorted(episodes, episodes[rows], "right"), np.roll(rows, -1))
    return totals[np.maximum(ends, 0)] - totals[np.maximum(rows, 0)]


def _columns(names: list[str], table: Table) -> list[str]:
    return [part for name in names for part in find_parts(name, table.columns)]
