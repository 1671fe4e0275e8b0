"""Typed variables, and the ways in which a predicate applies to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from skillclone.errors import OptionError, unknown
from skillclone.expr.nodes import Call, Expr, call, walk
from skillclone.expr.operators import COMPARISONS
from skillclone.fitting.background.predicates import Predicate
from skillclone.logs.demonstrations import Demonstrations

MOST_LITERALS = 5_000  # ways to apply one predicate at one depth

# These give a value of the same type as their operands.
_KEEP_TYPE = {"add", "sub", "min", "max", "abs", "neg", "wrap", "previous", "change"}


@dataclass(frozen=True)
class Variable:
    """Only variables of one `type` are added, subtracted or compared. An `angle` wraps at 2 pi."""

    name: str
    type: str
    angle: bool = False


def typed_variables(logs: Demonstrations, *, goals: bool = True) -> list[Variable]:
    """The states, and then the set-point columns unless `goals` is false.

    A state's type is its unit, or else its own name. A set-point has the type of its states.
    """
    types = {name: logs.units.get(name) or name for name in logs.states}
    angles = set(logs.angles)
    for state, goal in logs.goals.items():
        if goals and isinstance(goal, str) and state in types:
            own, shared = types[state], types.setdefault(goal, types[state])
            types = {name: shared if kind == own else kind for name, kind in types.items()}
            if state in angles:
                angles.add(goal)
    return [Variable(name, kind, name in angles) for name, kind in types.items()]


def bindings(predicate: Predicate, variables: Sequence[Variable]) -> list[dict[str, Variable]]:
    """Each way to give the parameters distinct variables of the right types."""
    stated = dict(zip(predicate.parameters, predicate.types, strict=True))
    alike = {pair for pair in _alike(predicate) if not all(stated[name] for name in pair)}
    found: list[dict[str, Variable]] = [{}]
    for parameter, kind in stated.items():
        suitable, shorter, found = _of_type(kind, variables), found, []
        for bound in shorter:
            types = {
                each.type for name, each in bound.items() if frozenset((name, parameter)) in alike
            }
            fitting = (v for v in suitable if types <= {v.type} and v not in bound.values())
            found += [{**bound, parameter: variable} for variable in fitting]
            if len(found) > MOST_LITERALS:
                raise OptionError(
                    f"{predicate.name} applies to the variables in over {MOST_LITERALS:,} ways. "
                    "State its parameters' types, or lower the depth."
                )
    return found


def applied(body: Expr, bound: Mapping[str, Variable]) -> Expr:
    """`body` on the bound variables, with each difference of two angles wrapped."""
    if not isinstance(body, Call):
        return bound[body].name if isinstance(body, str) and body in bound else body
    result = Call(body.operator, tuple(applied(argument, bound) for argument in body.arguments))
    if body.operator == "wrap" and isinstance(inner := result.arguments[0], Call):
        return inner if inner.operator == "wrap" else result
    angles = (
        isinstance(each, str) and each in bound and bound[each].angle for each in body.arguments
    )
    return call("wrap", result) if body.operator == "sub" and all(angles) else result


def result_of(predicate: Predicate, bound: Mapping[str, Variable], name: str) -> Variable:
    """The variable that a literal adds. A difference of lengths is a length; a product is new."""
    kept = [bound[each] for each in _typed_like(predicate.body) if each in bound]
    if len({variable.type for variable in kept}) == 1:
        return Variable(name, kept[0].type, all(variable.angle for variable in kept))
    return Variable(name, f"{predicate.name}({', '.join(each.type for each in bound.values())})")


def _of_type(kind: str | None, variables: Sequence[Variable]) -> Sequence[Variable]:
    """A type is stated by its own name, by that of any variable that has it, or as "angle"."""
    if kind is None:
        return variables
    types = {each.type: each.type for each in variables} | {v.name: v.type for v in variables}
    if kind in types:
        return [each for each in variables if each.type == types[kind]]
    if kind == "angle":
        return [each for each in variables if each.angle]
    raise OptionError(unknown("type", kind, [*types, "angle"]))


def _alike(predicate: Predicate) -> Iterator[frozenset[str]]:
    """The pairs of parameters that the body adds, subtracts or compares."""
    for node in walk(predicate.body):
        if isinstance(node, Call) and node.operator in _KEEP_TYPE | COMPARISONS.keys():
            names = {name for argument in node.arguments for name in _typed_like(argument)}
            yield from map(frozenset, combinations(names & {*predicate.parameters}, 2))


def _typed_like(expr: Expr) -> Iterator[str]:
    """The names whose type `expr` has."""
    if isinstance(expr, str):
        yield expr
    elif isinstance(expr, Call) and expr.operator in _KEEP_TYPE:
        for argument in expr.arguments:
            yield from _typed_like(argument)
