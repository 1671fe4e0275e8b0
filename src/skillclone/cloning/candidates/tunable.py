"""Turning a fitted model's numbers into knobs."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.expr.nodes import Call, Expr, Knob, call
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.models.rules import RuleList
from skillclone.models.trees import rewritten
from skillclone.program.tables import evaluate

_SCORE_SPREAD = 3.0


def tunable(model: Model, table: Mapping[str, Array], spreads: Sequence[float]) -> Model:
    """`spreads` gives each target's deviation. A knob's own spread follows from its effect."""
    if isinstance(model, RuleList):
        rules = [
            replace(r, conditions=tuple(_test(c, table) for c in r.conditions)) for r in model.rules
        ]
        return replace(model, rules=tuple(rules))

    def each_sum(linear: Linear, target: int | None) -> Linear:
        if target is not None:
            return _linear(linear, spreads[target], table)
        return _linear(linear, _SCORE_SPREAD, table) if linear.terms else linear

    return rewritten(model, each_sum, lambda test: _test(test, table))


def _linear(linear: Linear, spread: float, table: Mapping[str, Array]) -> Linear:
    sizes = evaluate([term.feature for term in linear.terms], table).std(axis=0)
    terms = []
    for term, size in zip(linear.terms, sizes, strict=True):
        room = 0.3 * abs(term.coefficient) + (0.07 * spread / size if size else 0)
        made = isinstance(term.coefficient, Knob)
        terms.append(term if made else Term(Knob(term.coefficient, room, idle=0.0), term.feature))
    return Linear(tuple(terms), Knob(linear.intercept, 0.07 * spread, idle=0.0))


def _test(test: Expr, table: Mapping[str, Array]) -> Expr:
    match test:
        case Call(operator, (subject, float() as bound)):
            spread = float(np.std(evaluate([subject], table)))
            return call(
                operator, subject, Knob(bound, 0.1 * spread + 0.1 * min(abs(bound), spread))
            )
    return test


def with_every_feature(linear: Linear, features: Sequence[Expr]) -> Linear:
    """`linear` with a zero term for each feature that it lacks, which refinement may then use."""
    held = {term.feature for term in linear.terms}
    return Linear(
        (*linear.terms, *(Term(0.0, f) for f in features if f not in held)), linear.intercept
    )
