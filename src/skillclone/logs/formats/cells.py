"""Cells to columns: numbers as people write them, words and timestamps."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from skillclone.errors import LogError
from skillclone.logs.names import as_unit
from skillclone.logs.table import Cells, Column, as_words
from skillclone.wording import listed

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STAMP = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)|\d{8}[T ]\d\d:?\d\d|\d+ days?,? "
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*\d\d|{_MONTH} +\d\d?,? \d\d|\d+:\d\d"
    r")[-+\d:.,/ TZ_]*(?:[ap]m)? ?(?:[a-z]{1,4}[-+\d: ]*)?",
    re.IGNORECASE,
)
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_MEASURE = re.compile(r"([-+]?[\d.,]*\d) ?([^\d\s.,].{0,9})")
_FAULT = re.compile(
    r"#+|#.*[!?]|#n/?[a-z]( n/a)?|#i/t|#getting_data"  # a spreadsheet's errors, in any language
    r"|[-+]?(nan|inf(inity)?)|n/?a|<na>|null|\?+|err(or)?|bad( input| value| data| quality)?"
    r"|no (data|sample|result)|(calc|comm) fail(ed)?|i/o timeout|too many cells",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\d+[A-Z]")  # batch 2A is no current
_STRAY_CELLS = 2  # so few in another unit are bad cells
_TRUTHS = {"true": 1.0, "false": 0.0}
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")
_SAMPLED = 40
_VOTERS = 5_000


def tidy(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def is_stamp(text: str) -> bool:
    return len(text) < 60 and bool(_STAMP.fullmatch(text))


def is_fault(text: str) -> bool:
    """Whether a cell is what spreadsheets and historians write in place of a value."""
    return bool(_FAULT.fullmatch(text))


def is_value(text: str) -> bool:
    """Whether a cell holds data rather than a name or a remark."""
    if _NUMBERS["."].fullmatch(text):
        return True
    bare = _split_unit(text)[0]
    if _number(bare, ".") is not None or _number(bare, ",") is not None or is_stamp(text):
        return True
    return bool(re.fullmatch(r"\[[-+\d.eE,\s]*\d[.\s]*\]", text)) and text != "[1]"


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark under which more of these cells are numbers. 1,234 speaks for neither."""
    lead = 0
    for text in texts:
        if "," in text or "." in text:
            bare = _split_unit(text.strip())[0]
            lead += (_number(bare, ".") is not None) - (_number(bare, ",") is not None)
    return None if lead == 0 else "." if lead > 0 else ","


def texts_among(cells: Cells) -> list[str]:
    """Enough of the distinct texts to tell how a column writes its numbers."""
    if cells.dtype.kind in "biufmM" or _holds_stamps(cells):
        return []
    return [cell for cell in _spread(pd.unique(cells), _VOTERS) if isinstance(cell, str)]


def to_column(name: str, cells: Cells, stated_mark: str | None, usual_mark: str | None) -> Column:
    """Read every cell; the type is never guessed from the first few.

    The decimal mark is the stated one, else the column's own, else the one usual in its table.
    """
    if cells.dtype.kind in "biuf":
        return Column(cells.astype(float, copy=False))
    if cells.dtype.kind in "mM":
        since = cells.view(cells.dtype.str.replace("M8", "m8"))  # since 1970, if they are dates
        return Column(since / np.timedelta64(1, "s"), unit="s", stamps=True)
    stamps = _holds_stamps(cells)
    if stamps and (times := _plain_stamps(cells)) is not None:
        return to_column(name, times, stated_mark, usual_mark)
    codes, distinct = pd.factorize(cells)
    distinct = distinct.tolist()
    if stamps:
        words = _words(codes, [_text(cell) for cell in distinct])
        return Column(np.full(len(cells), np.nan), words, unit="s", stamps=True)
    texts = {at: _text(cell) for at, cell in enumerate(distinct) if not _is_number(cell)}
    unit = _shared_unit(list(texts.values()))
    mark = stated_mark or decimal_mark(_spread(list(texts.values()), _VOTERS)) or usual_mark
    if mark is None:
        _check_points(name, [text.removesuffix(unit).rstrip() for text in texts.values()])
    # The extra place at the end is where the blanks' code, -1, points.
    numbers = np.array(
        [np.nan if at in texts else c for at, c in enumerate([*distinct, np.nan])], float
    )
    others = [""] * len(distinct)
    for at, text in texts.items():
        bare = text.removesuffix(unit).rstrip()
        if (number := _number(bare, mark or ".")) is None:
            others[at] = text
        elif mark is None and "," in bare and _number(bare, ",") is not None:
            raise LogError(
                f"In column {name!r}, the comma of {text!r} may mark decimals or thousands. "
                "Give the decimal mark with --decimal , or --decimal ."
            )
        else:
            numbers[at] = number
    values = np.full(len(codes), np.nan) if np.isnan(numbers).all() else numbers[codes]
    return Column(values, _words(codes, others) if any(others) else None, unit)


