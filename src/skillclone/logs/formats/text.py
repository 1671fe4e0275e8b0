"""Delimited text. This finds the separator and the table's start; pandas does the parsing."""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skillclone.encoding import decode
from skillclone.errors import LogError
from skillclone.logs.formats.cells import decimal_mark, is_stamp, is_value, tidy
from skillclone.logs.formats.grids import from_grid
from skillclone.logs.formats.layout import TOP_ROWS, Layout, Row, body_of, find_layout
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import given, mentioned
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Cells, Table

_SEPARATORS = "\t;|, "  # the earlier wins a tie
_LONGEST_LINE = 2**20
_LONG_FILE = 2**19  # bytes; given the path of one, pandas reads it on several cores
_LINES_COMPARED = 12
_OPEN_POINT = re.compile(r"-?\d+\.\d{3}")


def read_text(
    origin: str, content: bytes, options: LogOptions, notes: Notes, *, path: Path | None = None
) -> Table:
    """The table in `content`. `path`, if given, is a file with that very content."""
    text, is_utf8 = decode(content)
    if not is_utf8:
        content, path = text.encode(), None
    del text
    if _is_binary(content[:_LONGEST_LINE]):
        raise LogError(
            "It is not text, nor another known format. If it is UTF-16, it lacks the byte-order "
            "mark that says so: save it as UTF-8."
        )
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    lines = list(islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), TOP_ROWS))
    if any(len(line) == _LONGEST_LINE for line in lines):
        raise LogError(f"A line may have {_LONGEST_LINE:,} characters at most.")
    compared = [line for line in lines if re.search(r"\d", line)][-_LINES_COMPARED:]
    separator = max(_SEPARATORS, key=lambda each: _share_of_values(compared, each))
    rows = _split(lines, separator)
    layout = find_layout(rows, mentioned(options))
    body = body_of(rows[layout.start :])
    if separator == " " and layout.header and not given(options, "names"):
        layout = _realigned(layout, body[-1])
    check_shape(len(content) * len(lines) / sum(map(len, lines)) / 2, layout.width)
    mark = options.get("decimal") or decimal_mark(cell for row in body for cell in row)
    width = max(layout.width, len(rows[layout.start]))

    def parse(as_text: bool, **extra: Any) -> list[Cells]:
        stream.seek(0)
        kinds: dict[Any, Any] = dict.fromkeys(_wordy(body), "category")
        kinds |= dict.fromkeys(range(width) if as_text else (), object)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path if path and len(content) > _LONG_FILE else stream,
                encoding="utf-8-sig",
                compression=None,
                skiprows=layout.start,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=kinds or None,
                decimal="," if mark == "," != separator else ".",
                skipinitialspace=any(f"{separator} " in line for line in lines),
                keep_default_na=False,  # "None" may be an action
                na_values=[""],
                **extra,
            )
        return [_cells(column) for _, column in frame.items()]

    def cells(as_text: bool) -> list[Cells]:
        try:
            return parse(as_text)
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            if "Expected" not in str(error):
                raise LogError("A quotation mark in it is never closed.") from error
            return parse(as_text, engine="python", on_bad_lines=lambda row: _overlong(row, width))

    # 1.234 must stay text wherever it may be a thousand and pandas cannot be told so.
    grid = cells(as_text=mark == separator or (not mark and separator in ";\t"))
    if not mark and any(map(_may_hide_thousands, grid)):
        grid = cells(as_text=True)
    if mark is None and separator == ";" and any(map(_OPEN_POINT.fullmatch, chain(*body))):
        notes.add("Unless the log shows otherwise, 1.234 has decimals. If not, use --decimal ,")
    return from_grid(origin, layout, grid, options, notes, mark)


def _is_binary(top: bytes) -> bool:
    return 4 * top.count(b"\0") > len(top)


def _may_hide_thousands(cells: Cells) -> bool:
    """Whether a column holds fractions, though its values in the hundreds are nearly all whole."""
    if cells.dtype.kind != "f":
        return False
    hundreds = cells[(np.abs(cells) >= 100) & (np.abs(cells) < 1000)]
    return bool(len(hundreds) and (hundreds % 1 == 0).mean() > 0.9 and (cells % 1 > 0).any())


def _split(lines: Iterable[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [list(map(tidy, row)) or [""] for row in reader]


def _share_of_values(lines: list[str], separator: str) -> float:
    """How well `separator` parts the better half of the lines, as the rest may be titles."""
    rows = [[cell for cell in row if cell] for row in _split(lines, separator) if len(row) > 1]
    shares = sorted((sum(map(is_value, row)) / len(row) for row in rows if row), reverse=True)
    # Spaces also part words, and dates from times, so they must do clearly better.
    return sum(shares[: max(1, len(lines) // 2)]) * (0.9 if separator == " " else 1)


def _wordy(body: list[Row]) -> list[int]:
    """Columns of a few words, which pandas reads quickest as categories."""
    columns = enumerate(map(set, zip(*body, strict=False)))
    return [at for at, cells in columns if 1 < len(cells) < 9 and not any(map(is_value, cells))]


def _cells(column: "pd.Series[Any]") -> Cells:
    """The column's own array, as a copy would cost a good part of the time that parsing did."""
    if not isinstance(column.dtype, np.dtype):
        return column.array
    cells = column.to_numpy()
    with suppress(ValueError):
        cells.flags.writeable = True
    return cells


def _overlong(cells: list[str], width: int) -> list[str]:
    """A line with cells to spare is a bad row, as nothing says which cells have slipped."""
    return ["too many cells"] * width if any(cells[width:]) else cells[:width]


def _realigned(layout: Layout, row: Row) -> Layout:
    """Spaces also part a name from its unit, and a date from its time of day."""
    header: Row = []
    for cell in layout.header:
        if header and cell.startswith(("[", "(")):
            header[-1] += f" {cell}"
        else:
            header.append(cell)
    if len(header) == len(row) - 1 and all(map(is_stamp, row[:2])):
        header.insert(0, f"{header[0]} date")
    if len(header) > len(row):
        raise LogError(
            f"Its header has {len(header)} words but its rows have {len(row)} cells. "
            "Give the columns' names with --names."
        )
    return replace(layout, header=header, width=len(row))
