"""Learns a machine whose laws and tests are written in relations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillclone.controllers.machine import Counters, Stage
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Expr
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.stages.actions import Actions, logged_actions
from skillclone.stages.assembly import numbered_stages
from skillclone.stages.drives import Drive
from skillclone.stages.laws import Evidence
from skillclone.stages.places import find_vehicle, place_relations
from skillclone.stages.relations import PEER, STRANGER, Relation, find_relations
from skillclone.stages.resets import with_resets
from skillclone.stages.search import Draft, best_draft, single_draft


@dataclass(frozen=True)
class Fitted:
    """A machine and the best single stage, with the signals that they read.

    The costs are in nats for each value of an action that varies: tremor alone costs about 0.5.
    """

    signals: tuple[Signal, ...]
    stages: list[Stage]
    cost: float
    one_law: list[Stage]
    one_law_cost: float


def fit_machine(
    logs: Demonstrations,
    drives: Mapping[str, Drive],
    features: Sequence[Expr],
    counters: Counters,
    names: Names,
    most_stages: int,
) -> Fitted:
    """With integral action or without, whichever explains the logs at the less cost."""
    actions = logged_actions(logs)
    known = [Relation(feature, STRANGER, test_price=PEER) for feature in features]

    def drafts(actions: Actions, more: Sequence[Relation]) -> tuple[Evidence, Draft, Draft]:
        evidence = Evidence(actions, find_relations(logs, drives, [*known, *more], counters.clock))
        single = single_draft(evidence, counters.waited)
        return evidence, single, best_draft(evidence, single, most_stages, counters.waited)

    places: list[Relation] = []
    if vehicle := find_vehicle(logs, drives):
        drives = {a: d for a, d in drives.items() if d.column not in (vehicle.x, vehicle.y)}
        rough = drafts(actions, place_relations(vehicle, logs, actions))[-1]
        places = place_relations(vehicle, logs, actions, rough.found.labels)
    evidence, single, best = drafts(actions, places)
    integrating, resets = with_resets(actions, logs, drives, counters.stage, names)
    if resets and (rival := drafts(integrating, places))[-1].cost < best.cost:
        evidence, single, best = rival
    else:
        resets = {}
    added = {action: signal.name for action, signal in resets.items()}
    stages, one_law = (
        numbered_stages(evidence, draft, logs.actuators, drives, added, counters.waited)
        for draft in (best, single)
    )
    values = len(logs) * max(sum(bool(column.std()) for column in actions.values), 1)
    return Fitted(tuple(resets.values()), stages, best.cost / values, one_law, single.cost / values)
