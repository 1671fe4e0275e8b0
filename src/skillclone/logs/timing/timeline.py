"""Lays all tables end to end at one sample time, and marks where the chain of steps breaks."""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Mask
from skillclone.errors import LogError
from skillclone.logs.names import given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table, stacked
from skillclone.logs.timing.clocks import ticks_of
from skillclone.logs.timing.ordering import in_order
from skillclone.logs.timing.resampling import even_times, longest_bridge, resampled
from skillclone.logs.timing.steps import LONG_GAP, is_even, typical_step
from skillclone.wording import listed

_SAME_RATE = 1.05
_MOST_RATES_APART = 50
_FEWEST_KEPT = 0.5  # of the rows that a faster rate would keep
_FEWEST_STEPS = 9  # for a table's own rate to count
_NOTABLE_JITTER = 0.02


@dataclass(frozen=True)
class Timeline:
    """The masks mark the rows that open an episode, and those that open a stretch."""

    table: Table
    opens_episode: Mask
    opens_stretch: Mask
    sample_time: float


def lay_out(tables: list[Table], options: LogOptions, notes: Notes) -> Timeline:
    labelled = [table.episodes is not None for table in tables]
    tables = [in_order(table, notes) for table in tables]
    if empty := [table.origin for table in tables if not len(table)]:
        raise LogError(f"In {empty[0]}, no row has both a time and an episode label.")
    if len({table.time is None for table in tables}) > 1:
        untimed = next(table.origin for table in tables if table.time is None)
        raise LogError(f"{untimed} has no time column, though other logs have one.")
    step = options.get("sample_time") or 1.0
    if tables[0].time is None:
        marks = [_untimed_marks(table, options, notes) for table in tables]
    else:
        even, step = _at_one_rate(tables, options, notes)
        marks = [_marks(table, step, labelled[at], notes) for at, table in even.items()]
        tables = list(even.values())
    episodes, stretches = (np.concatenate(each) for each in zip(*marks, strict=True))
    return Timeline(stacked(_in_common(tables, notes)), episodes, episodes | stretches, float(step))


def _at_one_rate(
    tables: list[Table], options: LogOptions, notes: Notes
) -> tuple[dict[int, Table], float]:
    """The tables that are kept, by their places, and the sample time that they now share."""
    steps = [table.steps for table in tables]
    rates = [typical_step(each) if len(each) >= _FEWEST_STEPS else None for each in steps]
    step = typical_step(np.concatenate(steps) if steps[1:] else steps[0])
    if np.isnan(step):
        raise LogError(f"The time in {tables[0].clock!r} never advances within an episode.")
    known = [rate for rate in rates if rate] or [step]
    if max(known) > _MOST_RATES_APART * min(known) and not options.get("sample_time"):
        raise LogError(
            f"One log has a row every {min(known):g} and another every {max(known):g}. "
            "Check that their times have the same unit, or give --sample-time."
        )
    if max(known) > _SAME_RATE * min(known):
        step = _common_rate(tables, rates)
    step = options.get("sample_time") or step
    result = {}
    for at, (table, own, rate) in enumerate(zip(tables, steps, rates, strict=True)):
        slow = rate > _SAME_RATE * step if rate else len(own) and own.min() > LONG_GAP * step
        if slow and len(tables) > 1 and not options.get("sample_time"):
            notes.add(
                f"Left out {table.origin}, as most rows of the other logs would be lost at its "
                "slow rate. To use it, give --sample-time."
            )
            continue
        same = rate is None or 1 / _SAME_RATE <= rate / step <= _SAME_RATE
        if not (same and is_even(own, step)):
            times, episodes = even_times(table, step, len(table.columns))
            bridge = longest_bridge(table)
            columns, _ = resampled(table, times, episodes, options, bridge=bridge, paired=True)
            table = replace(table, columns=columns, time=times, episodes=episodes)
            notes.add(
                f"Resampled rows that were not {step:g} apart. What moves in every row was "
                "interpolated; other actions and set-points keep their logged values."
            )
        elif (np.abs(own[:1000] / step - 1) > _NOTABLE_JITTER).mean() > 0.25:
            notes.add(f"The time steps jitter, and were all taken as {step:g}.")
        result[at] = table
    return result, step


def _common_rate(tables: list[Table], rates: list[float | None]) -> float:
    """The slowest of the rates, unless leaving out the slower tables keeps far more rows."""
    spans = [(rate, len(table) * rate) for table, rate in zip(tables, rates, strict=True) if rate]
    rows = {
        step: sum(span for rate, span in spans if rate <= _SAME_RATE * step) / step
        for step, _ in spans
    }
    return max(step for step in rows if rows[step] >= _FEWEST_KEPT * max(rows.values()))


def _marks(table: Table, step: float, labelled: bool, notes: Notes) -> tuple[Mask, Mask]:
    """A short gap breaks a stretch. A long one ends the episode, unless labels say otherwise."""
    opens, steps = table.opens, table.intervals
    breaks = np.append(False, (steps > 1.6 * step) | (steps < 0.4 * step)) & ~opens
    notes.count("No step is taken across", np.count_nonzero(breaks), "gap", "or slip in time")
    return opens if labelled else opens | np.append(False, steps > LONG_GAP * step), breaks


def _untimed_marks(table: Table, options: LogOptions, notes: Notes) -> tuple[Mask, Mask]:
    """With no time column, one that counts like a clock still shows where the rows break."""
    opens, breaks = table.opens, np.zeros(len(table), bool)
    taken = given(
        options, "actions", "goals", "states", "disturbances", "angles", "reward", "ignore"
    )
    for name in table.readings:
        if name not in taken and (ticks := ticks_of(table.columns[name].numbers)):
            notes.add(f"{name!r} rises like a clock. If it is the time, name it with --time.")
            restarts, breaks = ticks
            ending = f"at which {name!r} restarts or jumps"
            notes.count(
                "No step is taken across", ((restarts | breaks) & ~opens).sum(), "row", ending
            )
            return opens | restarts, breaks
    return opens, breaks


def _in_common(tables: list[Table], notes: Notes) -> list[Table]:
    names = dict.fromkeys(name for table in tables for name in table.columns)
    partial = [name for name in names if any(name not in table.columns for table in tables)]
    if lost := [name for name in partial if any(name in table.readings for table in tables)]:
        notes.add(f"Left out columns that only some of the logs have: {listed(lost)}.")
    return [table.without(*partial) for table in tables]
