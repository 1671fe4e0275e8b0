"""Which columns the operator or the plant heeds."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.examples import Examples, folds
from skillclone.fitting.predictions import predictions
from skillclone.fitting.selection import (
    held_out_residuals,
    residuals,
    select_columns,
)
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations

HELPS = 0.8  # the held-out error with some columns, against the error without them
_EACH_HELPS = 0.95  # and with each one of them
_LEAVES = 8  # a smaller tree is too much at the mercy of its first split
_WINDOW = 8  # rows over which changes are summed, to see through noise
_FEW_STATES = 6  # among more, their products in pairs are too many to allow for
_CLEAR_EVIDENCE = 40.0  # twice the log likelihood ratio
_SOME_EVIDENCE = 14.0  # the same, beyond what the best of many unrelated columns would show
_MOST_LINKED, _MOST_CAUSES = 96, 16  # columns in all, and for one action or state


def linked_columns(logs: Demonstrations, sure: Sequence[str]) -> list[str]:
    """The `sure` states, those that explain an action, those that explain their changes, and so on.

    The work grows only as the number of columns, so this can thin out a very wide log.
    """
    rows, names = np.flatnonzero(logs.rows_before > 1), [*logs.states, *logs.goal_columns]
    values = logs.columns([*names, *logs.actions])
    values = values - values.mean(axis=0)
    now, before, earlier = (values[rows - back] for back in range(3))
    for_actions = np.hstack([now, now - before])
    for_actions[:, len(names) : values.shape[1]] = before[:, len(names) :]
    for_actions[:, -len(logs.actions) :] = 0
    for_states = np.hstack([before, before - earlier])
    evidence = _SOME_EVIDENCE + 2 * np.log(for_states.shape[1])
    prices = np.full(for_states.shape[1], evidence / max(len(rows), 1))
    linked = [*logs.actions, *sure]
    for name in linked:  # which grows as causes are found
        index = [*names, *logs.actions].index(name)
        acting = name in logs.actions
        target = now[:, index] - (0 if acting else before[:, index])
        target -= target.mean()
        chosen = select_columns(
            for_actions if acting else for_states, target, prices, most=_MOST_CAUSES
        )
        causes = (at % values.shape[1] for at in chosen)
        new = {names[at]: None for at in causes if at < len(logs.states)}
        linked += [each for each in new if each not in linked][: max(_MOST_LINKED - len(linked), 0)]
    return [name for name in logs.states if name in linked]


def heeded_by_operator(
    logs: Demonstrations, sure: Sequence[str], doubted: Sequence[str], helps: float
) -> list[str]:
    """The `doubted` columns without which held-out actions are predicted much worse."""
    if not doubted or not sure:
        return list(doubted)
    known = [*sure, *logs.goal_columns]
    together, without = (_held_out_errors(logs, names) for names in ([*known, *doubted], known))
    if together.mean() >= helps * without.mean() or (together > without / _EACH_HELPS).any():
        return []
    needed = list(doubted)
    for name in reversed(doubted):  # one by one, so that of two alike the first stays
        rest = [each for each in needed if each != name]
        if rest and _EACH_HELPS * _held_out_errors(logs, [*known, *rest]).mean() <= together.mean():
            needed = rest
    return needed


def felt_by_plant(traces: Traces) -> list[str]:
    """The outside inputs that show clearly in how some state moves."""
    if not (traces.signals and traces.inputs and traces.is_long_enough):
        return []
    rows = traces.double_steps
    return [n for n in traces.inputs if _steps_show(traces, n, rows) or _level_shows(traces, n)]


def _steps_show(traces: Traces, name: str, rows: Indices) -> bool:
    """Steps, unlike levels, do not let one drifting column pass for another."""
    others = [each for each in (*traces.readings, *traces.logs.actions) if each != name]
    values = traces.logs.columns([name, *others])
    steps = np.column_stack([values[rows + 1] - values[rows], np.ones(len(rows))])
    bends = np.array([np.diff(signal, 2)[rows] for signal in traces.signals.values()]).T
    without, with_it = (_left(columns, bends) for columns in (steps[:, 1:], steps))
    return bool(len(rows) * np.log(without / with_it).max() > _CLEAR_EVIDENCE)


def _level_shows(traces: Traces, name: str) -> bool:
    """Whether the input's level helps to predict some state's change in every held-out fold.

    An input that is constant in each episode, as a mass or a speed is, may scale any term.
    """
    logs = traces.logs
    rows = np.flatnonzero(np.minimum(logs.rows_before, logs.rows_after) >= _WINDOW)
    plain = logs.columns([*traces.signals, *logs.actions])
    plain, level = plain - plain.mean(axis=0), logs.table[name] - logs.table[name].mean()
    count = len(traces.signals) if len(traces.signals) <= _FEW_STATES else 0
    products = [plain[:, i] * plain[:, j] for i, j in zip(*np.triu_indices(count), strict=True)]
    if len(rows) < _WINDOW * (plain.shape[1] + len(products)):
        return False

    def summed(*columns: Array) -> Array:
        sums = np.pad(np.column_stack(columns).cumsum(axis=0), ((1, 0), (0, 0)))
        return sums[rows + _WINDOW] - sums[rows]

    states = np.column_stack([*traces.signals.values()])
    moves, fold = states[rows + _WINDOW] - states[rows], folds(logs.episode_of_row[rows])
    earlier = states[rows] - states[rows - _WINDOW]
    known = np.hstack([summed(plain, *products, np.ones(len(logs))), earlier])
    scaled = [] if np.diff(level)[traces.steps].any() else [plain * level[:, None]]

    def errors(columns: Array) -> Array:
        squares = held_out_residuals(columns, moves, fold) ** 2
        return np.array([squares[fold == each].sum(axis=0) for each in np.unique(fold)])

    helped = errors(np.hstack([known, summed(level, *scaled)])) < HELPS * errors(known)
    return bool(helped.all(axis=0).any())


def _left(columns: Array, targets: Array) -> Array:
    """The mean square that a line leaves of each target, and never quite nothing."""
    return np.mean(residuals(columns, targets) ** 2, axis=0) + 1e-6 * targets.var(axis=0) + 1e-300


def _held_out_errors(logs: Demonstrations, names: list[str]) -> Array:
    """For each fold, the error of a line or of a small tree, whichever does better on the whole."""
    examples = Examples(tuple(names), logs.columns(names), np.ones(len(logs)), logs.episode_of_row)
    targets, fold = logs.columns(logs.actions), folds(logs.episode_of_row)
    errors = []
    for held in (fold == each for each in np.unique(fold)):
        trees = grow_trees(examples.rows(~held), targets[~held], max_leaves=_LEAVES)
        table = {name: logs.table[name][held] for name in names}
        guesses = [predictions(tree, logs.actions, table) for tree in (trees[0], trees[-1])]
        errors.append(
            [np.mean((g - targets[held]) ** 2 / (targets.var(axis=0) + 1e-300)) for g in guesses]
        )
    return np.array(errors)[:, np.mean(errors, axis=0).argmin()] + 1e-9
