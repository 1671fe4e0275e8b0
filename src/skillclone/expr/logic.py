"""Tests as a reader wants them: opposites without `not`, and no bound that another implies."""

from collections.abc import Iterable

from skillclone.expr.nodes import Call, Expr, call
from skillclone.expr.operators import COMPARISONS

_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_TESTS = {*COMPARISONS, "and", "or", "not"}


def is_test(expr: Expr) -> bool:
    """Whether `expr` can only give 1 or 0."""
    return isinstance(expr, Call) and expr.operator in _TESTS


def opposite(test: Expr) -> Expr:
    """What holds exactly where `test` does not, given that its operands are numbers."""
    if isinstance(test, Call) and test.operator in _OPPOSITES:
        return Call(_OPPOSITES[test.operator], test.arguments)
    if isinstance(test, Call) and test.operator == "not" and is_test(test.arguments[0]):
        return test.arguments[0]
    return call("not", test)


def tightest(tests: Iterable[Expr]) -> tuple[Expr, ...]:
    """Tests that must all hold, keeping only the tightest of like bounds on one expression."""
    kept: dict[object, Expr] = {}
    bounds: dict[object, float] = {}
    for test in tests:
        match test:
            case Call("lt" | "le" | "gt" | "ge" as operator, (subject, float() as bound)):
                key, looseness = (operator, subject), bound if operator in ("lt", "le") else -bound
                if looseness < bounds.get(key, float("inf")):
                    kept[key], bounds[key] = test, looseness
            case _:
                kept[test] = test
    return tuple(kept.values())
