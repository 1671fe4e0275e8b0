"""The logs as identification reads them: continuous signals, and the steps between rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.dynamics.model import Response, StateEquation
from skillclone.dynamics.stepping import effective
from skillclone.identification.whitening import Whitener, difference, likeliest, whiteners
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear
from skillclone.program.tables import evaluate

_FEWEST_STEPS, _STEPS_FOR_EACH_STATE = 25, 3
_ARRIVALS_AT_A_STOP = 3
_DISTINCT_SHARE = 0.25  # of the rows; a coarser reading repeats its extremes by chance
_ABRUPT = 1.5  # times the gap between a stop and the nearest other reading
_LAG_WEIGHTS = (0.4, 0.15, 0.05)
_WARM_UPS_IN_A_STRETCH, _LONGEST_WARM_UP = 10, 60
_LONGEST_TURN = 1.7  # radians in one step


@dataclass(frozen=True)
class Traces:
    logs: Demonstrations

    @cached_property
    def readings(self) -> dict[str, Array]:
        """Each column that a controller may read, with angles unwrapped."""
        table, angles = self.logs.table, self.logs.angles
        return {n: np.unwrap(table[n]) if n in angles else table[n] for n in self.logs.states}

    @cached_property
    def signals(self) -> dict[str, Array]:
        """The readings that the plant produces."""
        return {n: x for n, x in self.readings.items() if n not in self.logs.disturbances}

    @cached_property
    def inputs(self) -> dict[str, Array]:
        """The readings that come from outside."""
        return {n: x for n, x in self.readings.items() if n in self.logs.disturbances}

    @cached_property
    def moving_inputs(self) -> list[str]:
        """The outside inputs that change within an episode, other than angles."""
        inside, angles = self.logs.rows_before[1:] > 0, self.logs.angles
        return [n for n, x in self.inputs.items() if n not in angles and np.diff(x)[inside].any()]

    @property
    def warm_up(self) -> int:
        """The first rows of a stretch, in which a hidden lag still holds what came before it."""
        return min(self.logs.usual_length // _WARM_UPS_IN_A_STRETCH, _LONGEST_WARM_UP)

    @property
    def moved_actions(self) -> list[str]:
        return [name for name in self.logs.actions if np.ptp(self.logs.table[name])]

    @property
    def is_long_enough(self) -> bool:
        """Whether there are steps enough to fit any model."""
        return len(self.double_steps) >= _FEWEST_STEPS + _STEPS_FOR_EACH_STATE * len(self.readings)

    def equation(self, name: str, rate: Linear, noise: float = 0.0) -> StateEquation:
        floor, ceiling = self.stops[name]
        angle = name in self.logs.angles
        return StateEquation(name, rate, noise, angle=angle, floor=floor, ceiling=ceiling)

    @cached_property
    def stops(self) -> dict[str, tuple[float | None, float | None]]:
        """Each state's floor and ceiling, where the logs show such end stops."""
        return {name: (self._stop(name, -1), self._stop(name, 1)) for name in self.signals}

    def _stop(self, name: str, side: int) -> float | None:
        """The state's extreme, if it keeps running into that very value at speed.

        A reading that creeps up to a goal also ends on one value, but by its smallest step.
        """
        signal = side * self.signals[name]
        values = np.unique(signal)
        arriving = (signal == values[-1]) & (self.logs.rows_before > 0)
        steps = np.diff(signal, prepend=0)[arriving]
        steps, end = steps[steps > 0], side * float(values[-1])
        if len(steps) < _ARRIVALS_AT_A_STOP or len(values) < _DISTINCT_SHARE * len(signal):
            return None
        aimed = name in self.logs.goals and np.any(self.logs.aim(name) == end)
        abrupt = np.median(steps) > _ABRUPT * (values[-1] - values[-2])
        return end if abrupt and not aimed else None

    @cached_property
    def free(self) -> Mask:
        """The rows from which the plant moves freely to the next."""
        stopped = np.zeros(len(self.logs), dtype=bool)
        for name, ends in self.stops.items():
            stopped |= np.isin(self.signals[name], [end for end in ends if end is not None])
        free = (self.logs.rows_after > 0) & ~stopped & ~np.roll(stopped, -1)
        for name in set(self.logs.angles).intersection(self.signals):
            # An angle that spins this fast is sampled too coarsely to show its equation.
            free[:-1] &= np.abs(np.diff(self.signals[name])) < _LONGEST_TURN
        return free

    @cached_property
    def steps(self) -> Indices:
        return np.flatnonzero(self.free)

    @cached_property
    def double_steps(self) -> Indices:
        return np.flatnonzero(self.free & np.roll(self.free, -1))

    @cached_property
    def whiteners(self) -> dict[int, list[Whitener]]:
        """By the order of the difference."""
        return {1: list(whiteners(self.steps, 1)), 2: list(whiteners(self.double_steps, 2))}

    @cached_property
    def denoised(self) -> dict[str, Array]:
        """Each signal as what the lagged actions explain of it, and the rest of it smoothed.

        Smoothing alone would flatten a quick state whose moves are smaller than its noise.
        """
        rows, clean = self.double_steps, {}
        lags = self.effective([Response(a, 1, w) for a in self.moved_actions for w in _LAG_WEIGHTS])
        bends = difference(lags, rows, 2)
        for name, signal in self.signals.items():
            fit = likeliest(self.whiteners[2], bends, difference(signal, rows, 2))
            explained = lags @ fit.slopes
            clean[name] = explained + fit.whiten.denoise(signal - explained)
        return clean

    def rate(self, name: str) -> Array:
        """A state's rate of change at each row, judged from both sides of it."""
        rows = np.arange(len(self.logs))
        after, before = rows + (self.logs.rows_after > 0), rows - (self.logs.rows_before > 0)
        signal = self.denoised[name]
        span = np.maximum(after - before, 1) * self.logs.sample_time
        return (signal[after] - signal[before]) / span

    def effective(self, responses: list[Response]) -> Array:
        """Each response's action as it takes effect, as (row, response)."""
        logs = self.logs
        # A lag and a dead time commute, so one lagged column serves every dead time.
        lagged = [effective(Response(each.action, 0, each.weight)) for each in responses]
        distinct = list(dict.fromkeys(lagged))
        values = evaluate(distinct, logs.table, logs.edges)
        dead_times = np.array([each.dead_time for each in responses], dtype=int)
        rows = np.arange(len(logs))[:, None] - np.minimum(logs.rows_before[:, None], dead_times)
        return values[rows, np.array([distinct.index(each) for each in lagged], dtype=int)]
