"""From a draft to numbered stages, with time-outs, ways back and sentences."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillclone.controllers.machine import Exit, Stage
from skillclone.controllers.schema import Actuator
from skillclone.expr.nodes import Expr, call, names_in
from skillclone.expr.numbers import rounded
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.stages.drives import Drive
from skillclone.stages.exits import Ways
from skillclone.stages.formulas import formula
from skillclone.stages.laws import Evidence, StageLaw
from skillclone.stages.recovery import ways_back
from skillclone.stages.relations import CLOCK
from skillclone.stages.search import Draft
from skillclone.stages.sentences import deeds
from skillclone.wording import counted

_PATIENCE = 3  # times the logged stay, as a farther goal or a weaker plant takes longer


def numbered_stages(
    evidence: Evidence,
    draft: Draft,
    actuators: Sequence[Actuator],
    drives: Mapping[str, Drive],
    resets: Mapping[str, str],
    waited: str,
) -> list[Stage]:
    """The stages that can be reached, in the order that runs come to them.

    `resets` names the signal that is added to an action's law, for each action that has one.
    """
    order = _order(draft)
    back, stages = ways_back(evidence, draft, order), []
    for stage in order:
        law, ways = draft.laws[stage], draft.ways[stage]
        tests, until = _tests(ways, drives, waited)
        if stage in back:
            tests.setdefault(back[stage].target, back[stage].test)
        exits = tuple(Exit(test, order.index(target) + 1) for target, test in tests.items())
        support = int(np.sum(draft.found.labels == stage))
        formulas = _formulas(evidence, law, actuators, resets, _clock(evidence, ways))
        leaf = Leaf(formulas, support)
        stages.append(Stage(leaf, exits, f"{deeds(evidence, law, actuators, drives)}{until}."))
    return stages


def time_out(waited: str, rows: int) -> Expr:
    limit = _PATIENCE * rows
    return call("gt", waited, rounded(limit, limit / 10))


def _order(draft: Draft) -> list[int]:
    """Depth first from the first stage, by the main exits before the others."""
    order, pending = [], [draft.found.first]
    while pending:
        if (stage := pending.pop()) not in order:
            order.append(stage)
            ways = draft.ways[stage]
            pending += [way.target for way in reversed(ways.each)]
            pending += [] if ways.onward is None else [ways.onward]
    return order


def _tests(ways: Ways, drives: Mapping[str, Drive], waited: str) -> tuple[dict[int, Expr], str]:
    """The test for each target, with a time-out behind the main one; and the main one in words."""
    tests, usual = {way.target: way.test for way in ways.each}, round(np.median(ways.stays))
    if ways.onward is None:
        return tests, ""
    if ways.onward not in tests:
        return {ways.onward: call("ge", waited, usual), **tests}, f", for {counted(usual, 'step')}"
    if not (main := ways.each[0]).timed:
        # A long wait for the operator's own work is a jam. A wait for an outside event may be long.
        own = any(drive.column in names_in(main.test) for drive in drives.values())
        backup = time_out(waited, usual if own else ways.stays.max())
        tests[main.target] = call("or", main.test, backup)
    return tests, f", {main.words}"


def _clock(evidence: Evidence, ways: Ways) -> dict[Expr, Expr]:
    """What stands for the clock in a stage: where runs stay, a ramp must stop as the logs do."""
    clock = evidence.relations.each[CLOCK].expr
    return {clock: call("min", clock, ways.stays.max())} if ways.onward is None else {}


def _formulas(
    evidence: Evidence,
    law: StageLaw,
    actuators: Sequence[Actuator],
    resets: Mapping[str, str],
    instead: Mapping[Expr, Expr],
) -> tuple[Linear, ...]:
    formulas = []
    for index, (each, actuator) in enumerate(zip(law, actuators, strict=True)):
        linear, (low, high) = formula(evidence, index, each), evidence.actions.limits[index]
        terms = [Term(1.0, resets[actuator.name])] if actuator.name in resets else []
        terms += [Term(t.coefficient, instead.get(t.feature, t.feature)) for t in linear.terms]
        linear = Linear(tuple(terms), linear.intercept)
        own = {"max": low} if low != actuator.low else {}
        own |= {"min": high} if high != actuator.high else {}
        if linear.terms and own:
            bound = "clip" if len(own) > 1 else next(iter(own))
            linear = Linear((Term(1.0, call(bound, linear.expr(), *own.values())),))
        formulas.append(linear)
    return tuple(formulas)
