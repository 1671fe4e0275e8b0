"""What the steps between a log's times say about its sampling."""

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.numbers import rounded

LONG_GAP = 5  # sample times; a longer gap ends an episode
BRIDGED = 10  # of a signal's own typical steps; no longer gap is interpolated across

_SAMPLED = 20_000


def typical_step(steps: Array) -> float:
    """The shortest number that the steps' jitter allows; NaN if time never advances."""
    sample = _sample(steps)
    steps = sample[sample > 0] if (sample > 0).any() else steps[steps > 0]
    if not len(steps):
        return np.nan
    middle = np.quantile(steps, 0.5, method="lower")
    # Times are often rounded, so that 1/30 shows as 0.03, 0.03, 0.04. The mean undoes that.
    near = steps[np.abs(steps - middle) < 0.6 * middle]
    mean = near.mean()
    doubt = np.clip(3 * near.std() / np.sqrt(len(near)), 1e-6 * mean, 0.04 * mean)
    return rounded(mean, doubt)


def is_even(steps: Array, step: float) -> bool:
    """Whether rows come one `step` apart, but for jitter and for rows that are missing."""
    ratios = _sample(steps) / step
    ratios = ratios[ratios <= LONG_GAP]
    if not len(ratios):
        return not len(steps)
    single = np.abs(ratios - 1) < 0.3
    whole = np.abs(ratios - np.maximum(1, np.round(ratios))) < 0.1
    return bool(single.mean() >= 0.8 or (single.mean() >= 0.5 and whole.mean() >= 0.95))


def _sample(steps: Array) -> Array:
    """Whole blocks of steps, as every nth step could follow a pattern in their rounding."""
    if len(steps) <= _SAMPLED:
        return steps
    return np.concatenate([block[: _SAMPLED // 10] for block in np.array_split(steps, 10)])
