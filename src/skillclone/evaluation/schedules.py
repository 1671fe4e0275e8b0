"""The series that a user gives `evaluate`: mappings of signals, or logs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from skillclone.arrays import Array
from skillclone.errors import LogError, OptionError, unknown
from skillclone.evaluation.wiring import Wiring, match, same_pace
from skillclone.logs.names import find_parts, given
from skillclone.logs.notes import Notes
from skillclone.logs.options import FLAGS, LogOptions
from skillclone.logs.sources import items_of, load_tables
from skillclone.logs.table import Table
from skillclone.logs.timing.clocks import with_clocks
from skillclone.logs.timing.ordering import in_order
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Plant
from skillclone.plants.series import Series, Signals, check_steps, sampled
from skillclone.wording import listed

SERIES_OPTIONS = ("time", "episode", "ignore", "names", "sheet", "decimal", "day_first")

Schedule = Signals | Table  # what changes during one episode, as it was given


@dataclass(frozen=True)
class Drivable:
    """What a series may drive in one closed loop.

    Attributes:
        names: The set-point, parameter or outside input that each accepted name stands for.
        taken: Why each of the loop's other names cannot follow a series.
    """

    names: Mapping[str, str]
    taken: Mapping[str, str]
    sample_time: float
    usual_steps: int


def drivable_in(
    driver: Wiring | Operator, plant: Plant, conditions: Collection[str], fixed: Collection[str]
) -> Drivable:
    """Of a loop's `conditions`, all but the starts and those that the user has `fixed`."""
    driven, sample_time = {each.name for each in plant.actuators}, plant.sample_time
    names = {name: name for name in conditions}
    if isinstance(driver, Wiring):
        driven = driver.driven(plant)
        if not plant.named and sample_time == 1:  # the environment states no time of its own
            sample_time = driver.controller.sample_time
        for state, goal in driver.controller.goals:
            if isinstance(goal, str) and (found := match(state, plant.goals)):
                names[goal] = plant.goals[found]  # a set-point also goes by its name in the logs
    taken = (
        {state.name: "it is a state" for state in plant.states}
        | dict.fromkeys(driven, "the controller sets it")
        | {name: "it is also set or swept" for name in names if names[name] in fixed}
    )
    free = {name: meaning for name, meaning in names.items() if name not in taken}
    return Drivable(free, taken, sample_time, plant.steps)


def read_schedules(source: object, options: LogOptions) -> tuple[list[Schedule], list[str]]:
    """A schedule for each mapping, or for each episode of the logs; and the reader's notes."""
    if strangers := [key for key in options if key not in SERIES_OPTIONS]:
        raise OptionError(unknown("option", strangers[0], SERIES_OPTIONS))
    items = [] if source is None else items_of(source)
    if all(isinstance(item, Mapping) for item in items):
        if options:
            raise OptionError(f"{next(iter(options))!r} describes a file or DataFrame of series.")
        return [item for item in items if item], []
    notes = Notes()
    schedules: list[Schedule] = []
    for table in with_clocks(load_tables(items, options, notes), options, notes):
        ignored = [n for name in given(options, "ignore") for n in find_parts(name, table.columns)]
        ordered = in_order(table.without(*ignored), notes)
        edges = [*np.flatnonzero(ordered.opens), len(ordered)]
        schedules += [ordered.take(slice(*rows)) for rows in pairwise(edges)]
    if not schedules:
        raise LogError("The series have no rows. Check the column that gives their time.")
    return schedules, list(notes)


def names_of(schedules: Collection[Schedule]) -> list[str]:
    """Every signal or column that is on offer."""
    offered = (each.readings if isinstance(each, Table) else each for each in schedules)
    return list(dict.fromkeys(name for names in offered for name in names))


def as_series(
    schedules: Collection[Schedule], drivable: Drivable, steps: int | None
) -> tuple[Series, ...]:
    """Each schedule at each step, under the loop's names. A log may have other columns too."""
    series = tuple(_one_series(each, drivable, steps) for each in schedules)
    if partial := [name for name in names_of(series) if any(name not in each for each in series)]:
        raise OptionError(f"Only some of the series have {partial[0]!r}. Give it in all or none.")
    return series


def summary(series: Collection[Series]) -> Iterator[str]:
    """Says what follows a series, so that a misspelt column of a log shows."""
    if driven := names_of(series):
        turns = f" The episodes take {len(series):,} series in turn." if len(series) > 1 else ""
        yield f"Driven by series: {listed(driven, len(driven))}.{turns}"


def _one_series(schedule: Schedule, drivable: Drivable, steps: int | None) -> Series:
    signals = _signals(schedule, drivable) if isinstance(schedule, Table) else schedule
    named: dict[str, Any] = {}
    for name, signal in signals.items():
        if taken := match(name, drivable.taken):
            raise OptionError(f"{name!r} cannot follow a series, as {drivable.taken[taken]}.")
        if not (found := match(name, drivable.names)):
            raise OptionError(unknown("set-point, parameter or input", name, drivable.names))
        if named.setdefault(drivable.names[found], signal) is not signal:
            raise OptionError(f"There are two series for {drivable.names[found]!r}. Give one.")
    return sampled(named, drivable.sample_time, steps, drivable.usual_steps)


def _signals(table: Table, drivable: Drivable) -> Signals:
    """The columns that can drive something, with a row for each step."""
    used = [name for name in table.readings if match(name, drivable.names)]
    if not used:
        raise LogError(
            f"No column of {table.origin} is a set-point, parameter or input. "
            f"It has {listed(table.readings)}. Name one of: {listed(drivable.names)}."
        )
    rows = np.arange(len(table))
    if table.time is None:
        _refuse_hidden_clock(table, drivable)
    elif len(table) > 1:
        # Logged clocks jitter, so a row that is due within half an interval counts as due.
        early = min(drivable.sample_time, float(np.median(table.intervals))) / 2
        due = np.append(0, table.time[1:] - table.time[0] - early)
        check_steps(steps := round((table.time[-1] - table.time[0]) / drivable.sample_time))
        rows = np.searchsorted(due, np.arange(steps + 1) * drivable.sample_time, "right") - 1
        rows[-1] = len(table) - 1  # which is then held
    return {name: _held(table, name)[rows] for name in used}


def _held(table: Table, name: str) -> Array:
    """A column's numbers. A blank cell holds the one before it."""
    column = table.columns[name]
    numbers = pd.Series(column.numbers).ffill().to_numpy()
    for row in np.flatnonzero(column.worded | np.isnan(numbers))[:1]:
        raise LogError(
            f"In {table.origin}, row {row + 1} of an episode has no number for {name!r}."
        )
    return numbers.astype(float)


def _refuse_hidden_clock(table: Table, drivable: Drivable) -> None:
    """One row a step would play the series at the wrong pace if a column times them otherwise."""
    known = [*drivable.names, *drivable.taken]
    rises = {n: np.diff(table.columns[n].numbers) for n in table.readings if not match(n, known)}
    clocks = {n: np.median(each) for n, each in rises.items() if len(each) and (each > 0).all()}
    if clocks and not any(same_pace(each, drivable.sample_time) for each in clocks.values()):
        name = next(iter(clocks))
        raise LogError(
            f"In {table.origin}, {name!r} rises like a clock. If it is the time, give "
            f"{FLAGS['time']} {name}. For one row a step, give {FLAGS['ignore']} {name}."
        )
