"""The built-in plants as Gymnasium environments. Importing this registers `skillclone/NAME-v0`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skillclone.arrays import Array
from skillclone.extras import import_extra
from skillclone.plants.catalogue import BUILT_IN, open_plant
from skillclone.plants.episodes import Episode
from skillclone.plants.operator import nearest_setting, numbered_levels
from skillclone.plants.plant import RUNAWAY, Ending, Plant, Settings
from skillclone.plants.spaces import Levels
from skillclone.plants.success import on_target, succeeded, targets_of

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_extra("gymnasium", "gym")


class PlantEnv(gymnasium.Env[Array, Any]):
    """Observations hold `plant.columns`, and actions are in the plant's own units.

    A single action with whole levels is `Discrete`, and is numbered as `numbered_levels` says.

    A step earns 1 if it ends within the tolerances. If the plant has a finish to reach, each step
    costs 1 instead. The last step's info holds `is_success`. `settings`, and the `options` of
    `reset`, fix starts, set-points or parameters.
    """

    def __init__(
        self, plant: Plant | str, settings: Settings | None = None, render_mode: str | None = None
    ) -> None:
        if render_mode is not None:
            # On a TypeError, Stable-Baselines3 asks again without a mode.
            raise TypeError(f"It draws nothing, so render_mode must be None, not {render_mode!r}.")
        self.plant = open_plant(plant)
        self._settings = dict(settings or {})
        self._targets = targets_of(self.plant)
        shape = (len(self.plant.columns),)
        self.observation_space = gymnasium.spaces.Box(-RUNAWAY, RUNAWAY, shape, np.float64)
        lows, highs = np.array([(each.low, each.high) for each in self.plant.actuators]).T
        self._numbered = numbered_levels(self.plant)
        if self._numbered:
            self.action_space = Levels(self.plant.actuators[0].levels)
        else:
            self.action_space = gymnasium.spaces.Box(lows, highs, dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        chance = int(self.np_random.integers(2**31))
        self._conditions = self.plant.draw(self._settings | (options or {}), seed=chance)
        self._simulation = self.plant.begin([self._conditions], chance)
        self._states = [self._simulation.state[:, 0]]
        self._actions: list[Array] = []
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        plant, simulation = self.plant, self._simulation
        wishes = np.array([[self._numbered.get(wish, wish)] for wish in np.ravel(action)], float)
        action = [nearest_setting(*each) for each in zip(plant.actuators, wishes, strict=True)]
        simulation.step(action)
        self._states.append(simulation.state[:, 0])
        self._actions.append(np.ravel(action))
        simulation.end(len(self._actions) >= plant.steps, Ending.TIME_UP)
        ending, info = simulation.endings[0], {}
        if ending != Ending.RUNNING:
            states, actions = np.array(self._states), np.array(self._actions)
            episode = Episode(self._conditions, states, actions, ending, None)
            info["is_success"] = succeeded(plant, episode)
        met = on_target(plant, self._targets, simulation.state.T, self._conditions)[0]
        reward = -1.0 if plant.finish else float(met)
        terminated = ending not in (Ending.RUNNING, Ending.TIME_UP)
        return self._observation(), reward, terminated, ending == Ending.TIME_UP, info

    def _observation(self) -> Array:
        goals = [self._conditions[column] for column in self.plant.goals.values()]
        return np.array([*self._states[-1], *goals])


for _name, _plant in BUILT_IN.items():
    gymnasium.register(
        f"skillclone/{_name}-v0",
        f"{__name__}:PlantEnv",
        max_episode_steps=_plant.steps,
        kwargs={"plant": _name},
    )
