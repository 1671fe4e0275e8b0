"""What a rehearsed run costs, and whether it counts as a success.

A run is seen at a few dozen evenly spaced moments. Costs are logarithms, so that one hopeless
scenario cannot outweigh all the others, and a run that fails later costs less.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.rehearsal.habits import distance
from skillclone.rehearsal.task import Task

_THROUGH = 0.03  # of the reach
_WORST = 1e7
_ENDING = 0.17  # the share of a run in which it must have settled
_STRAYING_ALLOWED = 1.3  # times the operator's own


@dataclass(frozen=True)
class Runs:
    """Arrays are (member, moment, scenario), or without the moments for totals over a run.

    Attributes:
        states: Each state's value.
        starts: Each state's first value, by scenario only.
        goals: Each goal's value, by scenario only.
        roughness: The mean square of the actions' steps, where the operator's is 1.
        waiting: The share of the run before the finish was reached.
        shortfall: The least distance from the finish, as a share of its span.
    """

    states: dict[str, Array]
    starts: dict[str, Array]
    goals: dict[str, Array]
    roughness: Array
    waiting: Array
    shortfall: Array


def score(task: Task, runs: Runs, haste: float = 1.0) -> tuple[Array, Mask]:
    """Each run's cost and success. `haste` above 1 favours speed; below 1, gentleness."""
    with np.errstate(all="ignore"):
        cost, success = _JUDGES[task.kind](task, runs, haste)
        discrete = any(actuator.levels for actuator in task.logs.actuators)
        return cost + (0.03 if discrete else 0.3) / haste * _log(runs.roughness), success


def _holding(task: Task, runs: Runs, haste: float) -> tuple[Array, Mask]:
    ending = max(2, round(_ENDING * next(iter(runs.states.values())).shape[1]))
    missing = unrest = straying = np.zeros(1)
    for name, values in runs.states.items():
        habit, angle = task.habits[name], name in task.logs.angles
        goal = runs.goals.get(name, habit.rest)
        error = distance(values, goal, angle=angle)
        if name in task.goals:
            # A contact is never made by closing in on it for ever, so aim a little through it.
            through = _THROUGH * habit.reach * task.side(name)
            missing = missing + ((error + through) / task.tolerance(name)) ** 2
        else:
            last = error[:, -ending:]
            # Where a state rests may depend on the goal or the load, unless it rests at zero.
            last = last - last.mean(axis=1, keepdims=True) * (0.7 if habit.rest == 0 else 1.0)
            scale = np.clip(2 * habit.wobble, 0.04 * habit.reach, 0.2 * habit.reach)
            unrest = unrest + (last**2).mean(axis=1) / scale**2
        if not (angle and habit.reach > np.pi / 2):
            first = distance(runs.starts[name], goal, angle=angle)
            straying = straying + _straying(task, name, error, first, haste) ** 2
    for name in task.unbraked:
        straying = straying + _rushing(task, name, runs, haste) ** 2
    misses = _log(16 * missing)
    cost = 0.6 * haste * misses.mean(axis=1) + 0.7 * misses[:, -ending:].mean(axis=1)
    for name in filter(task.side, task.goals):
        cost = cost + _contact(task, name, runs, missing)
    cost = cost + 0.3 * _log(4 * unrest) + 0.7 * _log(straying)
    near = missing[:, -ending:].max(axis=1) < np.sqrt(len(task.goals))
    return cost, near & (straying < 50) & (unrest < 2 * len(runs.states))


def _straying(task: Task, name: str, error: Array, first: Array, haste: float) -> Array:
    """How far a state went beyond the room that the operator took, in shares of its reach."""
    habit = task.habits[name]
    below, above = habit.below, habit.above
    if not (task.ends_on_event and name in task.goals):
        below = above = max(below, above)
    if name not in task.goals and habit.rest != 0:
        below = above = max(above, 0.6 * habit.reach)
    allowed, spare = _STRAYING_ALLOWED * haste, 0.1 * habit.reach * (not task.ends_on_event)
    under = np.minimum(1.2 * first, 0) - allowed * below - spare - error.min(axis=1)
    over = error.max(axis=1) - np.maximum(1.2 * first, 0) - allowed * above - spare
    return np.maximum(np.maximum(under, over), 0) / (0.3 * habit.reach)


