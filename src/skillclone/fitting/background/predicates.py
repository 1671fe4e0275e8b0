"""Predicates: named expressions over typed parameters, such as `near(A, B) = abs(A - B) < 0.1`.

One whose body is a test adds a Boolean feature. Any other is a determinate literal, and adds a
variable. A parameter's type may be stated, as in `energy(H: height, V: speed) = ...`. Parameters
that the body adds, subtracts or compares must share a type, unless both types are stated.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skillclone.encoding import decode
from skillclone.errors import ExpressionError, OptionError, unknown
from skillclone.expr.nodes import Expr, names_in
from skillclone.expr.parsing import parse
from skillclone.files import PathLike

MOST_PARAMETERS = 6
MOST_FILE_BYTES = 100_000

BUILT_IN = {
    "leq": "leq(A, B) = A <= B",
    "diff": "diff(A, B) = A - B",
    "sum": "sum(A, B) = A + B",
    "product": "product(A, B) = A*B",
    "ratio": "ratio(A, B) = A/B",
    "magnitude": "magnitude(A) = abs(A)",
}

_QUOTED = r"`(?:[^`]|``)+`"
_DEFINITION = re.compile(rf"\s*([^\W\d]\w*)\s*\(((?:{_QUOTED}|[^()`])*+)\)\s*=(?!=)(.*)", re.DOTALL)
_ITEM = re.compile(rf"(?:{_QUOTED}|[^,`])+")
_PARAMETER = re.compile(rf"([^\W\d]\w*)(?:\s*:\s*({_QUOTED}|[^`:]+))?")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^#])*+")


@dataclass(frozen=True)
class Predicate:
    """`types` holds each parameter's stated type, or None."""

    name: str
    parameters: tuple[str, ...]
    types: tuple[str | None, ...]
    body: Expr


def read_predicates(
    sources: Iterable[str | PathLike], columns: Collection[str] = ()
) -> tuple[Predicate, ...]:
    """Each source is a built-in's name, a definition, or a file with one of those on each line.

    In a file, `#` starts a comment. Besides its parameters, a body may read the `columns`.
    """
    predicates: dict[str, Predicate] = {}
    for source in sources:
        for predicate in _read_source(source, columns):
            if predicates.setdefault(predicate.name, predicate) != predicate:
                raise OptionError(f"The predicate {predicate.name!r} is defined in two ways.")
    return tuple(predicates.values())


def _read_source(source: str | PathLike, columns: Collection[str]) -> Iterator[Predicate]:
    # Unlike Path.is_file, this does not raise on text that is too long to be a path.
    if isinstance(source, str) and (source in BUILT_IN or not os.path.isfile(source)):  # noqa: PTH113
        yield _read_predicate(source, columns)
        return
    for number, line in enumerate(_read_file(Path(source)).splitlines(), 1):
        if (code := _BEFORE_COMMENT.match(line)) and code[0].strip():
            try:
                yield _read_predicate(code[0], columns)
            except (OptionError, ExpressionError) as error:
                raise type(error)(f"{source}, line {number}: {error}") from None


def _read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MOST_FILE_BYTES:
        raise OptionError(f"{path} is over the {MOST_FILE_BYTES:,} bytes that predicates may take.")
    text, _ = decode(content)
    if "\0" in text:
        raise OptionError(f"{path} is not text. Save it as UTF-8.")
    return text


def _read_predicate(text: str, columns: Collection[str]) -> Predicate:
    text = text.strip()
    definition = _DEFINITION.fullmatch(BUILT_IN.get(text, text))
    if not definition:
        raise OptionError(
            f"{unknown('predicate or file', text[:200], BUILT_IN)} "
            "Or define one, as in 'near(A, B) = abs(A - B) < 0.1'."
        )
    name, listed, body = definition.groups()
    types: dict[str, str | None] = {}
    for item in map(str.strip, _ITEM.findall(listed)):
        parameter = _PARAMETER.fullmatch(item)
        if not parameter or parameter[1] in types:
            raise OptionError(f"Each parameter of {name} needs its own name, as in A or A: type.")
        kind = parameter[2]
        types[parameter[1]] = kind[1:-1].replace("``", "`") if kind and kind[0] == "`" else kind
    if not 1 <= len(types) <= MOST_PARAMETERS:
        raise OptionError(f"{name} must have from 1 to {MOST_PARAMETERS} parameters.")
    expr = parse(body.strip(), dict.fromkeys([*types, *columns]))
    if unused := [each for each in types if each not in names_in(expr)]:
        raise OptionError(f"{name} does not use its parameter {unused[0]}. Use it or remove it.")
    return Predicate(name, tuple(types), tuple(types.values()), expr)
