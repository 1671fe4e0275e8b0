"""Actuators whose levels have no order, such as off, left, main and right."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.expr.nodes import Call, Expr, call, minus, names_in, product, total, walk
from skillclone.expr.numbers import significant
from skillclone.identification.identified import Identified
from skillclone.models.formulas import Choice, Linear, Term
from skillclone.program.tables import evaluate
from skillclone.synthesis.dependents import are_ordered


def usual_rates(identified: Identified) -> Array:
    """The deviation of each state's rate along the logs."""
    sizes = identified.rates_under({}).std(axis=0)
    return np.where(sizes > 0, sizes, 1.0)


def level_effects(identified: Identified, actuator: Actuator) -> Array:
    """Each state's mean rate under each level, as (state, level), in units of its usual rate."""
    rows = len(identified.traces.logs)
    rates = [
        identified.rates_under({actuator.name: np.full(rows, each)}) for each in actuator.levels
    ]
    return (np.mean(rates, axis=1) / usual_rates(identified)).T


def unordered_actuators(identified: Identified) -> list[Actuator]:
    many = (each for each in identified.traces.logs.actuators if len(each.levels) > 2)
    return [each for each in many if not are_ordered(level_effects(identified, each))]


def terms_of(rate: Linear, actuator: Actuator) -> Linear:
    """The part of a state's equation that reads the actuator."""
    return Linear(tuple(term for term in rate.terms if actuator.name in names_in(term.feature)))


def at_each_level(part: Linear, actuator: Actuator) -> list[Expr]:
    """What `terms_of` gave, worked out for each level."""
    sums: dict[Expr, Array] = {}
    for term in part.terms:
        factor = next(node for node in walk(term.feature) if names_in(node) == [actuator.name])
        values = evaluate([factor], {actuator.name: np.array(actuator.levels)})[:, 0]
        rest = _without(term.feature, factor)
        sums[rest] = sums.get(rest, 0) + term.coefficient * values
    return [
        total(Term(significant(c[at], 4), rest).expr() for rest, c in sums.items() if c[at])
        for at in range(len(actuator.levels))
    ]


def _without(feature: Expr, factor: Expr) -> Expr:
    if feature == factor:
        return 1.0
    if not isinstance(feature, Call):
        return feature
    parts = [_without(each, factor) for each in feature.arguments]
    return product(parts) if feature.operator == "mul" else call(feature.operator, *parts)


def nearest_level(
    actuator: Actuator,
    needs: Sequence[Expr],
    effects: Sequence[Sequence[Expr]],
    weights: Sequence[float],
) -> Choice:
    """The level whose effects, given as [need][level], leave the least weighted square of need."""
    scores = [
        Linear(
            tuple(
                Term(weight, call("square", minus(need, effect)))
                for need, effect, weight in zip(needs, of_level, weights, strict=True)
            )
        )
        for of_level in zip(*effects, strict=True)
    ]
    return Choice(actuator.levels, tuple(scores))
