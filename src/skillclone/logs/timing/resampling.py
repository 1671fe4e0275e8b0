"""Reads signals at even times. Readings are interpolated; what an operator leaves is held."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from skillclone import limits
from skillclone.arrays import Array, Indices, Mask
from skillclone.logs.angles import angle_periods, shortest_way
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.holes import is_reading
from skillclone.logs.names import find_parts, given
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table, changes
from skillclone.logs.timing.steps import BRIDGED, typical_step

_EXACT = 1e-3  # of a step: a reading so close to a time is the reading at that time
_EARLY = 0.1  # of a step: a setting that comes so soon after a time is meant for that time
_NEARER = 0.5  # of a step
_FINER = 0.7  # of a log's step; times closer than this fall between the operator's decisions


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
    settings = _columns(given(options, "actions", "episode") + _set_points(options), table)
    flag = np.isin(column.numbers[np.isfinite(column.numbers)], (0, 1)).all()
    return name in settings or column.is_text or bool(flag)


def resampled(
    table: Table,
    times: Array,
    episodes: Indices,
    options: LogOptions,
    *,
    bridge: float,
    paired: bool,
) -> tuple[dict[str, Column], Mask]:
    """An ordered table's columns at `times`, and which of those times its readings cover.

    A time is covered if readings at most `bridge` apart lie round it. With an infinite bridge,
    settings also hold after their last reading.

    If `paired`, each setting was logged with the readings that it answered. Holding it while those
    are interpolated would part them. So a setting that moves in every row is interpolated too, and
    any other is taken from the nearer row.
    """
    assert table.time is not None
    time, last = table.time, len(table) - 1
    step = min(np.diff(times[:1000])[np.diff(times[:1000]) > 0].tolist() or [0.0])
    own_step = typical_step(table.steps)
    paired = paired and step > _FINER * own_step
    step = float(np.fmin(step, own_step))
    before = _last_rows(table, times + _EXACT * step, episodes)
    setting = _last_rows(table, times + (_NEARER if paired else _EARLY) * step, episodes)
    after = np.minimum(before + 1, last)
    assert table.episodes is not None
    span = np.where(table.episodes[after] == episodes, time[after] - time[before], 0)
    exact = (before >= 0) & (times - time[before] <= _EXACT * step)
    between = (before >= 0) & (span > 0) & (span <= bridge)
    weight = np.divide(times - time[before], span, np.zeros(len(times)), where=between & ~exact)
    periods = angle_periods(options, table.columns)
    rewards = _columns(given(options, "reward"), table)
    held = {name for name in table.columns if is_held(name, table, options)}
    blended = {name for name in held if paired and _always_moves(table.columns[name])}
    # Across the step of a set-point, a blend of two actions would answer neither of its values.
    steady = np.ones(len(times), bool)
    for name in _columns(_set_points(options), table):
        numbers = table.columns[name].numbers
        steady &= (numbers[before] == numbers[after]) | (name in blended)
    columns, covered = {}, np.ones(len(times), bool)
    for name, column in table.columns.items():
        known = exact | between
        if name in (*rewards, table.reward):
            column = Column(_summed(column.numbers, before, changes(episodes), table.episodes))
        elif name in held and name not in blended:
            lasting = np.isinf(bridge) | (times - time[setting] < bridge / BRIDGED)
            column, known = column.take(setting), (setting >= 0) & (known | lasting)
        else:
            numbers = np.where(is_reading(column.numbers), column.numbers, np.nan)
            rise = shortest_way(numbers[after] - numbers[before], periods.get(name))
            values = np.where(weight > 0, numbers[before] + weight * rise, numbers[before])
            if name in blended:
                values = np.where(steady, values, numbers[setting])
            column = replace(column.take(before), numbers=values)
        columns[name] = column.only(known)
        covered &= known | column.bookkeeping
    return columns, covered


def _set_points(options: LogOptions) -> list[str]:
    return [goal for goal in (options.get("goals") or {}).values() if isinstance(goal, str)]


def _always_moves(column: Column) -> bool:
    """Whether a setting is worked out anew in each row, rather than chosen and then left."""
    moves = np.diff(column.numbers) != 0
    busy = bool(2 * np.count_nonzero(moves[1:] & moves[:-1]) > np.count_nonzero(moves))
    return busy and not column.bookkeeping and len(np.unique(column.numbers)) > limits.LEVELS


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
