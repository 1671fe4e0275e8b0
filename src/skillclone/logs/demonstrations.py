"""Demonstrations: clean, evenly sampled logs whose columns have known roles."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from skillclone.angles import distance
from skillclone.arrays import Array, Indices, Mask
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError
from skillclone.wording import counted, listed


@dataclass(frozen=True, kw_only=True)
class Demonstrations:
    """All episodes, end to end. Each row holds a state and the action taken in it.

    A *stretch* is a run of rows one sample time apart. An episode is one stretch, unless a bad row
    broke it. No difference, lag or rate may cross from one stretch to the next.

    Attributes:
        table: One finite float column for each state, goal column and action. Words are coded as
            their actuator's levels.
        edges: The first row of each stretch, and then the number of rows.
        episodes: For each stretch, the number of its episode: 0, 1, ... in order.
        states: The columns that a controller may read, other than set-points.
        goals: For each state with a goal, its set-point column or a constant.
        actuators: The action columns.
        angles: The states that wrap at 2 pi.
        periods: For each angle in another unit, such as degrees, the value at which it wraps.
        disturbances: The states that are outside inputs: read, but never predicted or steered.
        sample_time: The time between rows; 1 if the logs have no time column.
        time_unit: The unit of the sample time, if the logs state one.
        rewards: Each row's reward, if logged.
        unacted: Rows that hold an episode's last observation only. Their actions repeat the row
            before, and are not the operator's.
        units: The unit of each column that has one.
        notes: Sentences on what was left out, changed or assumed in reading.
        states_named: Whether the user named the states, so that none may be dropped as useless.
        tolerances: Those that were given with the logs, which `learn` adds to its own.
        sources: The names of the files or tables that were read.
    """

    table: Mapping[str, Array]
    edges: Indices
    episodes: Indices
    states: tuple[str, ...]
    goals: Mapping[str, str | float]
    actuators: tuple[Actuator, ...]
    angles: tuple[str, ...] = ()
    periods: Mapping[str, float] = field(default_factory=dict)
    disturbances: tuple[str, ...] = ()
    sample_time: float = 1.0
    time_unit: str = ""
    rewards: Array | None = None
    unacted: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    states_named: bool = False
    tolerances: Mapping[str, float] = field(default_factory=dict)
    sources: tuple[str, ...] = ()

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')} in {counted(self.episode_count, 'episode')}"
        return f"<Demonstrations of {listed(self.actions)} from {listed(self.states)}: {size}>"

    def __len__(self) -> int:
        return int(self.edges[-1])

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(actuator.name for actuator in self.actuators)

    @property
    def goal_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(goal for goal in self.goals.values() if isinstance(goal, str)))

    @property
    def episode_count(self) -> int:
        return int(self.episodes[-1]) + 1

    @property
    def usual_length(self) -> int:
        """The rows in one of the longer stretches: the upper quartile."""
        return int(np.quantile(np.diff(self.edges), 0.75))

    @cached_property
    def stretch_of_row(self) -> Indices:
        return np.repeat(np.arange(len(self.episodes)), np.diff(self.edges))

    @cached_property
    def episode_of_row(self) -> Indices:
        return self.episodes[self.stretch_of_row]

    @cached_property
    def rows_before(self) -> Indices:
        """For each row, how many rows of its stretch come before it."""
        return np.arange(len(self)) - self.edges[self.stretch_of_row]

    @cached_property
    def rows_after(self) -> Indices:
        """For each row, how many rows of its stretch come after it."""
        return self.edges[self.stretch_of_row + 1] - 1 - np.arange(len(self))

    def columns(self, names: tuple[str, ...] | list[str]) -> Array:
        """The named columns as (row, name)."""
        return np.array([self.table[name] for name in names]).reshape(len(names), len(self)).T

    def aim(self, state: str) -> Array:
        """The state's goal in each row."""
        goal = self.goals[state]
        return self.table[goal] if isinstance(goal, str) else np.full(len(self), goal)

    def error(self, state: str) -> Array:
        """The state less its goal in each row; for an angle, the shorter way round."""
        return distance(self.table[state], self.aim(state), angle=state in self.angles)

    def without(self, names: Collection[str]) -> Demonstrations:
        """With the named columns no longer among the states."""
        return replace(
            self,
            states=tuple(name for name in self.states if name not in names),
            disturbances=tuple(name for name in self.disturbances if name not in names),
        )

    def select(self, keep: Mask) -> Demonstrations:
        """Only the rows where `keep` holds. A stretch breaks wherever rows are left out."""
        rows = np.flatnonzero(keep)
        opens = (np.diff(rows, prepend=-2) > 1) | (self.rows_before[rows] == 0)
        return replace(
            self,
            table={name: column[rows] for name, column in self.table.items()},
            edges=np.append(np.flatnonzero(opens), len(rows)),
            episodes=np.unique(self.episode_of_row[rows[opens]], return_inverse=True)[1],
            rewards=None if self.rewards is None else self.rewards[rows],
            unacted=np.flatnonzero(np.isin(rows, self.unacted)),
        )

    def followed_by(self, other: Demonstrations) -> Demonstrations:
        """These episodes and then the other's. Actuators span what either allows."""

        def roles(logs: Demonstrations) -> tuple[object, ...]:
            kinds = [(each.name, each.levels, each.labels) for each in logs.actuators]
            unrewarded = logs.rewards is None
            columns = logs.states, logs.goals, logs.angles, logs.periods, logs.disturbances
            return columns, logs.sample_time, kinds, unrewarded

        if roles(self) != roles(other):
            raise LogError("These demonstrations differ in their roles. Read their logs together.")
        pairs = zip(self.actuators, other.actuators, strict=True)
        rewards = [logs.rewards for logs in (self, other) if logs.rewards is not None]
        return replace(
            self,
            table={name: np.append(self.table[name], other.table[name]) for name in self.table},
            edges=np.append(self.edges[:-1], other.edges + len(self)),
            episodes=np.append(self.episodes, other.episodes + self.episode_count),
            actuators=tuple(
                structs.replace(a, low=min(a.low, b.low), high=max(a.high, b.high))
                for a, b in pairs
            ),
            rewards=np.concatenate(rewards) if rewards else None,
            unacted=np.append(self.unacted, other.unacted + len(self)),
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
            sources=tuple(dict.fromkeys(self.sources + other.sources)),
        )
