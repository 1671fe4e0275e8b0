"""Reading the control problem from the logs."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices
from skillclone.controllers.specification import Specification
from skillclone.expr.printing import format_expr
from skillclone.fitting.selection import residuals
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.bounds import can_be_enforced
from skillclone.problem.finish import Finish, find_finish
from skillclone.problem.holds import find_holds
from skillclone.problem.objective import with_objective
from skillclone.problem.problem import Problem
from skillclone.problem.variables import (
    Attempts,
    Role,
    Variable,
    describe,
    endings_in,
    ends_vary,
    is_paced,
)
from skillclone.settings import Pace

_MOMENTS = 60  # at which a run is seen
_SHORTEST_RUN, _LONG_RUN, _LONGEST_RUN = 30, 600, 3000  # steps
_USUAL_LENGTH = 0.8  # the quantile of the episodes' lengths
_SPARE_TIME, _TIME_TO_SETTLE = 1.5, 300  # where episodes differ in length: a factor, and steps
_FRAGMENT = 0.2  # of the usual length; a shorter piece of log is not replayed
_SETTLED = 0.12  # of its reach: a state that ends this close to one value was brought there
_STRAYS = 0.01  # of its reach: one whose ends differ by more may have been following something
_NEARLY_ALL = 0.9  # of the attempts
_EARLY = 0.2  # of the time for which the slowest state is on its way
_CALM = 0.3  # of its reach: no state may still be swinging by more


def infer_problem(
    logs: Demonstrations,
    noise: dict[str, Array],
    modes: Sequence[str],
    speeds: Collection[str],
    stated: Specification,
    pace: Pace,
    *,
    guessed: bool,
) -> Problem:
    """`logs` hold the good episodes, up to where the job is done or any of the `modes` comes on."""
    windows = _windows(logs)
    finish = (
        Finish(stated.until, stated=True) if stated.until else find_finish(logs, marked=bool(modes))
    )
    variables, tolerances = _variables(logs, modes, windows), dict(stated.tolerances)
    goals = _resting_places(logs, variables, windows) if guessed and (modes or not finish) else {}
    for each in (variables[name] for name in tolerances if name in logs.states):
        goals[each.name] = 0.0 if each.low <= 0 <= each.high else each.rest
    logs = replace(logs, goals={**logs.goals, **goals, **logs.goals})
    variables = _variables(logs, modes, windows)
    places = [name for name in logs.goals if name not in (*speeds, *logs.angles)]
    routed = len(places) > 1 and not is_paced(variables.values())
    variables = {
        name: replace(
            each,
            stated=tolerances.get(name),
            holds=find_holds(logs, each, speed=name in speeds),
            on_route=routed and name in places,
        )
        for name, each in variables.items()
    }
    lengths = np.diff(windows)[:, 0]
    steps = np.quantile(lengths, _USUAL_LENGTH) - 1
    if finish or ends_vary(logs):
        # Episodes that were cut short say little about how long the job takes.
        steps = max(_SPARE_TIME * steps, _TIME_TO_SETTLE * bool(logs.goals))
    elif _end_on_arrival(logs, variables, windows):
        steps *= _SPARE_TIME
    steps = int(np.clip(steps, _SHORTEST_RUN, _LONGEST_RUN))
    stride = max(1, round(steps / _MOMENTS))
    conditions = {format_expr(test): test for test in stated.requirements}
    enforced = frozenset(
        k for k, test in conditions.items() if can_be_enforced(test, logs.actuators)
    )
    # The stride should all but divide the steps, or the end of each log would go unseen.
    stride = min(range(stride, stride + stride // 3 + 1), key=lambda each: steps % each)
    steps -= steps % stride
    problem = Problem(
        variables, finish, logs, noise, windows, steps, stride, guessed, conditions, enforced
    )
    return with_objective(problem, pace)


def _end_on_arrival(logs: Demonstrations, variables: dict[str, Variable], windows: Indices) -> bool:
    """Whether most runs stop as they reach their goals, and so never show the stay there."""
    there = np.ones(len(logs), dtype=bool)
    for name in logs.goals:
        there &= np.abs(logs.error(name)) <= variables[name].tolerance
    late = [there[rows[-1]] and not there[rows[0]] for rows in endings_in(logs, windows)]
    return bool(np.mean(late) > 0.5) and not is_paced(variables.values())


def _windows(logs: Demonstrations) -> Indices:
    """Each stretch of the logs. A very long one is cut into pieces that each hold some attempts."""
    references, pieces = logs.columns(logs.goal_columns), []
    for first, end in zip(logs.edges, logs.edges[1:], strict=False):
        firsts = np.unique(Attempts.under(references[first:end]).firsts)
        attempt = np.median(np.diff(firsts, append=end - first))
        count = int(np.ceil((end - first) / np.clip(2 * attempt, _LONG_RUN, _LONGEST_RUN)))
        cuts = np.linspace(first, end, count + 1).astype(np.int64)
        pieces.append(np.column_stack([cuts[:-1], cuts[1:]]))
    windows = np.vstack(pieces)
    lengths = np.diff(windows)[:, 0]
    return windows[lengths >= _FRAGMENT * np.quantile(np.repeat(lengths, lengths), 0.5)]


def _variables(logs: Demonstrations, modes: Sequence[str], windows: Indices) -> dict[str, Variable]:
    roles: dict[str, Role] = dict.fromkeys(logs.states, "state")
    roles |= dict.fromkeys(logs.actions, "action")
    roles |= dict.fromkeys(logs.disturbances, "disturbance")
    roles |= dict.fromkeys(logs.goal_columns, "reference")
    roles |= dict.fromkeys(modes, "mode")
    endings = endings_in(logs, windows)
    return {name: describe(logs, name, role, endings) for name, role in roles.items()}


def _resting_places(
    logs: Demonstrations, variables: dict[str, Variable], windows: Indices
) -> dict[str, str | float]:
    """The states that the operator brought to one value, if all the states came to rest."""
    states = [each for each in variables.values() if each.role == "state"]
    endings = endings_in(logs, windows)
    last, ends = np.concatenate(endings), np.array([rows[[0, -1]] for rows in endings]).T
    places, underway = dict[str, str | float](), {}
    for each in states:
        errors = distance(logs.table[each.name], each.rest, angle=each.angle)
        drift = np.median(distance(*errors[ends], angle=each.angle))
        if abs(drift) > _CALM * each.reach or each.wobble > _CALM * each.reach:
            return {}
        away = (
            np.abs(errors - errors[logs.edges[1:] - 1][logs.stretch_of_row]) > _SETTLED * each.reach
        )
        underway[each.name] = np.median(
            np.maximum.reduceat(away * logs.rows_before, logs.edges[:-1])
        )
        misses = [np.sqrt(np.mean(errors[rows] ** 2)) for rows in endings]
        if np.quantile(misses, _NEARLY_ALL) < _SETTLED * each.reach:
            # A state that follows an input or a set-point is at rest only because that is.
            left = errors[last] - errors[last].mean()
            followed = logs.goal_columns if left.std() > _STRAYS * each.reach else ()
            inputs = logs.columns([*logs.disturbances, *followed])[last]
            if np.var(residuals(inputs - inputs.mean(axis=0), left)) >= left.var() / 2:
                places[each.name] = each.rest
    # What is at rest long before the work is done, as a thing that settles by itself, is no aim.
    longest = max(underway.values(), default=0)
    return {name: at for name, at in places.items() if underway[name] >= _EARLY * longest}
