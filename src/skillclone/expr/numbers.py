"""Short numbers. Models are rounded when they are made, so what is printed is what runs."""

import math


def rounded(value: float, tolerance: float) -> float:
    """The number with the fewest digits that lies within `tolerance` of `value`."""
    value = float(value)
    if abs(value) <= tolerance:
        return 0.0
    for digits in range(17):
        short = float(f"{value:.{digits}e}")
        if abs(short - value) <= tolerance:
            return short
    return value


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits - 1}e}")


def between(low: float, high: float) -> float:
    """A short threshold t with low <= t < high, well inside the gap."""
    short = rounded(low / 2 + high / 2, (high - low) / 4)
    return short if low <= short < high and math.isfinite(short) else float(low)
