"""Keeping the operator's strategy while refinement makes a clone faster or gentler."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from skillclone.controllers.steps import Law, Step
from skillclone.expr.nodes import Expr, Parameter
from skillclone.models.formulas import Linear, Term
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, rewritten
from skillclone.tuning.candidate import Candidate

_WEAKEST = 0.1  # of its fitted value, to which a coefficient may fall


def keeping_signs(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """The candidates, with no coefficient free to vanish or to change its sign.

    The first single formula for a target is the one fitted to the operator. A candidate whose own
    opposes it, as a design from the plant model may, is left out.
    """
    fitted: dict[str, dict[Expr, float]] = {}
    for candidate in candidates:
        agrees = True
        for target, slopes in _single_formulas(candidate.steps):
            theirs = fitted.setdefault(target, slopes)
            agrees &= all(slope * theirs.get(feature, 0) >= 0 for feature, slope in slopes.items())
        if agrees:
            yield dataclasses.replace(candidate, steps=tuple(map(_step, candidate.steps)))


def _single_formulas(steps: Sequence[Step]) -> Iterator[tuple[str, dict[Expr, float]]]:
    """Each tunable target that has one formula everywhere, with its coefficients by feature."""
    for step in steps:
        if isinstance(step, Law) and isinstance(step.model, Leaf):
            for target, formula in zip(step.targets, step.model.formulas, strict=True):
                if isinstance(formula, Linear) and isinstance(formula.intercept, Parameter):
                    yield target, {term.feature: term.coefficient for term in formula.terms}


def _step(step: Step) -> Step:
    if isinstance(step, Law) and not isinstance(step.model, RuleList):
        return replace(step, model=rewritten(step.model, _linear, lambda test: test))
    return step


def _linear(linear: Linear, target: int | None) -> Linear:
    return replace(linear, terms=tuple(Term(_held(t.coefficient), t.feature) for t in linear.terms))


def _held(value: float) -> float:
    if not isinstance(value, Parameter) or not float(value):
        return value
    if value > 0:
        return Parameter(value, min(value.spread, value), low=_WEAKEST * value)
    return Parameter(value, value.spread, high=_WEAKEST * value)
