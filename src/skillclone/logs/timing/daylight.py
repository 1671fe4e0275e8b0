"""Local time, whose clock runs through one hour twice when summer time ends."""

import datetime
import zoneinfo
from dataclasses import replace
from functools import cache

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.logs.notes import Notes
from skillclone.logs.table import Table
from skillclone.logs.timing.stamps import DAY
from skillclone.logs.timing.steps import LONG_GAP, typical_step

_HOUR = 3600.0
_UNDATED_HOURS = (1, 2, 3)  # those that clocks repeat; with no date, nothing more can be checked
_SPREADSHEET_1970 = 25_569 * DAY  # days are counted from 1899, and timestamps from 1970
_MOST_FALLS = 0.1  # of the steps; with more, the rows are shuffled


def through_clock_changes(tables: list[Table], notes: Notes) -> list[Table]:
    """The tables with times that run on where the clock was put back, in all of them alike."""
    hours = {
        hour
        for table in tables
        if table.time is not None and table.time_unit == "s"
        for hour in _repeated_hours(table.time[_forwards(table.time)])
    }
    if hours:
        notes.add("The clock was put back as summer time ended. The rows keep their true order.")
    for hour in sorted(hours, reverse=True):
        tables = [
            table
            if table.time is None
            else replace(table, time=table.time + _HOUR * _after_change(table.time, hour))
            for table in tables
        ]
    return tables


def _forwards(time: Array) -> slice:
    """The order of the rows that puts the oldest first."""
    return slice(None, None, -1 if 2 * np.count_nonzero(time[1:] < time[:-1]) > len(time) else 1)


def _repeated_hours(time: Array) -> list[float]:
    """The start of each hour from whose end the time falls back to its beginning."""
    steps = np.diff(time)
    falls = np.flatnonzero(steps <= -_HOUR / 2)
    if not 0 < len(falls) <= max(1, _MOST_FALLS * len(steps)):
        return []
    hours = time[falls] // _HOUR
    within = time[falls + 1] // _HOUR == hours
    seamless = steps[falls] + _HOUR <= LONG_GAP * typical_step(steps)
    return [hour * _HOUR for hour in hours[within & seamless] if _is_repeated_somewhere(hour)]


@cache
def _is_repeated_somewhere(hour: float) -> bool:
    """Whether any time zone runs through this hour twice."""
    if hour < 24:
        return hour in _UNDATED_HOURS
    middles = [(hour + 0.5) * _HOUR - origin for origin in (0, _SPREADSHEET_1970)]
    moments = [
        datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=middle)
        for middle in middles
        if 0 < middle < 2 * _SPREADSHEET_1970
    ]
    return any(
        moment.replace(tzinfo=zone).timestamp() < moment.replace(tzinfo=zone, fold=1).timestamp()
        for zone in map(zoneinfo.ZoneInfo, zoneinfo.available_timezones())
        for moment in moments
    )


def _after_change(time: Array, hour: float) -> Mask:
    """The rows past `hour`, and those within it that follow a fall of the clock."""
    order = _forwards(time)
    time = time[order]
    inside = (time >= hour) & (time < hour + _HOUR)
    falls = np.cumsum(inside & np.append(False, inside[:-1] & (np.diff(time) < 0)))
    again = falls > np.maximum.accumulate(np.where(inside, 0, falls))
    return ((time >= hour + _HOUR) | (inside & again))[order]
