"""Closes the loop between a policy and a plant, and keeps what happened."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.errors import OptionError
from skillclone.plants.operator import Policy
from skillclone.plants.plant import Conditions, Course, Ending, Plant
from skillclone.plants.series import Series, check_steps

PolicyMaker = Callable[[Plant, Sequence[int]], Policy]  # a fresh policy for episodes' seeds

_STEPS_AT_ONCE = 2_000_000  # over all the episodes of a batch, which bounds its memory
_SEEDS_APART = 1_000_000


@dataclass(frozen=True)
class Episode:
    """`states` is (step + 1, state) and `actions` is (step, actuator), in the plant's order."""

    conditions: Course
    states: Array
    actions: Array
    ending: Ending
    reward: float | None

    def readings(self, plant: Plant) -> dict[str, Array]:
        """Each state, set-point and parameter, as an array over the episode's steps."""
        fixed = {name: np.full(len(self.states), value) for name, value in self.conditions.items()}
        return fixed | {state.name: self.states[:, at] for at, state in enumerate(plant.states)}


def episode_seeds(seed: int, episodes: int) -> range:
    """A seed for each episode. Those of different `seed`s never overlap."""
    if not 1 <= episodes <= _SEEDS_APART:
        raise OptionError(f"The number of episodes must be from 1 to {_SEEDS_APART:,}.")
    if seed < 0:
        raise OptionError(f"The seed must not be negative, but is {seed}.")
    return range(seed * _SEEDS_APART, seed * _SEEDS_APART + episodes)


def run_episodes(
    plant: Plant,
    make_policy: PolicyMaker,
    conditions: Sequence[Conditions],
    seeds: Sequence[int],
    steps: int,
    series: Series | None = None,
) -> Iterator[Episode]:
    """One episode, of `steps` steps at most, for each of `conditions` and its seed.

    In every one, `series` take the place of the conditions that they name.
    """
    check_steps(steps)
    plant = plant.lasting(steps)
    size = min(plant.batch, _STEPS_AT_ONCE // steps)
    for first in range(0, len(seeds), size):
        batch = slice(first, first + size)
        policy = make_policy(plant, seeds[batch])
        yield from _run_batch(plant, policy, conditions[batch], seeds[first], steps, series or {})


def _run_batch(
    plant: Plant,
    policy: Policy,
    conditions: Sequence[Conditions],
    seed: int,
    steps: int,
    series: Series,
) -> Iterator[Episode]:
    firsts = {name: float(values[0]) for name, values in series.items()}
    conditions = [{**each, **firsts} for each in conditions]
    names = [state.name for state in plant.states]
    held = {name: np.array([each[name] for each in conditions]) for name in conditions[0]}
    lengths = np.zeros(len(conditions), dtype=int)
    with closing(plant.begin(conditions, seed)) as simulation:
        states = [simulation.state]
        actions: list[Array] = []
        while len(actions) < steps and simulation.running.any():
            lengths += simulation.running
            changes = _changes(series, len(actions))
            held |= {name: np.full(len(conditions), value) for name, value in changes.items()}
            if parameters := {name: changes[name] for name in changes if name in plant.parameters}:
                simulation.vary(parameters)
            actions.append(policy(held | dict(zip(names, simulation.state, strict=True))))
            simulation.step(actions[-1])
            states.append(simulation.state)
        simulation.end(True, Ending.TIME_UP)
    all_states, all_actions, rewards = np.array(states), np.array(actions), simulation.rewards
    for index, ending in enumerate(simulation.endings):
        length = lengths[index] - (ending in (Ending.DIVERGED, Ending.UNDEFINED))
        yield Episode(
            {**conditions[index], **{name: each[: length + 1] for name, each in series.items()}},
            all_states[: length + 1, :, index].copy(),
            all_actions[:length, :, index].copy(),
            ending,
            None if rewards is None else float(rewards[index]),
        )


def _changes(series: Series, step: int) -> dict[str, float]:
    """The values that differ from those of the step before."""
    before = max(step - 1, 0)
    return {name: float(each[step]) for name, each in series.items() if each[step] != each[before]}
