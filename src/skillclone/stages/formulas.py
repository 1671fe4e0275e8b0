"""From fitted sums to the laws that are printed: shared between stages, rounded, and as servos."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Expr, minus, total
from skillclone.expr.numbers import rounded, significant
from skillclone.models.formulas import Linear, Term
from skillclone.stages.alignment import clocks
from skillclone.stages.laws import Evidence, StageLaw, Sum
from skillclone.stages.relations import CLOCK
from skillclone.stages.segmentation import Segmentation

_SHARING = 0.7  # units that a law's own numbers must explain, beyond its terms' price
_GAIN_ROUNDING = 0.04  # of the gain
_ROUNDING = 0.25  # of the noise: how far rounding may move an action


@dataclass(frozen=True)
class Servo:
    """A law `gain*(relation + offset)`, which holds a relation at a set value."""

    gain: float
    term: int
    offset: float

    def error(self, evidence: Evidence) -> Expr:
        return total([evidence.relations.each[self.term].expr, self.offset])

    def aim(self, evidence: Evidence) -> tuple[str, Expr] | None:
        """The driven column and where it is taken to, if the relation is a plain difference."""
        relation = evidence.relations.each[self.term]
        if relation.mark is None:
            return None
        column, slope = relation.slopes[-1]
        if isinstance(relation.mark, float):
            return column, significant(relation.mark - slope * self.offset, 12)
        return column, total([relation.mark, -slope * self.offset])

    def errors(self, evidence: Evidence) -> Array:
        return evidence.relations.values[self.term] + self.offset


def servo(evidence: Evidence, action: int, law: Sum) -> Servo | None:
    """The law as a servo, if it is one gain on a relation of the action's own, damping apart."""
    relations = evidence.relations
    if not law.terms or not relations.favoured[action, law.terms[0]] or not law.gains[0]:
        return None
    if law.terms[1:] not in ((), (relations.damping[action, law.terms[0]],)):
        return None
    offset, values = law.intercept / law.gains[0], relations.values[law.terms[0]]
    if np.abs(values + offset).min() > np.ptp(values):  # so far off, it is no place to go to
        return None
    tolerance = _ROUNDING * evidence.actions.noise[action] / abs(law.gains[0])
    return Servo(law.gains[0], law.terms[0], rounded(offset, tolerance))


def formula(evidence: Evidence, action: int, law: Sum) -> Linear:
    exprs = [evidence.relations.each[term].expr for term in law.terms]
    terms = list(map(Term, law.gains, exprs))
    if not (found := servo(evidence, action, law)):
        tolerance = _ROUNDING * evidence.actions.noise[action] if terms else 0.0
        return Linear(tuple(terms), rounded(law.intercept, tolerance))
    if isinstance(exprs[0], str) and found.gain < 0 and found.offset:
        return Linear((Term(-found.gain, minus(-found.offset, exprs[0])), *terms[1:]))
    return Linear((Term(found.gain, found.error(evidence)), *terms[1:]))


def tidy_laws(evidence: Evidence, found: Segmentation) -> list[StageLaw]:
    """The laws with short gains. Stages share an action's law where one serves them all."""
    clock = clocks(found.labels, evidence.actions.edges)
    rows = [np.flatnonzero(found.labels == stage) for stage in range(len(found.laws))]
    by_action = [
        _shared(evidence, action, sums, rows, clock)
        for action, sums in enumerate(zip(*found.laws, strict=True))
    ]
    return list(zip(*by_action, strict=True))


@dataclass(frozen=True)
class _Group:
    stages: tuple[int, ...]
    rows: Indices
    law: Sum
    cost: float


def _shared(
    evidence: Evidence, action: int, sums: Sequence[Sum], rows: Sequence[Indices], clock: Array
) -> list[Sum]:
    """Merge stages' laws for one action, the best pair first, while that pays."""
    if evidence.actions.discrete[action]:
        return list(sums)

    def grouped(stages: tuple[int, ...], law: Sum) -> _Group:
        mine = np.concatenate([rows[stage] for stage in stages])
        law, loss = evidence.refit(law, action, mine, clock[mine])
        return _Group(stages, mine, law, loss + law.price + _SHARING * evidence.unit)

    groups = [grouped((stage,), law) for stage, law in enumerate(sums)]
    merged: dict[tuple[int, ...], _Group] = {}
    while True:
        offers = []
        for a, b in combinations(groups, 2):
            if (both := a.stages + b.stages) not in merged:
                forms = {each.law.terms: each.law for each in (a, b)}.values()
                merged[both] = min((grouped(both, law) for law in forms), key=lambda g: g.cost)
            offers.append((a.cost + b.cost - merged[both].cost, both))
        gain, both = max(offers, default=(0.0, ()))
        if gain <= 0:
            break
        groups = [each for each in groups if each.stages[0] not in both] + [merged[both]]
    laws = {stage: _short(evidence, action, g, clock) for g in groups for stage in g.stages}
    return [laws[stage] for stage in range(len(sums))]


def _short(evidence: Evidence, action: int, group: _Group, clock: Array) -> Sum:
    """Round the gains, turning the law about the rows in which it is not saturated."""
    law, actions = group.law, evidence.actions
    noise, (low, high) = actions.noise[action], actions.limits[action]
    if not law.terms:
        # Tremor is clipped at a limit, so the mean of a saturated action lies a little inside it.
        held = [limit for limit in (low, high) if abs(law.intercept - limit) < noise]
        saturated = held and not actions.bases[action].any()
        return Sum(float(held[0]) if saturated else rounded(law.intercept, _ROUNDING * noise))
    values = actions.values[action, group.rows]
    free = (low + noise < values) & (values < high - noise)
    rows = group.rows[free] if free.any() else group.rows
    gains, intercept = [], law.intercept
    for term, gain in zip(law.terms, law.gains, strict=True):
        column = clock[rows] if term == CLOCK else evidence.relations.values[term, rows]
        tolerance = min(_GAIN_ROUNDING * abs(gain), _ROUNDING * noise / (column.std() + 1e-300))
        gains.append(rounded(gain, tolerance))
        intercept += (gain - gains[-1]) * float(np.median(column))
    return Sum(intercept, law.terms, tuple(gains), law.price)
