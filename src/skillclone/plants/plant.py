"""What every plant offers: named signals, conditions to draw, and a simulation to step."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skillclone.arrays import Array, Mask
from skillclone.controllers.schema import Actuator
from skillclone.errors import OptionError, PlantError, unknown
from skillclone.plants.controls import Control
from skillclone.plants.pictures import Moment, Picture
from skillclone.wording import listed

if TYPE_CHECKING:
    from skillclone.plants.operator import Operator

Range = tuple[float, float]
Settings = Mapping[str, float | Range]  # a value, or a range to draw from, for some conditions
Conditions = Mapping[str, float]  # one episode's starts, goals and parameters
Course = Mapping[str, float | Array]  # the same, with a value at each step for those that change

RUNAWAY = 1e30  # a state beyond this has diverged


class Ending(StrEnum):
    RUNNING = "running"
    TIME_UP = "time up"
    WON = "won"  # the plant declared success
    LOST = "lost"  # the plant declared failure, or a state left its safe range
    STOPPED = "stopped"  # the plant stopped without saying which
    DIVERGED = "diverged"
    UNDEFINED = "undefined"  # the policy gave no finite action


@dataclass(frozen=True)
class State:
    """One quantity that a plant shows.

    Attributes:
        start: The range that its first value is drawn from; None if that cannot be chosen.
        goal: The range that its set-point, the column `<name>_goal`, is drawn from.
        tolerance: How near its set-point it must end, or how near zero if it has none.
        safe: An episode is lost once the state leaves this range.
        angle: Whether it wraps at 2 pi.
    """

    name: str
    unit: str = ""
    start: Range | None = (0.0, 0.0)
    goal: Range | None = None
    tolerance: float | None = None
    safe: Range = (-math.inf, math.inf)
    angle: bool = False


class Plant(ABC):
    """Describes a plant. It holds no episode's state, so it can be shared and sent to workers.

    Attributes:
        parameters: The usual value of each parameter that can be changed.
        steps: The length of an episode.
        hold: The share of an episode, at its end, that must be spent within the tolerances.
        finish: In words, the event that wins an episode at once, if there is one.
        named: False if the names mean nothing, so that columns match by position.
        borrowed: True if it runs in an object of the user's: one episode at a time, and only in
            this process.
        batch: The most episodes that one simulation can hold.
        operator: A simulated operator, if it has one.
        task: In words, what a person who plays it should do.
        controls: The keys of each actuator, if not the usual ones.
        pace: The share of real speed at which a newcomer can play it.
    """

    name: str = "plant"
    states: tuple[State, ...]
    actuators: tuple[Actuator, ...]
    sample_time: float
    parameters: Mapping[str, float] = {}
    steps: int = 1000
    hold: float = 0.1
    finish: str = ""
    named: bool = True
    borrowed: bool = False
    batch: int = 1
    operator: Operator | None = None
    task: str = ""
    controls: tuple[Control, ...] = ()
    pace: float = 1.0

    @abstractmethod
    def begin(self, conditions: Sequence[Conditions], seed: int = 0) -> Simulation:
        """Start an episode under each of `conditions`. `seed` serves the plant's own chance."""

    def picture(self, now: Moment) -> Picture | None:
        """How it looks, if it can say."""
        return None

    def lasting(self, steps: int) -> Plant:
        """The same plant, with any time limit of its simulator's own moved to `steps`."""
        return self

    def flattened(self) -> Plant:
        """The same plant, with a nested observation flattened as its simulator's users do it."""
        return self

    def observations(self, row: Array) -> Iterator[Any]:
        """The forms in which a teacher may want a `row` of `columns`, the likeliest first."""
        yield row.copy()

    def filmed(self) -> Plant:
        """The same plant, with simulations that give a `frame` if they can."""
        return self

    @property
    def step_seconds(self) -> float:
        """How long a step takes to watch at real speed."""
        return self.sample_time

    @property
    def goals(self) -> dict[str, str]:
        """The set-point column of each state that has one."""
        return {state.name: f"{state.name}_goal" for state in self.states if state.goal}

    @property
    def columns(self) -> list[str]:
        """What an operator sees: the states, then the set-points."""
        return [*(state.name for state in self.states), *self.goals.values()]

    @property
    def ranges(self) -> dict[str, Range]:
        """Every condition that can be set, with the range that it is usually drawn from."""
        return (
            {state.name: state.start for state in self.states if state.start}
            | {self.goals[state.name]: state.goal for state in self.states if state.goal}
            | {name: (value, value) for name, value in self.parameters.items()}
        )

    def draw(self, settings: Settings | None = None, *, seed: int = 0) -> dict[str, float]:
        """One episode's conditions. Setting one leaves the draws of the others as they were."""
        return draw(self.ranges, settings or {}, seed)


