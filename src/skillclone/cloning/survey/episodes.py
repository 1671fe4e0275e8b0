"""Which rows to learn from: the better episodes, the time before an event, and not too many."""

import numpy as np

from skillclone.arrays import Mask
from skillclone.logs.demonstrations import Demonstrations
from skillclone.rehearsal.habits import distance

_MANY_EPISODES = 9
_LONGEST_BLOCK = 3000


def good_episodes(logs: Demonstrations) -> tuple[Demonstrations, list[str]]:
    """The episodes worth imitating, by their return or else by whether they reached the goal."""
    if logs.rewards is not None:
        returns = np.bincount(logs.episode_of_row, logs.rewards)
        middle, why = np.median(returns), "the others earned less reward"
        if len(returns) >= _MANY_EPISODES:
            keep = returns >= max(
                np.quantile(returns, 2 / 3), np.sort(returns)[-4] - 0.5 * abs(returns.max())
            )
        else:
            # A few episodes differ mostly by their starts, so only plain failures go.
            keep = returns >= middle - max(0.7 * abs(middle), 4 * (returns.max() - middle))
            keep &= (returns >= 0.3 * returns.max()) | (returns.min() < 0)
    elif logs.goals:
        misses, why = _final_misses(logs), "the others did not reach the goal"
        keep = misses <= max(0.25, 2.5 * np.quantile(misses, 0.25))
    else:
        return logs, []
    if keep.all():
        return logs, []
    note = (
        f"Imitated {keep.sum()} of {len(keep)} episodes, as {why}. All show how the plant responds."
    )
    return logs.select(keep[logs.episode_of_row]), [note]


def _final_misses(logs: Demonstrations) -> np.ndarray:
    """How far from the goals each episode ends, as a share of the greatest distance in the logs."""
    ends = np.cumsum(lengths := np.bincount(logs.episode_of_row))
    ending = np.arange(len(logs)) >= (ends - np.maximum(lengths // 20, 1))[logs.episode_of_row]
    squares = np.zeros(len(logs))
    for state, goal in logs.goals.items():
        aim = logs.table[goal] if isinstance(goal, str) else goal
        error = distance(logs.table[state], aim, angle=state in logs.angles)
        squares += (error / (np.abs(error).max() or 1)) ** 2
    return np.sqrt(
        np.bincount(logs.episode_of_row, squares * ending)
        / np.bincount(logs.episode_of_row, ending)
    )


def event_flags(logs: Demonstrations) -> list[str]:
    """Columns that start at 0 and turn to 1 late in most episodes, such as a leg's contact."""
    flags = []
    for name in logs.states:
        values = logs.table[name]
        if (
            name not in logs.goals
            and np.isin(values[:100], (0, 1)).all()
            and np.isin(values, (0, 1)).all()
        ):
            before = before_events(logs, [name])
            happens = np.bincount(logs.episode_of_row, ~before) > 0
            share = np.bincount(logs.episode_of_row, before) / np.bincount(logs.episode_of_row)
            if (
                logs.episode_count > 1
                and happens.mean() >= 0.4
                and np.median(share) > 0.25
                and share.min() > 0
            ):
                flags.append(name)
    return flags


def before_events(logs: Demonstrations, flags: list[str]) -> Mask:
    """The rows of each episode before any of the flags first comes on."""
    raised = np.cumsum(logs.columns(flags).any(axis=1))
    firsts = np.searchsorted(logs.episode_of_row, np.arange(logs.episode_count))
    return raised == np.append(0, raised)[firsts][logs.episode_of_row]


def thinned_logs(logs: Demonstrations, most_rows: int) -> Demonstrations:
    """About `most_rows` rows, as whole stretches or long blocks spread across the logs."""
    if len(logs) <= 1.25 * most_rows:
        return logs
    longest = np.diff(logs.edges).max()
    size = _LONGEST_BLOCK if longest <= _LONGEST_BLOCK else most_rows // 6
    blocks = np.cumsum(logs.rows_before % size == 0) - 1
    count = max(3, round(most_rows / len(logs) * (blocks[-1] + 1)))
    return logs.select(np.isin(blocks, np.linspace(0, blocks[-1], count).round()))
