"""The finish of a job that ends on arrival: a line that a state crosses as the motion ends."""

from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Indices
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations

_MOST_EPISODES_CROSS = 0.7
_NEAR_SIDE, _FAR_SIDE = 0.2, 0.75  # quantiles of the arrivals: where crossing begins, and the line
_FINAL_APPROACH = 0.15  # the share of an episode, before a mode comes on, that may lie past it
_STATED = 0.1  # of the state's range, between the line and a goal that the user stated


@dataclass(frozen=True)
class Finish:
    """The job is done once `test` holds.

    `wanted` says whether that is known to be a success: by the user's word, a goal or rewards.
    """

    test: Expr
    wanted: bool = True
    stated: bool = False


def find_finish(logs: Demonstrations, *, marked: bool) -> Finish | None:
    """The line that most episodes first cross as they end, if there is one.

    With `marked`, the logs were cut where a mode came on, so something did end the motion there.
    """
    lengths = np.bincount(logs.episode_of_row)
    timed_out = (lengths == lengths.max()) & ((lengths == lengths.max()).sum() > 1) & (not marked)
    ended = ~timed_out & (lengths > 2)
    if ended.sum() < 2 or logs.goal_columns or not (marked or _sooner_is_better(logs, lengths)):
        return None
    last, best, least = (np.cumsum(lengths) - 1)[ended], None, np.inf
    allowed = _FINAL_APPROACH * lengths[ended] * marked
    for name in (n for n in logs.states if n not in (*logs.angles, *logs.disturbances)):
        for side in (1, -1):
            values = side * logs.table[name]
            arrivals = 2 * values[last] - values[last - 1]
            near, line = np.quantile(arrivals, [_NEAR_SIDE, _FAR_SIDE])
            early = np.bincount(logs.episode_of_row, values >= near)[ended]
            crossing = (early <= allowed + (values[last] >= near)) & (arrivals > values[last])
            line = side * rounded(line, (line - near) / 4) + 0.0
            better = crossing.mean() >= _MOST_EPISODES_CROSS and early.sum() < least
            if better and _is_stated(logs, name, line):
                best, least = call("ge" if side > 0 else "le", name, line), early.sum()
    return Finish(best, wanted=bool(logs.goals) or logs.rewards is not None) if best else None


def _sooner_is_better(logs: Demonstrations, lengths: Indices) -> bool:
    """Where lasting longer earns more, or several goals are to be held, a line marks failure."""
    if logs.rewards is None or len(logs.goals) > 1:
        return len(logs.goals) <= 1
    return bool(np.cov(np.bincount(logs.episode_of_row, logs.rewards), lengths)[0, 1] <= 0)


def _is_stated(logs: Demonstrations, state: str, line: float) -> bool:
    """Whether the line is at one of the user's goals, or they gave none."""
    goal, span = logs.goals.get(state, np.inf), float(np.ptp(logs.table[state]))
    return not logs.goals or abs(float(goal) - line) < _STATED * span
