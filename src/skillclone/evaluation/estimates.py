"""Means and shares, with 95% confidence intervals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

from skillclone.controllers.verdict import Estimate as Estimate

_UPPER_TAIL = 0.975


def mean_of(values: Sequence[float]) -> Estimate | None:
    """With Student's interval, cut off at zero if no value is negative. None without values."""
    count = len(values)
    if count < 2:
        return Estimate(float(values[0]), None, None, 1) if count else None
    mean = float(np.mean(values))
    margin = float(stdtrit(count - 1, _UPPER_TAIL) * np.std(values, ddof=1) / math.sqrt(count))
    low = max(mean - margin, 0.0) if min(values) >= 0 else mean - margin
    return Estimate(mean, low, mean + margin, count)


def share_of(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays honest when all or none succeed."""
    count, hits, z = len(outcomes), sum(outcomes), float(ndtri(_UPPER_TAIL))
    centre = (hits + z**2 / 2) / (count + z**2)
    margin = z * math.sqrt(hits * (count - hits) / count + z**2 / 4) / (count + z**2)
    low, high = centre - margin if hits else 0.0, centre + margin if hits < count else 1.0
    return Estimate(hits / count, low, high, count)
