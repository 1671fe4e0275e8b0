"""Delimited text. This finds the separator and the table's start; pandas does the parsing."""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import charset_normalizer
import pandas as pd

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
_LINES_COMPARED = 12


def decoded(content: bytes) -> io.TextIOWrapper:
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise LogError("It is not text in UTF-8, UTF-16 or Windows-1252, nor another known format.")
    encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    return io.TextIOWrapper(io.BytesIO(content), encoding)


def read_text(origin: str, content: bytes, options: LogOptions, notes: Notes) -> Table:
    stream = decoded(content)
    lines = list(islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), TOP_ROWS))
    if any(len(line) == _LONGEST_LINE for line in lines):
        raise LogError(f"A line may have {_LONGEST_LINE:,} characters at most.")
    compared = [line for line in lines if re.search(r"\d", line)][-_LINES_COMPARED:]
    separator = max(_SEPARATORS, key=lambda each: _share_of_values(compared, each))
    rows, offsets = _split(lines, separator)
    layout = find_layout(rows, mentioned(options))
    body = body_of(rows[layout.start :])
    if separator == " " and layout.header and not given(options, "names"):
        layout = _realigned(layout, body[-1])
    check_shape(len(content) * len(lines) / sum(map(len, lines)) / 2, layout.width)
    mark = options.get("decimal") or decimal_mark(cell for row in body for cell in row)

    def parse(**extra: Any) -> list[Cells]:
        stream.seek(0)
        for _ in range(offsets[layout.start]):
            stream.readline()
        # Until the decimal mark is known, 1.234 must stay text wherever it may be a thousand.
        as_text = range(width) if mark is None and separator in ";\t" else _text_columns(body)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                stream,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=dict.fromkeys(as_text, object),
                decimal="," if mark == "," != separator else ".",
                skipinitialspace=True,
                keep_default_na=False,  # "None" may be an action
                na_values=[""],
                **extra,
            )
        return [frame.pop(at).to_numpy() for at in range(width)]

    width = max(layout.width, len(rows[layout.start]))
    try:
        grid = parse()
    except pd.errors.ParserError as error:
        if "Expected" not in str(error):
            raise LogError("A quotation mark in it is never closed.") from error
        grid = parse(engine="python", on_bad_lines=lambda cells: _overlong(cells, width))
    if mark is None and separator == ";":
        notes.add("Unless a column shows otherwise, a point marks decimals. See --decimal.")
    return from_grid(origin, layout, grid, options, notes, mark)


def _split(lines: Iterable[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, and for each the number of lines before it."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, offsets = [], [0]
    for row in reader:
        rows.append([tidy(cell) for cell in row] or [""])
        offsets.append(reader.line_num)
    return rows, offsets


def _share_of_values(lines: list[str], separator: str) -> float:
    rows = [[cell for cell in row if cell] for row in _split(lines, separator)[0] if len(row) > 1]
    return sum(sum(map(is_value, row)) / len(row) for row in rows if row) * (
        0.9 if separator == " " else 1  # spaces also part words, and dates from times
    )


def _text_columns(body: list[Row]) -> list[int]:
    """Columns of timestamps, which are quickest left as plain objects."""
    return [at for at, cell in enumerate(body[0]) if is_stamp(cell)]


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
