"""The stated limits on logs, checked before anything large is unpacked or built."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skillclone import limits
from skillclone.errors import LogError

TOP_BYTES = 2**19

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read_bytes(path: Path) -> bytes:
    """The content of a file, decompressed if need be."""
    size = path.stat().st_size
    check_unpacked(size, size)
    with path.open("rb") as file:
        head = file.peek(8)
        opener = next((each for magic, each in _OPENERS.items() if head.startswith(magic)), None)
        content: bytes = (opener(file) if opener else file).read(_most_bytes(size) + 1)
    check_unpacked(len(content), size)
    return content


def top_of_long_text(path: Path) -> bytes | None:
    """The first lines of a long file of plain text. For any other file, None."""
    size = path.stat().st_size
    check_unpacked(size, size)
    if size <= TOP_BYTES:
        return None
    with path.open("rb") as file:
        top = file.read(TOP_BYTES).rpartition(b"\n")[0]
    plain = b"\0" not in top and not top.startswith(tuple(_OPENERS))
    return top if plain and top.count(b"\n") > limits.LOG_PREAMBLE_LINES + 100 else None


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > limits.LOG_BYTES:
        raise LogError(
            f"It holds more than the {limits.LOG_BYTES >> 20:,} MB that a log may have. "
            "Split it, or keep a part."
        )
    if unpacked > _most_bytes(packed):
        raise LogError(
            f"It unpacks to more than {limits.LOG_UNPACKING_RATIO} times its size, "
            "which is the limit. If it is a real log, save it uncompressed."
        )


def check_shape(rows: float, columns: int) -> None:
    if columns > limits.LOG_COLUMNS:
        raise LogError(f"A log may have {limits.LOG_COLUMNS:,} columns at most, not {columns:,}.")
    if rows * columns > limits.LOG_CELLS:
        raise LogError(
            f"A log may have {limits.LOG_CELLS:,} cells at most, "
            f"not {rows:,.0f} rows of {columns:,}."
        )


def _most_bytes(packed: int) -> int:
    allowed = max(limits.LOG_UNPACKED_FREELY, packed * limits.LOG_UNPACKING_RATIO)
    return min(allowed, limits.LOG_BYTES)
