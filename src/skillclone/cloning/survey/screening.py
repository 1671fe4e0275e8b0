"""Which columns matter."""

from dataclasses import dataclass

import numpy as np

from skillclone.cloning.survey.bystanders import heeded_by_operator, heeded_by_plant
from skillclone.cloning.survey.columns import is_counter, plainly_useless
from skillclone.cloning.survey.episodes import (
    before_events,
    event_flags,
    thinned_logs,
)
from skillclone.identification.structure import Column, describe_columns
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations

_FEWEST_STEPS = 25
_ROWS_TO_JUDGE = 4_000


@dataclass(frozen=True)
class Screening:
    """`traces` holds the rows and states that smooth equations could describe, and `columns`
    describes those states, if there are rows enough. `dropped` gives each reason."""

    traces: Traces
    columns: list[Column]
    events: list[str]
    dropped: dict[str, str]

    @property
    def notes(self) -> list[str]:
        reasons = dict.fromkeys(self.dropped.values())
        groups = (
            [repr(name) for name, its in self.dropped.items() if its == why] for why in reasons
        )
        return [
            f"Left out as {why}: {', '.join(names)}."
            for why, names in zip(reasons, groups, strict=True)
        ]


def screen(logs: Demonstrations, good: Demonstrations) -> Screening:
    """`logs` show the plant, and `good` the operator."""
    dropped = plainly_useless(max(good, logs, key=len))
    logs, good = logs.without(dropped), good.without(dropped)
    events = event_flags(logs)
    counters = [name for name in logs.states if name not in logs.goals and is_counter(logs, name)]
    moving = logs.select(before_events(logs, events)) if events else logs
    still = [name for name in moving.states if np.ptp(moving.table[name]) == 0]
    traces = Traces(moving := moving.without([*events, *counters, *still]))
    if not moving.states or len(traces.double_steps) < _FEWEST_STEPS + 3 * len(moving.states):
        return Screening(traces, [], events, dropped)
    columns = describe_columns(traces)
    if logs.states_named:
        return Screening(traces, columns, events, dropped)
    needed = {*logs.goals, *heeded_by_plant(traces, columns)}
    idle = [each.name for each in columns if not each.driven and each.name not in needed]
    heeded = heeded_by_operator(thinned_logs(good, _ROWS_TO_JUDGE), idle, counters)
    dropped |= {name: "without effect" for name in idle if name not in heeded}
    dropped |= {name: "only a count or a label" for name in counters if name not in heeded}
    if not dropped.keys().isdisjoint(moving.states):
        traces = Traces(moving.without(dropped))
        columns = describe_columns(traces) if traces.signals else []
    return Screening(traces, columns, events, dropped)
