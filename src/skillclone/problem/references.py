"""Telling which columns are set-points, where the user has named none."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skillclone.angles import distance
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.variables import endings_in

_SELDOM = 0.05  # the share of the steps in which a column that is set by hand may change
_TRACKS = 0.1  # the error at the end of the attempts, against how far the state had to go
_TELLS = 0.5  # the squared error, against that of the best constant in the set-point's place


def stepped_columns(logs: Demonstrations) -> list[str]:
    """Those that hold still but for a step now and then, or from one episode to the next."""
    inside = logs.rows_before[1:] > 0
    return [n for n in logs.states if np.mean(inside & (np.diff(logs.table[n]) != 0)) < _SELDOM]


def with_references(logs: Demonstrations, sources: Iterable[str]) -> Demonstrations:
    """`logs`, in which each of the `sources` that a state is brought to is that state's goal."""
    sources, goals = list(sources), dict(logs.goals)
    runs = np.column_stack([logs.edges[:-1], logs.edges[1:]])
    for source in sources:
        rows = np.concatenate(endings_in(replace(logs, goals={source: source}), runs))
        aim, misses = logs.table[source], {}
        for name in (n for n in logs.states if n not in (*sources, *logs.disturbances, *goals)):
            errors = np.abs(distance(logs.table[name], aim, angle=name in logs.angles))
            way = max(aim[rows].std(), np.median(np.maximum.reduceat(errors, logs.edges[:-1])))
            miss = np.mean(errors[rows] ** 2)
            if miss < min((_TRACKS * way) ** 2, _TELLS * logs.table[name][rows].var()):
                misses[name] = miss
        if misses:
            goals[min(misses, key=misses.__getitem__)] = source
    return replace(logs.without([*map(str, goals.values())]), goals=goals)
