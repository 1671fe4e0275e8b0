"""The success test: the plant declares a win, or the states end within their tolerances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.plants.episodes import Episode
from skillclone.plants.equations import wrap
from skillclone.plants.plant import Course, Ending, Plant

SETTLING_BAND = 0.05  # of the episode's largest error, for a state with no stated tolerance


@dataclass(frozen=True)
class Target:
    """Where one of a plant's states should go: to a number, a condition or another state."""

    state: str
    goal: str | float
    tolerance: float | None = None
    angle: bool = False

    def errors(self, plant: Plant, states: Array, conditions: Course) -> Array:
        """The state less its goal, for each row of `states`, which is (step, state)."""
        columns = dict(zip((state.name for state in plant.states), states.T, strict=True))
        goal = {**conditions, **columns}[self.goal] if isinstance(self.goal, str) else self.goal
        errors = columns[self.state] - goal
        return wrap(errors) if self.angle else errors

    def goal_range(self, conditions: Course) -> float:
        """How far a series moves the goal during an episode."""
        goal = np.atleast_1d(conditions.get(self.goal, 0.0) if isinstance(self.goal, str) else 0.0)
        return float(np.ptp(np.unwrap(goal) if self.angle else goal))

    def band(self, errors: Array, goal_range: float = 0.0) -> float:
        """The tolerance, or else a share of the job's size. A good tracker has no large error."""
        if self.tolerance is not None:
            return self.tolerance
        return SETTLING_BAND * max(abs(errors).max(), goal_range)


def targets_of(plant: Plant) -> list[Target]:
    """The targets that the plant itself states."""
    return [
        Target(state.name, plant.goals.get(state.name, 0.0), state.tolerance, state.angle)
        for state in plant.states
        if state.goal or state.tolerance is not None
    ]


def on_target(plant: Plant, targets: Sequence[Target], states: Array, conditions: Course) -> Mask:
    """For each row of `states`, which is (step, state), whether every target is met."""
    met = np.ones(len(states), dtype=bool)
    for target in targets:
        errors = target.errors(plant, states, conditions)
        met &= abs(errors) <= target.band(errors, target.goal_range(conditions))
    return met


def settling_steps(plant: Plant, targets: Sequence[Target], episode: Episode) -> int | None:
    """The steps that a successful episode took to win, or to meet the targets for good.

    None if the episode did not succeed.
    """
    steps = len(episode.actions)
    if episode.ending == Ending.WON and not targets:
        return steps
    if plant.finish and episode.ending != Ending.WON:
        return None
    if not targets or episode.ending not in (Ending.WON, Ending.TIME_UP, Ending.STOPPED):
        return None
    missed = np.flatnonzero(~on_target(plant, targets, episode.states, episode.conditions))
    settled = int(missed[-1]) + 1 if len(missed) else 0
    if episode.ending == Ending.WON:
        return min(settled, steps)
    return settled if steps - settled >= math.floor(plant.hold * steps) else None


def succeeded(plant: Plant, episode: Episode) -> bool:
    """Whether `episode` passes the plant's own success test."""
    return settling_steps(plant, targets_of(plant), episode) is not None
