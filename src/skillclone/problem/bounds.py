"""The user's bounds on an action or its change, which hold by construction."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Signal, Step
from skillclone.errors import OptionError
from skillclone.expr.nodes import Call, Expr, call, names_in
from skillclone.expr.numbers import significant
from skillclone.expr.printing import format_expr
from skillclone.program.builder import Names

_Bounds = dict[Expr, tuple[Expr, ...]]  # for each test, as `_bound` gives it

_NOTE = "Required: {}"
_INSIDE = 1e-4  # of a bound, so that rounding cannot carry an action across it, even in `float`
_FLOAT_STEP = 2.0**-23  # between neighbours in `float`, against their size


def with_bounds(
    steps: Sequence[Step], tests: Sequence[Expr], actuators: Sequence[Actuator], names: Names
) -> tuple[Step, ...]:
    """The steps, with each action clipped to the `tests` that bound it. Other tests are ignored."""
    result, actions = list(steps), [each.name for each in actuators]
    for actuator in actuators:
        name = actuator.name
        bounds = _bounds(tests, actuator, actions)
        note = _NOTE.format(" and ".join(map(format_expr, bounds)))
        at = next(index for index, step in enumerate(result) if name in step.targets)
        if set(bounds) <= set(held_by(result, tests, actuators)):
            continue
        free, step = names.fresh(f"{name}_free"), result[at]
        renamed = tuple(free if each == name else each for each in step.targets)
        step = (
            replace(step, name=free) if isinstance(step, Signal) else replace(step, targets=renamed)
        )
        result[at : at + 1] = step, Signal(name, _clipped(free, bounds), note)
    return tuple(result)


def held_by(
    steps: Sequence[Step], tests: Sequence[Expr], actuators: Sequence[Actuator]
) -> list[Expr]:
    """The `tests` that the steps enforce, exactly as `with_bounds` would have them."""
    actions, held = [each.name for each in actuators], list[Expr]()
    for actuator in actuators:
        (step,) = (each for each in steps if actuator.name in each.targets)
        bounds = _bounds(tests, actuator, actions)
        match step:
            case Signal(expr=expr) if names_in(expr):  # as printed, since it may come from text
                clipped = _clipped(names_in(expr)[0], bounds)
                held += bounds if format_expr(expr) == format_expr(clipped) else []
    return held


def _bounds(tests: Sequence[Expr], actuator: Actuator, actions: Sequence[str]) -> _Bounds:
    """A bound on the level comes last, so that it wins if the actuator starts beyond it."""
    bounds = [(test, found) for test in tests if (found := _bound(test, actuator, actions))]
    return dict(sorted(bounds, key=lambda pair: actuator.name not in names_in(*pair[1][1:])))


def _clipped(expr: Expr, bounds: _Bounds) -> Expr:
    for operator, *limits in bounds.values():
        expr = call(str(operator), expr, *limits)
    return expr


def can_be_enforced(test: Expr, actuators: Sequence[Actuator]) -> bool:
    return any(_bound(test, each, [a.name for a in actuators]) for each in actuators)


def _bound(test: Expr, actuator: Actuator, actions: Sequence[str]) -> tuple[Expr, ...] | None:
    """The function that enforces `test` on the action, and its further arguments."""
    match test:
        case Call("lt" | "le" as kind, (lesser, greater)) | Call(
            "gt" | "ge" as kind, (greater, lesser)
        ):
            pass
        case _:
            return None
    name, strict = actuator.name, kind in ("lt", "gt")
    for subject, limit, side in ((lesser, greater, 1), (greater, lesser, -1)):
        both = isinstance(subject, Call) and subject.operator == "abs" and side > 0
        subject = subject.arguments[0] if both and isinstance(subject, Call) else subject
        stepwise = subject == call("change", name)
        if (subject != name and not stepwise) or not set(names_in(limit)).isdisjoint(actions):
            continue
        ends = [(call("neg", limit) if isinstance(limit, Call | str) else -limit, -1)] * both
        limits = [_inside(actuator, e, s, stepwise, strict) for e, s in (*ends, (limit, side))]
        if stepwise:
            limits = [call("add", call("previous", name), each) for each in limits]
        return ("clip" if both else "min" if side > 0 else "max", *limits)
    return None


def _inside(actuator: Actuator, limit: Expr, side: int, stepwise: bool, strict: bool) -> Expr:
    """The farthest value, or step, that keeps within an upper (`side` 1) or a lower `limit`."""
    if not actuator.levels:
        if isinstance(limit, float) and (strict or stepwise):
            spare = _INSIDE * (abs(limit) or actuator.high - actuator.low) * bool(limit or strict)
            # Added to a large action, a step is rounded by that action's size and not by its own.
            coarsest = _FLOAT_STEP * max(abs(actuator.low), abs(actuator.high)) * stepwise
            limit = significant(limit - side * max(spare, min(coarsest, abs(limit) / 2)), 7)
        elif strict or stepwise:
            limit = call("sub", limit, significant(side * _INSIDE * (actuator.high - actuator.low)))
        nearest = actuator.low if side > 0 else actuator.high
        if stepwise or not isinstance(limit, float) or side * nearest <= side * limit:
            return limit
    elif isinstance(limit, float) and not actuator.labels:
        levels = np.array(actuator.levels)
        even = np.ptp(np.diff(levels)) < _INSIDE * np.ptp(levels) if len(levels) > 1 else True
        values = side * (np.unique(levels - levels[:, None]) if stepwise else levels)
        allowed = values[values < side * limit if strict else values <= side * limit]
        if len(allowed) and (even or not stepwise):
            return float(side * allowed.max())
    raise OptionError(f"{actuator.name!r} can take no value that is sure to meet its requirement.")
