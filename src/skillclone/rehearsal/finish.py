"""The finish of a task that ends on arrival: a line that is crossed only as an episode ends."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Expr, call, minus, names_in
from skillclone.expr.numbers import significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.program.tables import evaluate

_DIRECTIONS = 48
_MOST_LINES = 8
_MOST_EPISODES_CROSS = 0.8
_MOST_STATES = 6  # among more, some pair would part a few endings from the rest by chance


@dataclass(frozen=True)
class Finish:
    """Episodes seem to end once `progress` reaches `line`.

    A few endings fit several lines. `lead` is the distance past the hardest of them, as a share
    of the logs' span: below zero until all are crossed at once.
    """

    progress: Expr
    line: float
    lead: Expr


def last_rows(logs: Demonstrations) -> Indices:
    """The last row of each episode that was not simply stopped by the clock."""
    lengths = np.bincount(logs.episode_of_row)
    timed_out = (lengths == lengths.max()) & ((lengths == lengths.max()).sum() > 1)
    return (np.cumsum(lengths) - 1)[~timed_out]


def find_finish(logs: Demonstrations, arrivals: Mapping[str, Array]) -> Finish | None:
    """`arrivals` gives each state just after each of the `last_rows`."""
    last, lengths = last_rows(logs), np.bincount(logs.episode_of_row)
    if len(last) < 2 or len(logs) == len(last) or len(logs.goals) > 1 or logs.goal_columns:
        return None
    if logs.rewards is not None:
        returns = np.bincount(logs.episode_of_row, logs.rewards)
        if np.cov(returns, lengths)[0, 1] > 0:  # lasting longer is better, so the line is a failure
            return None
    before = np.delete(np.arange(len(logs)), last)
    for measures in _measures(logs):
        if not measures:
            continue
        logged, reached = evaluate(measures, logs.table), evaluate(measures, arrivals)
        lines, spans = logged[before].max(axis=0), np.ptp(logged, axis=0) + 1e-300
        # An arrival is a forecast, so it may fall a little short.
        beyond = (reached - lines) / spans + 0.01
        crossing = ((beyond > 0) & (reached > logged[last])).mean(axis=0)
        best = int(np.argmax(crossing + np.quantile(beyond, 0.1, axis=0)))
        if crossing[best] >= _MOST_EPISODES_CROSS and _is_stated(
            logs, measures[best], lines[best], spans[best]
        ):
            lines = np.maximum(lines, np.quantile(reached, 0.2, axis=0))
            rivals = np.flatnonzero(crossing >= crossing[best])
            leads = (
                call("div", minus(measures[each], lines[each]), spans[each])
                for each in np.union1d(
                    best, rivals[np.linspace(0, len(rivals) - 1, _MOST_LINES, dtype=int)]
                )
            )
            return Finish(measures[best], float(lines[best]), reduce(partial(call, "min"), leads))
    return None


def _is_stated(logs: Demonstrations, measure: Expr, line: float, span: float) -> bool:
    """Whether the line is the user's goal, or they gave none."""
    goals = {name: np.array([float(goal)]) for name, goal in logs.goals.items()}
    if not goals:
        return True
    return (
        set(names_in(measure)) <= set(goals)
        and abs(evaluate([measure], goals)[0, 0] - line) < 0.1 * span
    )


def _measures(logs: Demonstrations) -> Iterator[list[Expr]]:
    """First each state alone. Then pairs of heights, as the angles in a chain of links give."""
    straight = [name for name in logs.states if name not in logs.angles]
    yield [measure for name in straight for measure in (name, call("neg", name))]
    angles: list[Expr] = [name for name in logs.states if name in logs.angles]
    angles += [call("add", *pair) for pair in combinations(angles, 2)]
    heights = [call("cos", angle) for angle in angles] if len(logs.states) <= _MOST_STATES else []
    turns = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    weights = [(significant(np.cos(turn), 2), significant(np.sin(turn), 2)) for turn in turns]
    lows: list[Expr] = [call("neg", height) for height in heights]
    yield lows + [
        Linear(tuple(Term(w, h) for w, h in zip(each, pair, strict=True) if abs(w) > 0.01)).expr()
        for pair in combinations(heights, 2)
        for each in weights
    ]
