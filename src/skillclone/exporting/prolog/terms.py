"""Expressions as the goals of one Prolog clause."""

import re
from collections.abc import Iterable, Sequence

from skillclone.exporting.identifiers import spelled
from skillclone.expr.logic import is_test, opposite
from skillclone.expr.nodes import Call, Expr, call
from skillclone.expr.operators import COMPARISONS, INFIX, MEMORY_FUNCTIONS
from skillclone.expr.printing import Binding, Piece, Printer
from skillclone.program.builder import Names
from skillclone.wording import printable

INDENT = "    "


def atom(text: str) -> str:
    """Any text as an atom, in ASCII so that it loads under any encoding."""
    escaped = re.sub(r"[^ -~]|['\\]", lambda match: f"\\x{ord(match[0]):x}\\", text)
    return f"'{escaped}'"


def comment(text: str) -> str:
    return "% " + printable(text).encode("ascii", "backslashreplace").decode()


def compound(functor: str, arguments: Iterable[str]) -> str:
    return f"{functor}({', '.join(arguments)})"


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


class Clause(Printer):
    """Collects the body of a clause. Prolog's arithmetic has no tests or choices inside it, so
    printing one adds a goal that computes it first.

    If the controller is `partial`, a value may be infinite or NaN on the way to a finite action.
    """

    symbols = INFIX | {"mul": " * ", "div": " / ", "le": "=<", "eq": "=:=", "ne": "=\\="}

    def __init__(self, given: Iterable[Expr], *, partial: bool) -> None:
        self.goals: list[str] = []
        self._partial = partial
        self._names = Names()
        self._variables: dict[Expr, str] = {}
        self._used: set[Expr] = set()
        for expr in given:  # first, so that they get the plain names
            self.variable(expr)

    def fresh(self, wish: str) -> str:
        word = spelled(wish) or "value"
        return self._names.fresh(
            word[0].upper() + word[1:] if word[0].isalpha() else f"Column_{word}"
        )

    def variable(self, expr: Expr) -> str:
        """The variable for a name, or for a call with memory, which the caller passes in."""
        if expr not in self._variables:
            self._variables[expr] = self.fresh(Printer()(expr))
        return self._variables[expr]

    def argument(self, expr: Expr) -> str:
        """How the head names `expr`, once the body is complete."""
        return self.variable(expr) if expr in self._used else "_"

    def text(self, head: str) -> str:
        if not self.goals:
            return f"{head}."
        return f"{head} :-\n" + ",\n".join(INDENT + goal for goal in self.goals) + "."

    def bind(self, variable: str, expr: Expr) -> None:
        if is_test(expr):
            expr = call("where", expr, 1.0, 0.0)
        arms = []
        while isinstance(expr, Call) and expr.operator == "where":
            test, yes, expr = expr.arguments
            arms.append(f"{self.test(test)} -> {variable} is {self(yes)}")
        last = f"{variable} is {self(expr)}"
        joint = " ; " if len(arms) == 1 else f"\n{INDENT}; "
        self.goals.append(f"( {joint.join([*arms, last])} )" if arms else last)

    def value(self, expr: Expr, wish: str = "value") -> str:
        """`expr` as a number or a variable."""
        if not isinstance(expr, Call):
            return self(expr)
        variable = self.fresh(wish)
        self.bind(variable, expr)
        return variable

    def require(self, test: Expr) -> None:
        self.goals.append(self.test(test))

    def negated(self, test: Expr) -> Expr:
        """NaN fails a comparison and its opposite alike."""
        return call("not", test) if self._partial else opposite(test)

    def test(self, expr: Expr) -> str:
        match expr:
            case Call("not", (inner,)):
                return f"\\+ {self.test(inner)}"
            case Call("and", tests):
                return f"({', '.join(map(self.test, tests))})"
            case Call("or", tests):
                return f"once(({' ; '.join(map(self.test, tests))}))"
            case Call(operator, sides) if operator in COMPARISONS:
                return super().operation(operator, sides)[0]
        return f"{self(expr)} =\\= 0"

    def name(self, name: str) -> str:
        self._used.add(name)
        return self.variable(name)

    def number(self, value: float) -> str:
        return re.sub(r"^(-?\d+)e", r"\1.0e", float.__repr__(float(value)))

    def operation(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        expr = Call(operator, tuple(arguments))
        if operator in MEMORY_FUNCTIONS:
            self._used.add(expr)
            return self.variable(expr), Binding.ATOM
        if operator == "where" or is_test(expr):
            return self.value(expr, "holds" if is_test(expr) else "chosen"), Binding.ATOM
        match operator, arguments:
            case "wrap", [angle]:
                wrapped = self.fresh("wrapped")
                self.goals.append(compound("wrap", [self(angle), wrapped]))
                return wrapped, Binding.ATOM
            case "clip", [x, float() as low, float() as high] if low <= high and not self._partial:
                return f"max({self(low)}, min({self(high)}, {self(x)}))", Binding.ATOM
            case "clip", _:
                clipped = self.fresh("clipped")
                self.goals.append(compound("clip", [*map(self, arguments), clipped]))
                return clipped, Binding.ATOM
            case "min" | "max", [first, second] if self._partial:
                chosen = self.fresh("chosen")
                sides = self.value(first), self.value(second)
                beats = f"{sides[1]} {'<' if operator == 'min' else '>'} {sides[0]}"
                self.goals.append(f"( {beats} -> {chosen} = {sides[1]} ; {chosen} = {sides[0]} )")
                return chosen, Binding.ATOM
            case "div", [top, bottom] if not isinstance(bottom, float):  # inputs may be integers
                return f"{self(top, Binding.PRODUCT)} / float({self(bottom)})", Binding.PRODUCT
            case "pow", [base, power]:
                return f"float({self(base)}) ** {self(power, Binding.ATOM)}", Binding.POWER
            case "neg", [inner]:
                return f"-({self(inner)})", Binding.SIGN
        return super().operation(operator, arguments)
