"""Where a table lies among titles, descriptions and units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from skillclone import limits
from skillclone.errors import LogError
from skillclone.logs.formats.cells import is_fault, is_stamp, is_value
from skillclone.logs.formats.sizes import check_shape
from skillclone.logs.names import as_unit, folded

Row = list[str]

_BODY_ROWS = 30
_STEADY_ROWS = 3
TOP_ROWS = limits.LOG_PREAMBLE_LINES + 2 * _BODY_ROWS


class NoTableError(LogError):
    """A file or sheet holds no table at all."""


@dataclass(frozen=True)
class Layout:
    """`header` and `units` are empty if absent. `skipped` counts the other rows above `start`."""

    header: Row
    units: Row
    start: int
    width: int
    skipped: int


def body_of(rows: Sequence[Row]) -> list[Row]:
    """The last of the top rows, which show what the table's own rows look like."""
    return [row for row in rows if any(row)][-_BODY_ROWS:]


def find_layout(rows: Sequence[Row], wanted: Sequence[str]) -> Layout:
    """Lay out a table from its first `TOP_ROWS` rows. `wanted` holds the user's names."""
    check_shape(1, max(map(_extent, rows), default=0))
    body = [row for row in body_of(rows) if any(map(is_value, row))]
    if not body:
        raise NoTableError(
            "It is empty, or has no rows of numbers "
            f"within its first {limits.LOG_PREAMBLE_LINES} lines."
        )
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    valued = [
        at
        for at, cells in enumerate(zip(*body, strict=True))
        if 2 * sum(map(is_value, cells)) > sum(map(bool, cells))
    ]
    used = max(map(_extent, body))
    margin = min(_margin(row) for row in body)
    steady = _first_steady_row(rows, valued)
    known = set(map(folded, wanted))
    candidates = [at for at in range(steady) if _could_be_header(rows[at], used - margin, valued)]
    # The user's names mark a header wherever it is, even below a block of numbers.
    candidates += islice((at for at, row in enumerate(rows) if _names_in(row, known, valued)), 1)
    header = max(candidates, key=lambda at: _header_rank(rows, at, used, known), default=None)
    if header is None and _counts_columns(rows):
        header = 0
    below = 0 if header is None else header + 1
    steady = below + _first_steady_row(rows[below:], valued)
    units = next((at for at in range(below, steady) if _holds_units(rows[at])), None)
    first = below if units is None else units + 1
    names = [] if header is None else _uncommented(rows[header])
    width = max(width, _extent(names))
    start = next(
        (
            at
            for at in range(first, len(rows))
            if _extent(rows[at]) <= width
            and any(map(is_value, _at(rows[at], valued) if valued else rows[at]))
            and (header is not None or at >= steady or is_value(rows[at][0]))
        ),
        None,
    )
    if start is None:
        raise NoTableError("It has a header but no rows of numbers.")
    skipped = sum(any(rows[at]) for at in range(start) if at not in (header, units))
    stated = [] if units is None else _units(rows[units])
    return Layout(names, stated, start, width, skipped)


def _first_steady_row(rows: Sequence[Row], valued: list[int]) -> int:
    """The first of several rows in a run that hold values, and only values, where values belong."""
    run: list[int] = []
    for at, row in enumerate(rows):
        if any(row):
            cells = [cell for cell in _at(row, valued) if cell]
            steady = 2 * len(cells) > len(valued) and all(map(is_value, cells))
            run = [*run, at] if steady else []
        if len(run) == _STEADY_ROWS:
            return run[0]
    return run[0] if run else len(rows)


def _could_be_header(row: Row, width: int, valued: list[int]) -> bool:
    cells = [cell for cell in row if cell]
    if 2 * len(cells) <= width or any(map(is_stamp, _at(row, valued))):
        return False
    # Names may be numbers, but not all of them.
    return not is_value(cells[0]) or any(
        any(map(str.isalpha, cell)) and not is_value(cell) and not is_fault(cell)
        for cell in _at(row, valued)
    )


def _names_in(row: Row, known: set[str], valued: list[int]) -> bool:
    words = [cell for cell in _at(row, valued) if cell[:1].isalpha()]
    return len(words) > 1 and not known.isdisjoint(map(folded, words))


def _header_rank(rows: Sequence[Row], at: int, width: int, known: set[str]) -> tuple[float, ...]:
    """A header has the names asked for, and one terse and distinct name for each column."""
    row = _uncommented(rows[at])
    words = [cell for cell in row if cell and not is_value(cell)]
    stems = {folded(cell.split("[")[0].split("(")[0]) for cell in row}
    return (
        len(known & (stems | set(map(folded, row)))),
        not (at > 0 and _holds_units(row) and _extent(rows[at - 1]) >= width),
        min(len(set(words)) + (not row[0]), width) - (_extent(row) > width + 1) / 2,
        min(len(set(words)), width + 1),
        at + 1 < len(rows) and any(rows[at + 1]),
        -round(sum(" " in word or word.endswith(":") for word in words) / max(len(words), 1)),
        # Descriptions come below the names, and "key, value" lines above them.
        at if width <= 2 else -at,
    )


def _counts_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is 0, 1, 2, ..., as pandas heads columns that have no names."""
    cells = [cell for cell in rows[0] if cell]
    counting = len(cells) > 1 and cells == [str(at) for at in range(len(cells))]
    fractions = [cell for row in rows[1:4] for cell in row[:2] if "." in cell]
    return counting and (not rows[0][0] or len(fractions) > 3)


def _holds_units(row: Row) -> bool:
    cells = [cell for cell in row if cell and not is_value(cell)]
    if cells and folded(cells[0]).rstrip(":") in ("unit", "units"):
        return True
    found = sum(as_unit(cell) is not None for cell in cells)
    return found > 0 and 2 * found >= len(cells) and {*row} <= {*cells, "", "1"}


def _units(row: Row) -> Row:
    labels = ("unit", "units")
    units = [cell if (unit := as_unit(cell)) is None else unit for cell in _uncommented(row)]
    return ["" if folded(unit).rstrip(":") in labels else unit for unit in units]


def _uncommented(row: Row) -> Row:
    first = row[0].removeprefix("#").removeprefix("% ").strip()
    return [first or row[0], *row[1:]]


def _at(row: Row, places: list[int]) -> Row:
    return [row[at] for at in places if at < len(row)]


def _extent(row: Row) -> int:
    """The length without blanks at the end."""
    return len(row) - _margin(row[::-1])


def _margin(row: Row) -> int:
    return next((at for at, cell in enumerate(row) if cell), len(row))
