"""Signals that go by their files' names: a file for each tag, or for each topic."""

from dataclasses import replace

import numpy as np

from skillclone.errors import LogError
from skillclone.logs.names import find, find_parts, folded, given, mentioned
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table
from skillclone.logs.timing.signals import is_clock, needed_names, variety
from skillclone.wording import listed


def named_after_files(tables: list[Table], options: LogOptions, notes: Notes) -> list[Table]:
    """Files with one header for (time, value) are signals that go by their files' names."""
    if len(tables) < 2 or len({tuple(table.readings) for table in tables}) > 1:
        return tables
    needed = needed_names(options)
    if any(find_parts(name, tables[0].columns) for name in needed):
        return tables
    stems = [_stem(table.origin) for table in tables]
    changes = {
        name: sum(variety(table.columns[name]) - 1 for table in tables)
        for name in tables[0].readings
        if not all(is_clock(name, table) for table in tables)
    }
    varying = [name for name in changes if changes[name]]
    asked = any(find(name, stems) for name in needed)
    if not varying or (len(varying) > 1 and not asked):
        return tables
    value = max(varying, key=changes.__getitem__)
    if len(varying) > 1:
        notes.add(f"Each file's signal is its {value!r}. Name another column as FILE.COLUMN.")
    return [
        replace(t, columns={stem: t.columns[value]}) for t, stem in zip(tables, stems, strict=True)
    ]


def names_a_file(tables: list[Table], options: LogOptions) -> bool:
    """Whether the user wrote some name as FILE.COLUMN."""
    names = [name for name in mentioned(options) if "." in name]
    return any(
        find_parts(name[len(stem) :], table.readings) and not find_parts(name, table.columns)
        for table in tables
        for name in names
        if folded(name).startswith(folded(stem := f"{_stem(table.origin)}."))
    )


def told_apart(tables: list[Table], options: LogOptions, *, by_header: bool) -> list[Table]:
    """Name as FILE.COLUMN each reading that the user wrote so, or that topics share but differ in.

    A topic is the files of one name or, if `by_header`, the files with the same columns.
    """
    wanted = mentioned(options)
    topics: dict[object, list[Table]] = {}
    for table in tables:
        key = frozenset(table.readings) if by_header else _stem(table.origin)
        topics.setdefault(key, []).append(table)
    versions: dict[str, list[Table]] = {}
    for first, *_ in topics.values():
        for name in first.readings:
            versions.setdefault(name, []).append(first)
    needed = {part for name in needed_names(options) for part in find_parts(name, versions)}
    shared = {
        name
        for name, (first, *rest) in versions.items()
        if (name in needed or not first.columns[name].is_text)  # no controller reads other text
        and not all(_equal(first.columns[name], each.columns[name]) for each in rest)
    }
    shared -= {part for name in given(options, "ignore") for part in find_parts(name, shared)}
    for name in needed_names(options):
        if parts := find_parts(name, shared):
            choices = [f"{_stem(table.origin)}.{name}" for table in versions[parts[0]]]
            raise LogError(f"Several files have a column {name!r}. Name one of {listed(choices)}.")
    result = []
    for topic in topics.values():
        stem = _stem(topic[0].origin)
        full = {f"{stem}.{name}": name for name in topic[0].readings}
        written = [name for name in wanted if folded(name).startswith(folded(f"{stem}."))]
        asked = {full[part] for name in written for part in find_parts(name, full)}
        renamed = {name: new for new, name in full.items() if name in shared or name in asked}
        result += [
            replace(table, columns={renamed.get(n, n): c for n, c in table.columns.items()})
            for table in topic
        ]
    return result


def _equal(first: Column, second: Column) -> bool:
    if first.words is None and second.words is None:
        return np.array_equal(first.numbers, second.numbers, equal_nan=True)
    (codes, texts), (other_codes, other_texts) = first.labels(), second.labels()
    return texts == other_texts and np.array_equal(codes, other_codes)


def _stem(origin: str) -> str:
    """A sheet's name, or a file's without its suffixes. A tag may itself hold dots."""
    if sheet := origin.partition(", sheet ")[2]:
        return sheet
    for packing in (".gz", ".bz2", ".xz"):
        origin = origin.removesuffix(packing)
    return origin.rpartition(".")[0] or origin
