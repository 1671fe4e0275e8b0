"""What a test may compare with a threshold: the timer, the relations, and distances to places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, call, total
from skillclone.expr.printing import format_expr
from skillclone.stages.formulas import Servo, formula, servo
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.relations import PEER, STRANGER

# In units, as the prices of relations are.
_TIMER = 2.0
_ARRIVING = 0.6  # a test that a stage has got where its own law takes it
_LEAVING = 0.9  # and one that the law of the stage ahead is needed again
_WHOLER = 0.9  # for each further axis: where the logs cannot tell, arriving means in all of them
_LONGER = 1.1  # times the price, so that a tie goes to the shorter test
_REACTIONS = (1, 2, 3, 5, 8)  # rows
_NEAR = 0.25  # of an error's range: a servo that never comes so near its mark has no place


@dataclass(frozen=True)
class Gauge:
    """`values` has one for each row. `stages` are those whose laws drive it to zero."""

    expr: Expr
    values: Array
    price: float
    subject: str = ""
    stages: tuple[int, ...] = ()
    axes: int = 1

    @cached_property
    def span(self) -> float:
        return float(np.ptp(self.values))

    def prices(self, stage: int, target: int) -> tuple[float, float]:
        """In units, for an exit from `stage` to `target` when it is over a threshold, and under."""
        over = _LEAVING if target in self.stages or stage in self.stages else self.price
        under = _ARRIVING * _WHOLER ** (self.axes - 1) if stage in self.stages else self.price
        return min(over, self.price), min(under, self.price)

    def until(self, under: bool, threshold: float) -> str:
        subject = self.subject or format_expr(self.expr)
        return f"until {subject} is {'under' if under else 'over'} {format_expr(threshold)}"


def find_gauges(evidence: Evidence, laws: Sequence[StageLaw], waited: str) -> list[Gauge]:
    """The timer comes first, and has no values of its own."""
    gauges = {gauge.expr: gauge for gauge in _plain(evidence, laws)}
    for stage, law in enumerate(laws):
        for gauge in (*_distances(evidence, law), *_urges(evidence, law)):
            known = gauges.get(gauge.expr, gauge)
            gauges[gauge.expr] = replace(known, stages=(*known.stages, stage))
    return [Gauge(waited, np.empty(0), _TIMER), *gauges.values()]


def distance(evidence: Evidence, servos: Sequence[Servo]) -> Gauge:
    """The length of the servos' errors."""
    errors = [each.error(evidence) for each in servos]
    values = np.linalg.norm([each.errors(evidence) for each in servos], axis=0)
    if len(errors) == 1:
        return Gauge(call("abs", errors[0]), values, (PEER + STRANGER) / 2)
    length = call("sqrt", total(call("square", error) for error in errors))
    words = _distance_words(evidence, servos)
    return Gauge(length, values, (PEER + STRANGER) / 2, words, axes=len(servos))


def _distance_words(evidence: Evidence, servos: Sequence[Servo]) -> str:
    aims = [each.aim(evidence) for each in servos]
    if None in aims:
        return ""
    here, there = (
        ", ".join(map(format_expr, side)) for side in zip(*filter(None, aims), strict=True)
    )
    return f"the distance from ({here}) to ({there})"


def _plain(evidence: Evidence, laws: Sequence[StageLaw]) -> Iterator[Gauge]:
    each, values = evidence.relations.each, evidence.relations.values
    places = [{each[term].place for part in law for term in part.terms} - {""} for law in laws]
    for relation, column in zip(each[1:], values[1:], strict=True):
        bound = relation.place and not relation.slopes
        stages = tuple(k for k, used in enumerate(places) if bound and relation.place in used)
        yield Gauge(relation.expr, column, relation.test_price, relation.subject, stages)
        if isinstance(relation.expr, str) and len(np.unique(column)) == 2:
            yield from _answered_late(relation.expr, column, relation.test_price, evidence)
        if relation.test_price <= PEER and column.min() < 0 < column.max():
            yield Gauge(call("abs", relation.expr), np.abs(column), _LONGER * relation.test_price)


def _answered_late(name: str, column: Array, price: float, evidence: Evidence) -> Iterator[Gauge]:
    """A signal some rows ago. On a smooth column, the threshold takes up a reaction time."""
    firsts = evidence.actions.edges[evidence.actions.run_of_row]
    for delay in _REACTIONS:
        earlier = column[np.maximum(np.arange(len(column)) - delay, firsts)]
        yield Gauge(call("delayed", name, delay), earlier, _LONGER * price)


def _distances(evidence: Evidence, law: StageLaw) -> Iterator[Gauge]:
    """How far a stage's servos are from their marks: each, each pair, and all together."""
    servos = []
    for action, each in enumerate(law):
        if (found := servo(evidence, action, each)) and not evidence.relations.each[
            found.term
        ].place:
            errors = found.errors(evidence)
            servos += [found] if np.abs(errors).min() < _NEAR * np.ptp(errors) else []
    for size in sorted({1, 2, len(servos)} - {0}, reverse=True):
        for group in combinations(servos, size):
            yield distance(evidence, group)
            between_peers = all(evidence.relations.each[s.term].test_price <= PEER for s in group)
            if size > 1 and between_peers and any(each.offset for each in group):
                yield distance(evidence, [replace(each, offset=0.0) for each in group])


def _urges(evidence: Evidence, law: StageLaw) -> Iterator[Gauge]:
    """The size of what a longer law asks for, if that dies away as the law arrives."""
    for action, (each, wishes) in enumerate(zip(law, evidence.wishes(law), strict=True)):
        closes = evidence.relations.feedback[action, list(each.terms)] @ each.gains < 0
        if len(each.terms) > 1 and closes and not (each.ramp or evidence.actions.bases.any()):
            size = call("abs", formula(evidence, action, each).expr())
            yield Gauge(size, np.abs(wishes), STRANGER, "the size of that move")
