"""A program: assignments in order, then all memory updated at once. No loops, no allocation."""

from msgspec import Struct

from skillclone.expr.nodes import Expr


class Assignment(Struct, frozen=True):
    """`name = expr`. Each name is assigned once, and `expr` has no operators with memory."""

    name: str
    expr: Expr
    note: str = ""


class Memory(Struct, frozen=True):
    """A value kept between steps: `initial` at first, then what `source` held a step before."""

    name: str
    initial: float
    source: str | float


class Program(Struct, frozen=True):
    inputs: tuple[str, ...]
    memory: tuple[Memory, ...]
    assignments: tuple[Assignment, ...]
    outputs: tuple[str, ...]
