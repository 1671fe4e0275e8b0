"""Plants given by their equations of motion: the built-in ones, and the user's own."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from skillclone.arrays import Array
from skillclone.errors import PlantError
from skillclone.plants.plant import Conditions, Ending, Plant, Simulation

GRAVITY = 9.81  # m/s²


class EquationPlant(Plant):
    """Subclass this, describe the plant as `Plant` says, and write `rates`.

    The methods take `state` and `action` in the order declared, and the parameters as attributes
    of `p`. Each value is a number, or an array over episodes if `batch` is above 1.
    """

    substeps: int = 1  # Runge-Kutta steps in a sample time; raise it for fast dynamics

    @abstractmethod
    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Any]:
        """The rate of change of each state."""

    def advance(self, state: Array, action: Array, p: SimpleNamespace) -> Array:
        """The state one sample time on, by the classic Runge-Kutta method."""
        h = self.sample_time / self.substeps
        for _ in range(self.substeps):
            k1 = self.slope(state, action, p)
            k2 = self.slope(state + h / 2 * k1, action, p)
            k3 = self.slope(state + h / 2 * k2, action, p)
            k4 = self.slope(state + h * k3, action, p)
            state = state + h / 6 * (k1 + 2 * (k2 + k3) + k4)
        return state

    def finished(self, state: Array, p: SimpleNamespace) -> Any:
        """Whether the event that `finish` describes has come."""
        return False

    def slope(self, state: Array, action: Array, p: SimpleNamespace) -> Array:
        """`rates` as one array of the shape of `state`."""
        rates = self.rates(state, action, p)
        if not np.iterable(rates) or len(rates) != len(state):
            raise TypeError(f"`rates` must return a sequence of {len(state)}, one for each state.")
        slope = np.empty_like(state)
        for index, rate in enumerate(rates):
            slope[index] = rate
        return slope

    def begin(self, conditions: Sequence[Conditions], seed: int = 0) -> Simulation:
        return _EquationSimulation(self, conditions)


def wrap(angle: Array) -> Array:
    """The same angle, from -pi to pi."""
    return angle - math.tau * np.round(angle / math.tau)


class _EquationSimulation(Simulation):
    def __init__(self, plant: EquationPlant, conditions: Sequence[Conditions]) -> None:
        def across(name: str) -> Array:
            return np.array([each.get(name, 0.0) for each in conditions], dtype=float)

        super().__init__(plant, np.array([across(state.name) for state in plant.states]))
        self._plant = plant
        self._episodes = slice(None) if plant.batch > 1 else 0
        self._p = SimpleNamespace(**{key: across(key)[self._episodes] for key in plant.parameters})
        self._angles = [index for index, state in enumerate(plant.states) if state.angle]

    def vary(self, parameters: Mapping[str, float]) -> None:
        for name, value in parameters.items():
            setattr(self._p, name, np.full(len(self.running), value)[self._episodes])

    def _advance(self, actions: Array) -> Array:
        now, held = self.state[:, self._episodes].copy(), actions[:, self._episodes]
        try:
            state = np.reshape(self._plant.advance(now, held, self._p), self.state.shape)
        except Exception as error:  # whatever the user's equations raise
            if _left_the_finite(error):
                return np.full_like(self.state, np.nan)
            raise PlantError(
                f"The equations of {self._plant.name!r} failed: {type(error).__name__}: {error}"
            ) from error
        if self._angles:
            state[self._angles] = wrap(state[self._angles])
        return state

    def _judge(self) -> None:
        self.end(self._plant.finished(self.state[:, self._episodes], self._p), Ending.WON)


def _left_the_finite(error: Exception) -> bool:
    """Whether Python raised `error` where NumPy would have given NaN or infinity."""
    domain_errors = ("math domain error", "expected a ")  # up to Python 3.13, and from 3.14
    return isinstance(error, ArithmeticError) or str(error).startswith(domain_errors)
