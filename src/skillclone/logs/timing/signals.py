"""Finds the separate signals in historian exports: long form, or sparse rows."""

from dataclasses import replace

import numpy as np

from skillclone.errors import LogError, unknown
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import as_unit, find, find_parts, folded, given, require
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table
from skillclone.wording import listed

_CLOCKS_ALIKE = 0.9999  # their correlation


def needed_names(options: LogOptions) -> list[str]:
    """The signals that the user gave a role."""
    return given(options, "actions", "goals", "states", "disturbances", "angles", "reward")


def signals_of(table: Table, options: LogOptions, notes: Notes) -> list[Table]:
    """One table for each signal, if they have times of their own; otherwise the table itself."""
    if tag := _tag_column(table, options):
        return _by_tag(table, tag, options, notes)
    if table.time is None or not _is_sparse(table, options):
        return [table]
    columns = {name: table.columns[name] for name in table.readings}
    for action in given(options, "actions"):
        for name in find_parts(action, columns):
            _check_blanks_hold(name, columns[name])
    return [
        replace(table, columns={name: column}).take(~column.blank)
        for name, column in columns.items()
        if not column.blank.all()
    ]


def is_clock(name: str, table: Table) -> bool:
    """Whether a column is the table's time over again, in another unit or from another start."""
    values = table.columns[name].numbers
    if table.time is None or table.columns[name].is_text:
        return False
    known = np.isfinite(values) & np.isfinite(table.time)
    if not known.any() or not np.ptp(values[known]) or not np.ptp(table.time[known]):
        return not known.any() or len(values) == 1
    return bool(np.corrcoef(values[known], table.time[known])[0, 1] > _CLOCKS_ALIKE)


def _tag_column(table: Table, options: LogOptions) -> str | None:
    """The column that was named as such, or else one whose cells are names that the user gave."""
    if stated := given(options, "tag"):
        return require(stated[0], table)[0]
    absent = [name for name in needed_names(options) if not find_parts(name, table.columns)]
    for name in table.readings if absent else ():
        if table.columns[name].is_text:
            cells = set(map(folded, table.columns[name].labels()[1]))
            if cells.intersection(map(folded, absent)):
                return name
    return None


def _by_tag(table: Table, tag: str, options: LogOptions, notes: Notes) -> list[Table]:
    if table.time is None:
        raise LogError(f"{table.origin} has one reading a row. Name its time column with --time.")
    ignored = {find(name, table.columns) for name in given(options, "ignore")}
    others = {n: table.columns[n] for n in table.readings if n != tag and n not in ignored}
    numeric = [name for name, column in others.items() if np.isfinite(column.numbers).any()]
    if not numeric:
        raise LogError(f"{table.origin} has no column of values beside the tags in {tag!r}.")
    value = max(numeric, key=lambda name: (not is_clock(name, table), variety(others[name])))
    notes.add(f"Read the logs in long form, with signals named in {tag!r} and valued in {value!r}.")
    codes, names = table.columns[tag].labels()
    check_shape(1, len(names))
    if not names:
        raise LogError(unknown("tag in column", tag, table.columns))
    signals = []
    for code, name in enumerate(names):
        part = replace(table, columns=others).take(codes == code)
        column = part.columns[value]
        units = (_constant_unit(name, each) for each in part.columns.values())
        unit = next(filter(None, units), column.unit)
        signals.append(replace(part, columns={name: replace(column, unit=unit)}))
    return signals


def _constant_unit(signal: str, column: Column) -> str | None:
    """The unit that a column beside the values states for a signal."""
    labels = column.labels()[1] if column.is_text else []
    if not labels or not all(map(as_unit, labels)):
        return None
    if len(labels) > 1 and max(map(len, labels)) > 1:  # lone letters may be flags of quality
        raise LogError(f"{signal!r} has different units: {listed(labels)}. Convert them to one.")
    return as_unit(labels[0]) if len(labels) == 1 else None


def _is_sparse(table: Table, options: LogOptions) -> bool:
    """Whether signals that are needed are mostly blank, being logged only now and then."""

    def sparse(name: str) -> bool:
        column = table.columns[name]
        return not np.isfinite(column.numbers[:100]).all() and 0.5 < column.blank.mean() < 1

    roles = given(options, "actions", "goals", "states", "disturbances", "angles")
    needed = [part for name in roles for part in find_parts(name, table.columns)]
    rest = [name for name in table.readings if name not in needed]
    states_known = bool(given(options, "goals", "states", "angles"))
    return any(map(sparse, needed)) or (not states_known and bool(rest) and all(map(sparse, rest)))


def _check_blanks_hold(name: str, column: Column) -> None:
    """A choice that is logged only when it changes never follows itself."""
    codes, labels = column.labels()
    logged = codes[codes >= 0]
    repeats = (logged[1:] == logged[:-1]).any()
    rhythm = len(set(np.diff(np.flatnonzero(codes >= 0)))) == 1
    if column.is_text and (codes < 0).any() and (len(labels) == 1 or repeats) and not rhythm:
        raise LogError(
            f"A blank in {name!r} may mean no action, or the same action as before. "
            "Fill the blanks with a word, such as 'none'."
        )


def variety(column: Column) -> int:
    """The number of distinct cells in a sample of the column."""
    return len(column.take(slice(None, None, len(column.numbers) // 5000 + 1)).labels()[1])
