"""The situations in which controllers are rehearsed: starts, goals and changed plants.

They come in turn: as logged, from a wider start, to a new goal, and in a changed plant.
"""

from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, names_in
from skillclone.identification.identified import Identified
from skillclone.program.tables import evaluate
from skillclone.rehearsal.habits import distance, endings_of
from skillclone.rehearsal.task import Task

KINDS = ("as logged", "wider starts", "new goals", "changed plant")

_FARTHER = 1.6  # times the operator's greatest distance
_SEVERITIES = 0.1, 0.25, 0.55, 1.0  # of the change of plant in each kind of scenario
_GAINS = 0.6, 1.5
_WIDER = {"hold": 0.9, "arrive": 0.03, "build up": 0.15, "mimic": 0.15}  # shares of the reach
_HEADROOM_USED = 0.55  # by a constant disturbance


@dataclass(frozen=True)
class Scenarios:
    """Each array has one entry for each scenario.

    `coefficients` gives, for each fitted equation, the weight of each feature; 1.0 is a feature.
    `promptness` is the share of a command that takes effect at once.
    """

    kinds: np.ndarray
    starts: dict[str, Array]
    goals: dict[str, Array]
    coefficients: dict[str, dict[Expr, Array]]
    promptness: Array


def draw_scenarios(
    found: Identified, task: Task, count: int, rng: np.random.Generator
) -> Scenarios:
    kinds = np.arange(count) % len(KINDS)
    rows = task.attempts[np.arange(count) // len(KINDS) % len(task.attempts), 0]
    goals = {name: task.goal_values(name)[rows] for name in task.goals}
    starts = {name: task.logs.table[name][rows] for name in found.plant.states}
    if task.kind == "arrive":
        # The quickest episodes had the kindest starts, so take those of the others too.
        firsts = np.flatnonzero(np.diff(found.traces.logs.episode_of_row, prepend=-1))
        anywhere = rng.choice(firsts, count)
        starts = {n: np.where(kinds % 2, found.states[n][anywhere], x) for n, x in starts.items()}
    movable = [name for name, goal in task.goals.items() if isinstance(goal, str)]
    wider = (kinds == 1) | ((kinds == 2) & (not movable))
    for name in movable:
        goals[name] = np.where(
            kinds == 2, _elsewhere(name, starts[name], found, task, rng), goals[name]
        )
    # States that share a set-point column share its value.
    by_column = {task.goals[name]: goals[name] for name in movable}
    goals |= {name: by_column[task.goals[name]] for name in movable}
    for name, logged in starts.items():
        habit = task.habits[name]
        if (
            task.kind == "hold"
            and name in goals
            and (name in movable or habit.reach > 2 * min(habit.below, habit.above))
        ):
            moved = _elsewhere(name, goals[name], found, task, rng)
        else:
            share = _WIDER[task.kind]
            reach = min(habit.reach, 1.5 * np.ptp(task.logs.table[name]))
            moved = logged + reach * share * rng.uniform(-1, 1, count) * (rng.random(count) < 0.7)
            moved = np.clip(moved, *_domain(name, found, task))
        jitter = 0.3 * habit.wobble * rng.standard_normal(count) * (task.kind == "hold")
        starts[name] = np.where(
            wider, moved, logged + np.clip(jitter, -0.02 * habit.reach, 0.02 * habit.reach)
        )
    # A small change goes with every situation, as no learned plant is exact, least of all
    # at goals that the logs never visited.
    severity = np.array(_SEVERITIES)[kinds]
    severity *= {"hold": 1.0, "arrive": 0.08}.get(task.kind, 0.4)
    coefficients = _changed_plants(found, task, severity, rng)
    return Scenarios(
        kinds, starts, goals, coefficients, 1 - rng.uniform(0, 0.45, count) * (kinds > 0)
    )


def _elsewhere(
    name: str, origin: Array, found: Identified, task: Task, rng: np.random.Generator
) -> Array:
    """A value on either side of `origin`, up to well beyond any distance in the logs."""
    reach, count = task.habits[name].reach, len(origin)
    if name in task.logs.angles:
        return distance(
            origin + min(_FARTHER * reach, np.pi) * rng.uniform(-1, 1, count), 0, angle=True
        )
    low, high = _domain(name, found, task)
    return rng.uniform(
        np.clip(origin - _FARTHER * reach, low, high), np.clip(origin + _FARTHER * reach, low, high)
    )


def _domain(name: str, found: Identified, task: Task) -> tuple[float, float]:
    """Where the plant model can be believed: anywhere, unless an equation reads the state."""
    values, equation = task.logs.table[name], found.plant.equation(name)
    read = any(name in names_in(each.rate.expr()) for each in found.plant.equations)
    margin = 0.6 * np.ptp(values) if read else np.inf
    low, high = values.min() - margin, values.max() + margin
    if read and values.min() > 0:
        low = max(low, 0.5 * values.min())
    if side := task.side(name):  # the goal is a wall or the ground, so keep well clear of it
        clear = float(task.goal_values(name)[0]) + side * 0.3 * task.habits[name].reach
        low, high = (clear, high) if side > 0 else (low, clear)
    floor, ceiling = equation.floor, equation.ceiling
    return max(low, -np.inf if floor is None else floor), min(
        high, np.inf if ceiling is None else ceiling
    )


def _changed_plants(
    found: Identified, task: Task, severity: Array, rng: np.random.Generator
) -> dict[str, dict[Expr, Array]]:
    """Resampled equations with other actuator gains, inertias and constant disturbances."""
    logs, count = task.logs, len(severity)

    def uniform(used: float = 1.0) -> Array:
        return severity * rng.uniform(-1, 1, count) * (rng.random(count) < used)

    resting = {a.name: task.habits[a.name].rest for a in logs.actuators}
    gains, pushes = {}, []
    for actuator in logs.actuators:
        middle, half = np.mean(np.log(_GAINS)), np.diff(np.log(_GAINS))[0] / 2
        gains[actuator.name] = np.exp(severity * middle + half * uniform())
        room = min(resting[actuator.name] - actuator.low, actuator.high - resting[actuator.name])
        pushes.append(_HEADROOM_USED * max(room, 0) * uniform(0.7))
    # With more goals than actuators, a push that no actuator can cancel makes them unreachable.
    steered = [name for name in task.goals if name not in found.speeds.values()]
    unmatched = 0.5 if len(steered) <= len(logs.actuators) else 0.0
    plants = {}
    for name, rate in found.rates.items():
        drawn = found.resample(name, count, rng)
        offset = np.zeros(count)
        if rate.features and not found.is_position(name):
            terms = evaluate(rate.features, logs.table) * rate.coefficients()
            size, at_rest = terms.sum(axis=1).std(), _at_rest(rate.features, task)
            offset = found.gains[name] @ np.array(pushes) + size * uniform(unmatched)
            for index, feature in enumerate(rate.features):
                if acting := [action for action in names_in(feature) if action in gains]:
                    offset += drawn[:, index] * at_rest[index] * (1 - gains[acting[0]])
                    drawn[:, index] *= gains[acting[0]]
                elif feature != 1:
                    # Terms that largely cancel each other cannot change much on their own.
                    term = terms[:, index]
                    share = size / (2.5 * term.std() + 0.5 * abs(term.mean()) or 1)
                    drawn[:, index] *= 1 + uniform() * min(0.2, share)
            inertia = np.exp(0.3 * uniform())
            drawn, offset = drawn * inertia[:, None], offset * inertia
        plants[name] = dict(zip(rate.features, drawn.T, strict=True))
        if offset.any():
            plants[name][1.0] = plants[name].get(1.0, 0) + offset
    return plants


def _at_rest(features: list[Expr], task: Task) -> Array:
    """Each feature's mean at the end of the attempts."""
    last = np.concatenate(endings_of(task.attempts))
    return evaluate(
        features, {name: column[last] for name, column in task.logs.table.items()}
    ).mean(axis=0)
