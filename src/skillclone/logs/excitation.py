"""Whether logs vary enough to learn from."""

from collections.abc import Iterator

import numpy as np

from skillclone.logs.demonstrations import Demonstrations
from skillclone.wording import counted, listed

_ROWS = 50_000
_FEW_STEPS = 100
_FEW_MOVES = 10
_LEAST_FREEDOM = 1e-3  # of an action's variance


def excitation(logs: Demonstrations) -> Iterator[str]:
    """Sentences on how much the actions, states and set-points vary."""
    steps = np.flatnonzero(logs.rows_after > 0)
    if len(steps) < _FEW_STEPS:
        yield f"Too little: there are only {counted(len(steps), 'step')} from one row to the next."
    inputs = (*logs.states, *logs.goal_columns)
    for name in logs.actions:
        values = logs.table[name]
        moves = int((values[steps + 1] != values[steps]).sum())
        if moves < _FEW_MOVES:
            yield f"Too little: {name!r} moves only {counted(moves, 'time')}."
        elif (freedom := _freedom(logs, name, inputs)) < _LEAST_FREEDOM:
            yield (
                f"Enough to imitate {name!r}, but not to tell its effect on the plant: it is an "
                "almost exact linear function of the other columns. Deliberate steps would help."
            )
        else:
            yield (
                f"Enough: {name!r} moves {counted(moves, 'time')}, and {freedom:.1%} of its "
                "variance is free of any linear law."
            )
    if constant := [name for name in logs.states if np.ptp(logs.table[name]) == 0]:
        yield f"Nothing can be learned from states that never change: {listed(constant)}."
    for name in logs.goal_columns:
        if np.ptp(logs.table[name]) == 0:
            yield f"The set-point {name!r} never changes, so other goals are untried."


def _freedom(logs: Demonstrations, action: str, inputs: tuple[str, ...]) -> float:
    """The share of an action's variance that a linear law leaves, away from its limits."""
    values = logs.table[action]
    rows = np.flatnonzero((values > values.min()) & (values < values.max()))
    if len(rows) < 10 * len(inputs) or np.ptp(values[rows]) == 0:
        rows = np.arange(len(logs))
    rows = rows[:: len(rows) // _ROWS + 1]
    data = np.column_stack([logs.table[name][rows] for name in (*inputs, action)])
    data -= data.mean(axis=0)
    data /= np.where(np.ptp(data, axis=0) > 0, data.std(axis=0), np.inf)
    weights = np.linalg.lstsq(data[:, :-1], data[:, -1])[0]
    return float(np.mean((data[:, -1] - data[:, :-1] @ weights) ** 2))
