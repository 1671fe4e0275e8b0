"""Likely roles for columns, from their shapes and the words of the trade.

These only ever fill in the command that `inspect` suggests. Reading never acts on a guess.
"""

import re

import numpy as np

from skillclone.logs.names import folded, mentioned
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Column, Table, changes
from skillclone.logs.timing.clocks import ticks_of

_TIME = {"t", "time", "timestamp", "step", "timestep", "seconds", "millis", "elapsed"}
_EPISODE = {"episode", "run", "trial", "batch", "trajectory", "rollout"}
_TAG = {"tag", "tagname", "signal", "variable", "channel"}
_REWARD = {"reward", "rewards"}
_SET_POINT = {"sp", "sv", "setpoint", "goal", "target", "ref", "reference", "desired"}
_READING = {"pv", "actual", "measured", "achieved"}
_ACTION = {"action", "actions", "act", "mv", "op", "co", "u", "cmd", "command", "control"}
_ROWS = 20_000


def guess_structure(table: Table, options: LogOptions) -> LogOptions:
    """The time, episode and tag columns of a table as it was saved, where not already known."""
    table = table.take(slice(_ROWS))
    free = {n: c for n, c in table.columns.items() if n not in mentioned(options)}
    guesses: LogOptions = {}
    time = options.get("time")
    if not time and table.time is None and not any(column.stamps for column in free.values()):
        clocks = [name for name, column in free.items() if _could_be_time(name, column)]
        if clocks:
            time = guesses["time"] = max(
                clocks, key=lambda n: (_says(n, _TIME), n in table.readings)
            )
            del free[time]
    clock = table.columns.get(time or "") or next((c for c in free.values() if c.stamps), None)
    free = {name: column for name, column in free.items() if name in table.readings}
    tags = [name for name in free if clock and len(free) <= 4 and _could_be_tag(name, free, clock)]
    if tags and not options.get("tag") and not options.get("actions"):
        guesses["tag"] = tags[0]
        del free[tags[0]]
    episodes = [name for name, column in free.items() if _could_be_episode(name, column, clock)]
    if episodes and not options.get("episode") and table.episodes is None:
        guesses["episode"] = max(episodes, key=lambda name: _says(name, _EPISODE))
    return guesses


def guess_roles(table: Table, options: LogOptions) -> LogOptions:
    """The reward, set-points and actions of a table with its signals side by side."""
    table = table.take(slice(_ROWS))
    free = [name for name in table.readings if name not in (*mentioned(options), table.reward)]
    guesses: LogOptions = {}
    rewards = [name for name in free if _says(name, _REWARD)]
    if rewards and not options.get("reward") and not table.reward:
        guesses["reward"] = rewards[0]
    free = [name for name in free if name not in rewards]
    numeric = [name for name in free if np.isfinite(table.columns[name].numbers).mean() > 0.5]
    set_points = [name for name in numeric if _says(name, _SET_POINT)]
    varying = [n for n in free if n not in set_points and len(table.columns[n].labels()[1]) > 1]
    actions = [] if options.get("actions") else list(filter(is_named_like_an_action, varying))
    goals: dict[str, str | float] = {}
    for set_point in [] if options.get("goals") else set_points:
        states = [
            n for n in varying if n in numeric and n not in (*actions, *goals) and "=" not in n
        ]
        if states:
            goals[min(states, key=lambda name: _distance(name, set_point, table))] = set_point
    if not actions and not options.get("actions"):
        actions = _by_place([name for name in varying if name not in goals], set_points, table)
    if actions:
        guesses["actions"] = actions
    if goals:
        guesses["goals"] = goals
    return guesses


def _words(name: str) -> list[str]:
    spaced = folded(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"set.point", "setpoint", spaced))


def _says(name: str, vocabulary: set[str]) -> bool:
    return not vocabulary.isdisjoint(_words(name))


def _could_be_time(name: str, column: Column) -> bool:
    if column.is_text or len(column.numbers) < 2:
        return False
    if _says(name, _TIME):
        steps = np.diff(column.numbers[np.isfinite(column.numbers)])
        return bool((steps > 0).sum() > 4 * (steps < 0).sum())
    return not column.bookkeeping and ticks_of(column.numbers) is not None


def _could_be_tag(name: str, columns: dict[str, Column], clock: Column) -> bool:
    """In long form a time comes up again and again, with another tag each time."""
    codes, labels = columns[name].labels()
    if not columns[name].is_text or not 1 < len(labels) <= len(codes) / 2:
        return False
    times = clock.labels()[0]
    pairs = len(np.unique(times * (len(labels) + 1) + codes))
    repeated = len(np.unique(times)) < 0.7 * pairs and pairs > 0.95 * len(codes)
    numeric = sum(not column.is_text for column in columns.values())
    return _says(name, _TAG) or (repeated and numeric == 1 and not _says(name, _EPISODE))


def _could_be_episode(name: str, column: Column, clock: Column | None) -> bool:
    codes, labels = column.labels()
    if _says(name, _EPISODE):
        return len(labels) <= len(codes) / 2 and (
            changes(codes).sum() == len(labels) or not _words(name)[1:]
        )
    if clock is None or len(labels) < 2 or changes(codes).sum() != len(labels):
        return False
    restarts = np.append(True, np.diff(clock.numbers) < 0)
    counts = column.is_text or (np.diff(column.numbers)[restarts[1:]] == 1).all()
    return bool((changes(codes) == restarts).all() and counts and not _says(name, _SET_POINT))


def _distance(state: str, set_point: str, table: Table) -> tuple[bool, float]:
    """A state goes with the set-point that shares its name, or else with the one that it tracks."""
    names = [[w for w in _words(n) if w not in _SET_POINT | _READING] for n in (state, set_point)]
    errors = np.abs(table.columns[state].numbers - table.columns[set_point].numbers)
    return names[0] != names[1], float(np.median(np.nan_to_num(errors, nan=np.inf)))


def is_named_like_an_action(name: str) -> bool:
    """Whether a name holds one of the trade's words for an action."""
    return _says(name, _ACTION)


def is_named_like_a_setting(name: str) -> bool:
    """Whether it names an action or a set-point, which historians store only as they change."""
    return _says(name, _ACTION | _SET_POINT)


def _by_place(names: list[str], set_points: list[str], table: Table) -> list[str]:
    """Logs tend to end with their actions: after the set-points, or in a group like a0, a1.

    A group that outnumbers the other columns is more likely a row of sensors.
    """
    places = {name: at for at, name in enumerate(table.columns)}
    names = [name for name in names if _could_be_set(table.columns[name])]
    after = [n for n in names if set_points and places[n] > places[set_points[-1]]]
    if 0 < len(after) <= 2:
        return after
    stems = {name: re.sub(r"\[?\d+]?$", "", name) for name in names}
    group = [name for name in names if stems[name] == stems[names[-1]]]
    rest = [name for name in names if stems[name] != stems[names[-1]]]
    return group if len(group) <= len(rest) else (rest or group)[-1:]


def _could_be_set(column: Column) -> bool:
    """Numbers, or a few words that take turns."""
    codes, labels = column.labels()
    return not column.is_text or (len(labels) <= 12 and changes(codes).sum() > 2 * len(labels))
