"""Which columns the user's options mean, and whether those options agree."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from skillclone.errors import OptionError, unknown
from skillclone.logs.angles import stated_periods
from skillclone.logs.names import find_parts, given, require
from skillclone.logs.options import FLAGS, LogOptions
from skillclone.logs.table import Table

_TIME_UNITS = ("s", "min", "d")


@dataclass(frozen=True)
class Roles:
    """`named_states` must all be used; `other_states` are used where their cells allow."""

    actions: list[str]
    goals: dict[str, str | float]
    angles: dict[str, float | None]
    disturbances: list[str]
    named_states: list[str]
    other_states: list[str]
    reward: str | None
    limits: dict[str, tuple[float, float]]
    discrete: dict[str, bool]

    @property
    def goal_columns(self) -> list[str]:
        return list(dict.fromkeys(goal for goal in self.goals.values() if isinstance(goal, str)))


def check_options(options: LogOptions) -> None:
    """Refuse what is wrong whatever the logs hold, before any is read."""
    for key in options:
        if key not in FLAGS:
            raise OptionError(unknown("option", key, FLAGS))
    if options.get("decimal") not in (None, ".", ","):
        raise OptionError(f"The decimal mark is '.' or ',', not {options['decimal']!r}.")
    if (unit := options.get("time_unit")) and unit not in _TIME_UNITS:
        raise OptionError(unknown("time unit", unit, _TIME_UNITS))
    step = options.get("sample_time")
    if step is not None and not (_is_finite(step) and step > 0):
        raise OptionError(f"The sample time must be a positive number, not {step!r}.")
    for key, example in (("goals", '{"x": "x_goal"}'), ("limits", '{"force": (-10, 10)}')):
        if options.get(key) and not hasattr(options.get(key), "items"):
            raise OptionError(f"Give {key} as a mapping, such as {example}.")
    for state, goal in (options.get("goals") or {}).items():
        if not isinstance(goal, str) and not _is_finite(goal):
            raise OptionError(f"The goal of {state!r} must be a column or a finite number.")
    angles = options.get("angles")
    for name, period in angles.items() if isinstance(angles, Mapping) else ():
        if period is not None and not (_is_finite(period) and period > 0):
            raise OptionError(f"The period of {name!r} must be a positive number, not {period!r}.")
    for name, span in (options.get("limits") or {}).items():
        pair = hasattr(span, "__len__") and len(span) == 2 and all(map(_is_finite, span))
        if not (pair and span[0] < span[1]):
            raise OptionError(
                f"The limits of {name!r} must be two finite numbers, the lower first."
            )


def check_columns(tables: list[Table], as_saved: list[Table], options: LogOptions) -> None:
    """Refuse a name that some log lacks. `as_saved` are the tables before signals were joined."""
    for table in tables:
        for name in given(options, "actions", "states", "disturbances", "angles", "reward"):
            require(name, table)
        _goals(table, options)
    for name in given(options, "ignore"):
        if not any(find_parts(name, table.columns) for table in (*tables, *as_saved)):
            require(name, tables[0])


def resolve(table: Table, options: LogOptions) -> Roles:
    def columns(*keys: str) -> list[str]:
        parts = (find_parts(name, table.columns) for name in given(options, *keys))
        return list(dict.fromkeys(part for each in parts for part in each))

    actions, goals = columns("actions"), _goals(table, options)
    angles = stated_periods(options, table.columns)
    disturbances = columns("disturbances")
    for name in disturbances:
        if name in actions or name in goals:
            role = "an action" if name in actions else "a state with a goal"
            raise OptionError(f"{name!r} cannot be both a disturbance and {role}.")
    states = list(dict.fromkeys([*columns("states"), *goals, *angles, *disturbances]))
    reward = next(iter(columns("reward")), table.reward)
    claims = {
        "an action": actions,
        "a state": states,
        "a set-point": [goal for goal in goals.values() if isinstance(goal, str)],
        "the time": columns("time"),
        "the episode": columns("episode"),
        "the reward": columns("reward"),
    }
    taken: dict[str, str] = {}
    for role, names in claims.items():
        for name in names:
            if taken.setdefault(name, role) != role:
                raise OptionError(f"{name!r} cannot be both {taken[name]} and {role}.")
    ignored = columns("ignore")
    for name in ignored:
        if taken.get(name) in ("an action", "a state", "a set-point"):
            raise OptionError(f"{name!r} cannot be both ignored and {taken[name]}.")
    if both := set(columns("discrete")) & set(columns("continuous")):
        raise OptionError(f"{both.pop()!r} cannot be both discrete and continuous.")
    free = [name for name in table.readings if name not in (*taken, *ignored, reward)]
    return Roles(
        actions=actions,
        goals=goals,
        angles=angles,
        disturbances=disturbances,
        named_states=states,
        other_states=[] if given(options, "states") else free,
        reward=None if reward in ignored else reward,
        limits={
            action: (float(low), float(high))
            for name, (low, high) in (options.get("limits") or {}).items()
            for action in _among(str(name), actions)
        },
        discrete={
            action: key == "discrete"
            for key in ("discrete", "continuous")
            for name in given(options, key)
            for action in _among(name, actions)
        },
    )


def _goals(table: Table, options: LogOptions) -> dict[str, str | float]:
    """A vector of states takes one goal for all its parts, or a vector of as many set-points."""
    goals: dict[str, str | float] = {}
    for name, goal in (options.get("goals") or {}).items():
        states = require(str(name), table)
        targets: list[str] | list[float]
        targets = require(goal, table) if isinstance(goal, str) else [float(goal)]
        if len(targets) not in (1, len(states)):
            raise OptionError(f"{name!r} has {len(states)} parts, but {goal!r} has {len(targets)}.")
        goals |= {state: targets[at % len(targets)] for at, state in enumerate(states)}
    return goals


def _among(name: str, actions: list[str]) -> list[str]:
    if parts := find_parts(name, actions):
        return parts
    raise OptionError(unknown("action", name, actions))


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
