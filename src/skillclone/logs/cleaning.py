"""From a timeline to demonstrations: which columns are usable, and which rows."""

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.errors import LogError, OptionError
from skillclone.logs.actuators import action_values
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.filtering import passing
from skillclone.logs.names import given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.roles import Roles
from skillclone.logs.table import Column, Table
from skillclone.logs.timing.steps import LONG_GAP
from skillclone.logs.timing.timeline import Timeline
from skillclone.wording import listed

_COSTLY = 0.3  # of the rows; a column with no role is left out rather than cost so many
_FEW_CELLS = 2
_HUGE = 1e30
_NINES = (-999, -999.25, -999.9, -999.99, -9999, -99999, -999999, 9999, 99999, 999999)


def clean(
    timeline: Timeline, roles: Roles, options: LogOptions, notes: Notes
) -> tuple[Demonstrations, dict[str, list[str]]]:
    """The good rows, still without actuators, and for each action the words that it codes."""
    table = timeline.table
    keep, opens = _filter(timeline, options, notes)
    values, labels = {}, {}
    for name in roles.actions:
        values[name], labels[name] = action_values(name, table.columns[name], notes)
    unacted = _last_observations(timeline, roles)
    for name in roles.actions if unacted.any() else ():
        values[name] = np.where(unacted, np.roll(values[name], 1), values[name])
    values |= {n: table.columns[n].numbers for n in (*roles.named_states, *roles.goal_columns)}
    for name, numbers in values.items():
        keep = _without_bad_cells(keep, name, numbers, table.columns[name], notes)
    others = _usable(roles.other_states, table, keep, bool(roles.named_states), notes)
    for name in others:
        values[name] = table.columns[name].numbers
        if others[name]:
            keep = _without_bad_cells(keep, name, values[name], table.columns[name], notes)
    states = [name for name in table.columns if name in (*roles.named_states, *others)]
    if given(options, "states"):
        states = roles.named_states
    if not states:
        raise LogError(
            f"The logs have no column of numbers to act on, only {listed(table.columns)}."
        )
    for name in roles.angles:
        _check_radians(name, table.columns[name].take(keep))
    firsts = np.flatnonzero(timeline.opens_stretch | opens)
    names = (*states, *roles.goal_columns, *roles.actions)
    logs = Demonstrations(
        table={name: values[name] for name in names},
        edges=np.append(firsts, len(table)),
        episodes=np.cumsum(opens[firsts]) - 1,
        states=tuple(states),
        goals=roles.goals,
        actuators=(),
        angles=tuple(roles.angles),
        disturbances=tuple(roles.disturbances),
        sample_time=timeline.sample_time,
        time_unit=table.time_unit,
        rewards=_rewards(table, roles.reward, ~unacted & keep, notes),
        unacted=np.flatnonzero(unacted),
        units={name: table.columns[name].unit for name in names if table.columns[name].unit},
        states_named=bool(given(options, "states")),
    )
    return logs if keep.all() else logs.select(keep), labels


def _filter(timeline: Timeline, options: LogOptions, notes: Notes) -> tuple[Mask, Mask]:
    """The rows that `where` keeps, and the episodes' first rows: each long pause starts one."""
    keep, opens = np.ones(len(timeline.table), bool), timeline.opens_episode.copy()
    for test in given(options, "where"):
        passed = passing(test, timeline.table)
        notes.count("Left out", (keep & ~passed).sum(), "row", f"failing the test {test}")
        if not (keep := keep & passed).any():
            raise LogError(f"No row passes the test {test!r}.")
    if not keep.all() and not given(options, "episode"):
        rows = np.flatnonzero(keep)
        opens[rows[1:][np.diff(rows) > LONG_GAP]] = True
    return keep, opens


def _last_observations(timeline: Timeline, roles: Roles) -> Mask:
    """Rows that end an episode and have no action."""
    rows = np.flatnonzero(np.append(timeline.opens_episode[1:], True) & ~timeline.opens_stretch)
    for name in roles.actions:
        rows = rows[timeline.table.columns[name].take(rows).blank]
    unacted = np.zeros(len(timeline.table), bool)
    unacted[rows] = True
    return unacted


def _good(numbers: Array) -> Mask:
    """Which cells hold readings. Loggers write a huge number, or a run of nines, for none."""
    low, high = numbers.min(), numbers.max()
    if low > -_HUGE and high < _HUGE and low not in _NINES and high not in _NINES:
        return np.ones(len(numbers), bool)
    good = np.abs(numbers) < _HUGE
    rest = good & ~np.isin(numbers, _NINES)
    if not rest.any() or not (reach := 10 * np.ptp(numbers[rest])):
        return good  # nines may be the only other choice
    return rest | (
        good & (numbers > numbers[rest].min() - reach) & (numbers < numbers[rest].max() + reach)
    )


def _without_bad_cells(keep: Mask, name: str, numbers: Array, column: Column, notes: Notes) -> Mask:
    bad = keep & ~_good(numbers)
    if not bad.any():
        return keep
    cells = listed(column.take(bad).labels()[1][:2])
    held = f"has a bad cell, such as {cells}" if cells else "is blank"
    if not (keep & ~bad).any():
        raise LogError(f"There is nothing to learn from: every row is lost where {name!r} {held}.")
    notes.count("Left out", bad.sum(), "row", f"where {name!r} {held}")
    return keep & ~bad


def _usable(
    names: list[str], table: Table, keep: Mask, spare: bool, notes: Notes
) -> dict[str, int]:
    """The columns that are worth their bad cells, and how many those are.

    Unless they can all be `spare`d, the best one stays whatever it costs.
    """
    rows = int(np.count_nonzero(keep))
    bad = {n: int(np.count_nonzero(keep & ~_good(table.columns[n].numbers))) for n in names}
    most = min(max(_COSTLY * rows, _FEW_CELLS), rows / 2)
    usable = [name for name in names if bad[name] <= most]
    if not usable and not spare:
        usable = [name for name in sorted(names, key=bad.__getitem__)[:1] if bad[name] < rows]
    text = [name for name in names if name not in usable and table.columns[name].is_text]
    if text:
        notes.add(f"Left out columns of text: {listed(text)}.")
    for name in names:
        if name not in (*usable, *text):
            hint = " To use it, list the states with --state." if bad[name] < rows else ""
            notes.add(f"Left out {name!r}, which lacks {bad[name]:,} of {rows:,} numbers.{hint}")
    return {name: bad[name] for name in usable}


def _rewards(table: Table, name: str | None, due: Mask, notes: Notes) -> Array | None:
    if name is None:
        return None
    rewards = table.columns[name].numbers
    good = _good(rewards)
    if not good.any():
        raise LogError(f"The reward column {name!r} holds no numbers.")
    notes.count("Took", (due & ~good).sum(), "missing reward", "as 0")
    return np.where(good, rewards, 0.0)


def _check_radians(name: str, column: Column) -> None:
    wraps_at_360 = np.abs(np.abs(np.diff(column.numbers)) - 360) < 20
    if column.unit.startswith(("deg", "°")) or (
        wraps_at_360.any() and np.ptp(column.numbers) <= 360
    ):
        raise OptionError(f"{name!r} is in degrees, but --angle needs radians. Convert the column.")
