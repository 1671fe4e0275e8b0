"""Simulated operators: a strategy, followed late and with a tremor."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.plants.plant import Plant

Readings = Mapping[str, Array]  # each state, set-point and parameter, as an array over episodes
Policy = Callable[[Readings], Array]  # gives (actuator, episode), and may remember earlier calls

_TREMOR_MEMORY = 0.6  # the share of one step's tremor that lasts into the next


@dataclass(frozen=True)
class Operator:
    """With no delay and no tremor, this is any policy, followed exactly.

    Attributes:
        strategy: From readings to one wish for each actuator; words go by their levels. It may
            read the plant's parameters, as a practised operator knows the load.
        delay: The reaction time, in steps.
        tremor: The deviation of the hand, as a share of each actuator's range.
    """

    strategy: Callable[[Readings], Sequence[Any]]
    delay: int = 0
    tremor: float = 0.0

    def policy(self, plant: Plant, seeds: Sequence[int]) -> Policy:
        """The operator at the start of one episode for each seed."""
        chances = [np.random.default_rng([seed, 1]) for seed in seeds]
        spans = np.array([[each.high - each.low] for each in plant.actuators])
        seen: deque[Readings] = deque(maxlen=self.delay + 1)
        shake = np.zeros((len(spans), len(seeds)))

        def act(readings: Readings) -> Array:
            seen.append(readings)
            wishes = np.array([np.broadcast_to(w, len(seeds)) for w in self.strategy(seen[0])])
            if self.tremor:
                jolt = np.array([chance.standard_normal(len(spans)) for chance in chances]).T
                shake[:] = _TREMOR_MEMORY * shake + math.sqrt(1 - _TREMOR_MEMORY**2) * jolt
                wishes = wishes + self.tremor * spans * shake
            return np.array([*map(nearest_setting, plant.actuators, wishes)])

        return act


def numbered_levels(plant: Plant) -> dict[float, float]:
    """The level that each of 0 to n - 1 stands for, if the only action has n whole levels in a row.

    Learners number their choices from 0. Numbering modulo n lets each level also stand for itself:
    of -1, 0 and 1, only -1 gets another number, 2. For any other plant this is empty.
    """
    first, *others = plant.actuators
    levels = first.levels
    if others or not levels or levels != tuple(int(levels[0]) + np.arange(len(levels))):
        return {}
    return {int(level) % len(levels): level for level in levels}


def nearest_setting(actuator: Actuator, wish: Array) -> Array:
    """For each wish, the nearest value that the actuator can take."""
    if not actuator.levels:
        return wish.clip(actuator.low, actuator.high)
    levels = np.array(actuator.levels, dtype=float)
    return np.where(np.isnan(wish), np.nan, levels[abs(wish[:, None] - levels).argmin(axis=1)])
