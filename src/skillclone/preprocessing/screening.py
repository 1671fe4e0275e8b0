"""Which columns matter, and which of those are states, outside inputs and modes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from skillclone.identification.structure import Column, describe_columns
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations
from skillclone.preprocessing.causality import comes_from_outside
from skillclone.preprocessing.columns import (
    is_counter,
    is_label,
    is_selector,
    is_setting,
    plainly_useless,
)
from skillclone.preprocessing.episodes import before_events, event_flags, thinned_logs
from skillclone.preprocessing.relevance import (
    HELPS,
    felt_by_plant,
    heeded_by_operator,
    linked_columns,
)
from skillclone.wording import listed

MOST_DESCRIBED = 16  # columns; among more, each is tested only in ways that take little time
_MANY_EPISODES = 6  # with fewer, a setting could stand in for whatever marks out an episode
_SETTING_HELPS = 1.0  # held-out episodes are the harder test for what is constant in each
_COUNTER_HELPS = 0.2  # a count can stand in for any state along one well-worn path
_IDLE = "without effect"


@dataclass(frozen=True)
class Screening:
    """The role of each column.

    Attributes:
        traces: The rows before any mode comes on, with the states and the outside inputs.
        columns: A description of each state, if they are few and the rows enough.
        modes: Flags that end the motion, such as a contact.
        dropped: For each column that is left out, the reason.
        idle: Those that no single law or equation needs, though one stage of a job might.
    """

    traces: Traces
    columns: list[Column]
    modes: list[str]
    dropped: dict[str, str]
    idle: list[str]

    def notes(self, read: Collection[str]) -> list[str]:
        """`read` holds the columns that the controller reads after all."""
        dropped = {name: why for name, why in self.dropped.items() if name not in read}
        notes = [
            f"Left out as {why}: {listed(n for n, its in dropped.items() if its == why)}."
            for why in dict.fromkeys(dropped.values())
        ]
        if inputs := self.traces.inputs:
            notes.append(f"Read as outside inputs, and never predicted: {listed(inputs)}.")
        return notes


def screen(logs: Demonstrations, good: Demonstrations, needed: Iterable[str] = ()) -> Screening:
    """`logs` show the plant, and `good` the operator. No `needed` column is dropped as idle."""
    named = {*needed, *logs.goals, *logs.disturbances, *(logs.states if logs.states_named else ())}
    dropped = _unlinked(logs, named)
    dropped |= plainly_useless(max(good, logs, key=len).without(dropped))
    logs = logs.without(dropped)
    modes = event_flags(logs)
    moving = logs.select(before_events(logs, modes)).without(modes) if modes else logs
    moving = moving.without([name for name in logs.goals if is_setting(moving, name)])  # stuck
    free = [name for name in moving.states if name not in logs.goals]
    counters = [name for name in free if is_counter(moving, name) or is_label(moving, name)]
    settings = [name for name in moving.states if is_setting(moving, name)]
    traces = _with_inputs(moving, [*logs.disturbances, *counters, *settings])
    if not traces.is_long_enough:
        return Screening(traces, [], modes, dropped, [])
    described = _described(_with_inputs(moving.without(counters), traces.inputs))
    paired = {each for column in described if column.speed for each in (column.name, column.speed)}
    outside = [column.name for column in described if not column.driven]
    outside += [
        n for n in free if n not in (*paired, *traces.inputs) and comes_from_outside(traces, n)
    ]
    traces = _with_inputs(moving, [*traces.inputs, *outside])

    kept = {*named, *traces.signals, *felt_by_plant(Traces(traces.logs.without(counters)))}
    if len(moving.states) > MOST_DESCRIBED:
        kept |= set(outside)
    if good.episode_count >= _MANY_EPISODES:
        kept |= set(settings) - set(counters)
    sample = thinned_logs(good)
    for doubted, helps, why in (
        ([name for name in settings if name not in counters], _SETTING_HELPS, _IDLE),
        ([name for name in traces.inputs if name not in (*counters, *settings)], HELPS, _IDLE),
        (counters, _COUNTER_HELPS, "only a count or a label"),
    ):
        sure = [name for name in (*moving.states, *modes) if name in kept or name in modes]
        kept |= set(heeded_by_operator(sample, sure, [n for n in doubted if n not in kept], helps))
        dropped |= {name: why for name in doubted if name not in kept}
    traces = Traces(traces.logs.without(dropped))
    unchanged = not (outside or counters) and dropped.keys().isdisjoint(settings)
    idle = [
        n for n, why in dropped.items() if why == _IDLE or (n in counters and is_selector(good, n))
    ]
    return Screening(traces, described if unchanged else _described(traces), modes, dropped, idle)


def _unlinked(logs: Demonstrations, named: set[str]) -> dict[str, str]:
    if len(logs.states) <= MOST_DESCRIBED or named.issuperset(logs.states):
        return {}
    linked = linked_columns(logs, [name for name in logs.states if name in named])
    settings = [name for name in logs.states if is_setting(logs, name)]
    settings.sort(key=lambda name: not np.ptp(logs.table[name]))
    return {n: _IDLE for n in logs.states if n not in (*linked, *settings[:MOST_DESCRIBED])}


def _with_inputs(logs: Demonstrations, inputs: Iterable[str]) -> Traces:
    inputs = set(inputs)
    return Traces(replace(logs, disturbances=tuple(n for n in logs.states if n in inputs)))


def _described(traces: Traces) -> list[Column]:
    return describe_columns(traces) if 0 < len(traces.signals) <= MOST_DESCRIBED else []
