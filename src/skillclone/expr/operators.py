"""The operators, and what makes an expression well formed.

Tests give 1 or 0, and any number but 0 counts as true. `add`, `mul`, `and` and `or` take two or
more arguments and work left to right.
"""

import math

from skillclone import limits
from skillclone.errors import ExpressionError, unknown
from skillclone.expr.nodes import Call, Expr, walk
from skillclone.wording import counted

CHAINS = {"add": "+", "mul": "*", "and": "and", "or": "or"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
INFIX = CHAINS | COMPARISONS | {"sub": "-", "div": "/", "pow": "**"}

# Written as `name(arguments)`; the values count the arguments.
PURE_FUNCTIONS = {
    **dict.fromkeys(("abs", "sign", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "wrap"), 1),
    **dict.fromkeys(("atan2", "min", "max"), 2),
    **dict.fromkeys(("clip", "where"), 3),
}
# These remember earlier steps. `program.builder` defines them in terms of the rest.
MEMORY_FUNCTIONS = {"previous": 1, "change": 1, "delayed": 2, "smooth": 2}
FUNCTIONS = PURE_FUNCTIONS | MEMORY_FUNCTIONS

ARITY = dict.fromkeys(INFIX, 2) | dict.fromkeys(("neg", "not", "square"), 1) | FUNCTIONS


def has_memory(expr: Expr) -> bool:
    """Whether `expr` reads an earlier step."""
    return any(isinstance(node, Call) and node.operator in MEMORY_FUNCTIONS for node in walk(expr))


def check(expr: Expr, depth: int = 0) -> None:
    """Raise `ExpressionError` unless `expr` is well formed and within the depth limit."""
    if depth > limits.EXPRESSION_DEPTH:
        raise ExpressionError(f"An expression may nest {limits.EXPRESSION_DEPTH} deep at most.")
    if isinstance(expr, Call):
        _check_call(expr)
        for argument in expr.arguments:
            check(argument, depth + 1)
    elif not isinstance(expr, str) and not math.isfinite(expr):
        raise ExpressionError(f"Numbers must be finite, not {expr}.")


def _check_call(call: Call) -> None:
    if call.operator not in ARITY:
        raise ExpressionError(unknown("function", call.operator, FUNCTIONS))
    wanted, given = ARITY[call.operator], len(call.arguments)
    if given < wanted or (given > wanted and call.operator not in CHAINS):
        raise ExpressionError(f"{call.operator} takes {counted(wanted, 'argument')}, not {given}.")
    if call.operator == "delayed":
        steps = call.arguments[1]
        if isinstance(steps, str | Call) or steps not in range(1, limits.DELAY_STEPS + 1):
            raise ExpressionError(
                f"delayed takes a whole number of steps from 1 to {limits.DELAY_STEPS}."
            )