def units_of(plant: Plant) -> dict[str, str]:
    """The unit of each state, set-point and action; empty where it has none."""
    units = {state.name: state.unit for state in plant.states}
    units |= {column: units[state] for state, column in plant.goals.items()}
    return units | {each.name: each.unit for each in plant.actuators}


def draw(ranges: Mapping[str, Range], settings: Settings, seed: int) -> dict[str, float]:
    """A value from each of `ranges`, or from the setting that replaces it."""
    if seed < 0:
        raise OptionError(f"The seed must not be negative, but is {seed}.")
    chosen = dict(ranges)
    for name, setting in settings.items():
        if name not in ranges:
            raise OptionError(unknown("start, goal or parameter", name, ranges))
        low, high = chosen[name] = tuple(np.broadcast_to(setting, 2).tolist())
        if not -math.inf < low <= high < math.inf:
            raise OptionError(f"Set {name!r} to a finite number, or to a range from low to high.")
    shares = np.random.default_rng(seed).random(len(chosen)).tolist()
    return {
        name: low + share * (high - low)
        for (name, (low, high)), share in zip(chosen.items(), shares, strict=True)
    }


class Simulation(ABC):
    """Episodes in progress, side by side. Close it when done.

    Attributes:
        state: (state, episode). An episode that has ended keeps its last sound state.
        running: Which episodes go on.
        endings: How each episode ended.
        rewards: Each episode's reward so far, if the plant gives rewards.
    """

    rewards: Array | None = None

    def __init__(self, plant: Plant, state: Array) -> None:
        self.state = state
        self.running = np.ones(state.shape[1], dtype=bool)
        self.endings = [Ending.RUNNING] * state.shape[1]
        self._limits = np.array([(each.low, each.high) for each in plant.actuators]).T[..., None]
        self._safe = np.array([each.safe for each in plant.states]).T[..., None]

    def step(self, actions: ArrayLike) -> None:
        """Hold `actions`, (actuator, episode), for one sample time. Words go by their levels."""
        actions = np.reshape(actions, (self._limits.shape[1], len(self.running))).astype(float)
        self.end(~np.isfinite(actions).all(axis=0), Ending.UNDEFINED)
        if not self.running.any():
            return
        with np.errstate(all="ignore"):
            state = self._advance(actions.clip(self._limits[0], self._limits[1]))
            self.end(~(abs(state) < RUNAWAY).all(axis=0), Ending.DIVERGED)
        self.state = np.where(self.running, state, self.state)
        self.end(((state < self._safe[0]) | (state > self._safe[1])).any(axis=0), Ending.LOST)
        self._judge()

    def end(self, episodes: Mask | np.bool_ | bool, ending: Ending) -> None:
        """End those of `episodes` that still run."""
        for episode in (self.running & episodes).nonzero()[0]:
            self.running[episode], self.endings[episode] = False, ending

    def vary(self, parameters: Mapping[str, float]) -> None:
        """Give these parameters new values in every episode, from the next step on."""
        raise PlantError(
            f"The plant cannot change {listed(parameters)} during an episode. Set it to a number, "
            "or write a plant whose `Simulation` has `vary`."
        )

    def frame(self) -> NDArray[np.uint8] | None:
        """The simulator's own rendering, as (row, column, colour), if it has one."""
        return None

    def close(self) -> None:  # noqa: B027 (most simulations hold nothing)
        """Release whatever the simulation holds."""

    @abstractmethod
    def _advance(self, actions: Array) -> Array:
        """The state one sample time on."""

    def _judge(self) -> None:  # noqa: B027 (most plants end no episode themselves)
        """End the episodes that the plant itself says are over."""
