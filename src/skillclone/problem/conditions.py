"""The user's tests: what must always hold, and when the job is done."""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from numbers import Real

from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Signal
from skillclone.errors import OptionError, unknown
from skillclone.expr.logic import is_test
from skillclone.expr.nodes import Call, Expr, call, minus, names_in, substitute
from skillclone.expr.parsing import parse
from skillclone.logs.demonstrations import Demonstrations


def read_specification(
    logs: Demonstrations,
    requirements: Sequence[str],
    tolerances: Mapping[str, float],
    until: str | None,
    features: Sequence[Signal] = (),
) -> Specification:
    """The options as tests of the columns alone. The user's `features` are written out."""
    written: dict[str, Expr] = {}
    for each in features:
        written[each.name] = substitute(each.expr, lambda name: written.get(name, name))
    known = [*logs.states, *logs.goal_columns, *logs.actions, *written]

    def test(text: str) -> Expr:
        expr = parse(text, known) if isinstance(text, str) else 0.0
        if not (is_test(expr) and names_in(expr)):
            raise OptionError(f"{text!r} is no test of a column. Write one as in 'abs(x) < 2'.")
        return substitute(expr, lambda name: written.get(name, name))

    steerable = [name for name in logs.states if name not in logs.disturbances]
    for name, tolerance in tolerances.items():
        if name not in steerable:
            raise OptionError(unknown("state", name, steerable))
        if not (isinstance(tolerance, Real) and 0 < float(tolerance) < math.inf):
            raise OptionError(f"The tolerance of {name!r} must be a positive number.")
    stated = tuple((name, float(tolerance)) for name, tolerance in tolerances.items())
    tests = (part for text in requirements for part in _conjuncts(test(text)))
    return Specification(tuple(dict.fromkeys(tests)), stated, test(until) if until else None)


def _conjuncts(test: Expr) -> list[Expr]:
    if isinstance(test, Call) and test.operator == "and":
        return [part for each in test.arguments for part in _conjuncts(each)]
    return [test]


def margin(test: Expr) -> Expr:
    """By how much `test` holds, in the units of what it compares; negative where it does not."""
    match test:
        case Call("lt" | "le", (lesser, greater)) | Call("gt" | "ge", (greater, lesser)):
            return minus(greater, lesser)
        case Call("and" | "or" as operator, parts):
            return reduce(partial(call, "min" if operator == "and" else "max"), map(margin, parts))
        case Call("not", (part,)):
            return call("neg", margin(part))
    return call("where", test, 1, -1)
