"""From the chosen steps to a whole controller."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.cloning.strategy.sentences import strategy
from skillclone.cloning.survey.episodes import before_events
from skillclone.cloning.survey.study import Study
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Sensor
from skillclone.controllers.steps import Law, Step, needed_steps, reads_of
from skillclone.controllers.verdict import Verdict
from skillclone.expr.nodes import any_of
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, Split


def assemble(
    logs: Demonstrations, seen: Study, method: str, steps: Sequence[Step], verdict: Verdict
) -> Controller:
    """`logs` are the logs as they were read."""
    steps = needed_steps([*seen.prelude, *steps], logs.actions)
    columns = [name for name in logs.table if name in (*logs.states, *logs.goal_columns)]
    read = reads_of(steps)
    sensors = [
        Sensor(
            name,
            float(logs.table[name].min()),
            float(logs.table[name].max()),
            logs.units.get(name, ""),
        )
        for name in columns
        if name in read
    ]
    return Controller(
        method=method,
        sample_time=logs.sample_time,
        time_unit=logs.time_unit,
        sensors=tuple(sensors),
        actuators=logs.actuators,
        steps=tuple(steps),
        columns=tuple(columns),
        goals=tuple(logs.goals.items()),
        angles=logs.angles,
        plant=seen.found.plant if seen.found else None,
        strategy=strategy(seen, by_steps=method == "incremental"),
        verdict=replace(verdict, notes=(*logs.notes, *seen.notes, *verdict.notes)),
    )


def with_events(steps: Sequence[Step], seen: Study) -> list[Step]:
    """While an event flag is on, the actions take the values that the operator then kept."""
    logs = seen.logs
    after = ~before_events(logs, list(seen.events)) if seen.events else np.zeros(0, dtype=bool)
    if not after.any():
        return list(steps)
    kept = {}
    for actuator in logs.actuators:
        values, counts = np.unique(logs.table[actuator.name][after], return_counts=True)
        typical = rounded(
            np.median(logs.table[actuator.name][after]), 0.02 * (actuator.high - actuator.low)
        )
        kept[actuator.name] = float(values[counts.argmax()]) if actuator.levels else typical

    def guarded(step: Step) -> Step:
        if (
            not isinstance(step, Law)
            or step.targets[0] not in kept
            or isinstance(step.model, RuleList)
        ):
            return step
        rest = Leaf(tuple(Linear((), kept[name]) for name in step.targets), int(after.sum()))
        return replace(step, model=Split(any_of(seen.events), rest, step.model))

    return [guarded(step) for step in steps]
