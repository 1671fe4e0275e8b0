"""Named cells to a table: what text files, workbooks and data frames have in common."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from skillclone import limits
from skillclone.errors import LogError
from skillclone.logs.formats.cells import decimal_mark, texts_among, tidy, to_column
from skillclone.logs.formats.layout import Layout, NoTableError
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import folded, given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Cells, Column, Table
from skillclone.wording import listed

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|average|avg|mean|median|min(imum)?|max(imum)?|count|std ?(dev)?"
    r"|summe|gesamt|mittelwert|somme|moyenne|totale|totaal|合计):?",
    re.IGNORECASE,
)
_MOST_SUMMARY_ROWS = 6
_FEWEST_SUMMED = 5
_MOST_WORDS = 1_000


def from_grid(
    origin: str,
    layout: Layout,
    grid: list[Cells],
    options: LogOptions,
    notes: Notes,
    mark: str | None = None,
) -> Table:
    """The table whose columns of cells are `grid`. `mark` is the decimal mark, if already seen."""
    notes.count("Skipped", layout.skipped, "line", "of titles or remarks around the header")
    filled = [not pd.isna(cells[0]) or pd.notna(cells).any() for cells in grid]
    header = layout.header + [""] * (len(grid) - len(layout.header))
    kept = [at for at in range(len(grid)) if filled[at] or header[at]]
    names = [header[at] for at in kept]
    if stated := given(options, "names"):
        names = stated_names(stated, len(kept))
    elif not layout.header:
        names = default_names(len(kept))
        notes.add("There is no header, so the columns are c0, c1, ... Name them with --names.")
    elif any(filled[len(layout.header) :]):
        raise LogError(
            f"Its rows have {len(grid)} cells but its header has {len(layout.header)}. "
            "Give every column's name with --names, and check for unquoted decimal commas."
        )
    units = dict(zip_longest(range(len(grid)), layout.units, fillvalue=""))
    cells = [grid[at] for at in kept]
    grid.clear()  # so that each column is freed as it is converted
    table = from_cells(origin, names, cells, options, notes, mark)
    if len(table.columns) == len(kept):
        columns = zip(table.columns.items(), kept, strict=True)
        table = replace(
            table, columns={n: replace(c, unit=c.unit or str(units[at])) for (n, c), at in columns}
        )
    _check_one_table(table)
    return _without_blank_rows(table)


def from_cells(
    origin: str,
    names: Sequence[str],
    grid: list[Any],
    options: LogOptions,
    notes: Notes,
    mark: str | None = None,
) -> Table:
    """The table with these names and columns of cells. It empties `grid`."""
    check_shape(1, len(grid))
    names = [tidy(name) for name in names]
    unnamed = [bool(_UNNAMED.fullmatch(name)) for name in names]
    for at in compress(range(len(names)), unnamed):
        names[at] = "index" if at == 0 and "index" not in names else f"c{at}"
    flat = []
    for at, name in enumerate(names):
        # A nameless first column is a row index; so is one that pandas has already read as such.
        index = unnamed[at] and all(unnamed[:at])
        flat += [(*part, index) for part in flatten(name, grid[at], notes)]
    grid.clear()
    if repeated := [name for name, uses in Counter(f[0] for f in flat).items() if uses > 1]:
        raise LogError(f"It has two columns named {repeated[0]!r}. Rename or remove one.")
    stated = options.get("decimal")
    mark = (
        stated or mark or decimal_mark(text for _, cells, _ in flat for text in texts_among(cells))
    )
    columns = {}
    while flat:
        name, cells, index = flat.pop(0)
        columns[name] = replace(to_column(name, cells, stated, mark), bookkeeping=index)
    table = Table(origin, columns)
    if not len(table):
        raise NoTableError("It is empty.")
    check_shape(len(table), len(columns))
    return table


def flatten(name: str, cells: Any, notes: Notes) -> Iterator[tuple[str, Cells]]:
    """A column's scalar parts: `name_0`, `name_1`, ... of a vector, and `name.key` of a mapping."""
    if isinstance(cells, Mapping):
        for key, part in cells.items():
            yield from flatten(f"{name}.{key}" if name else str(key), part, notes)
    elif cells.ndim > 1:
        if (size := int(np.prod(cells.shape[1:]))) > limits.VECTOR_PARTS:
            notes.add(f"Left out {name!r}, which has more than {limits.VECTOR_PARTS} parts.")
            return
        for at, part in enumerate(cells.reshape(len(cells), size).T):
            yield from flatten(f"{name}_{at}", part, notes)
    elif cells.dtype.kind == "O" and (nested := _nested(cells)) is not None:
        yield from flatten(name, nested, notes)
    else:
        yield name, cells


