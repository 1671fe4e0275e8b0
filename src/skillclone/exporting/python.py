"""A controller as a Python module that needs only the standard library."""

from collections.abc import Iterator, Sequence

from skillclone.exporting.listing import Listing
from skillclone.expr.nodes import Expr
from skillclone.expr.printing import Binding, Piece
from skillclone.wording import printable


class PythonListing(Listing):
    """Python raises where the kernel gives infinity or NaN, so the template wraps those calls."""

    negation = "not "
    branching = ("if {}:", "elif {}:", "else:", "")

    def number(self, value: float) -> str:
        return self.digits(value)

    def literal(self, value: str | float) -> str:
        """A name, word or level. NumPy's subclasses of `str` and `float` print as plain ones."""
        return str.__repr__(value) if isinstance(value, str) else str(value)

    def comment(self, text: str) -> str:
        return f"# {printable(text)}"

    def operation(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        divisor = arguments[-1]
        if operator == "div" and not (isinstance(divisor, float) and float(divisor)):
            return self.function("divide", arguments)
        return super().operation(operator, arguments)

    def as_number(self, test: str) -> Piece:
        return f"float({test})", Binding.ATOM

    def choice(self, test: Expr, yes: Expr, no: Expr) -> str:
        return f"{self(yes, Binding.OR)} if {self.test(test)} else {self(no)}"

    def define(self, name: str, value: str | None) -> Iterator[str]:
        if value is not None:
            yield self.assign(name, value)

    def assign(self, name: str, value: str) -> str:
        return f"{name} = {value}"
