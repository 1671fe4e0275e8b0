"""What the operator was trying to do, read from the stated goals and from how the attempts end."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.logs.demonstrations import Demonstrations
from skillclone.rehearsal.finish import Finish
from skillclone.rehearsal.habits import Habit, attempts_in, distance, endings_of, habit_of

_SETTLED = 0.12  # of its reach: a state that ends this close to one value was brought there
_USUAL_JOURNEY, _MOST_ENLARGED = 30.0, 6.0  # times the final error; times the logged journey
_GROWTH = 1.4
_RHYTHMIC = 0.5
_TIME_TO_SETTLE = 300  # steps
_SHORTEST_RUN, _LONGEST_RUN = 30, 3000

Kind = Literal["hold", "arrive", "build up", "mimic"]


@dataclass(frozen=True)
class Task:
    """What rehearsal asks of a controller.

    Attributes:
    kind: To "hold" the goals, to "arrive" at the finish, to "build up" a swing as wide as the
            operator's, or else just to "mimic" the operator's motion.
    goals: The stated goals or, without any, the values to which the operator brought states.
    logs: The good episodes, with every state of the plant and without sensor noise.
    attempts: Their spells of constant goals, as `attempts_in` gives them.
    steps: The length of a rehearsed run.
    ends_on_event: Whether the logs were cut where a flag came on, such as a contact.
        unbraked: The states with goals whose speed is not itself a state.
    """

    kind: Kind
    goals: dict[str, str | float]
    finish: Finish | None
    habits: dict[str, Habit]
    logs: Demonstrations
    attempts: Indices
    steps: int
    ends_on_event: bool
    unbraked: tuple[str, ...]

    def goal_values(self, state: str) -> Array:
        return _column(self.logs, self.goals[state])

    def side(self, state: str) -> float:
        """1 or -1 if an event marks meeting the state's goal from above or below; otherwise 0."""
        if not self.ends_on_event or state not in self.goals:
            return 0.0
        firsts = (self.logs.table[state] - self.goal_values(state))[self.attempts[:, 0]]
        shares = firsts / self.habits[state].reach
        return float(np.sign(shares[0])) if (shares * np.sign(shares[0]) > 0.4).all() else 0.0

    def tolerance(self, state: str) -> float:
        """How near its goal a state must stay to count as there: about as near as the operator."""
        habit = self.habits[state]
        tightest = 0.01 if state in self.logs.goals else 0.025
        return float(np.clip(3 * habit.miss, tightest * habit.reach, 0.15 * habit.reach))


def infer_task(
    logs: Demonstrations, finish: Finish | None, speeds: Mapping[str, str], *, ends_on_event: bool
) -> Task:
    attempts = attempts_in(logs)
    habits = {}
    for name in (*logs.states, *logs.actions):
        goal = logs.goals.get(name)
        aim = None if goal is None else _column(logs, goal)
        habit = habit_of(logs.table[name], aim, attempts, angle=name in logs.angles)
        habits[name] = replace(habit, rest=goal) if isinstance(goal, float) else habit
    habits |= _enlarged(logs, habits)
    goals = dict(logs.goals) or ({} if finish else _resting_places(logs, habits, attempts))
    kind: Kind = "arrive" if finish else "hold" if goals else "mimic"
    if kind == "mimic" and _grows(logs, attempts):
        kind = "build up"
    lengths = np.diff(attempts)[:, 0]
    usual = np.quantile(lengths, 0.8)
    if np.ptp(lengths) > 0.1 * lengths.max():
        # Attempts that were cut short say little about how long the job takes.
        usual = max(1.3 * usual, _TIME_TO_SETTLE) if kind == "hold" else 1.6 * usual
    steps = int(np.clip(usual, _SHORTEST_RUN, _LONGEST_RUN))
    unbraked = tuple(name for name in goals if name not in (*speeds, *speeds.values()))
    return Task(kind, goals, finish, habits, logs, attempts, steps, ends_on_event, unbraked)


def _enlarged(logs: Demonstrations, habits: dict[str, Habit]) -> dict[str, Habit]:
    """Logs that begin near a set-point understate the journeys that will be asked for."""
    moved = [name for name, goal in logs.goals.items() if isinstance(goal, str)]
    journeys = [habits[name].reach / (habits[name].miss or np.inf) for name in moved]
    if not all(journeys) or not journeys:
        return {}
    scale = float(np.clip(_USUAL_JOURNEY / max(journeys), 1, _MOST_ENLARGED))
    enlarged = {}
    for name in logs.states:
        habit = habits[name]
        by = scale if name in moved else scale**0.5 if habit.rest == 0 else 1.0
        by = min(by, max(1, 1 / habit.reach)) if name in logs.angles else by
        enlarged[name] = replace(
            habit, reach=by * habit.reach, below=by * habit.below, above=by * habit.above
        )
    return enlarged


def _resting_places(
    logs: Demonstrations, habits: dict[str, Habit], attempts: Indices
) -> dict[str, str | float]:
    states = {name: habits[name] for name in logs.states}
    for name, habit in states.items():
        ends = (logs.table[name][rows[[0, -1]]] for rows in endings_of(attempts))
        drifts = [distance(last, first, angle=name in logs.angles) for first, last in ends]
        if abs(np.median(drifts)) > max(_SETTLED * habit.reach, 2.8 * habit.wobble):
            return {}
    # In a motion that never rests, one state may still end near one value by chance.
    if all(habit.wobble < 2.5 * _SETTLED * habit.reach for habit in states.values()):
        settled = {n: each.rest for n, each in states.items() if each.miss < _SETTLED * each.reach}
        if settled:
            return dict(settled)
    turns = any(states[name].reach > np.pi / 2 for name in logs.angles if name in states)
    steady = all(each.miss < 0.6 * each.reach for each in states.values())
    if turns or not steady or _grows(logs, attempts) or _rhythm(logs, attempts) > _RHYTHMIC:
        return {}
    return {name: each.rest for name, each in states.items()}  # jostled about one resting place


def _rhythm(logs: Demonstrations, attempts: Indices) -> float:
    """How closely a typical state repeats itself after a period."""
    echoes = []
    for first, end in attempts[:10]:
        values = logs.columns(logs.states)[first:end]
        power = np.abs(np.fft.rfft(values - values.mean(axis=0), 2 * len(values), axis=0)) ** 2
        for correlation in np.fft.irfft(power, axis=0)[: len(values)].T:
            later = correlation[np.argmax(correlation < 0) :]
            echoes.append(later.max() / (correlation[0] or 1))
    return float(np.median(echoes))


def _grows(logs: Demonstrations, attempts: Indices) -> bool:
    """Whether the states swing much more at the end of the attempts than at their start."""
    growth = []
    for first, end in attempts:
        quarters = np.array_split(logs.columns(logs.states)[first:end], 4)
        if len(quarters[-1]) > 1:
            growth.append(np.median(quarters[-1].std(axis=0) / (quarters[0].std(axis=0) + 1e-300)))
    return bool(growth and np.median(growth) > _GROWTH)


def _column(logs: Demonstrations, goal: str | float) -> Array:
    return logs.table[goal] if isinstance(goal, str) else np.full(len(logs), goal)