def stated_names(names: list[str], count: int) -> list[str]:
    if len(names) == 1 < count:
        names = [name.strip() for name in names[0].split(",")]
    if len(names) != count:
        raise LogError(f"It has {count} columns, but --names gives {len(names)}.")
    return names


def default_names(count: int) -> list[str]:
    return [f"c{at}" for at in range(count)]


def without_summary(table: Table, notes: Notes) -> Table:
    """Without the totals, averages and the like that people add below a table."""
    end = len(table)
    while end > max(1, len(table) - _MOST_SUMMARY_ROWS):
        columns = [column.take(slice(end)) for column in table.columns.values()]
        if not (any(map(_ends_in_label, columns)) or _ends_in_sums(columns)):
            break
        end -= 1
    notes.count("Left out", len(table) - end, "row", "of totals below the table")
    return table.take(slice(end))


def _ends_in_label(column: Column) -> bool:
    if column.words is None or not _SUMMARY.fullmatch(str(column.words[-1])):
        return False
    return not (column.words[:-1] == column.words[-1]).any()


def _ends_in_sums(columns: list[Column]) -> bool:
    ends = [c.numbers for c in columns if np.isfinite(c.numbers[-1]) and c.numbers[-1] != 0]
    if len(columns[0].numbers) <= _FEWEST_SUMMED:
        return False
    outlying = [x for x in ends if abs(x[-1]) > 2 * np.abs(x[-1 - _FEWEST_SUMMED : -1]).mean()]
    sums = sum(abs(np.nansum(x[:-1]) - x[-1]) <= 1e-4 * abs(x[-1]) for x in outlying)
    return bool(sums >= 2 or (sums == 1 and len(ends) < len(columns) and len(ends) <= 2))


def _check_one_table(table: Table) -> None:
    """A header may be repeated further down, but not changed: the columns would be mixed up."""
    worded = {name: c.words for name, c in table.columns.items() if c.words is not None}
    names = {folded(name) for name in table.columns}
    for name, words in worded.items():
        named = [word for word in words.categories[:_MOST_WORDS] if folded(word) in names]
        if not named or table.columns[name].is_text:
            continue
        for row in np.flatnonzero(words.isin(named)[:-2]):
            cells = {n: each[row] for n, each in worded.items() if isinstance(each[row], str)}
            changed = any(folded(str(cell)) != folded(n) for n, cell in cells.items())
            if changed and len(cells) > max(1, len(names) / 2):
                raise LogError(
                    f"A second table, headed {listed(cells.values())}, starts after {row:,} rows. "
                    "Give each table a file or a sheet of its own."
                )


def _without_blank_rows(table: Table) -> Table:
    rows = None
    for column in table.columns.values():
        rows = np.flatnonzero(column.blank) if rows is None else rows[column.take(rows).blank]
    if rows is None or not len(rows):
        return table
    return table.take(np.delete(np.arange(len(table)), rows))


def _nested(cells: Cells) -> Mapping[str, Cells] | Cells | None:
    """Cells that hold mappings as a mapping of cells, and cells that hold lists as a matrix."""
    lazily = map(cells.__getitem__, range(len(cells)))  # iterating would convert them all
    first = next((cell for cell in lazily if pd.isna(cell) is not True), None)
    if isinstance(first, Mapping):
        records = [cell if isinstance(cell, Mapping) else {} for cell in cells]
        return {str(key): part.to_numpy() for key, part in pd.DataFrame(records).items()}
    if isinstance(first, str) and re.fullmatch(r"\[[-+\d.eE,\s]+\]", first):
        rows = [re.findall(r"[^\[\],\s]+", cell) if isinstance(cell, str) else [] for cell in cells]
    elif isinstance(first, list | tuple | np.ndarray):
        rows = [c if isinstance(c, list | tuple) or np.ndim(c) else [] for c in cells]
    else:
        return None
    sizes = np.array([len(row) for row in rows])
    size = int(np.bincount(sizes[sizes > 0], minlength=1).argmax())
    if size > limits.VECTOR_PARTS:
        return np.empty((0, size))
    # A list of another length is a bad cell: nothing says which of its parts is which.
    return pd.DataFrame(
        [list(row) if len(row) == size else [None] * size for row in rows]
    ).to_numpy()
