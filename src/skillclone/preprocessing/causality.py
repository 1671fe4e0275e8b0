"""Telling outside inputs from states, by Granger's test."""

import numpy as np

from skillclone.arrays import Array
from skillclone.fitting.selection import least_squares
from skillclone.identification.traces import Traces

_OWN_LAGS, _OTHER_LAGS = 6, 2
_BLOCKS = (1, 2, 4, 8)  # rows that may be averaged into one, to see through noise
_ABOVE_NOISE = 10.0  # the variance of a column's change over a block, against that of its noise
_UNHELPED = 0.95  # the error with the other columns' past, against the error without it
_ROWS_FOR_EACH_TERM = 5


def comes_from_outside(traces: Traces, name: str) -> bool:
    """Whether no action or other column helps to predict this one, beyond its own past."""
    logs, signal = traces.logs, traces.readings[name]
    block = _block(traces, signal)
    rows = np.flatnonzero((logs.rows_before >= _OWN_LAGS * block) & (logs.rows_after >= block))

    def mean(values: Array, back: int) -> Array:
        sums = np.append(0, np.cumsum(values - values.mean()))
        return (sums[rows - back * block + 1] - sums[rows - (back + 1) * block + 1]) / block

    own = [mean(signal, back) - mean(signal, back + 1) for back in range(_OWN_LAGS - 1)]
    own += [mean(signal, 0), signal[rows] - signal.mean(), np.ones(len(rows))]
    causes = [logs.table[action] for action in logs.actions]
    for other, values in traces.readings.items():
        causes += [np.sin(values), np.cos(values)] if other in logs.angles else []
        causes += [values] if other != name else []
    everything = own + [mean(each, back) for each in causes for back in range(_OTHER_LAGS)]
    if len(rows) < _ROWS_FOR_EACH_TERM * len(everything):
        return False
    target = mean(signal, -1) - mean(signal, 0)

    def error(columns: list[Array]) -> float:
        known = np.column_stack(columns)
        left = target - known @ least_squares(known, target, ridge=1e-13)
        return float(left @ left) / (len(rows) - len(columns))

    # A noise-free loop makes each of its states predictable from its own past alone.
    return error(everything) > _UNHELPED * error(own) and not _follows_exactly(traces, name)


def _block(traces: Traces, signal: Array) -> int:
    noise = np.mean(np.diff(signal, 2)[traces.double_steps] ** 2) / 6
    for block in _BLOCKS:
        rows = np.flatnonzero(traces.logs.rows_before >= block)
        if (
            not len(rows)
            or np.mean((signal[rows] - signal[rows - block]) ** 2) > _ABOVE_NOISE * noise
        ):
            break
    return block


def _follows_exactly(traces: Traces, name: str) -> bool:
    """Whether the column's step is all but a weighted sum of the columns and the actions."""
    logs, rows = traces.logs, traces.steps
    known = logs.columns([*traces.readings, *logs.actions])[rows]
    known, steps = known - known.mean(axis=0), np.diff(traces.readings[name])[rows]
    left = steps - known @ least_squares(known, steps)
    return bool(left.var() < (1 - _UNHELPED) * steps.var())