def check_one_unit(name: str, column: Column) -> None:
    """Refuse a column whose cells carry different units, as in "800 mbar" and "1.2 bar"."""
    if column.words is None or column.stamps:
        return
    codes, texts = column.words.codes, column.words.categories
    uses = np.bincount(codes[codes >= 0], minlength=len(texts))
    units = Counter({column.unit: np.count_nonzero(np.isfinite(column.numbers))})
    for text, count in zip(_spread(texts, _VOTERS), _spread(uses, _VOTERS), strict=True):
        if (unit := _split_unit(text)[1]) and not _LABEL.fullmatch(text):
            units[unit] += count
    if len(used := [unit for unit, count in units.items() if count > _STRAY_CELLS]) > 1:
        raise LogError(
            f"The cells of {name!r} have different units: {listed(u or 'none' for u in used)}. "
            "Convert them to one, or leave the column out with --ignore."
        )


def _check_points(name: str, texts: list[str]) -> None:
    """Refuse 987 beside 1.023: a writer of three decimals would have put 987.000."""
    pointed = next((text for text in texts if "." in text and _number(text, ",")), None)
    whole = next((text for text in texts if re.fullmatch(r"[-+]?[1-9]\d{1,2}", text)), None)
    if pointed and whole:
        raise LogError(
            f"In column {name!r}, which also holds {whole}, the point of {pointed!r} may mark "
            "decimals or thousands. Give the decimal mark with --decimal . or --decimal ,"
        )


def _words(codes: Cells, texts: list[str]) -> pd.Categorical:
    """Tidying may have made texts equal, or blank."""
    places, distinct = pd.factorize(np.array([text or None for text in texts], object))
    return as_words(
        codes if len(distinct) == len(texts) else np.append(places, -1)[codes], distinct
    )


def _plain_stamps(cells: Cells) -> Cells | None:
    """The times, if all cells are in ISO 8601. Arrow reads those ten times as fast as pandas."""
    for zone in (None, "UTC"):
        with suppress(pyarrow.ArrowException):
            text = pyarrow.array(cells, from_pandas=True)
            if "string" not in str(text.type):  # among dates, Arrow would drop times of day
                return None
            return text.cast(pyarrow.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    return None


def _number(text: str, mark: str) -> float | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if not _NUMBERS[mark].fullmatch(text):
        if not (negative := _NEGATIVE.fullmatch(text)):
            return _TRUTHS.get(text.lower())
        return _number("-" + (negative[1] or negative[2]).strip(), mark)
    for grouping in " '\u2019" + ("," if mark == "." else "."):
        text = text.replace(grouping, "")
    return float(text.replace(",", "."))


def _split_unit(text: str) -> tuple[str, str]:
    match = _MEASURE.fullmatch(text)
    return (match[1], match[2]) if match and as_unit(match[2]) else (text, "")


def _shared_unit(texts: list[str]) -> str:
    """The unit that most cells carry, as in "12.5 bar"."""
    units = Counter(_split_unit(text)[1] for text in _spread(texts, _SAMPLED))
    return next((unit for unit, uses in units.items() if 2 * uses > units.total()), "")


def _holds_stamps(cells: Cells) -> bool:
    texts = [_text(cell) for cell in _spread(cells, _SAMPLED) if pd.notna(cell) and cell != ""]
    return 2 * sum(map(is_stamp, texts)) > len(texts)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Number | np.bool_) and not isinstance(cell, complex)


def _text(cell: object) -> str:
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return tidy(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))


def _spread(cells: Any, most: int) -> Any:
    return cells[:: len(cells) // most + 1]
