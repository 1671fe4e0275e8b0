"""Random expressions, and an evaluator of them that is too plain to be wrong."""

import operator
from functools import reduce

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from skillclone.expr.nodes import Call, call
from skillclone.expr.operators import ARITY, CHAINS, MEMORY_FUNCTIONS

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)

PURE = {
    "add": lambda *terms: reduce(operator.add, terms),
    "mul": lambda *factors: reduce(operator.mul, factors),
    "and": lambda *tests: all(test != 0 for test in tests),
    "or": lambda *tests: any(test != 0 for test in tests),
    "not": lambda x: x == 0,
    **{
        name: getattr(operator, name)
        for name in ["lt", "le", "gt", "ge", "eq", "ne", "sub", "neg", "abs", "pow"]
    },
    **{name: getattr(np, name) for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "tanh"]},
    "div": operator.truediv,
    "square": lambda x: x * x,
    "sign": lambda x: x if x == 0 else np.sign(x),
    "wrap": lambda x: x - 2 * np.pi * np.floor((x + np.pi) / (2 * np.pi)),
    "atan2": np.arctan2,
    "min": min,
    "max": max,
    "clip": lambda x, low, high: low if x < low else min(x, high),
    "where": lambda test, yes, no: yes if test != 0 else no,
}
# Libraries round these differently, so a test of equality on their results may go either way.
INEXACT = {"pow", "exp", "log", "sin", "cos", "tan", "tanh", "atan2"}


def naive(expr, table, row):
    """The value of `expr` in one row of `table`. Memory is recomputed from the first row."""
    if not isinstance(expr, Call):
        return np.float64(table[expr][row] if isinstance(expr, str) else expr)
    x, *rest = expr.arguments
    with np.errstate(all="ignore"):
        match expr.operator:
            case "previous":
                return naive(x, table, max(row - 1, 0))
            case "delayed":
                return naive(x, table, max(row - int(rest[0]), 0))
            case "change":
                return naive(x, table, row) - naive(x, table, max(row - 1, 0))
            case "smooth":
                value = naive(x, table, 0)
                for now in range(1, row + 1):
                    value += naive(rest[0], table, now) * (naive(x, table, now) - value)
                return value
        return np.float64(PURE[expr.operator](*(naive(a, table, row) for a in expr.arguments)))


def expressions(names, operators=tuple(ARITY), numbers=None):
    numbers = (
        st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, -2.5, 0.1]) if numbers is None else numbers
    )

    def calls(inner):
        def applied(name):
            if name == "delayed":
                return st.builds(call, st.just(name), inner, st.integers(1, 3))
            most = ARITY[name] + 2 * (name in CHAINS)
            arguments = st.lists(inner, min_size=ARITY[name], max_size=most)
            return arguments.map(lambda each: call(name, *each))

        return st.sampled_from(sorted(operators)).flatmap(applied)

    return st.recursive(st.sampled_from(names) | numbers, calls, max_leaves=10)


EXACT = sorted(set(PURE) - INEXACT)
EXACT_WITH_MEMORY = [*EXACT, *MEMORY_FUNCTIONS]
