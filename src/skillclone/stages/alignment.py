"""Which stage each row is in, given the laws: the Viterbi path of a hidden Markov model."""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.stages.regression import FREEDOM


@kernel
def viterbi(
    wishes: Array,
    ramps: Array,
    values: Array,
    limits: Array,
    noise: Array,
    edges: Indices,
    switches: Array,
    starts: Array,
    tolls: Array,
) -> tuple[Indices, float]:
    """The cheapest stage for each row, and the total cost in nats.

    A stage's clock is that of the best path into it, which is exact only for laws without ramps.

    Args:
        wishes: (stage, action, row). What each law gives with its clock at zero.
        ramps: (stage, action). The gains on the clock.
        values: (action, row). The logged actions, with their `limits` (action, 2) and `noise`.
        edges: The first row of each run, and then the number of rows.
        switches: (from, to). The cost of changing stage.
        starts: The cost of beginning a run in each stage.
        tolls: The cost of each row in each stage, besides its loss.
    """
    stages, actions, rows = wishes.shape
    labels, origins = np.zeros(rows, np.int64), np.zeros((rows, stages), np.int64)
    total = 0.0
    for run in range(len(edges) - 1):
        costs, clocks = starts.copy(), np.zeros(stages)
        for row in range(edges[run], edges[run + 1]):
            before, ticks = costs.copy(), clocks.copy()
            for stage in range(stages):
                origin, cost = stage, before[stage]
                for other in range(stages):
                    if before[other] + switches[other, stage] < cost:
                        origin, cost = other, before[other] + switches[other, stage]
                clocks[stage] = ticks[stage] + 1 if origin == stage else 1
                factor = 1.0
                for action in range(actions):
                    wish = wishes[stage, action, row] + ramps[stage, action] * clocks[stage]
                    miss = values[action, row] - min(
                        max(wish, limits[action, 0]), limits[action, 1]
                    )
                    factor *= 1 + (miss / noise[action]) ** 2 / FREEDOM
                costs[stage] = cost + tolls[stage] + (FREEDOM + 1) / 2 * np.log(min(factor, 1e300))
                origins[row, stage] = origin
        stage = int(costs.argmin())
        total += costs[stage]
        for row in range(edges[run + 1] - 1, edges[run] - 1, -1):
            labels[row] = stage
            stage = origins[row, stage]
    return labels, total


def visit_edges(labels: Indices, edges: Indices) -> Indices:
    """The first row of each unbroken stay in one stage, and then the number of rows."""
    opens = np.diff(labels, prepend=-1, append=-1) != 0
    opens[edges] = True
    return np.flatnonzero(opens)


def clocks(labels: Indices, edges: Indices) -> Array:
    """For each row, the rows spent in its stage so far, itself included."""
    visits = visit_edges(labels, edges)
    return np.arange(1.0, len(labels) + 1) - np.repeat(visits[:-1], np.diff(visits))


def transitions(labels: Indices, edges: Indices, stages: int) -> Indices:
    """How often each stage gave way to each other, as (from, to)."""
    switches = np.setdiff1d(visit_edges(labels, edges), edges, assume_unique=True)
    pairs = labels[switches - 1] * stages + labels[switches]
    return np.bincount(pairs, minlength=stages**2).reshape(stages, stages)