def _contact(task: Task, name: str, runs: Runs, missing: Array) -> Array:
    """The model lets a run pass through the ground, so it is also judged where it first touches."""
    clearance = task.side(name) * (runs.states[name] - runs.goals[name]) / task.habits[name].reach
    touching = clearance < _THROUGH
    first = np.where(touching.any(axis=1), touching.argmax(axis=1), -1)
    state_then = np.take_along_axis(missing, first[:, None], axis=1)[:, 0]
    return 1.5 * _log(state_then) + 1.0 * (clearance.min(axis=1) > 0)


def _rushing(task: Task, name: str, runs: Runs, haste: float) -> Array:
    """How much faster than under the operator a state moved, where no other state tells that."""
    values, logged = runs.states[name], task.logs.table[name]
    stride, angle = task.steps // values.shape[1], name in task.logs.angles
    rows = np.flatnonzero(task.logs.rows_after >= stride)
    fastest = np.abs(distance(logged[rows + stride], logged[rows], angle=angle)).max(initial=0)
    before = np.concatenate(
        [np.broadcast_to(runs.starts[name], values[:, :1].shape), values[:, :-1]], axis=1
    )
    pace = np.abs(distance(values, before, angle=angle)).max(axis=1) / (fastest or np.inf)
    return np.maximum(pace - _STRAYING_ALLOWED * haste, 0) / 0.4


def _arriving(task: Task, runs: Runs, haste: float) -> tuple[Array, Mask]:
    arrived, overspeed = runs.shortfall <= 0, np.zeros(1)
    for name, values in runs.states.items():
        if name not in task.logs.angles:
            # On the way, beyond the range of the logs, the plant model is not to be believed.
            logged = task.logs.table[name]
            on_the_way = np.linspace(0, 1, values.shape[1] + 1)[1:, None] <= runs.waiting[:, None]
            beyond = np.abs(values - (logged.max() + logged.min()) / 2) / np.ptp(logged) - 0.8
            overspeed = overspeed + np.where(on_the_way, np.fmin(beyond, 1), 0).clip(0).max(axis=1)
    waited = 8 * haste * runs.waiting + 6 * overspeed
    return waited + np.where(arrived, 0, 2 + 2 * np.fmin(runs.shortfall, 2)), arrived & (
        overspeed < 0.2
    )


def _building_up(task: Task, runs: Runs, haste: float) -> tuple[Array, Mask]:
    """Every state should swing as far as the operator's did, and soon."""
    shortfalls = []
    tracks = [(task.logs.table[n], x, n in task.logs.angles) for n, x in runs.states.items()]
    # In a chain of joints, angles add up.
    pairs = combinations([track for track in tracks if track[2]], 2)
    tracks += [(one[0] + other[0], one[1] + other[1], True) for one, other in pairs]
    for logged, values, angle in tracks:
        origin = float(np.mean(logged[task.attempts[:, 0]]))
        theirs, ours = (np.abs(distance(x, origin, angle=angle)) for x in (logged, values))
        peak = np.median([np.quantile(theirs[first:end], 0.97) for first, end in task.attempts])
        reached = np.fmax.accumulate(np.where(ours < 4 * peak, ours, 0), axis=1)
        shortfalls.append(np.maximum(1 - reached / peak, 0))
    shortfall = 0.7 * np.max(shortfalls, axis=0) + 0.3 * np.mean(shortfalls, axis=0)
    return 8 * haste * shortfall.mean(axis=1) + 4 * shortfall[:, -1], shortfall[:, -1] < 0.2


def _mimicking(task: Task, runs: Runs, haste: float) -> tuple[Array, Mask]:
    """In each third of the run, each state should move about as much as the operator's did."""
    gaps = []
    for name, values in runs.states.items():
        logged, angle = task.logs.table[name], name in task.logs.angles
        origin = float(np.mean(logged[task.attempts[:, 0]]))
        moments = (np.arange(values.shape[1]) + 1) * task.steps // values.shape[1]
        rows = np.minimum(task.attempts[:, :1] + moments, task.attempts[:, 1:] - 1)
        theirs, ours = (distance(x, origin, angle=angle) ** 2 for x in (logged[rows], values))
        floor = 0.02 * theirs.mean() + 1e-300
        for third in np.array_split(np.arange(len(moments)), 3):
            ratio = (ours[:, third].mean(axis=1) + floor) / (theirs[:, third].mean() + floor)
            gaps.append(np.fmin(np.abs(np.log(ratio)), 8))
    gap = (np.mean(gaps, axis=0) + np.max(gaps, axis=0)) / 2
    return 3 * gap, gap < 1.3


def _log(values: Array) -> Array:
    return np.log1p(np.fmin(values, _WORST))


_JUDGES = {"hold": _holding, "arrive": _arriving, "build up": _building_up, "mimic": _mimicking}
