"""Timestamps in their usual spellings, as seconds."""

import datetime
import re
import warnings

import numpy as np
import pandas as pd

from skillclone.arrays import Array
from skillclone.logs.formats.cells import is_stamp
from skillclone.logs.table import Cells, Column

DAY = 86_400.0

_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}[T ]")
_PARTS = re.compile(
    r"^(?P<before>.*?)(?:(?<!\d)(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?P<half>[ap]m\b)?\s*[a-z]{0,4}\s*"
    r"(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?P<after>.*))?$",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"(?:[a-z]+,? )?(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)", re.IGNORECASE)
_TWO_PARTS = re.compile(r"(\d+):(\d\d)")
_SAMPLED = 40
_EPOCH = datetime.date(1970, 1, 1)


def read_stamps(column: Column) -> dict[bool, Array]:
    """Seconds (NaN if unreadable) if the day comes first, under True, and if not, under False."""
    if column.words is None:
        return dict.fromkeys((True, False), column.numbers)
    codes, texts = column.labels()
    words = np.array([*texts, ""], object)  # blanks, whose code is -1, take the last
    seconds = np.full(len(words), np.nan)
    if any(_ISO.match(word) for word in words[:5]):
        seconds = _seconds(pd.to_datetime(words, format="ISO8601", utc=True, errors="coerce"))
    rest = np.isnan(seconds)
    if 2 * rest.sum() < len(words) and not any(map(is_stamp, words[rest])):
        return dict.fromkeys((True, False), seconds[codes])
    readings = {}
    for day_first, values in _read_spelt(words[rest]).items():
        seconds[rest] = values
        readings[day_first] = _unwrapped(seconds[codes])
    return readings


def read_stopwatch(column: Column) -> Array | None:
    """For cells like 09:59, the count of their last part: 599. For any others, None."""
    sample = [] if column.words is None else list(column.words.categories[:_SAMPLED])
    if 2 * sum(bool(_TWO_PARTS.fullmatch(word)) for word in sample) <= len(sample):
        return None
    codes, texts = column.labels()
    parts = map(_TWO_PARTS.fullmatch, texts)
    return np.array([*(60 * int(p[1]) + int(p[2]) if p else np.nan for p in parts), np.nan])[codes]


def _seconds(stamps: pd.DatetimeIndex) -> Array:
    return (stamps.tz_convert(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _read_spelt(words: Cells) -> dict[bool, Array]:
    """Dates are few, so each is parsed once; times of day are plain arithmetic."""
    parts = pd.Series([str(word).strip() for word in words], dtype=object).str.extract(_PARTS)
    codes, dates = pd.factorize(parts["before"] + " " + parts["after"].fillna(""))
    dates = pd.Index([date.rstrip(" ,T_-").strip() for date in dates])
    clock = _time_of_day(parts)
    undated = np.array([*map(_whole_days, dates), np.nan])[codes] + clock
    if 2 * np.isfinite(undated).sum() >= len(words):
        return dict.fromkeys((True, False), undated)
    return {
        day_first: np.array([*(_date(date, day_first) for date in dates), np.nan])[codes]
        + np.nan_to_num(clock)
        for day_first in (True, False)
    }


def _time_of_day(parts: pd.DataFrame) -> Array:
    hours, minutes, seconds, zone_hours, zone_minutes = (
        parts[name].to_numpy(float)
        for name in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
    )
    fraction = ("0." + parts["fraction"].fillna("0")).to_numpy(float)
    half = parts["half"].fillna("").str.lower().to_numpy()
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    zone = np.nan_to_num(zone_hours) * 3600 + np.nan_to_num(zone_minutes) * 60
    whole = hours * 3600 + minutes * 60 + np.nan_to_num(seconds)
    # 12:30.5 counts minutes and seconds.
    whole = np.where(np.isnan(seconds) & parts["fraction"].notna(), whole / 60, whole)
    return whole + fraction - np.where(parts["sign"] == "-", -zone, zone)


def _unwrapped(clock: Array) -> Array:
    """A time of day that runs on through midnight. Dates and long durations stay as they are."""
    if 100 * np.count_nonzero(clock > DAY) > len(clock):
        return clock
    known = clock < DAY
    steps = np.diff(clock[known], prepend=clock[known][:1])
    turns = (np.abs(steps) > 0.9 * DAY) & (np.abs(steps) < DAY)
    clock[known] -= DAY * np.cumsum(np.sign(steps) * turns)
    return clock


def _whole_days(text: str) -> float:
    """The seconds in what stands before the hours of a duration; NaN if that is a date."""
    days = re.fullmatch(r"(?:(\d+) days?)?", text)
    return int(days[1] or 0) * DAY if days else np.nan


def _date(text: str, day_first: bool) -> float:
    if text and np.isfinite(days := _whole_days(text)):
        return days
    if numeric := _NUMERIC_DATE.fullmatch(text):
        first, second, year = int(numeric[1]), int(numeric[3]), int(numeric[4])
        day, month = (first, second) if day_first or numeric[2] == "." else (second, first)
        try:
            return (datetime.date(year + 2000 * (year < 100), month, day) - _EPOCH).days * DAY
        except ValueError:
            return np.nan
    if len(re.findall(r"\d+", text)) < 2:
        return np.nan
    with warnings.catch_warnings(action="ignore"):
        return float(_seconds(pd.to_datetime([text], utc=True, errors="coerce"))[0])
