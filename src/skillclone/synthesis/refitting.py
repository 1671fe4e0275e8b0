"""New numbers for a controller whose form is given."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.expr.nodes import Call, Expr, Parameter, product
from skillclone.fitting.descent import saturation
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.predictions import run_steps
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.problem.parameters import SPREAD
from skillclone.program.tables import evaluate
from skillclone.synthesis.tunable import carries_over, with_parameters

_STALE = "Kp = "  # a note that states gains


def tunable_form(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """The steps with parameters for each law's numbers, and for each factor in a signal."""
    return tuple(
        replace(step, expr=_factors(step.expr))
        if isinstance(step, Signal)
        else replace(step, note="PI law")
        if _STALE in step.note
        else step
        for step in with_parameters([_as_law(step, logs) for step in steps], logs)
    )


def refitted(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """The steps, with each action that is one weighted sum fitted to the logs by least squares."""
    table = {**run_steps(steps, logs.table, logs.edges, logs.actuators), **logs.table}
    actuators = {each.name: each for each in logs.actuators}

    def fitted(step: Step) -> Step:
        if not (isinstance(step, Law) and isinstance(step.model, Leaf)):
            return step
        formulas = tuple(
            _fitted(formula, actuators[name], table, logs)
            if name in actuators
            and isinstance(formula, Linear)
            and not carries_over(formula, steps)
            else formula
            for name, formula in zip(step.targets, step.model.formulas, strict=True)
        )
        return step if formulas == step.model.formulas else replace(step, model=Leaf(formulas))

    return tuple(fitted(_as_law(step, logs)) for step in steps)


def _fitted(
    formula: Linear, actuator: Actuator, table: Mapping[str, Array], logs: Demonstrations
) -> Linear:
    features = tuple(term.feature for term in formula.terms)
    values = evaluate(features, table, logs.edges)
    if not np.isfinite(values).all():
        return formula
    examples = Examples(features, values, np.ones(len(logs)), logs.episode_of_row)
    fitted = fit_linear(examples, table[actuator.name], limits=saturation(actuator))
    return fitted if formula.intercept else Linear(fitted.terms)


def _as_law(step: Step, logs: Demonstrations) -> Step:
    """A signal that sets an action to a sum, as the law that it is."""
    if not (isinstance(step, Signal) and step.name in logs.actions):
        return step
    match step.expr:
        case Call("add" | "sub" | "mul" | "neg"):
            terms = _terms(step.expr, 1.0)
            constant = sum(term.coefficient for term in terms if term.feature == 1)
            linear = Linear(tuple(term for term in terms if term.feature != 1), float(constant))
            return Law(step.targets, Leaf((linear,)), step.note)
    return step


def _terms(expr: Expr, sign: float) -> list[Term]:
    match expr:
        case Call("add", parts):
            return [term for part in parts for term in _terms(part, sign)]
        case Call("sub", (left, right)):
            return [*_terms(left, sign), *_terms(right, -sign)]
        case Call("neg", (part,)):
            return _terms(part, -sign)
        case Call("mul", (float() as factor, *rest)):
            return [Term(sign * factor, product(rest))]
    return [Term(sign * expr, 1.0) if isinstance(expr, float) else Term(sign, expr)]


def _factors(expr: Expr) -> Expr:
    if not isinstance(expr, Call):
        return expr
    first, *rest = map(_factors, expr.arguments)
    if expr.operator == "mul" and isinstance(first, float):
        first = Parameter(first, SPREAD * abs(first))
    return Call(expr.operator, (first, *rest))
