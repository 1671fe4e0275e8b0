"""How far a run keeps from the operator's path."""

import numpy as np

from skillclone.arrays import Array
from skillclone.compilation import kernel


@kernel
def path_distances(runs: Array, logged: Array, turns: Array, warp: int) -> Array:
    """The root mean square gap between each run and its log, as (scenario, member, column).

    `runs` is (scenario, member, moment, column). `logged` lacks the members, and is NaN where there
    is nothing to compare. `turns` is the period of each column that is an angle, and otherwise 0.
    Each logged moment is matched to the nearest of the run within `warp` moments, where the whole
    duration counts as a gap of 1. So a run is compared by time while it keeps pace, and by progress
    once it does not.
    """
    scenarios, members, count, columns = runs.shape
    squares = np.zeros((scenarios, members, columns))
    gaps = np.empty((2 * warp + 1, columns))
    for scenario in range(scenarios):
        for member in range(members):
            compared = 0
            for moment in range(count):
                if np.isnan(logged[scenario, moment, 0]):
                    continue
                least, nearest, lateness, compared = np.inf, 0, 0.0, compared + 1
                for tried in range(len(gaps)):  # the shifts 0, 1, -1, 2, -2, ...
                    other = moment + ((tried + 1) // 2 if tried % 2 else -(tried // 2))
                    late = ((other - moment) / count) ** 2
                    if late >= least:
                        break
                    if not 0 <= other < count:
                        continue
                    whole = 0.0
                    for at in range(columns):
                        gap = runs[scenario, member, other, at] - logged[scenario, moment, at]
                        if turns[at]:
                            gap -= turns[at] * np.rint(gap / turns[at])
                        gaps[tried, at] = gap**2 if gap**2 < 1e6 else 1e6  # and NaN, if it ran away
                        whole += gaps[tried, at]
                    if late + whole / columns < least:
                        least, nearest, lateness = late + whole / columns, tried, late
                for at in range(columns):
                    squares[scenario, member, at] += gaps[nearest, at] + lateness
            for at in range(columns):
                squares[scenario, member, at] /= max(compared, 1)
    return np.sqrt(squares)
