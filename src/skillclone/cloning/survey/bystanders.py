"""Columns that nothing drives. They stay only if the operator or the plant plainly heeds them."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.predictions import predictions
from skillclone.fitting.examples import Examples, folds
from skillclone.fitting.selection import least_squares
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.identification.structure import Column
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations

_HELPS = 0.8  # the error with a column, against the error without it
_COUNTER_HELPS = 0.2  # a count can stand in for any state along one well-worn path
_CLEAR_EVIDENCE = 40.0


def heeded_by_operator(
    logs: Demonstrations, suspects: Sequence[str], counters: Sequence[str]
) -> list[str]:
    """The suspects and counters without which held-out actions are predicted much worse."""
    doubted = [*suspects, *counters]
    sure = [name for name in (*logs.states, *logs.goal_columns) if name not in doubted]
    if not doubted or not set(sure).intersection(logs.states):
        return doubted
    alone = _held_out_error(logs, sure)
    heeded: list[str] = []
    for group, helps in ((suspects, _HELPS), (counters, _COUNTER_HELPS)):
        if group and (together := _held_out_error(logs, [*sure, *heeded, *group])) < helps * alone:
            for name in group:
                others = [each for each in group if each != name]
                if together < 0.95 * _held_out_error(logs, [*sure, *heeded, *others]):
                    heeded.append(name)
            heeded, alone = heeded or list(group), together
    return heeded


def heeded_by_plant(traces: Traces, columns: Sequence[Column]) -> list[str]:
    """The undriven columns whose steps show clearly in the steps of a driven one."""
    rows = traces.double_steps
    driven = [column.name for column in columns if column.driven]
    suspects = [column.name for column in columns if not column.driven]
    if not driven or not suspects:
        return []

    def steps(names: Sequence[str]) -> Array:
        values = traces.logs.columns(list(names))
        return values[rows + 1] - values[rows]

    # Steps, unlike levels, do not let one drifting column pass for another.
    known = np.column_stack([steps([*suspects, *driven, *traces.logs.actions]), np.ones(len(rows))])
    bends = np.array([np.diff(traces.signals[name], 2)[rows] for name in driven]).T
    slopes = least_squares(known, bends)
    variances = np.mean((bends - known @ slopes) ** 2, axis=0) + 1e-6 * bends.var(axis=0) + 1e-300
    own = [
        known[:, i] - np.delete(known, i, 1) @ least_squares(np.delete(known, i, 1), known[:, i])
        for i in range(len(suspects))
    ]
    evidence = [
        (slopes[i] ** 2 * (own[i] @ own[i]) / variances).max() for i in range(len(suspects))
    ]
    return [name for name, each in zip(suspects, evidence, strict=True) if each > _CLEAR_EVIDENCE]


def _held_out_error(logs: Demonstrations, names: list[str]) -> float:
    examples = Examples(tuple(names), logs.columns(names), np.ones(len(logs)), logs.episode_of_row)
    targets, fold = logs.columns(logs.actions), folds(logs.episode_of_row)
    errors = []
    for held in (fold == each for each in np.unique(fold)):
        trees = grow_trees(examples.rows(~held), targets[~held], max_leaves=4)
        table = {name: logs.table[name][held] for name in names}
        guesses = [predictions(tree, logs.actions, table) for tree in (trees[0], trees[-1])]
        errors.append(
            [np.mean((g - targets[held]) ** 2 / (targets.var(axis=0) + 1e-300)) for g in guesses]
        )
    return float(np.mean(errors, axis=0).min()) + 1e-9
