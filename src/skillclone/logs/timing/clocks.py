"""Finds each row's time and episode."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skillclone.arrays import Array, Indices, Mask
from skillclone.errors import LogError, OptionError
from skillclone.logs.formats.cells import check_one_unit
from skillclone.logs.names import given, mentioned, require
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table, as_words, changes
from skillclone.logs.timing.daylight import through_clock_changes
from skillclone.logs.timing.stamps import DAY, read_stamps, read_stopwatch

_EPOCH_SECONDS = (9e8, 4e9)  # 1998 to 2096
_EPOCH_UNITS = {1e3: "milliseconds", 1e6: "microseconds", 1e9: "nanoseconds"}
_SERIAL_DAYS = (35_000, 70_000)  # as spreadsheets count, 1995 to 2091
_USUAL_PERIODS = np.array(
    [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600]
)
_FASTEST_FRAME_RATE = 250  # rows a second; 24, 48, 96 and 144 step like round fractions of a day
_COMPACT_STAMPS = (1.99e13, 2.1e13)  # YYYYMMDDhhmmss
_FEWEST_TICKS = 10

_Readings = dict[bool, Array]


def with_clocks(tables: list[Table], options: LogOptions, notes: Notes) -> list[Table]:
    """The tables with their `time` and `episodes`, wherever the user or the content gives them."""
    names = [_clock_name(table, options, notes) for table in tables]
    readings = [
        _read_clock(table, name, options.get("time_unit"), notes) if name else None
        for table, name in zip(tables, names, strict=True)
    ]
    # A file whose dates leave the order open follows those that settle it.
    settled = {_evident_order(each) for each in readings if each} - {None}
    usual = settled.pop() if len(settled) == 1 else None
    result = []
    for table, name, reading in zip(tables, names, readings, strict=True):
        if name and reading:
            time = _choose(table, name, reading, options.get("day_first"), usual)
            column = table.columns[name]
            in_seconds = column.stamps or time is not column.numbers
            unit = "s" if in_seconds else options.get("time_unit") or column.unit
            columns = table.columns | {name: Column(time, unit=unit, bookkeeping=True)}
            table = replace(table, columns=columns, time=time, clock=name, time_unit=unit)
        for wish in given(options, "episode"):
            label = _one(wish, table)
            column = replace(table.columns[label], bookkeeping=True)
            episodes = _episode_labels(column)
            table = replace(table, episodes=episodes, columns=table.columns | {label: column})
        result.append(table)
    return through_clock_changes(result, notes)


def ticks_of(values: Array) -> tuple[Mask, Mask] | None:
    """If `values` rise like a clock: the rows at which it restarts, and those after a gap."""
    if len(values) < _FEWEST_TICKS:
        return None
    for stretch in (values[:200], values):  # most columns fail at a glance
        steps = np.diff(stretch)
        step = np.median(np.nan_to_num(steps))
        with np.errstate(invalid="ignore"):
            even = np.abs(steps - step) < 0.35 * step
        if even.mean() < 0.85:
            return None
    restarts, gaps = steps < -step, steps > 1.5 * step
    odd = ~even & np.isfinite(steps)
    if (odd & ~restarts & ~gaps).any() or (odd[1:] & odd[:-1]).any():
        return None
    return np.append(False, restarts), np.append(False, gaps)


def _one(name: str, table: Table) -> str:
    parts = require(name, table)
    if len(parts) > 1:
        raise OptionError(f"{name!r} stands for {len(parts)} columns. Name one, as {parts[0]!r}.")
    return parts[0]


def _clock_name(table: Table, options: LogOptions, notes: Notes) -> str | None:
    """The column that the user named, or else the finest column of timestamps."""
    if names := given(options, "time"):
        return _one(names[0], table)
    taken = mentioned(options)
    stamps = {n: c for n, c in table.columns.items() if c.stamps and n not in taken}
    variety = {name: len(each.take(slice(1000)).labels()[1]) for name, each in stamps.items()}
    if table.time is not None or max(variety.values(), default=0) < min(2, len(table)):
        return None
    name = max(variety, key=variety.__getitem__)
    notes.add(f"Took the timestamps in {name!r} as the time. To do without them, use --ignore.")
    return name


def _read_clock(table: Table, name: str, unit: str | None, notes: Notes) -> _Readings:
    column = table.columns[name]
    if not column.stamps:
        check_one_unit(name, column)
        if unit:
            return dict.fromkeys((True, False), _days(column) if unit == "d" else column.numbers)
        return dict.fromkeys((True, False), _numeric_seconds(name, column, notes))
    readings = read_stamps(column)
    kind = _kind_of(readings)
    for other in table.columns.values() if kind else ():
        if other.stamps and other is not column:
            rest = read_stamps(other)
            if {kind, _kind_of(rest)} == {"date", "time of day"}:
                notes.add("Joined the column of dates and the column of times of day.")
                dates, times = (readings, rest) if kind == "date" else (rest, readings)
                return {order: dates[order] + times[order] % DAY for order in dates}
    if (counts := read_stopwatch(column)) is None or unit == "min":
        return readings
    if unit == "s":
        return dict.fromkeys((True, False), counts)
    if 60 * np.nanmax(counts) < DAY <= np.nanmax(readings[True]):  # it runs through midnight
        return readings
    raise LogError(
        f"In {table.origin}, {column.labels()[1][-1]!r} in {name!r} may be minutes and seconds, or "
        "hours and minutes. Say what its last part counts, with --time-unit s or --time-unit min."
    )


def _kind_of(readings: _Readings) -> str:
    seconds = np.fmax(readings[True][:1000], readings[False][:1000])
    seconds = seconds[np.isfinite(seconds)]
    if len(seconds) and seconds[0] < DAY:
        return "time of day"
    return "date" if len(seconds) and not (seconds % DAY).any() else ""


def _numeric_seconds(name: str, column: Column, notes: Notes) -> Array:
    """Numbers as they are, unless they can only be dates in another coding."""
    values = column.numbers
    head = values[:1000][np.isfinite(values[:1000])]
    if len(head) < 2:
        return values
    middle = np.median(head)
    for scale, unit in _EPOCH_UNITS.items():
        if _EPOCH_SECONDS[0] < middle / scale < _EPOCH_SECONDS[1]:
            notes.add(f"Read {name!r} as {unit} since 1970. The sample time is in seconds.")
            return values / scale
    if _COMPACT_STAMPS[0] < middle < _COMPACT_STAMPS[1]:
        codes, distinct = pd.factorize(values)
        words = as_words(codes, [f"{each // 1e6:.0f}T{each % 1e6:06.0f}" for each in distinct])
        notes.add(f"Read {name!r} as dates and times. The sample time is in seconds.")
        return read_stamps(Column(np.full(len(values), np.nan), words))[True]
    if _SERIAL_DAYS[0] < middle < _SERIAL_DAYS[1] and not column.unit:
        step = np.median(np.abs(np.diff(head))) * DAY
        if (np.abs(step / _USUAL_PERIODS - 1) < 0.005).any():
            if DAY / step < _FASTEST_FRAME_RATE:
                raise LogError(
                    f"{name!r} may count seconds at {DAY / step:.0f} rows a second, or a "
                    f"spreadsheet's days at a row every {step / 60:.0f} minutes. "
                    "Say which, with --time-unit s or --time-unit d."
                )
            notes.add(f"Read {name!r} as a spreadsheet's days. The sample time is in seconds.")
            return _days(column)
    return values


def _days(column: Column) -> Array:
    """Days as seconds, without the rounding errors of their fractions."""
    return np.round(column.numbers * DAY, 3)


def _evident_order(readings: _Readings) -> bool | None:
    """Whether the day comes first, if only one order makes dates of the cells."""
    if readings[True] is readings[False]:
        return None
    lead = int(np.isfinite(readings[True]).sum()) - int(np.isfinite(readings[False]).sum())
    return lead > 0 if lead else None


def _choose(
    table: Table, name: str, readings: _Readings, stated: bool | None, usual: bool | None
) -> Array:
    evident = _evident_order(readings)
    order = next((each for each in (stated, evident, usual) if each is not None), None)
    time = readings[order is not False]
    known = np.isfinite(time)
    words = table.columns[name].words
    if 2 * np.count_nonzero(known) <= len(time) or (
        stated is not None and evident not in (None, stated)
    ):
        row = int(known.argmin())
        cell = "a blank" if words is None or not isinstance(words[row], str) else repr(words[row])
        raise LogError(f"In {table.origin}, {name!r} holds {cell}, which cannot be read as a time.")
    if order is None and words is not None and readings[True] is not readings[False]:
        shifts = (readings[True] - readings[False])[known]
        if (differing := np.abs(shifts - shifts[0]) > 1).any():
            raise LogError(
                f"In {table.origin}, day and month cannot be told apart in "
                f"{words[known][differing.argmax()]!r}. Give --day-first or --month-first."
            )
    return time


def _episode_labels(column: Column) -> Indices:
    """A code for each label, and -1 for none. Labels written once, as merged cells, carry down."""
    if column.words is None and (column.numbers[1:] >= column.numbers[:-1]).all():
        return np.cumsum(changes(column.numbers)) - 1
    codes = (
        pd.factorize(column.numbers, sort=True)[0] if column.words is None else column.labels()[0]
    )
    if 2 * (codes < 0).sum() > len(codes):
        return codes[np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))]
    return codes
