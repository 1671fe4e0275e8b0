"""What all exports share: a program as statements, and the templates around it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, ClassVar, Self

import jinja2
import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.errors import ExportError
from skillclone.exporting.columns import described, resting, titled
from skillclone.exporting.helpers import HELPERS
from skillclone.exporting.identifiers import identifiers
from skillclone.exporting.preamble import preamble
from skillclone.exporting.tracking import with_tracking
from skillclone.expr.nodes import Call, Expr, call, names_in
from skillclone.expr.operators import COMPARISONS
from skillclone.expr.printing import Binding, Piece, Printer
from skillclone.program import kernel
from skillclone.program.program import Assignment
from skillclone.wording import printable

INDENT = "    "

_TESTS = {*COMPARISONS, "and", "or", "not"}
_DEEPEST_BLOCK = 32  # Python refuses 100 levels of indentation
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class Listing(Printer, ABC):
    """Prints one controller. A test and a number are kept apart, as the kernel has only numbers.

    `title` names the files and the symbols, and `precision` is "double" or "float".
    """

    negation: ClassVar[str]
    # How to write the lines that open the first, a further and the last branch, and that close it.
    branching: ClassVar[tuple[str, str, str, str]]

    def __init__(self, controller: Controller, title: str, precision: str) -> None:
        self.controller, self.title, self.precision = controller, title, precision
        self.tracking = with_tracking(controller)
        self.program = self.tracking.program
        self.called: set[str] = set()
        names = [*controller.inputs, *controller.actions, *self.program.inputs]
        names += [each.name for each in self.program.assignments + self.program.memory]
        self._identifiers = self.identify(names)
        self.rules = "\n".join(self.statements(self.program.assignments)).strip()
        self.stage = ""  # the stage that a step leaves a state machine in, from 1
        if self.tracking.stage:
            self.stage = self(call("max", self.tracking.stage.source, 1))

    def identify(self, names: list[str]) -> dict[str, str]:
        """An identifier for each of the program's names."""
        return identifiers(names, self.title)

    @abstractmethod
    def comment(self, text: str) -> str:
        """A comment on one line, whatever `text` holds."""

    @abstractmethod
    def as_number(self, test: str) -> Piece: ...

    @abstractmethod
    def choice(self, test: Expr, yes: Expr, no: Expr) -> str: ...

    @abstractmethod
    def define(self, name: str, value: str | None) -> Iterator[str]:
        """The lines that introduce `name`. Without `value`, branches will assign it."""

    @abstractmethod
    def assign(self, name: str, value: str) -> str: ...

    def name(self, name: str) -> str:
        return self._identifiers[name]

    def operation(self, operator: str, arguments: Sequence[Expr]) -> Piece:
        if operator in _TESTS:
            return self.as_number(self.test(Call(operator, tuple(arguments))))
        if operator == "where":
            return self.choice(*arguments), Binding.CHOICE
        if operator == "square" and isinstance(arguments[0], str):
            return super().operation("mul", [*arguments, *arguments])
        if operator in ("square", "pow"):
            return self.function(operator, arguments)
        return super().operation(operator, arguments)

    def function(self, name: str, arguments: Sequence[Expr]) -> Piece:
        self.called.add(name)
        return super().function(self.callee(name), arguments)

    def callee(self, function: str) -> str:
        return function

    def test(self, expr: Expr, at_least: Binding = Binding.CHOICE) -> str:
        """`expr` as a condition, in brackets if it binds less tightly than `at_least`."""
        match expr:
            case Call("eq", (str() as left, right)) if left == right:
                text, binding = self.is_number(self(left)), Binding.NOT
            case Call("not", (inner,)):
                text, binding = self.negation + self.test(inner, Binding.ATOM), Binding.NOT
            case Call("and" | "or" as operator, tests):
                parts = [self.test(each, Binding.NOT) for each in tests]
                text, binding = f" {self.symbols[operator]} ".join(parts), Binding.OR
            case Call(operator, sides) if operator in COMPARISONS:
                text, binding = super().operation(operator, sides)
            case _:
                text, binding = super().operation("ne", [expr, 0.0])
        return text if binding >= at_least else f"({text})"

    def is_number(self, text: str) -> str:
        """A test that `text` is not NaN."""
        return f"{self.negation}isnan({text})"

    def digits(self, value: float) -> str:
        """The shortest decimal that gives back `value` at this precision."""
        if self.precision == "double" or not math.isfinite(value):
            return repr(float(value))
        if abs(value) > _LARGEST_FLOAT:
            raise ExportError(f"The number {value:g} is too large for a float. Export in double.")
        return str(np.float32(value))

    @cached_property
    def read(self) -> set[str]:
        """The names that an assignment or a memory cell reads."""
        exprs = [each.expr for each in self.program.assignments]
        return set(names_in(*exprs, *(cell.source for cell in self.program.memory)))

    @cached_property
    def results(self) -> list[str]:
        """The names that outlast the step, and so must be finite."""
        assigned = {each.name for each in self.program.assignments}
        kept = names_in(*self.program.outputs, *(cell.source for cell in self.program.memory))
        return [name for name in kept if name in assigned]

    def helpers(self) -> list[tuple[str, tuple[str, ...], Expr]]:
        """The name, parameters and value of each of `HELPERS` that has been called."""
        return [(name, *helper) for name, helper in HELPERS.items() if name in self.called]

    def within(self, names: Iterable[str]) -> Self:
        """A listing for the inside of a helper, where `names` are printed as they are."""
        inner = copy.copy(self)
        inner._identifiers = {name: name for name in names}
        return inner

    def render(self, template: str, **values: Any) -> str:
        """Fill in one of the files in `templates`."""
        lines = list(preamble(self.controller))
        return (
            _templates()
            .get_template(f"{template}.jinja")
            .render(
                code=self,
                controller=self.controller,
                tracking=self.tracking,
                memory=self.program.memory,
                title=self.title,
                preamble=lines,
                opening="\n".join(map(self.comment, lines)),
                **values,
            )
        )

    def statements(self, assignments: Iterable[Assignment]) -> Iterator[str]:
        """The lines of code, with each note as a comment above its run of assignments."""
        note = ""
        for assignment in assignments:
            if assignment.note and assignment.note != note:
                yield from ("", self.comment(note := assignment.note))
            yield from self._statement(assignment)

    def _statement(self, assignment: Assignment) -> Iterator[str]:
        name, expr = self.name(assignment.name), assignment.expr
        if isinstance(expr, Call) and expr.operator == "where" and not _is_plain(expr):
            yield from self.define(name, None)
            yield from self._branches(name, expr, 0)
        else:
            yield from self.define(name, self(expr))

    def _branches(self, name: str, expr: Expr, depth: int) -> Iterator[str]:
        first, further, last, close = self.branching
        opening = first
        while isinstance(expr, Call) and expr.operator == "where" and depth < _DEEPEST_BLOCK:
            test, yes, expr = expr.arguments
            yield INDENT * depth + opening.format(self.test(test))
            yield from self._branches(name, yes, depth + 1)
            opening = further
        if opening == first:
            yield INDENT * depth + self.assign(name, self(expr))
            return
        yield INDENT * depth + last
        yield INDENT * (depth + 1) + self.assign(name, self(expr))
        if close:
            yield INDENT * depth + close


def _is_plain(choice: Call) -> bool:
    """Whether it chooses on a mere flag, with no choice inside, and so fits on one line."""
    test, *sides = choice.arguments
    nested = any(isinstance(side, Call) and side.operator == "where" for side in sides)
    return not isinstance(test, Call) and not nested


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skillclone.exporting"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"kernel": kernel, "math": math, "version": version("skillclone")}
    environment.filters |= {each.__name__: each for each in (titled, described, resting, printable)}
    return environment
