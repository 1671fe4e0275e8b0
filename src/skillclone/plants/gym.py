"""Any Gymnasium environment as a plant."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.errors import PlantError
from skillclone.extras import import_extra
from skillclone.plants.plant import Conditions, Ending, Plant, Simulation, State

gymnasium = import_extra("gymnasium", "gym")
spaces = gymnasium.spaces

_FILM = "rgb_array"
_USUAL_FRAME_RATE = 30


class GymPlant(Plant):
    """`make(**parameters)` gives a new environment. Observations and actions are flattened.

    If `tunable`, the parameters are the environment's keyword arguments that default to a float.
    Its attributes are not offered, as others may have been derived from them.
    """

    named = False
    task = "Earn as much reward as you can."
    pace = 0.5

    def __init__(self, make: Callable[..., Any], name: str, *, tunable: bool = True) -> None:
        self.make, self.name = make, name
        try:
            environment = make()
        except (gymnasium.error.Error, ImportError) as error:
            raise PlantError(f"Cannot make the environment {name!r}: {error}") from error
        with closing(environment):
            size = len(_flatten(environment.observation_space.sample(), environment))
            self.states = tuple(State(f"observation_{i}", start=None) for i in range(size))
            self.actuators = _actuators(environment.action_space)
            self.sample_time = float(getattr(environment.unwrapped, "dt", 1.0))
            self.steps = getattr(environment.spec, "max_episode_steps", None) or self.steps
            options = inspect.signature(type(environment.unwrapped)).parameters if tunable else {}
            given = environment.spec.kwargs if environment.spec else {}
            self._can_film = tunable and _FILM in environment.metadata.get("render_modes", ())
            self._frame_rate = environment.metadata.get("render_fps") or _USUAL_FRAME_RATE
        self.parameters = {
            name: given.get(name, option.default)
            for name, option in options.items()
            if isinstance(option.default, float) and np.isfinite(option.default)
        }

    def begin(self, conditions: Sequence[Conditions], seed: int = 0) -> Simulation:
        (only,) = conditions
        changed = {key: only[key] for key, usual in self.parameters.items() if only[key] != usual}
        try:
            return _GymSimulation(self, self.make(**changed), seed)
        except Exception as error:  # environments refuse a parameter in many ways
            raise PlantError(
                f"Cannot start {self.name}: {type(error).__name__}: {error}"
            ) from error

    def filmed(self) -> Plant:
        filmed = copy(self)
        if self._can_film:
            filmed.make = partial(self.make, render_mode=_FILM)
        return filmed

    @property
    def step_seconds(self) -> float:
        return 1 / self._frame_rate


class _GymSimulation(Simulation):
    rewards: Array

    def __init__(self, plant: GymPlant, environment: Any, seed: int) -> None:
        super().__init__(plant, _flatten(environment.reset(seed=seed)[0], environment))
        self.rewards = np.zeros(1)
        self._environment = environment
        self._ending = Ending.RUNNING

    def frame(self) -> NDArray[np.uint8] | None:
        try:
            return self._environment.render() if self._environment.render_mode == _FILM else None
        except Exception as error:  # a drawing library or a display may be missing
            raise PlantError(f"The environment cannot render: {error}") from error

    def close(self) -> None:
        self._environment.close()

    def _advance(self, actions: Array) -> Array:
        space = self._environment.action_space
        action = actions.reshape(space.shape).astype(space.dtype)[()]
        observation, reward, terminated, truncated, info = self._environment.step(action)
        self.rewards += reward
        if (terminated or truncated) and "is_success" in info:
            self._ending = Ending.WON if info["is_success"] else Ending.LOST
        elif terminated or truncated:
            self._ending = Ending.STOPPED if terminated else Ending.TIME_UP
        return _flatten(observation, self._environment)

    def _judge(self) -> None:
        self.end(self._ending != Ending.RUNNING, self._ending)


def _flatten(observation: Any, environment: Any) -> Array:
    space = environment.observation_space
    if isinstance(space, spaces.Dict | spaces.Tuple):
        observation = spaces.flatten(space, observation)
    return np.array(observation, dtype=float).reshape(-1, 1)


def _actuators(space: Any) -> tuple[Actuator, ...]:
    if isinstance(space, spaces.Box):
        lows, highs = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        lows, highs = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        lows, highs = np.zeros(space.shape, dtype=int), np.ones(space.shape, dtype=int)
    else:
        raise PlantError(f"A controller cannot act in the space {space}. Flatten it first.")
    continuous = isinstance(space, spaces.Box)
    return tuple(
        Actuator(
            f"action_{index}", low, high, levels=() if continuous else (*range(low, high + 1),)
        )
        for index, (low, high) in enumerate(np.c_[np.ravel(lows), np.ravel(highs)].tolist())
    )
