"""A slow inner state, such as a concentration or a wall's heat, stood in for by a running mean."""

import numpy as np

from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Call, call
from skillclone.fitting.selection import residuals
from skillclone.identification.structure import Column
from skillclone.identification.traces import Traces
from skillclone.identification.whitening import difference, likeliest
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

_NOTE = "Running means, which stand in for inner states that the logs lack"
_WEIGHTS = (0.003, 0.006, 0.012, 0.02, 0.035, 0.06, 0.1)
_CLEAR_GAIN = 0.05  # in misfit for each row


def running_means(traces: Traces, columns: list[Column], names: Names) -> tuple[Signal, ...]:
    """A signal for each column whose changes a running mean of it clearly helps to explain."""
    means = {each.name: _best_mean(traces, each) for each in columns}
    return tuple(Signal(names.fresh(f"{n}_mean"), expr, _NOTE) for n, expr in means.items() if expr)


def _best_mean(traces: Traces, column: Column) -> Call | None:
    logs, rows = traces.logs, traces.steps
    if column.speed or column.lacks_rate or column.name in logs.angles:
        return None
    levels = logs.columns([*logs.states, *logs.actions])
    levels = np.column_stack([levels - levels.mean(axis=0), np.ones(len(logs))])
    target = difference(traces.signals[column.name], rows, 1)
    memories = [call("smooth", column.name, weight) for weight in _WEIGHTS]
    values = residuals(levels, evaluate(memories, logs.table, logs.edges))

    def misfit(columns: list[np.ndarray]) -> float:
        return likeliest(traces.whiteners[1], np.column_stack(columns)[rows], target).misfit

    misfits = [misfit([levels, each]) for each in values.T]
    helps = min(misfits) < misfit([levels]) - _CLEAR_GAIN
    return memories[int(np.argmin(misfits))] if helps else None
