"""Spreadsheets. Each sheet that holds a part of the log is read like a file of its own."""

import datetime
import io
import re
import zipfile
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from skillclone import limits
from skillclone.errors import LogError, unknown
from skillclone.logs.formats.cells import tidy
from skillclone.logs.formats.grids import from_grid
from skillclone.logs.formats.layout import TOP_ROWS, NoTableError, find_layout
from skillclone.logs.formats.sizes import check_unpacked
from skillclone.logs.names import find, harmonise, mentioned
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table
from skillclone.wording import listed

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_BYTES_A_CELL = 32
_DAY_ZERO = datetime.datetime(1899, 12, 31)


def read_workbook(origin: str, content: bytes, options: LogOptions, notes: Notes) -> list[Table]:
    _check_extent(content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = workbook.sheet_names
        if (asked := options.get("sheet")) is not None:
            if (sheet := find(str(asked), sheets)) is None:
                raise LogError(unknown("sheet", asked, sheets))
            sheets = [sheet]
        grids = {
            sheet: workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
            for sheet in sheets
        }
    except CalamineError as error:
        raise LogError(f"It is damaged, or is not a workbook: {error}.") from error
    tables = {}
    for sheet, rows in grids.items():
        try:
            where = f"{origin}, sheet {sheet}" if len(sheets) > 1 else origin
            tables[sheet] = _read_sheet(where, rows, options, notes)
        except NoTableError:
            continue
    if not tables:
        raise NoTableError("It is empty, or has no sheet with rows of numbers.")
    kept = _sheets_of_the_log(tables, options)
    if skipped := [sheet for sheet in sheets if sheet not in kept and grids[sheet]]:
        notes.add(f"Skipped sheets that are no part of the log: {listed(skipped)}.")
    return [tables[sheet] for sheet in kept]


def _read_sheet(origin: str, rows: list[list[Any]], options: LogOptions, notes: Notes) -> Table:
    top = [[_shown(cell) for cell in row] for row in rows[:TOP_ROWS]]
    layout = find_layout(top, mentioned(options))
    cells = np.array(rows[layout.start :], dtype=object)
    cells[cells == ""] = None
    for column in cells.T:
        if isinstance(column[0], datetime.time):
            column[:] = [_past_midnight(cell) for cell in column]
    return from_grid(origin, layout, list(cells.T), options, notes)


def _past_midnight(cell: Any) -> Any:
    """A cell among times of day. Past 24 hours, a spreadsheet makes them dates early in 1900."""
    if not isinstance(cell, datetime.date) or cell.year > _DAY_ZERO.year + 1:
        return cell
    return datetime.datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO


def _shown(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return f"{cell:.15g}" if isinstance(cell, float) else tidy(str(cell))


def _sheets_of_the_log(tables: dict[str, Table], options: LogOptions) -> list[str]:
    """Those with a column that the user named or, failing that, one of the longest sheet's."""
    named = dict(zip(tables, harmonise(tables.values(), options), strict=True))

    def sharing(names: list[str]) -> list[str]:
        return [sheet for sheet, table in named.items() if table.columns.keys() & set(names)]

    return sharing(mentioned(options)) or sharing(list(max(named.values(), key=len).columns))


def _check_extent(content: bytes) -> None:
    """A sheet is unpacked as a full rectangle, so one stray cell far away can make it huge."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    cells = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last:
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(last[1][::-1]))
                try:
                    check_unpacked(columns * int(last[2]) * _BYTES_A_CELL, len(content))
                except LogError:
                    raise LogError(
                        f"A sheet reaches to cell {(last[1] + last[2]).decode()}, which is past "
                        "the limit on size. Delete the stray cells, or save it as CSV."
                    ) from None
                cells += columns * int(last[2])
    if cells > limits.WORKBOOK_CELLS:
        raise LogError(
            f"A workbook may have {limits.WORKBOOK_CELLS:,} cells at most, not {cells:,}. "
            "Save it as CSV."
        )
