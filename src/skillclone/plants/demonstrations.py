"""Logs of a simulated operator, in the form that `learn` reads."""

from typing import Any

import numpy as np
import pandas as pd

from skillclone.errors import PlantError
from skillclone.plants.catalogue import open_plant
from skillclone.plants.episodes import Episode, episode_seeds, run_episodes
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Plant, Settings

TIME = "t"


def demonstrate(
    plant: Plant | str,
    episodes: int = 3,
    *,
    operator: Operator | None = None,
    settings: Settings | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> list[pd.DataFrame]:
    """A log for each episode, whether it succeeded or not. `learn_options` describes them.

    `operator` replaces the plant's own. `settings` fixes starts, set-points or parameters by name,
    each to a number or to a (low, high) range.
    """
    plant = open_plant(plant)
    operator = operator or plant.operator
    if operator is None:
        raise PlantError(f"{plant.name!r} has no simulated operator. Pass one as `operator`.")
    seeds = episode_seeds(seed, episodes)
    conditions = [plant.draw(settings, seed=each) for each in seeds]
    steps = plant.steps if steps is None else steps
    runs = run_episodes(plant, operator.policy, conditions, seeds, steps)
    return [as_log(plant, episode) for episode in runs]


def as_log(plant: Plant, episode: Episode) -> pd.DataFrame:
    """Time, states, set-points and actions. Each row holds a state and the action taken in it."""
    log = pd.DataFrame(episode.states[:-1], columns=[state.name for state in plant.states])
    log.insert(0, TIME, (np.arange(len(log)) * plant.sample_time).round(12))
    for column in plant.goals.values():
        log[column] = episode.conditions[column]
    for actuator, values in zip(plant.actuators, episode.actions.T, strict=True):
        log[actuator.name] = list(map(actuator.logged, values)) if actuator.levels else values
    return log


def learn_options(plant: Plant | str) -> dict[str, Any]:
    """The keyword options of `learn` that describe the plant's logs and its tolerances."""
    plant = open_plant(plant)
    return {
        "time": TIME,
        "actions": [actuator.name for actuator in plant.actuators],
        "goals": plant.goals,
        "angles": [state.name for state in plant.states if state.angle],
        "limits": {each.name: (each.low, each.high) for each in plant.actuators if not each.levels},
        "tolerances": {each.name: each.tolerance for each in plant.states if each.tolerance},
    }
