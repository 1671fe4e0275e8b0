"""One episode, stepped by the clock while somebody watches."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.plants.episodes import Episode
from skillclone.plants.operator import Policy
from skillclone.plants.plant import Conditions, Ending, Plant
from skillclone.recording.outcomes import Outcome, outcome_of


@dataclass(frozen=True)
class Take:
    """A finished run. `rewards` has one for each step, if the plant gives them."""

    episode: Episode
    rewards: Array | None
    outcome: Outcome


class Drive:
    """`policy` at the controls. `held` is what the actuators hold. Close it when done."""

    def __init__(
        self, plant: Plant, policy: Policy, conditions: Conditions, seed: int, held: list[float]
    ) -> None:
        self.plant, self.conditions, self.seed, self.held = plant, conditions, seed, held
        self.policy = policy
        self.simulation = plant.begin([conditions], seed)
        self._states = [self.state]
        self._actions: list[Array] = []
        self._returns = [self.reward]
        self._by_hand = False

    @property
    def state(self) -> Array:
        return self.simulation.state[:, 0]

    @property
    def steps(self) -> int:
        return len(self._actions)

    @property
    def ending(self) -> Ending:
        return self.simulation.endings[0]

    @property
    def running(self) -> bool:
        return self.ending == Ending.RUNNING

    @property
    def reward(self) -> float | None:
        return None if self.simulation.rewards is None else float(self.simulation.rewards[0])

    @property
    def readings(self) -> Mapping[str, float]:
        """Each state, set-point and parameter now."""
        names = (state.name for state in self.plant.states)
        return {**self.conditions, **dict(zip(names, self.state.tolist(), strict=True))}

    def step(self) -> None:
        """Advance by exactly one sample time, however late the call comes."""
        if not self.running:
            return
        actions = self.policy({name: np.array([value]) for name, value in self.readings.items()})
        self.simulation.step(actions)
        if self.ending not in (Ending.DIVERGED, Ending.UNDEFINED):
            self.held = actions[:, 0].tolist()
            self._actions.append(actions[:, 0])
            self._states.append(self.state)
            self._returns.append(self.reward)
        self.simulation.end(self.steps >= self.plant.steps, Ending.TIME_UP)

    def stop(self) -> None:
        self._by_hand = self._by_hand or self.running
        self.simulation.end(True, Ending.STOPPED)

    def episode(self) -> Episode:
        actions = np.reshape(self._actions, (self.steps, len(self.plant.actuators)))
        return Episode(self.conditions, np.array(self._states), actions, self.ending, self.reward)

    def take(self) -> Take:
        """The episode, which has ended, and how it went."""
        episode = self.episode()
        rewards = None if self.reward is None else np.diff(np.array(self._returns, float)).round(12)
        return Take(
            episode, rewards, outcome_of(self.plant, episode, rewards, by_hand=self._by_hand)
        )

    def close(self) -> None:
        self.simulation.close()
