"""Finding the parameters in a controller's steps, and putting numbers in their place."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from skillclone.controllers.machine import find_machine
from skillclone.controllers.steps import Law, Signal, Step, needed_steps, reads_of, targets_of
from skillclone.expr.nodes import Call, Expr, Parameter, product, total, walk
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Split

SPREAD = 0.3  # the share of its value by which a parameter is first varied
_WIDEST = 50.0  # the factor by which a positive one may move


def positive(
    value: float, spread: float = SPREAD, *, high: float | None = None, idle: float | None = None
) -> Parameter:
    """A parameter that changes by factors. `spread` is a share of its value."""
    high = _WIDEST * value if high is None else high
    return Parameter(value, spread * value, low=value / _WIDEST, high=high, idle=idle)


def parameters_in(steps: Sequence[Step]) -> list[Parameter]:
    nodes = (node for step in steps for expr in step.expressions() for node in walk(expr))
    return list(dict.fromkeys(node for node in nodes if isinstance(node, Parameter)))


def settled(
    steps: Sequence[Step], actions: Sequence[str], numbers: Mapping[Parameter, float] | None = None
) -> tuple[Step, ...]:
    """The steps with plain numbers for parameters, and without whatever those numbers make idle."""
    numbers = numbers or {}
    aliases: dict[str, Expr] = {}

    def settle(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return _folded(expr.operator, tuple(map(settle, expr.arguments)))
        if isinstance(expr, str):
            return aliases.get(expr, expr)
        return float(numbers.get(expr, expr) if isinstance(expr, Parameter) else expr)

    staged = machine.steps if (machine := find_machine(steps)) else ()  # which hold its sentences
    for signal in (step for step in steps if isinstance(step, Signal) and step not in staged):
        if signal.name not in actions and not isinstance(expr := settle(signal.expr), Call):
            aliases[signal.name] = expr
    kept = [step for step in steps if step.targets[0] not in aliases]
    return _without_copies(needed_steps([_rebuilt(step, settle) for step in kept], actions))


def _without_copies(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Where a signal only copies a law's result, which nothing else reads, the law sets it."""
    copies = [s for s in steps if isinstance(s, Signal) and isinstance(s.expr, str)]
    read = reads_of(step for step in steps if step not in copies)
    made = targets_of(step for step in steps if isinstance(step, Law))
    renamed = {
        each.expr: each.name for each in copies if each.expr in made and each.expr not in read
    }
    return tuple(
        replace(step, targets=tuple(renamed.get(name, name) for name in step.targets))
        if isinstance(step, Law)
        else step
        for step in steps
        if step not in copies or step.targets[0] not in renamed.values()
    )


def _rebuilt(part: Any, settle: Callable[[Expr], Expr]) -> Any:
    """`part` of a step, with `settle` applied to each expression and number in it."""
    if isinstance(part, Linear):
        terms = [Term(_rebuilt(t.coefficient, settle), settle(t.feature)) for t in part.terms]
        live = tuple(term for term in terms if term.coefficient and term.feature != 0)
        return Linear(live, _rebuilt(part.intercept, settle))
    if isinstance(part, Split):
        return Split(settle(part.test), _rebuilt(part.yes, settle), _rebuilt(part.no, settle))
    if isinstance(part, Call | float):
        return settle(part)
    if isinstance(part, Struct):
        return type(part)(*(_rebuilt(field, settle) for field in astuple(part)))
    return tuple(_rebuilt(each, settle) for each in part) if isinstance(part, tuple) else part


def _folded(operator: str, arguments: tuple[Expr, ...]) -> Expr:
    match operator, arguments:
        case "neg", (float() as value,):
            return -value
        case "add", (held, Call("sub", (wish, before))) if held == before:
            return wish  # a filter that passes everything
        case "add", _:
            return total(arguments)
        case "mul", _:
            return 0.0 if 0 in arguments else product(arguments)
        case ("sub", (value, 0.0)) | ("div", (value, 1.0)) | ("smooth", (value, 1.0)):
            return value
        case "sub", (value, float() as offset) if offset < 0:
            return total([value, -offset])
        case "clip", (value, float() as low, float() as high) if low == high or math.isinf(high):
            return value if math.isinf(high) else high
        case "where", (Call("gt", (Call("abs", (Call("sub", gap),)), 0.0)), *ends) if gap == tuple(
            ends
        ):
            return ends[0]  # a dead band of no width
        case (("previous" | "smooth"), (float() as value, *_)):
            return value
    return Call(operator, arguments)
