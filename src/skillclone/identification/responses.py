"""How late each action takes effect: its dead time, and its first-order lag."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone import limits
from skillclone.arrays import Array
from skillclone.dynamics.model import Response
from skillclone.fitting.selection import residuals
from skillclone.identification.traces import Traces
from skillclone.identification.whitening import Whitener

_LAG_WEIGHTS = (1.0, 0.65, 0.45, 0.3, 0.2, 0.12, 0.07)
_DEAD_TIME_RATIO = 1.25  # between those that the first scan tries
_DEAD_TIMES_IN_A_STRETCH = 12  # the logs cannot show a longer one
_EVIDENCE = 10.0  # twice the log likelihood ratio that a dead time needs; a lag needs double
_LEAST_GAIN = 0.01  # in misfit for each row
_EXACT = 1e-9  # of the target's square; beyond this, fits differ only by rounding


@dataclass(frozen=True)
class Description:
    """A whitened regression of the `targets`, (row, target), on all but the actions."""

    whiten: Whitener
    second_order: bool
    targets: Array
    known: Array

    def misfits(self, effective: Array, others: Array) -> Array:
        """The misfit with each column of `effective` as one action, beside the `others`."""
        known = np.column_stack([self.known, self._action_columns(others)])
        both = np.column_stack([self.targets, self._action_columns(effective)])
        left, pushes = np.hsplit(residuals(known, both), [len(self.targets.T)])
        explained = (pushes.T @ left) ** 2 / np.maximum((pushes**2).sum(axis=0), 1e-300)[:, None]
        squares = np.maximum((left**2).sum(axis=0) - explained, 0)
        squares += _EXACT * (self.targets**2).sum(axis=0)
        return self.whiten.misfit(squares / len(both)).sum(axis=1)

    def _action_columns(self, effective: Array) -> Array:
        rows = self.whiten.rows
        if self.whiten.order == 1:
            return self.whiten(effective[rows])
        return self.whiten(effective[rows + 1] + (1 if self.second_order else -1) * effective[rows])


def dead_times(traces: Traces) -> list[int]:
    """From none to the longest that the logs could show, ever more widely spaced."""
    longest = min(np.diff(traces.logs.edges).max() // _DEAD_TIMES_IN_A_STRETCH, limits.DELAY_STEPS)
    times = [0]
    while (later := max(times[-1] + 1, round(_DEAD_TIME_RATIO * times[-1]))) <= longest:
        times.append(later)
    return times


def find_responses(
    traces: Traces, descriptions: Sequence[Description], *, lags: bool = True
) -> list[Response]:
    """For each action, the dead time and lag that best explain all the descriptions together."""
    logs, coarse = traces.logs, dead_times(traces)
    responses = [Response(action) for action in logs.actions]
    price = _EVIDENCE / len(traces.steps) + _LEAST_GAIN

    def best(index: int, times: Iterable[int]) -> Response:
        actuator = logs.actuators[index]
        weights = _LAG_WEIGHTS if lags and not actuator.labels else (1.0,)
        choices = [Response(actuator.name, time, weight) for time in times for weight in weights]
        others = traces.effective(responses[:index] + responses[index + 1 :])
        effective = traces.effective(choices)
        misfit = np.array([price * ((c.dead_time > 0) + 2 * (c.weight < 1)) for c in choices])
        misfit += sum(each.misfits(effective, others) for each in descriptions)
        return choices[int(np.argmin(misfit))]

    for index in [*range(len(responses)), *range(len(responses) - 1)]:
        responses[index] = best(index, coarse)
        at = coarse.index(responses[index].dead_time)
        low, high = coarse[max(at - 1, 0)], coarse[min(at + 1, len(coarse) - 1)]
        if high - low > 2:
            responses[index] = best(index, range(low, high + 1))
    return responses
