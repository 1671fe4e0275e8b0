"""The stated limits on logs, checked before anything large is unpacked or built."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skillclone import limits
from skillclone.errors import LogError

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}


@contextmanager
def within_memory() -> Iterator[None]:
    """Give the cause and the remedy if logs within the limits still do not fit in memory."""
    try:
        yield
    except MemoryError:
        raise LogError(
            "The logs do not fit in the memory that is free. Read fewer files at once, "
            "or keep only a part of each."
        ) from None


def read_bytes(path: Path) -> bytes:
    """The content of a file, decompressed if need be."""
    size = path.stat().st_size
    check_unpacked(size, size)
    with path.open("rb") as file:
        head = file.peek()
        opener = next((each for magic, each in _OPENERS.items() if head.startswith(magic)), None)
        if size and not opener:  # asking for the most allowed would reserve all of it
            return path.read_bytes()
        content: bytes = (opener(file) if opener else file).read(_most_bytes(size) + 1)
    check_unpacked(len(content), size)
    return content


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
