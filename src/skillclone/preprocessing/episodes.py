"""Which rows to learn from: the better episodes, the time before an event, and not too many."""

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.fitting.selection import residuals
from skillclone.logs.demonstrations import Demonstrations

_MANY_EPISODES, _BEST_SHARE, _FEWEST_KEPT = 9, 1 / 3, 4
_FAILED = 0.3  # of the usual return
_OUTLYING = 4.0  # times as far below the median return as the best is above it
_ENDING = 20  # an episode is judged by the last of this many parts
_NEAR_ENOUGH = 0.25  # of the greatest distance from the goal
_FAR_WORSE = 2.5  # times the miss of the better episodes
_USUAL_EVENT, _LATE_EVENT = 0.4, 0.25  # the share of episodes with one, and of rows before it
_SHORTEST_RANKED = 5  # rows
_STILL_STEERS = 0.95  # the error of a law, against that of a constant
_STILL_RESPONDS = 2.0  # the error of a plant model after a flag, against that before
ENOUGH_ROWS = 4_000  # for any fit of a few numbers
_LONGEST_BLOCK, _FEWEST_BLOCKS = 3000, 3
_SLACK = 1.25  # times the rows asked for, up to which thinning saves too little


def good_episodes(logs: Demonstrations) -> tuple[Demonstrations, list[str]]:
    """The episodes worth imitating, by their return or else by whether they reached the goal."""
    if logs.rewards is not None:
        returns = np.bincount(logs.episode_of_row, logs.rewards).astype(float)
        lengths, why = np.bincount(logs.episode_of_row), "the others earned less reward"
        # Where each row costs, a false start would outrank every real attempt.
        keep = lengths >= _SHORTEST_RANKED
        if lengths[keep].sum() <= len(logs) / 2:
            keep[:] = True
        if not keep.all():
            why += " or were too short to judge"
        keep[keep.copy()] = _well_rewarded(returns[keep])
    elif logs.goals:
        misses, why = _final_misses(logs), "the others did not reach the goal"
        keep = misses <= max(_NEAR_ENOUGH, _FAR_WORSE * np.quantile(misses, 0.25))
    else:
        return logs, []
    if keep.all():
        return logs, []
    note = (
        f"Imitated {keep.sum()} of {len(keep)} episodes, as {why}. All show how the plant responds."
    )
    return logs.select(keep[logs.episode_of_row]), [note]


def _well_rewarded(returns: Array) -> Mask:
    middle, best = np.median(returns), returns.max()
    if len(returns) >= _MANY_EPISODES:
        outclassed = np.sort(returns)[-_FEWEST_KEPT] - abs(best) / 2
        return returns >= max(np.quantile(returns, 1 - _BEST_SHARE), outclassed)
    # A few episodes differ mostly by their starts, so only plain failures go.
    keep: Mask = returns >= middle - max((1 - _FAILED) * abs(middle), _OUTLYING * (best - middle))
    return keep & ((returns >= _FAILED * best) | (returns.min() < 0))


def _final_misses(logs: Demonstrations) -> np.ndarray:
    """How far from the goals each episode ends, as a share of the greatest distance in the logs."""
    ends = np.cumsum(lengths := np.bincount(logs.episode_of_row))
    ending = np.arange(len(logs)) >= (ends - np.maximum(lengths // _ENDING, 1))[logs.episode_of_row]
    squares = np.zeros(len(logs))
    for error in map(logs.error, logs.goals):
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
        if name not in (*logs.goals, *logs.disturbances) and ((values == 0) | (values == 1)).all():
            before = before_events(logs, [name])
            happens = np.bincount(logs.episode_of_row, ~before) > 0
            share = np.bincount(logs.episode_of_row, before) / np.bincount(logs.episode_of_row)
            if (
                logs.episode_count > 1
                and happens.mean() >= _USUAL_EVENT
                and np.median(share) > _LATE_EVENT
                and share.min() > 0
                and not _carries_on(logs, before)
            ):
                flags.append(name)
    return flags


def _carries_on(logs: Demonstrations, before: Mask) -> bool:
    """Whether the operator goes on steering, and the plant on responding, as they did `before`."""
    varied = [name for name in logs.states if np.ptp(logs.table[name][before])]
    known, actions = logs.columns([*varied, *logs.goal_columns]), logs.columns(logs.actions)
    actions = actions / (actions.std(axis=0) + (np.ptp(actions, axis=0) == 0))
    slips = _unexplained(known, actions, before)[~before]
    if slips.var(axis=0).sum() >= _STILL_STEERS * actions[~before].var(axis=0).sum():
        return False
    rows = np.flatnonzero(logs.rows_after > 0)
    earlier = before[rows + 1]
    if earlier.all() or not earlier.any():
        return False
    smooth = logs.columns([name for name in varied if len(np.unique(logs.table[name])) > 2])
    steps = smooth[rows + 1] - smooth[rows]
    misses = _unexplained(np.hstack([known, actions])[rows], steps, earlier) ** 2
    usual = misses[earlier].mean(axis=0) + 1e-3 * steps.var(axis=0)
    return bool((misses[~earlier].mean(axis=0) <= _STILL_RESPONDS * usual).all())


def _unexplained(known: Array, targets: Array, fitted: Mask) -> Array:
    """What a line through the `fitted` rows leaves of each target, on every row."""
    known, targets = known - known[fitted].mean(axis=0), targets - targets[fitted].mean(axis=0)
    return residuals(known, targets, fitted)


def before_events(logs: Demonstrations, flags: list[str]) -> Mask:
    """The rows of each episode before any of the flags first comes on."""
    raised = np.cumsum(logs.columns(flags).any(axis=1))
    firsts = np.searchsorted(logs.episode_of_row, np.arange(logs.episode_count))
    return raised == np.append(0, raised)[firsts][logs.episode_of_row]


def thinned_logs(logs: Demonstrations, most_rows: int = ENOUGH_ROWS) -> Demonstrations:
    """About `most_rows` rows, as whole stretches or long blocks spread across the logs."""
    if len(logs) <= _SLACK * most_rows:
        return logs
    longest = np.diff(logs.edges).max()
    size = _LONGEST_BLOCK if longest <= _LONGEST_BLOCK else most_rows // (2 * _FEWEST_BLOCKS)
    blocks = np.cumsum(logs.rows_before % size == 0) - 1
    count = max(_FEWEST_BLOCKS, round(most_rows / len(logs) * (blocks[-1] + 1)))
    return logs.select(np.isin(blocks, np.linspace(0, blocks[-1], count).round()))
