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


@kernel
def detours(runs: Array, routes: Array) -> Array:
    """The farthest that each run gets from its route, at whatever pace, as (scenario, member).

    `runs` is (scenario, member, moment, column). `routes` lacks the members: each is the straight
    lines between its moments, up to the first that is NaN. This is the directed Hausdorff distance.
    """
    scenarios, members, count, columns = runs.shape
    farthest = np.zeros((scenarios, members))
    for scenario in range(scenarios):
        route, legs = routes[scenario], 0
        while legs + 1 < len(route) and not np.isnan(route[legs + 1, 0]):
            legs += 1
        for member in range(members if legs else 0):
            worst, nearest = 0.0, 0
            for moment in range(count):
                least, first = 1e6, nearest
                for tried in range(legs):  # from the last nearest on, which mostly ends it at once
                    leg, along, length, square = (first + tried) % legs, 0.0, 1e-300, 0.0
                    for at in range(columns):
                        way = route[leg + 1, at] - route[leg, at]
                        gap = runs[scenario, member, moment, at] - route[leg, at]
                        along, length, square = along + gap * way, length + way**2, square + gap**2
                    share = min(max(along / length, 0.0), 1.0)
                    square += share * (share * length - 2 * along)
                    if square < least:
                        least, nearest = square, leg
                    if least <= worst:
                        break
                worst = max(worst, least)
            farthest[scenario, member] = np.sqrt(worst)
    return farthest
