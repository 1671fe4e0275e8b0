"""Actions that are not what they seem: a column's change, or a mere copy of a state."""

import re
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.errors import LogError, OptionError
from skillclone.logs.angles import angle_periods, shortest_way
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.holes import is_reading
from skillclone.logs.names import find, given, require
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column
from skillclone.logs.timing.timeline import Timeline
from skillclone.wording import listed

_DEFINITION = re.compile(r"\s*([^=]+?)\s*=\s*(change\s*\(.*)")
_CHANGE = re.compile(r"change\s*\(\s*`?(.+?)`?\s*\)\s*(?:/\s*(\d*\.?\d+(?:[eE]-?\d+)?)\s*)?")

_FEWEST_ROWS = 30  # below this, columns are alike by chance
_ROWS_COMPARED = 1_000
_OF_A_STEP = 0.1  # a copy differs by less than this share of the state's steps...
_OF_THE_SPREAD = 0.003  # ...and than this share of its spread, as rounding leaves it


def defined_actions(options: LogOptions) -> dict[str, tuple[str, float]]:
    """For each action written as NAME=change(COLUMN)/NUMBER: the column and the number."""
    defined = {}
    for text in given(options, "actions"):
        if definition := _DEFINITION.fullmatch(text):
            change = _CHANGE.fullmatch(definition[2])
            if not change or not (divisor := float(change[2] or 1)):
                raise OptionError(
                    f"Write --action as NAME=change(COLUMN) or NAME=change(COLUMN)/NUMBER, "
                    f"not {text!r}."
                )
            defined[definition[1]] = change[1], divisor
    return defined


def as_logged(options: LogOptions) -> LogOptions:
    """The options in terms of the files, which lack the defined actions but hold their columns."""
    if not (defined := defined_actions(options)):
        return options
    return options | {
        "actions": [text for text in given(options, "actions") if not _DEFINITION.fullmatch(text)],
        "states": [*given(options, "states"), *(column for column, _ in defined.values())],
        "limits": {},
        "discrete": [],
        "continuous": [],
    }


def with_defined_actions(timeline: Timeline, options: LogOptions) -> tuple[Timeline, LogOptions]:
    """Add a column for each defined action: the change from its own row to the next."""
    if not (defined := defined_actions(options)):
        return timeline, options
    columns = dict(timeline.table.columns)
    periods = angle_periods(options, columns)
    closes = np.append(timeline.opens_stretch[1:], True)
    for action, (source, divisor) in defined.items():
        if find(action, columns):
            raise OptionError(f"The logs have a column {action!r}. Give the action another name.")
        for at, part in enumerate(parts := require(source, timeline.table)):
            values = np.where(is_reading(columns[part].numbers), columns[part].numbers, np.nan)
            changes = shortest_way(np.diff(values, append=np.nan), periods.get(part)) / divisor
            name = action if len(parts) == 1 else f"{action}_{at}"
            columns[name] = Column(np.where(closes, np.nan, _without_dust(changes)))
    names = [(_DEFINITION.fullmatch(text) or [text, text])[1] for text in given(options, "actions")]
    paired = bool(options.get("state_after_action"))
    return (
        replace(timeline, table=replace(timeline.table, columns=columns)),
        options | {"actions": names, "state_after_action": paired},
    )


def _without_dust(changes: Array) -> Array:
    """Rounded to ten digits of the largest, so that equal changes are equal numbers."""
    largest = np.abs(np.nan_to_num(changes)).max()
    return np.round(changes, 10 - int(np.log10(largest))) if largest else changes


def without_copies(logs: Demonstrations, notes: Notes) -> Demonstrations:
    """Without the states that are an action over again. A law on those would never move anything.

    A state that the user asked for stays, unless it has a goal, in which case the logs are refused.
    """
    rows = np.flatnonzero(logs.rows_after > 0)
    if len(rows) < _FEWEST_ROWS:
        return logs
    rows = rows[:: len(rows) // _ROWS_COMPARED + 1]
    actions, copies = logs.columns(logs.actions)[rows], {}
    for name in logs.goals if logs.states_named else logs.states:
        values = logs.table[name][rows]
        step = np.abs(logs.table[name][rows + 1] - values).mean()
        differences = np.abs(actions - values[:, None]).mean(axis=0)
        alike = differences.min() < min(_OF_A_STEP * step, _OF_THE_SPREAD * values.std())
        if alike and name not in logs.disturbances:
            copies[name] = logs.actions[differences.argmin()]
    for name, action in copies.items():
        if name in logs.goals or len(copies) == len(logs.states):
            raise LogError(
                f"The action {action!r} is a copy of the state {name!r}, so a clone would never "
                "move anything. If each row's state already shows its action, give "
                "--state-after-action. If the logs hold no command, use "
                f"--action 'u=change({name})'. Name an outside input with --disturbance."
            )
    if copies:
        notes.add(
            f"Left out states that only repeat an action: {listed(copies)}. "
            "Name an outside input with --disturbance."
        )
    return logs.without(copies)
