"""How a user's names meet a file's: in any letter case, and with or without a unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from skillclone.errors import LogError, unknown
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_BASE_UNITS = (
    "m|s|g|A|K|N|J|W|Wh|V|F|H|T|Pa|Hz|Ω|ohm|l|L|t|bar[ag]?|psi[ag]?|mol|rad|Nm|rpm|RPM|sec|min|hr?"
    "|d|deg ?[CF]?|degrees?|seconds?|°[CF]?|℃|C|%|ppm|pH|dB|in|ft|lbs?|gal|gpm|mph|kph|kt|counts?"
)
_FACTOR = rf"[nuµμmcdhkMG]?(?:{_BASE_UNITS})(?:\^?-?\d|[²³])?"
_UNIT = re.compile(rf"-|1|hh:mm:ss|(?:1/|[A-Za-z]{{1,3}}/)?{_FACTOR}(?:[/*·. ]{_FACTOR}){{0,4}}")
_BRACKETED = re.compile(r"(.*?)(\s*)(?:\[([^\[\]]+)\]|\(([^()]+)\))", re.DOTALL)
_NAMING_OPTIONS = (
    *("actions", "goals", "states", "disturbances", "angles", "time", "episode", "reward", "tag"),
    *("limits", "discrete", "continuous", "ignore"),
)


def folded(name: str) -> str:
    """`name` without the differences that people do not mean: case, spacing and accent coding."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find(name: str, columns: Collection[str]) -> str | None:
    """The column spelt `name`, or else the only one like it."""
    if name in columns:
        return name
    alike = [column for column in columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def find_parts(name: str, columns: Collection[str]) -> list[str]:
    """The column called `name`, or else the parts of the vector called so."""
    if (column := find(name, columns)) is not None:
        return [column]
    part = re.compile(re.escape(folded(name)) + r"(_\d+|\[\d+\]|\..+)")
    return [column for column in columns if part.fullmatch(folded(column))]


def require(name: str, table: Table) -> list[str]:
    if parts := find_parts(name, table.columns):
        return parts
    raise LogError(f"In {table.origin}: {unknown('column', name, table.columns)}")


def given(options: LogOptions, *keys: str) -> list[str]:
    """The names that these options hold, whether as one name, a list or a mapping."""
    names: list[Any] = []
    for key in keys:
        value = options.get(key)
        if isinstance(value, Iterable) and not isinstance(value, str):
            names += value
        elif value is not None:
            names.append(value)
        if isinstance(value, Mapping):
            names += [goal for goal in value.values() if isinstance(goal, str)]
    return [str(name) for name in names]


def mentioned(options: LogOptions) -> list[str]:
    """Every column that the user named."""
    return list(dict.fromkeys(given(options, *_NAMING_OPTIONS)))


def as_unit(text: str) -> str | None:
    """The unit that a cell such as "m/s" or "[furlong]" states; "" for a pure number."""
    match = _BRACKETED.fullmatch(text)
    if match and not match[1]:
        text = match[3] or match[4]
    elif not _UNIT.fullmatch(text):
        return None
    return "" if text in ("-", "1") else text


def harmonise(tables: Iterable[Table], options: LogOptions) -> list[Table]:
    """Spell each column as the user did, or else as the first table that has it does."""
    wanted = mentioned(options)
    spellings = set(wanted)
    alike: dict[str, list[str]] = {}
    for name in wanted:
        alike.setdefault(folded(name), []).append(name)
    result = []
    for table in tables:
        table = _split_units(table, wanted)
        free = {name: folded(name) for name in table.columns if name not in spellings}
        uses = Counter(free.values())
        renamed = {
            name: next((each for each in alike.get(key, ()) if each not in table.columns), name)
            for name, key in free.items()
            if uses[key] == 1
        }
        for name, key in free.items():
            if renamed.get(name, name) == name:
                spellings.add(name)
                alike.setdefault(key, []).append(name)
        columns = {renamed.get(name, name): column for name, column in table.columns.items()}
        result.append(replace(table, columns=columns))
    return result


def _split_units(table: Table, wanted: list[str]) -> Table:
    """Read "level [m]" as a level in m. If the user writes names with their units, those stay."""
    split = {name: _name_and_unit(name) for name in table.columns}
    with_units = [name for name, (stem, _) in split.items() if stem != name]
    whole = any(find(name, with_units) for name in wanted)
    uses = Counter(stem for stem, _ in split.values())
    columns = {}
    for name, (stem, unit) in split.items():
        column = table.columns[name]
        shortened = uses[stem] == 1 and (not whole or find(stem, wanted))
        columns[stem if shortened else name] = replace(column, unit=column.unit or unit)
    return replace(table, columns=columns)


def _name_and_unit(name: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(name)
    if not match or not match[1] or (inside := match[3] or match[4]).isdigit():
        return name, ""
    unit = as_unit(f"[{inside}]" if match[2] and match[3] else inside)
    return (name, "") if unit is None else (match[1], unit)
