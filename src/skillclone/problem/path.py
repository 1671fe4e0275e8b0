"""How far a run keeps from the operator's path."""

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.compilation import kernel


@kernel
def path_distances(runs: Array, logged: Array, sizes: Array, angles: Mask, warp: int) -> Array:
    """The root mean square gap between each run and the log, as (column, member, scenario).

    `runs` is (column, member, moment, scenario). `logged` lacks the members, and is NaN where there
    is nothing to compare. Gaps are in each column's `sizes`. Each logged moment is matched to the
    nearest of the run within `warp` moments, where the whole duration counts as one size. So a run
    is compared by time while it keeps pace, and by progress once it does not.
    """
    columns, members, count, scenarios = runs.shape
    squares = np.zeros((columns, members, scenarios))
    gaps, nearest = np.empty(columns), np.empty(columns)
    for scenario in range(scenarios):
        for member in range(members):
            compared = 0
            for moment in range(count):
                if np.isnan(logged[0, moment, scenario]):
                    continue
                least, compared = np.inf, compared + 1
                for turn in range(2 * warp + 1):  # the shifts 0, 1, -1, 2, -2, ...
                    other = moment + ((turn + 1) // 2 if turn % 2 else -(turn // 2))
                    late = ((other - moment) / count) ** 2
                    if late >= least:
                        break
                    if not 0 <= other < count:
                        continue
                    whole = late
                    for at in range(columns):
                        gap = runs[at, member, other, scenario] - logged[at, moment, scenario]
                        gap -= 2 * np.pi * np.rint(gap / (2 * np.pi)) if angles[at] else 0.0
                        square = (gap / sizes[at]) ** 2
                        gaps[at] = square if square < 1e6 else 1e6  # and NaN, from a runaway
                        whole += gaps[at] / columns
                    if whole < least:
                        least = whole
                        for at in range(columns):
                            nearest[at] = gaps[at] + late
                for at in range(columns):
                    squares[at, member, scenario] += nearest[at]
            for at in range(columns):
                squares[at, member, scenario] /= max(compared, 1)
    return np.sqrt(squares)
