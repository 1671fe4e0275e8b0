"""Expression to text. One walker serves the printed rules and every exported language.

Brackets always keep the order of evaluation, as regrouping a sum changes its rounding.
"""

import keyword
import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import ClassVar

from skillclone.expr.nodes import Call, Expr, product
from skillclone.expr.operators import COMPARISONS, INFIX
from skillclone.wording import printable


class Binding(IntEnum):
    """How tightly a piece of text holds together."""

    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    POWER = 8
    ATOM = 9


Piece = tuple[str, Binding]

_BINDINGS = dict.fromkeys(COMPARISONS, Binding.COMPARISON) | {
    "or": Binding.OR,
    "and": Binding.AND,
    "sub": Binding.SUM,
    "mul": Binding.PRODUCT,
    "div": Binding.PRODUCT,
}


class Printer:
    """Prints the language that `parse` reads. Other languages override the parts that differ."""

    symbols: ClassVar[Mapping[str, str]] = INFIX

    def __call__(self, expr: Expr, at_least: Binding = Binding.CHOICE) -> str:
        """`expr` as text, in brackets if it binds less tightly than `at_least`."""
        text, binding = self.piece(expr)
        return text if binding >= at_least else f"({text})"

    def name(self, name: str) -> str:
        # Python allows marks in a name, such as combining accents, that `parse` does not.
        if name.isidentifier() and re.fullmatch(r"\w+", name) and not keyword.iskeyword(name):
            return name
        return "`" + printable(name).replace("`", "``") + "`"

    def number(self, value: float) -> str:
        return float.__repr__(float(value)).removesuffix(".0")

    def piece(self, expr: Expr) -> Piece:
        if isinstance(expr, Call):
            return self.operation(expr.operator, expr.arguments)
        if isinstance(expr, str):
            return self.name(expr), Binding.ATOM
        text = self.number(expr)
        return text, Binding.SIGN if text.startswith("-") else Binding.ATOM

    def operation(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        first, *rest = arguments
        match operator:
            case "add":
                text = self(first, Binding.SUM) + "".join(map(self._addend, rest))
                return text, Binding.SUM
            case "neg":
                return "-" + self(first, Binding.POWER), Binding.SIGN
            case "not":
                return "not " + self(first, Binding.NOT), Binding.NOT
            case "square" | "pow":
                power = self(rest[0], Binding.SIGN) if rest else "2"
                return f"{self(first, Binding.ATOM)}**{power}", Binding.POWER
        if operator in _BINDINGS:
            return self._infix(operator, arguments)
        return self.function(operator, arguments)

    def function(self, name: str, arguments: Sequence[Expr]) -> Piece:
        return f"{name}({', '.join(map(self, arguments))})", Binding.ATOM

    def _infix(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        binding = _BINDINGS[operator]
        tighter = Binding(binding + 1)
        first = self(arguments[0], tighter if operator in COMPARISONS else binding)
        symbol = self.symbols[operator]
        joint = symbol if binding == Binding.PRODUCT else f" {symbol} "
        return joint.join([first, *(self(each, tighter) for each in arguments[1:])]), binding

    def _addend(self, term: Expr) -> str:
        """Adding -2*x is exactly subtracting 2*x, which reads better."""
        positive = _without_minus(term)
        if positive is None:
            return " + " + self(term, Binding.PRODUCT)
        return " - " + self(positive, Binding.PRODUCT)


def _without_minus(term: Expr) -> Expr | None:
    """The opposite of a term that opens with a negative number; otherwise None."""
    if isinstance(term, float):
        return -term if term < 0 else None
    if isinstance(term, str) or term.operator not in ("mul", "div"):
        return None
    first = _without_minus(term.arguments[0])
    if first is None:
        return None
    arguments = (first, *term.arguments[1:])
    return product(arguments) if term.operator == "mul" else Call("div", arguments)


format_expr = Printer()
