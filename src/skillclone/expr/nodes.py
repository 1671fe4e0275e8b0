"""An expression is a number, a name, or an operator applied to expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct


class Call(Struct, frozen=True, array_like=True, cache_hash=True):
    operator: str
    arguments: tuple[Expr, ...]


Expr = float | str | Call


class Parameter(float):
    """A number that refinement may tune. Equal only to itself, so that two never merge.

    `spread` is the size of a change that would matter. The value stays within `low` and `high`;
    if `low` is positive, it changes by factors. At `idle`, whatever it belongs to can be left out.
    """

    __slots__ = ("high", "idle", "low", "spread")
    spread: float
    low: float
    high: float
    idle: float | None

    def __new__(
        cls,
        value: float,
        spread: float = 0.0,
        *,
        low: float = -math.inf,
        high: float = math.inf,
        idle: float | None = None,
    ) -> Parameter:
        parameter = super().__new__(cls, value)
        parameter.spread, parameter.low, parameter.high, parameter.idle = (
            float(spread),
            float(low),
            float(high),
            idle,
        )
        return parameter

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    def __hash__(self) -> int:
        return id(self)


def call(operator: str, *arguments: Expr) -> Call:
    """`operator(*arguments)`, with integers and NumPy scalars as plain floats."""
    return Call(
        operator, tuple(a if isinstance(a, str | Call | Parameter) else float(a) for a in arguments)
    )


def total(terms: Iterable[Expr]) -> Expr:
    """The sum, left to right, without its zeros."""
    return _chain("add", [term for term in terms if term != 0], 0.0)


def product(factors: Iterable[Expr]) -> Expr:
    """The product, left to right, without its ones."""
    return _chain("mul", [factor for factor in factors if factor != 1], 1.0)


def all_of(tests: Iterable[Expr]) -> Expr:
    return _chain("and", list(tests), 1.0)


def any_of(tests: Iterable[Expr]) -> Expr:
    return _chain("or", list(tests), 0.0)


def minus(left: Expr, right: Expr) -> Expr:
    return left if right == 0 else call("sub", left, right)


def _chain(operator: str, arguments: list[Expr], neutral: float) -> Expr:
    if len(arguments) > 1:
        return call(operator, *arguments)
    return arguments[0] if arguments else neutral


def walk(expr: Expr) -> Iterator[Expr]:
    """`expr` and everything inside it, in reading order."""
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call):
            pending += reversed(node.arguments)


def names_in(*exprs: Expr) -> list[str]:
    """The distinct names that the expressions read, in reading order."""
    names: dict[str, None] = {}
    pending = list(reversed(exprs))  # as `walk` does, but learning spends much of its time here
    while pending:
        node = pending.pop()
        if type(node) is Call:
            pending += reversed(node.arguments)
        elif isinstance(node, str):
            names[node] = None
    return list(names)


def substitute(expr: Expr, replacement: Callable[[str], Expr]) -> Expr:
    """`expr` with each name replaced by `replacement(name)`."""
    if isinstance(expr, Call):
        return Call(expr.operator, tuple(substitute(a, replacement) for a in expr.arguments))
    return replacement(expr) if isinstance(expr, str) else expr
