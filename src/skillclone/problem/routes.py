"""The line that several positions trace on their way to their goals, whatever the pace."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.compilation import kernel
from skillclone.problem.trajectories import Course
from skillclone.problem.variables import Variable


def routes(course: Course, places: Sequence[Variable]) -> Array:
    """The logs' distances from the goals, as (scenario, moment, place), from their starts on."""
    errors = [
        [np.atleast_2d(course.origins[name])[0], *(course.logged[name] - course.goals[name])]
        for name in (each.name for each in places)
    ]
    return np.ascontiguousarray(np.array(errors).T / [each.span for each in places])


def spread_of(routes: Array, usual: float) -> float:
    """How far each route typically gets from the nearest other, whether their starts or their goals
    are laid together. With a single route it is the `usual`."""
    routes = routes[~np.isnan(routes[:, 1, 0])]
    if len(routes) < 2:
        return usual
    held = np.where(np.isnan(routes), routes[:, :1], routes)
    gaps = []
    for lines, runs in ((routes, held), (routes - routes[:, :1], held - held[:, :1])):
        apart = detours(np.repeat(runs[None], len(runs), axis=0), lines)
        gaps.append((apart + np.diag(np.full(len(runs), np.inf))).min(axis=0))
    return float(np.median(np.min(gaps, axis=0)))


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
