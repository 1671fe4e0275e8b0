"""From a timeline to demonstrations: which columns are usable, and which rows."""

import math

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.errors import LogError
from skillclone.logs.actuators import action_values
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.filtering import passing
from skillclone.logs.formats.cells import check_one_unit
from skillclone.logs.holes import affordable, is_reading
from skillclone.logs.names import given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.roles import Roles
from skillclone.logs.table import Column, Table
from skillclone.logs.timing.steps import LONG_GAP
from skillclone.logs.timing.timeline import Timeline
from skillclone.wording import listed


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
    for name in (*values, *roles.other_states):
        if not labels.get(name):
            check_one_unit(name, table.columns[name])
    for name, numbers in values.items():
        good = is_reading(numbers, roles.limits.get(name))
        keep = _without_bad_cells(keep, name, good, table.columns[name], notes)
    others = _usable(roles, values, table, keep, notes)
    for name, good in others.items():
        values[name] = table.columns[name].numbers
        keep = _without_bad_cells(keep, name, good, table.columns[name], notes)
    used = {*roles.named_states, *others}
    states = [name for name in table.columns if name in used]
    if given(options, "states"):
        states = roles.named_states
    if not states:
        raise LogError(
            f"The logs have no column of numbers to act on, only {listed(table.columns)}."
        )
    firsts = np.flatnonzero(timeline.opens_stretch | opens)
    names = (*states, *roles.goal_columns, *roles.actions)
    logs = Demonstrations(
        table={name: values[name] for name in names},
        edges=np.append(firsts, len(table)),
        episodes=np.cumsum(opens[firsts]) - 1,
        states=tuple(states),
        goals=roles.goals,
        actuators=(),
        angles=tuple(name for name in roles.angles if roles.angles[name] in (None, math.tau)),
        periods={n: period for n, period in roles.angles.items() if period and period != math.tau},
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


def _without_bad_cells(keep: Mask, name: str, good: Mask, column: Column, notes: Notes) -> Mask:
    bad = keep & ~good
    if not bad.any():
        return keep
    cells = listed(column.take(bad).labels()[1][:2])
    held = f"has a bad cell, such as {cells}" if cells else "is blank"
    if not (keep & ~bad).any():
        raise LogError(f"There is nothing to learn from: every row is lost where {name!r} {held}.")
    notes.count("Left out", bad.sum(), "row", f"where {name!r} {held}")
    return keep & ~bad


def _usable(
    roles: Roles, values: dict[str, Array], table: Table, keep: Mask, notes: Notes
) -> dict[str, Mask]:
    """The columns with no role that are worth their bad cells, and the cells that are good.

    If no state was named, the best one stays whatever it costs.
    """
    names, rows = roles.other_states, np.count_nonzero(keep)
    numbers = {name: table.columns[name].numbers for name in names}
    good = {name: is_reading(numbers[name]) for name in names}
    bad = {name: np.count_nonzero(keep & ~good[name]) for name in names}
    states = [values[name] for name in (*roles.named_states, *roles.goal_columns)]
    usable = set(affordable(numbers, good, states, [values[n] for n in roles.actions], keep))
    if not usable and not roles.named_states:
        usable = {name for name in sorted(names, key=bad.__getitem__)[:1] if bad[name] < rows}
    text = [name for name in names if name not in usable and table.columns[name].is_text]
    if text:
        notes.add(f"Left out columns of text: {listed(text)}.")
    for name in names:
        if name not in usable and name not in text:
            hint = " To use it, list the states with --state." if bad[name] < rows else ""
            notes.add(f"Left out {name!r}, which lacks {bad[name]:,} of {rows:,} numbers.{hint}")
    return {name: good[name] for name in names if name in usable}


def _rewards(table: Table, name: str | None, due: Mask, notes: Notes) -> Array | None:
    if name is None:
        return None
    rewards = table.columns[name].numbers
    good = np.isfinite(rewards)  # -999 is as likely a penalty as a code
    if not good.any():
        raise LogError(f"The reward column {name!r} holds no numbers.")
    notes.count("Took", (due & ~good).sum(), "missing reward", "as 0")
    return np.where(good, rewards, 0.0)
