"""Turning a fitted model's numbers into parameters."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.controllers.machine import find_machine
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.expr.nodes import Call, Expr, Parameter, call
from skillclone.expr.operators import has_memory
from skillclone.fitting.predictions import run_steps
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, rewritten
from skillclone.problem.parameters import SPREAD, positive
from skillclone.program.tables import evaluate

_SCORE_SPREAD = 3.0
_EFFECT = 0.07  # of a target's deviation, by which any one number first moves it
_SHIFT = 0.1  # of a feature's deviation, by which a threshold on it first moves


def with_parameters(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """Any controller's steps, with each law's numbers as parameters whose spreads suit the logs."""
    table = {**run_steps(steps, logs.table, logs.edges, logs.actuators), **logs.table}
    fixed = [
        formula
        for step in steps
        if isinstance(step, Law) and isinstance(step.model, Leaf)
        for formula in step.model.formulas
        if isinstance(formula, Linear) and carries_over(formula, steps)
    ]
    discrete = [each.name for each in logs.actuators if each.levels]

    def freed(step: Step) -> Step:
        if not isinstance(step, Law):
            return step
        spreads = [table[name].std() for name in step.targets]
        levels = [at for at, name in enumerate(step.targets) if name in discrete]
        return replace(step, model=tunable(step.model, table, spreads, fixed, levels))

    return with_tunable_exits([*map(freed, steps)], table)


def with_tunable_exits(steps: Sequence[Step], table: Mapping[str, Array]) -> tuple[Step, ...]:
    """The steps, with a parameter for each threshold that ends a stage. Timers stay as they are."""
    machine = find_machine(steps)
    if not machine:
        return tuple(steps)
    signals = [step for step in steps if isinstance(step, Signal)]
    clocks = [call("previous", each.name) for each in signals if machine.is_clock(each)]
    counts = [each.name for each in signals if each.expr in clocks]

    def freed(expr: Expr) -> Expr:
        match expr:
            case Call("where" | "or" | "and" as operator, parts):
                return Call(operator, tuple(map(freed, parts)))
            case Call("lt" | "gt" as operator, (subject, float() as bound)) if (
                subject not in counts and not isinstance(bound, Parameter)
            ):
                spread = _SHIFT * float(np.std(evaluate([subject], table)))
                spread = min(spread, SPREAD * abs(bound)) or spread
                size = getattr(subject, "operator", "") in ("abs", "sqrt") and bound > 0
                moved = positive(bound, spread / bound) if size else Parameter(bound, spread)
                return call(operator, subject, moved)
        return expr

    return tuple(
        replace(s, expr=freed(s.expr)) if isinstance(s, Signal) and s in machine.steps else s
        for s in steps
    )


def carries_over(formula: Linear, steps: Sequence[Step]) -> bool:
    """Whether the sum adds to an earlier value, so that any offset in it would grow without end."""
    signals = {step.name: step.expr for step in steps if isinstance(step, Signal)}
    whole = (term.feature for term in formula.terms if term.coefficient == 1)
    return any(has_memory(signals.get(f, f) if isinstance(f, str) else f) for f in whole)


def tunable(
    model: Model,
    table: Mapping[str, Array],
    spreads: Sequence[float],
    carried: Sequence[Linear] = (),
    levels: Sequence[int] = (),
) -> Model:
    """`spreads` gives each target's deviation. A parameter's own spread follows from its effect.

    A constant stays as it is for the targets that `levels` lists.
    """
    if isinstance(model, RuleList):
        rules = [
            replace(r, conditions=tuple(_test(c, table) for c in r.conditions)) for r in model.rules
        ]
        return replace(model, rules=tuple(rules))

    def each_sum(linear: Linear, target: int | None) -> Linear:
        if linear in carried:
            return _accumulating(linear)
        if target in levels and not linear.terms:
            return linear
        if target is not None:
            return _linear(linear, spreads[target], table)
        return _linear(linear, _SCORE_SPREAD, table) if linear.terms else linear

    return rewritten(model, each_sum, lambda test: _test(test, table))


def _linear(linear: Linear, spread: float, table: Mapping[str, Array]) -> Linear:
    sizes = evaluate([term.feature for term in linear.terms], table).std(axis=0)
    terms = []
    for term, size in zip(linear.terms, sizes, strict=True):
        room = SPREAD * abs(term.coefficient) + (_EFFECT * spread / size if size else 0)
        made = isinstance(term.coefficient, Parameter)
        terms.append(
            term if made else Term(Parameter(term.coefficient, room, idle=0.0), term.feature)
        )
    return Linear(tuple(terms), Parameter(linear.intercept, _EFFECT * spread, idle=0.0))


def _accumulating(linear: Linear) -> Linear:
    terms = [
        t
        if t.coefficient == 1
        else Term(Parameter(t.coefficient, SPREAD * abs(t.coefficient)), t.feature)
        for t in linear.terms
    ]
    return Linear(tuple(terms), linear.intercept)


def _test(test: Expr, table: Mapping[str, Array]) -> Expr:
    match test:
        case Call(operator, (subject, float() as bound)) if operator != "eq":
            spread = float(np.std(evaluate([subject], table)))
            return call(
                operator, subject, Parameter(bound, _SHIFT * (spread + min(abs(bound), spread)))
            )
    return test


def with_every_feature(linear: Linear, features: Sequence[Expr]) -> Linear:
    """`linear` with a zero term for each feature that it lacks, which refinement may then use."""
    held = {term.feature for term in linear.terms}
    return Linear(
        (*linear.terms, *(Term(0.0, f) for f in features if f not in held)), linear.intercept
    )
