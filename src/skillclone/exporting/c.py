"""A controller as C99, with no heap and no dependency but libm."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from skillclone.controllers.controller import Controller
from skillclone.exporting.helpers import HELPERS
from skillclone.exporting.identifiers import spelled
from skillclone.exporting.listing import Listing
from skillclone.expr.nodes import Expr
from skillclone.expr.operators import INFIX
from skillclone.expr.printing import Binding, Piece
from skillclone.program.builder import Names
from skillclone.wording import printable

_NOT_FINITE = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}


class CListing(Listing):
    symbols: ClassVar[Mapping[str, str]] = INFIX | {"and": "&&", "or": "||"}
    negation = "!"
    branching = ("if ({}) {{", "}} else if ({}) {{", "} else {", "}")

    def __init__(self, controller: Controller, title: str, precision: str) -> None:
        self.real = precision
        self.suffix = "f" if precision == "float" else ""
        self._constants: dict[tuple[str, ...], str] = {}
        self._constant_names = Names()
        super().__init__(controller, title, precision)

    def number(self, value: float) -> str:
        digits = self.digits(value)
        return _NOT_FINITE.get(digits, digits + self.suffix)

    def constant(self, *words: str) -> str:
        """The header's name for the position of a column, or for the level of a word."""
        if words not in self._constants:
            wish = "_".join([self.title, *(spelled(word) or "value" for word in words)]).upper()
            self._constants[words] = self._constant_names.fresh(wish)
        return self._constants[words]

    def comment(self, text: str) -> str:
        # A space parts the marks that would end the comment, open another or begin a trigraph.
        parted = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))
        return f"/* {parted} */"

    def callee(self, function: str) -> str:
        if function in HELPERS:
            return f"{self.title}_{function}"
        return ("fabs" if function == "abs" else function) + self.suffix

    def as_number(self, test: str) -> Piece:
        return f"({self.real})({test})", Binding.SIGN

    def choice(self, test: Expr, yes: Expr, no: Expr) -> str:
        return f"{self.test(test, Binding.NOT)} ? {self(yes, Binding.OR)} : {self(no)}"

    def define(self, name: str, value: str | None) -> Iterator[str]:
        yield f"{self.real} {name};" if value is None else f"const {self.real} {name} = {value};"

    def assign(self, name: str, value: str) -> str:
        return f"{name} = {value};"
