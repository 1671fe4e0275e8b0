"""Source text as statements, one to a line, and the names, numbers and words within them."""

import ast
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr, substitute
from skillclone.expr.parsing import parse

# These patterns are for masked text, in which all that is quoted has become underscores.
NAME = r"(?:`_+`|[^\W\d]\w*)"
WORD = r"(?:'_*'|\"_*\")"
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
# An unclosed quote runs to the end of the line, or each would be followed there in vain.
_QUOTED = re.compile(
    r"""`(?:[^`]|``)*+`?|(?<!\w)(?:'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|#.*|\s+"""
)
_SHOWN = 60  # characters of a line, in a message


@dataclass(frozen=True)
class Line:
    """One statement. `note` is the last comment above it, and `remark` the comment beside it."""

    number: int
    text: str
    note: str = ""
    remark: str = ""

    def match(self, pattern: str) -> tuple[str, ...] | None:
        """The groups of `pattern`, if it spans the line. See `match`."""
        return match(pattern, self.text)


def lines_of(text: str) -> Iterator[Line]:
    """The statements, without comments, and with each run of blanks as one space."""
    note = ""
    for number, found in enumerate(_LINE.finditer(text), 1):
        code, remark = _without_comment(found[1])
        if code:
            yield Line(number, code, note, remark)
        note = "" if code else remark or note


def _without_comment(line: str) -> tuple[str, str]:
    start = next((m.start() for m in _QUOTED.finditer(line) if m[0][0] == "#"), len(line))
    code = _QUOTED.sub(lambda m: " " if m[0].isspace() else m[0], line[:start])
    return code.strip(), line[start + 1 :].strip()


def masked(text: str) -> str:
    """`text` with underscores for all that is quoted, so that none of it passes for syntax."""
    return _QUOTED.sub(lambda m: m[0][0] + "_" * (len(m[0]) - 2) + m[0][1:][-1:], text)


def match(pattern: str, text: str) -> tuple[str, ...] | None:
    """The groups of `pattern`, if it spans the masked `text`. One that took no part is empty."""
    found = re.fullmatch(pattern, masked(text))
    return found and tuple(text[slice(*span)].strip() for span in found.regs[1:])


def outermost(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """Where `pattern` occurs outside all brackets and quotes."""
    depth = 0
    for found in re.finditer(rf"[()]|{pattern}", masked(text)):
        if found[0] in ("(", ")"):
            depth += 1 if found[0] == "(" else -1
        elif not depth:
            yield found


def items(text: str) -> list[str]:
    """The parts of a list with commas."""
    commas = [-1, *(found.start() for found in outermost(",", text))]
    ends = [*commas[1:], len(text)]
    return [text[a + 1 : b].strip() for a, b in zip(commas, ends, strict=True)] if text else []


def number(text: str) -> float:
    if not (re.fullmatch(NUMBER, text) and math.isfinite(float(text))):
        raise ControllerError(f"{shown(text)} is not a finite number.")
    return float(text)


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(number, items(text)))


def word(text: str) -> str:
    """The text of a string in quotes, with its escapes as Python writes them."""
    if match(f"({WORD})", text):
        try:
            with warnings.catch_warnings(action="ignore"):
                node = ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError):
            node = None
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
    raise ControllerError(f"{shown(text)} is not a word in quotes, such as 'open'.")


def shown(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...")


@dataclass
class Reader:
    """The statements in order, with the names that they may use.

    Attributes:
        blamed: The number of the line that an error would be in.
        known: The names that rules may read, as they are spelled.
        spellings: The real name for each spelling that holds escapes.
    """

    lines: list[Line]
    at: int = 0
    blamed: int = 1
    known: dict[str, None] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)

    @property
    def ahead(self) -> Line | None:
        return self.lines[self.at] if self.at < len(self.lines) else None

    def sees(self, pattern: str) -> bool:
        return self.ahead is not None and self.ahead.match(pattern) is not None

    def take(self, pattern: str) -> tuple[str, ...] | None:
        """If the next line matches, pass it and return the groups."""
        if self.ahead is None or (groups := self.ahead.match(pattern)) is None:
            return None
        self.at, self.blamed = self.at + 1, self.ahead.number
        return groups

    def expect(self, pattern: str, wanted: str) -> tuple[str, ...]:
        if (groups := self.take(pattern)) is None:
            raise self.unexpected(wanted)
        return groups

    def unexpected(self, wanted: str) -> ControllerError:
        if self.ahead is None:
            return ControllerError(f"The text ends, but should go on with {wanted}.")
        self.blamed = self.ahead.number
        return ControllerError(f"Expected {wanted}, but found {shown(self.ahead.text)}.")

    def name(self, text: str) -> str:
        return self._real(spelled(text))

    def expr(self, text: str) -> Expr:
        return substitute(parse(text, self.known), self._real)

    def _real(self, spelling: str) -> str:
        return self.spellings.get(spelling, spelling)


def spelled(text: str) -> str:
    """A name without its backticks."""
    if not match(f"({NAME})", text):
        raise ControllerError(f"{shown(text)} is no name. Put odd names in `backticks`.")
    return text[1:-1].replace("``", "`") if text[0] == "`" else text
