"""Telling which columns are set-points, where the user has named none."""

from dataclasses import replace

import numpy as np

from skillclone.angles import distance
from skillclone.logs.demonstrations import Demonstrations
from skillclone.preprocessing.columns import is_stepped
from skillclone.problem.variables import endings_in

_TRACKS = 0.1  # the error at the end of the attempts, against how far the state had to go
_TELLS = 0.5  # the squared error, against that of the best constant in the set-point's place


def with_references(logs: Demonstrations) -> Demonstrations:
    """`logs`, in which each stepped column that a state is brought to is that state's goal.

    A state also follows a smooth column where that is not the aim, as one car does another's speed.
    """
    sources, goals = [n for n in logs.states if is_stepped(logs, n)], dict(logs.goals)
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
