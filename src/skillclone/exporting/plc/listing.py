"""Statements in Structured Text, with no vendor's extensions."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from skillclone.exporting.helpers import HELPERS
from skillclone.exporting.listing import Listing
from skillclone.exporting.plc.identifiers import Identifiers
from skillclone.exporting.plc.units import PINS, STAND_INS, Unit, units
from skillclone.expr.nodes import Expr
from skillclone.expr.operators import INFIX
from skillclone.expr.printing import Binding, Piece
from skillclone.wording import printable

# MatIEC refuses any literal beyond the range of a REAL, even for an LREAL.
SMALLEST_LITERAL, _LARGEST_LITERAL = 1e-37, 1e38

_STANDARD = {"log": "LN", "pow": "EXPT"}


class StructuredTextListing(Listing):
    """`pins` has the identifier of each of `PINS`, and `ports` those of the columns.

    The rules work on copies of the actions, so that a fault leaves the outputs as they were.
    """

    symbols: ClassVar[Mapping[str, str]] = INFIX | {"and": "AND", "or": "OR", "eq": "=", "ne": "<>"}
    negation = "NOT "
    branching = ("IF {} THEN", "ELSIF {} THEN", "ELSE", "END_IF;")

    @property
    def real(self) -> str:
        return "REAL" if self.precision == "float" else "LREAL"

    @cached_property
    def units(self) -> list[Unit]:
        return units(self)

    def identify(self, names: list[str]) -> dict[str, str]:
        controller, title = self.controller, self.title
        taken = Identifiers([title, *(f"{title}_{x}" for x in (*HELPERS, *STAND_INS, "test"))])
        self.ports = taken.of_columns(controller.inputs + controller.actions)
        self.pins = {pin: taken.fresh(pin) for pin in PINS}
        known = {name: self.ports[name] for name in controller.inputs}
        known |= {name: taken.fresh(f"{name}_manual") for name in controller.actions}
        self.manual_ports = {name: known[name] for name in controller.actions}
        known |= {name: taken.fresh(f"{name}_next") for name in controller.actions}
        # In manual the block sets its outputs first, and the rules then follow those.
        outputs = map(self.ports.__getitem__, controller.actions)
        known |= dict(zip(self.tracking.actuals, outputs, strict=True))
        known[self.tracking.manual] = taken.fresh("following")
        rest = [name for name in dict.fromkeys(names) if name not in known]
        return known | {name: taken.fresh(name) for name in rest}

    def literal(self, value: float) -> str:
        """A number for a declaration. It needs a decimal point, even before an exponent."""
        if abs(value) < SMALLEST_LITERAL:
            value = math.copysign(0.0, value)
        mantissa, mark, exponent = self.digits(value).upper().partition("E")
        return f"{mantissa}{'' if '.' in mantissa else '.0'}{mark}{exponent}"

    def number(self, value: float) -> str:
        if math.isinf(value):  # a limit that is none; the language has no word for infinity
            value = math.copysign(np.finfo(self.precision[0]).max, value)
        sign, size = "-" * (math.copysign(1, value) < 0), abs(value)
        if self.precision == "float":
            # Some compilers take a bare 0.1 as an LREAL, which no REAL equals.
            return (
                sign + "REAL#" * (float(np.float32(self.digits(size))) != size) + self.literal(size)
            )
        if not size or SMALLEST_LITERAL <= size <= _LARGEST_LITERAL:
            return self.literal(value)
        fraction, exponent = math.frexp(size)
        return f"{sign}({2 * fraction!r}*EXPT(LREAL#2.0, LREAL#{exponent - 1}.0))"

    def comment(self, text: str) -> str:
        # A space parts the marks that would end the comment or open another.
        parted = re.sub(r"(?<=\*)(?=\))|(?<=\()(?=\*)", " ", printable(text))
        return f"(* {parted} *)"

    def callee(self, function: str) -> str:
        if function in HELPERS or function in STAND_INS:
            return f"{self.title}_{function}"
        return _STANDARD.get(function, function.upper())

    def is_number(self, text: str) -> str:
        return f"{text} = {text}"

    def as_number(self, test: str) -> Piece:
        return f"BOOL_TO_{self.real}({test})", Binding.ATOM

    def choice(self, test: Expr, yes: Expr, no: Expr) -> str:
        return f"SEL({self.test(test)}, {self(no)}, {self(yes)})"

    def operation(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        text, binding = super().operation(operator, arguments)
        return text, Binding.ATOM if operator == "where" else binding

    def define(self, name: str, value: str | None) -> Iterator[str]:
        if value is not None:
            yield self.assign(name, value)

    def assign(self, name: str, value: str) -> str:
        return f"{name} := {value};"
