"""From a user's files and tables to demonstrations, one stage after another."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Unpack

import numpy as np

from skillclone.errors import OptionError
from skillclone.logs.actions import as_logged, with_defined_actions, without_copies
from skillclone.logs.actuators import build_actuator
from skillclone.logs.alignment import aligned
from skillclone.logs.angles import check_radians
from skillclone.logs.cleaning import clean
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.formats.sizes import within_memory
from skillclone.logs.names import given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions, LogSource
from skillclone.logs.padding import without_padding
from skillclone.logs.roles import check_columns, check_options, resolve
from skillclone.logs.sources import items_of, load_tables
from skillclone.logs.table import Table
from skillclone.logs.timing.clocks import with_clocks
from skillclone.logs.timing.joining import widened
from skillclone.logs.timing.timeline import lay_out


@within_memory()
def read_logs(
    logs: LogSource, *, tolerances: Mapping[str, float] | None = None, **options: Unpack[LogOptions]
) -> Demonstrations:
    """Read logs as they were saved. The result's `notes` say what was left out or assumed.

    Args:
        logs: A path, glob pattern, folder, DataFrame or array, or a list of those.
            Demonstrations are returned as they are, and take no options.
        tolerances: Kept for `learn`, so that all of `learn_options` can be given here.
        options: The roles of the columns; see `LogOptions`. Only `actions` is required.

    Raises:
        LogError: A log cannot be read, or can be read in two ways.
        OptionError: The options are malformed, or contradict each other.
    """
    items = items_of(logs)
    if items and all(isinstance(item, Demonstrations) for item in items):
        if stated := [key for key in options if options.get(key) is not None]:
            raise OptionError(
                f"These logs are already read, so {stated[0]!r} would have no effect. "
                "Give it to `read_logs` with the files."
            )
        read = reduce(Demonstrations.followed_by, items)
        return replace(read, tolerances=tolerances) if tolerances else read
    check_options(options)
    if not given(options, "actions"):
        raise OptionError(
            "Say what the operator moved, with --action COLUMN. "
            "`skillclone inspect` lists the columns, and suggests a command."
        )
    notes = Notes()
    read = interpret(load_tables(items, as_logged(options), notes), options, notes)
    return replace(read, tolerances=tolerances or {})


def interpret(tables: list[Table], options: LogOptions, notes: Notes) -> Demonstrations:
    """Demonstrations from tables as they were saved."""
    logged = as_logged(options)
    wide = widened(with_clocks(tables, logged, notes), logged, notes)
    check_columns(wide, tables, logged)
    resolve(wide[0], logged)  # contradictory options explain more than the faults that they cause
    timeline, options = with_defined_actions(lay_out(wide, logged, notes), options)
    roles = resolve(timeline.table, options)
    logs, labels = clean(timeline, roles, options, notes)
    if timeline.table.padded:
        logs = without_padding(logs, roles.actions, notes)
    logs = aligned(logs, roles.actions, options.get("state_after_action"), notes)
    firsts = logs.edges[:-1][np.diff(logs.episodes, prepend=-1) > 0]
    table, actuators = dict(logs.table), []
    for name in roles.actions:
        column = replace(timeline.table.columns[name], numbers=table[name], words=None)
        actuator, table[name] = build_actuator(name, column, labels[name], firsts, roles, notes)
        actuators.append(actuator)
    table = {name: np.require(column, float, ["C", "W"]) for name, column in table.items()}
    logs = without_copies(replace(logs, table=table, actuators=tuple(actuators)), notes)
    for name, period in roles.angles.items():
        if period is None:
            check_radians(logs, name)
    sources = tuple(dict.fromkeys(each.origin for each in tables))
    return replace(logs, notes=tuple(notes), sources=sources)
