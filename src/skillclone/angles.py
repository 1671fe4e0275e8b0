"""Differences between values that may be angles."""

import numpy as np

from skillclone.arrays import Array


def distance(values: Array, goal: Array | float, *, angle: bool) -> Array:
    """`values` less `goal`; for an angle, the shorter way round."""
    error = values - goal
    return error - 2 * np.pi * np.rint(error / (2 * np.pi)) if angle else error
