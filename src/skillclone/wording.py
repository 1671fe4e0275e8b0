"""Plain text for people: counts, lists, bullets and tables."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

_WIDTH = 100
_MOST_NAMES = 8


def printable(text: str) -> str:
    """`text` with line breaks and control characters written as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[object], most: int = _MOST_NAMES) -> str:
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def joined(parts: Sequence[str]) -> str:
    """The parts as a list in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def bulleted(sentences: Iterable[str]) -> Iterator[str]:
    """The lines of a list with an item for each sentence. An option's name is never split."""
    wrapper = textwrap.TextWrapper(
        _WIDTH, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
    )
    for sentence in sentences:
        yield from wrapper.wrap(printable(sentence))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines, in columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
