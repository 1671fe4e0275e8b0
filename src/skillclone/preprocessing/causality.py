"""Telling outside inputs from states, by Granger's test."""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.selection import residuals
from skillclone.identification.responses import dead_times
from skillclone.identification.traces import Traces

_OWN_LAGS, _OTHER_LAGS = 6, 2
_BLOCKS = (1, 2, 4, 8)  # rows that may be averaged into one, to see through noise
_ABOVE_NOISE = 10.0  # the variance of a column's change over a block, against that of its noise
_UNHELPED, _HELPED = 0.95, 0.8  # the error with the other columns' past, against that without it
_BLOCKS_AHEAD, _CLEAR = 4, 4.0  # in which an answer to an action must show, by standard errors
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

    def left(columns: list[Array]) -> Array:
        return residuals(np.column_stack(columns), target, ridge=1e-13)

    def error(columns: list[Array]) -> float:
        return float(np.sum(left(columns) ** 2)) / (len(rows) - len(columns))

    for action in logs.actions:  # which may take effect only after a long dead time
        everything += _late_action(traces, action, rows, left(own))

    # States that follow a noisy input filter it, and so help a little to predict it.
    share = error(everything) / (error(own) or np.inf)
    unhelped = share > _UNHELPED or (share > _HELPED and not _answers(traces, name, block))
    # A noise-free loop makes each of its states predictable from its own past alone.
    return unhelped and not _follows_exactly(traces, name)


def _answers(traces: Traces, name: str, block: int) -> bool:
    """Whether the column soon moves with the part of an action that nothing before foretold."""
    logs, ahead = traces.logs, np.arange(1, _BLOCKS_AHEAD * block + 1)
    rows = np.flatnonzero((logs.rows_before >= _OWN_LAGS) & (logs.rows_after >= len(ahead)))
    readings, actions = np.column_stack([*traces.readings.values()]), logs.columns(logs.actions)
    past = [each for k in range(_OWN_LAGS) for each in (readings[rows - k], actions[rows - k - 1])]
    known, signal = np.hstack(past), traces.readings[name]
    known = np.column_stack([known - known.mean(axis=0), np.ones(len(rows))])
    surprises = residuals(known, actions[rows])
    moves = residuals(known, signal[rows[:, None] + ahead].cumsum(axis=1))
    return bool(((surprises.T @ moves) ** 2 >= _CLEAR**2 * (surprises.T**2 @ moves**2)).any())


def _late_action(traces: Traces, action: str, rows: Indices, surprises: Array) -> list[Array]:
    """The action about the dead time at which its steps best match the `surprises`."""
    logs, values = traces.logs, traces.logs.table[action]

    def before(delay: int) -> Array:
        return values[rows - np.minimum(delay, logs.rows_before[rows])]

    delays = range(dead_times(traces)[-1] + 1)
    best = max(delays, key=lambda d: abs((before(d) - before(d + _OWN_LAGS)) @ surprises))
    return [before(best) - values.mean(), before(best + _OWN_LAGS) - values.mean()]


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
    return bool(residuals(known, steps).var() < (1 - _UNHELPED) * steps.var())
