"""Finds the separate signals in historian exports: long form, sparse rows or a file for each."""

from dataclasses import replace

import numpy as np

from skillclone.errors import LogError, unknown
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import as_unit, find, find_parts, folded, given, require
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table


def needed_names(options: LogOptions) -> list[str]:
    """The signals that the user gave a role."""
    return given(options, "actions", "goals", "states", "angles", "reward")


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


def named_after_files(tables: list[Table], options: LogOptions) -> list[Table]:
    """Files that all hold just (time, value) are signals that go by their files' names."""
    if len(tables) < 2 or len({tuple(table.readings) for table in tables}) > 1:
        return tables
    if any(find_parts(name, tables[0].columns) for name in needed_names(options)):
        return tables
    values = [
        [name for name in table.readings if _variety(table.columns[name]) > 1] for table in tables
    ]
    if len(varying := {name for names in values for name in names}) != 1:
        return tables
    value = varying.pop()
    return [replace(t, columns={_stem(t.origin): t.columns[value]}) for t in tables]


def _stem(origin: str) -> str:
    """A sheet's name, or a file's without its suffixes. A tag may itself hold dots."""
    if sheet := origin.partition(", sheet ")[2]:
        return sheet
    for packing in (".gz", ".bz2", ".xz"):
        origin = origin.removesuffix(packing)
    return origin.rpartition(".")[0] or origin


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
    value = max(numeric, key=lambda name: _variety(others[name]))
    notes.add(f"Read the logs in long form, with signals named in {tag!r} and valued in {value!r}.")
    codes, names = table.columns[tag].labels()
    check_shape(1, len(names))
    if not names:
        raise LogError(unknown("tag in column", tag, table.columns))
    signals = []
    for code, name in enumerate(names):
        part = replace(table, columns=others).take(codes == code)
        column = part.columns[value]
        unit = next(filter(None, map(_constant_unit, part.columns.values())), column.unit)
        signals.append(replace(part, columns={name: replace(column, unit=unit)}))
    return signals


def _constant_unit(column: Column) -> str | None:
    labels = column.take(slice(100)).labels()[1]
    return as_unit(labels[0]) if len(labels) == 1 and column.is_text else None


def _is_sparse(table: Table, options: LogOptions) -> bool:
    """Whether signals that are needed are mostly blank, being logged only now and then."""

    def sparse(name: str) -> bool:
        column = table.columns[name]
        return not np.isfinite(column.numbers[:100]).all() and 0.5 < column.blank.mean() < 1

    roles = given(options, "actions", "goals", "states", "angles")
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


def _variety(column: Column) -> int:
    return len(column.take(slice(None, None, len(column.numbers) // 5000 + 1)).labels()[1])
