"""Any Gymnasium environment as a plant."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillclone.arrays import Array
from skillclone.controllers.observations import element_names
from skillclone.errors import PlantError
from skillclone.extras import import_extra
from skillclone.plants import spaces
from skillclone.plants.controls import described_controls
from skillclone.plants.plant import Conditions, Ending, Plant, Simulation, State

gymnasium = import_extra("gymnasium", "gym")

_FILM = "rgb_array"
_USUAL_FRAME_RATE = 30


class GymPlant(Plant):
    """`source` is an environment, or `source(**parameters)` gives a new one.

    An environment itself is run as it is, and is never closed or copied: Box2D and MuJoCo ones copy
    themselves from their constructor's arguments, and so lose every later change.

    If `tunable`, the parameters are the environment's keyword arguments that default to a float.
    Its attributes are not offered, as others may have been derived from them.
    """

    named = False
    task = "Earn as much reward as you can."
    pace = 0.5

    def __init__(self, source: Any, name: str, *, tunable: bool = True) -> None:
        self._source, self.name, self.borrowed = source, name, not callable(source)
        with ExitStack() as cleanup:
            try:
                environment = self._environment(cleanup)
            except (gymnasium.error.Error, ImportError) as error:
                raise PlantError(f"Cannot make the environment {name!r}: {error}") from error
            self._space = environment.observation_space
            self.actuators = spaces.actuators_of(environment.action_space)
            self.controls = described_controls(self.actuators, environment.unwrapped.__doc__ or "")
            self.sample_time = float(getattr(environment.unwrapped, "dt", 1.0))
            limits = [each._max_episode_steps for each in _time_limits(environment)]
            stated = getattr(environment.spec, "max_episode_steps", None)
            self.steps = min(limits, default=stated or self.steps)
            options = inspect.signature(type(environment.unwrapped)).parameters if tunable else {}
            given = environment.spec.kwargs if environment.spec else {}
            self._can_film = tunable and _FILM in environment.metadata.get("render_modes", ())
            self._frame_rate = environment.metadata.get("render_fps") or _USUAL_FRAME_RATE
        self.states = _states(spaces.observation_names(self._space))
        self._as_row = spaces.as_row
        self.parameters = {
            name: given.get(name, option.default)
            for name, option in options.items()
            if isinstance(option.default, float) and np.isfinite(option.default)
        }

    def begin(self, conditions: Sequence[Conditions], seed: int = 0) -> Simulation:
        (only,) = conditions
        changed = {key: only[key] for key, usual in self.parameters.items() if only[key] != usual}
        try:
            with ExitStack() as cleanup:
                environment = self._environment(cleanup, **changed)
                # Stepping past a time limit would upset the wrappers around it, so it is moved.
                for limit in _time_limits(environment):
                    cleanup.callback(setattr, limit, "_max_episode_steps", limit._max_episode_steps)
                    limit._max_episode_steps = self.steps
                read = partial(self._as_row, space=self._space)
                first = read(environment.reset(seed=seed)[0])
                return _GymSimulation(self, environment, first, read, cleanup.pop_all())
        except Exception as error:  # environments refuse a parameter in many ways
            raise PlantError(
                f"Cannot start {self.name}: {type(error).__name__}: {error}"
            ) from error

    def lasting(self, steps: int) -> Plant:
        timed = copy(self)
        timed.steps = steps
        return timed

    def flattened(self) -> Plant:
        flat = copy(self)
        size = len(spaces.flattened(self._space.sample(), self._space))
        flat.states, flat._as_row = _states(element_names("observation", (size,))), spaces.flattened
        return flat

    def observations(self, row: Array) -> Iterator[Any]:
        """The states in `row` as the environment gave them, and then as one flat array."""
        yield (observation := spaces.as_observation(row, self._space))
        yield spaces.flattened(observation, self._space)

    def filmed(self) -> Plant:
        filmed = copy(self)
        if self._can_film:
            filmed._source = partial(self._source, render_mode=_FILM)
        return filmed

    @property
    def step_seconds(self) -> float:
        return 1 / self._frame_rate

    def _environment(self, cleanup: ExitStack, **parameters: float) -> Any:
        if self.borrowed:
            return self._source
        environment = self._source(**parameters)
        cleanup.callback(environment.close)
        return environment


class _GymSimulation(Simulation):
    rewards: Array

    def __init__(
        self,
        plant: GymPlant,
        environment: Any,
        first: Array,
        read: Callable[[Any], Array],
        cleanup: ExitStack,
    ) -> None:
        super().__init__(plant, first[:, None])
        self.rewards = np.zeros(1)
        self._environment, self._read, self._cleanup = environment, read, cleanup
        self._ending, self._steps_left = Ending.RUNNING, plant.steps

    def frame(self) -> NDArray[np.uint8] | None:
        try:
            return self._environment.render() if self._environment.render_mode == _FILM else None
        except Exception as error:  # a drawing library or a display may be missing
            raise PlantError(f"The environment cannot render: {error}") from error

    def close(self) -> None:
        self._cleanup.close()

    def _advance(self, actions: Array) -> Array:
        action = spaces.cast(actions, self._environment.action_space)
        observation, reward, terminated, truncated, info = self._environment.step(action)
        self.rewards += reward
        self._steps_left -= 1
        last = terminated or truncated or not self._steps_left
        if last and "is_success" in info:
            self._ending = Ending.WON if info["is_success"] else Ending.LOST
        elif last:
            self._ending = Ending.STOPPED if terminated else Ending.TIME_UP
        return self._read(observation)[:, None]

    def _judge(self) -> None:
        self.end(self._ending != Ending.RUNNING, self._ending)


def _states(names: Sequence[str]) -> tuple[State, ...]:
    return tuple(State(name, start=None) for name in names)


def _time_limits(environment: Any) -> Iterator[Any]:
    """The `TimeLimit` wrappers around an environment."""
    while isinstance(environment, gymnasium.Wrapper):
        if isinstance(environment, gymnasium.wrappers.TimeLimit):
            yield environment
        environment = environment.env
