"""A controller as C99, with no heap and no dependency but libm."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.errors import ExportError
from skillclone.exporting.identifiers import spelled
from skillclone.exporting.listing import Listing
from skillclone.expr.nodes import Expr
from skillclone.expr.operators import INFIX
from skillclone.expr.printing import Binding, Piece
from skillclone.program.builder import Names
from skillclone.wording import printable

# The template defines these. libm's fmin and fmax will not do, as they treat NaN differently.
_HELPERS = ("clip", "max", "min", "sign", "square", "wrap")
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class CListing(Listing):
    """`real` is "double" or "float"."""

    symbols: ClassVar[Mapping[str, str]] = INFIX | {"and": "&&", "or": "||"}
    negation = "!"
    branching = ("if ({}) {{", "}} else if ({}) {{", "} else {", "}")

    def __init__(self, controller: Controller, real: str) -> None:
        super().__init__(controller)
        self.real = real
        self.suffix = "f" if real == "float" else ""
        self._constants: dict[tuple[str, ...], str] = {}
        self._constant_names = Names()

    def number(self, value: float) -> str:
        if not self.suffix or not math.isfinite(value):
            return self.double(value)
        if abs(value) > _LARGEST_FLOAT:
            raise ExportError(f"The number {value:g} is too large for a float. Export in double.")
        return f"{np.float32(value)!s}f"

    def double(self, value: float) -> str:
        return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")

    def constant(self, *words: str) -> str:
        """The header's name for the position of a column, or for the level of a word."""
        if words not in self._constants:
            wish = "_".join(["controller", *(spelled(word) or "value" for word in words)]).upper()
            self._constants[words] = self._constant_names.fresh(wish)
        return self._constants[words]

    def comment(self, text: str) -> str:
        # A space parts the marks that would end the comment, open another or begin a trigraph.
        parted = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))
        return f"/* {parted} */"

    def callee(self, function: str) -> str:
        if function in _HELPERS:
            return f"controller_{function}"
        return ("fabs" if function == "abs" else function) + self.suffix

    def as_number(self, test: str) -> Piece:
        return f"({self.real})({test})", Binding.SIGN

    def choice(self, test: Expr, yes: Expr, no: Expr) -> str:
        return f"{self.test(test, Binding.NOT)} ? {self(yes, Binding.OR)} : {self(no)}"

    def define(self, name: str, value: str | None) -> Iterator[str]:
        yield f"{self.real} {name};" if value is None else f"const {self.real} {name} = {value};"

    def assign(self, name: str, value: str) -> str:
        return f"{name} = {value};"
