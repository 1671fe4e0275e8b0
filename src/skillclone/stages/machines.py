"""Learns a machine whose laws and tests are written in relations, and weighs it against one law."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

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
from skillclone.stages.search import Draft, best_draft, failed_runs, single_draft
from skillclone.stages.soaks import with_soaks

# Costs are in nats for each logged value of an action. Tremor alone costs about 0.5.
_LAWFUL = 1.5  # a machine that costs less is how the operator works, not a patchwork
_BETTER, _MUCH_BETTER = 0.9, 0.72  # as shares of the cost of one law


@dataclass(frozen=True)
class Fitted:
    """A machine and the best single stage, with the signals that they read.

    `cost` is the machine's. `baseline` is the less of the single stage's and a full linear law's.
    """

    signals: tuple[Signal, ...]
    stages: list[Stage]
    one_law: list[Stage]
    cost: float
    baseline: float

    @property
    def worthwhile(self) -> bool:
        return len(self.stages) > 1 and self.cost < _cost_to_beat(self.baseline)

    @property
    def decisive(self) -> bool:
        return self.worthwhile and self.cost < _LAWFUL


@dataclass(frozen=True)
class _Searched:
    evidence: Evidence
    single: Draft
    best: Draft
    baseline: float


def fit_machine(
    logs: Demonstrations,
    drives: Mapping[str, Drive],
    features: Sequence[Expr],
    counters: Counters,
    names: Names,
    most_stages: int,
    *,
    insist: bool,
) -> Fitted:
    """With integral action or without, whichever costs less.

    Unless told to `insist`, the search stops early where stages show no promise.
    """
    actions = logged_actions(logs)
    size = len(logs) * max(int(np.ptp(actions.values, axis=1).astype(bool).sum()), 1)
    known = [Relation(feature, STRANGER, test_price=PEER) for feature in features]
    if vehicle := find_vehicle(logs, drives):
        drives = {a: d for a, d in drives.items() if d.column not in (vehicle.x, vehicle.y)}

    def searched(actions: Actions, more: Sequence[Relation]) -> _Searched:
        evidence = Evidence(actions, find_relations(logs, drives, [*known, *more], counters.clock))
        single = single_draft(evidence, counters.waited)
        baseline = float(min(single.cost, evidence.linear_cost()) / size)
        # A route shows its promise only once its places have been found.
        bar = np.inf if insist or vehicle else size * _cost_to_beat(baseline)
        best = best_draft(evidence, single, most_stages, counters.waited, bar)
        return _Searched(evidence, single, best, baseline)

    places: list[Relation] = []
    if vehicle:
        rough = searched(actions, place_relations(vehicle, logs, actions)).best
        places = place_relations(vehicle, logs, actions, rough.found.labels)
    plain = searched(actions, places)
    integrating, resets = with_resets(actions, logs, drives, counters.stage, names)
    rival = searched(integrating, places) if resets else plain
    chosen, resets = (rival, resets) if rival.best.cost < plain.best.cost else (plain, {})
    added = {action: signal.name for action, signal in resets.items()}
    best = with_soaks(chosen.evidence, chosen.best, most_stages, counters.waited)
    stages, one_law = (
        numbered_stages(chosen.evidence, draft, logs.actuators, drives, added, counters.waited)
        for draft in (best, chosen.single)
    )
    baseline = min(plain.baseline, rival.baseline)
    fitted = Fitted(
        tuple(resets.values()), stages, one_law, float(chosen.best.cost / size), baseline
    )
    failed = failed_runs(chosen.evidence, chosen.best)
    if failed.any() and (insist or fitted.worthwhile):
        good = logs.select(~failed[actions.run_of_row])
        return fit_machine(good, drives, features, counters, names, most_stages, insist=insist)
    return fitted


def _cost_to_beat(baseline: float) -> float:
    """Stages can patch any curved law a little, so they must gain much or explain nearly all."""
    return max(_MUCH_BETTER * baseline, min(_LAWFUL, _BETTER * baseline))
