"""Running several controllers side by side in a simulator."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.errors import PlantError
from skillclone.evaluation.estimates import Estimate
from skillclone.evaluation.jobs import TRAJECTORIES_KEPT, Job, as_trajectory
from skillclone.evaluation.results import Trajectory
from skillclone.evaluation.wiring import wire
from skillclone.plants.episodes import Episode, PolicyMaker, episode_seeds, run_episodes
from skillclone.plants.operator import Policy, Readings
from skillclone.plants.plant import Ending, Plant, draw
from skillclone.plants.success import settling_steps

_MOST_EPISODES = 1_000_000
_TRUSTED_SHARE = 0.9


class Trials:
    """Runs `job`'s plant, and tells `progress` how many episodes it has run."""

    def __init__(
        self, job: Job, seed: int, progress: Callable[[int], None] = lambda episodes: None
    ) -> None:
        self.job, self.episodes_run, self._progress = job, 0, progress
        self._seeds: Iterator[int] = reversed(episode_seeds(seed, _MOST_EPISODES))

    def seeds(self, count: int) -> list[int]:
        """New seeds. They count down from the last, so that `evaluate` meets other episodes."""
        return list(islice(self._seeds, count))

    def run(
        self, drivers: Sequence[Controller | PolicyMaker], seeds: list[int]
    ) -> list[list[Episode]]:
        """Each driver's episodes, one for each of the `seeds`."""
        job = self.job
        makers = [
            wire(each, job.plant, list(job.settings)).policy
            if isinstance(each, Controller)
            else each
            for each in drivers
        ]
        turns = (at for at in range(len(drivers)) for _ in seeds)

        def side_by_side(plant: Plant, batch: Sequence[int]) -> Policy:
            return _shared(plant, batch, makers, list(islice(turns, len(batch))))

        conditions = [draw(job.ranges, job.settings, seed) for seed in seeds] * len(drivers)
        runs = run_episodes(job.plant, side_by_side, conditions, seeds * len(drivers), job.steps)
        episodes = [list(islice(runs, len(seeds))) for _ in drivers]
        if not (self.has_test(episodes[0]) or episodes[0][0].reward is not None):
            raise PlantError(
                f"{job.plant.name} gives no reward and has no goal, so it cannot tell a good "
                "controller from a bad one. State a goal."
            )
        self.episodes_run += len(conditions)
        self._progress(self.episodes_run)
        return episodes

    def has_test(self, episodes: Sequence[Episode]) -> bool:
        """Whether the plant tells success from failure."""
        return any(succeeded_in(self.job, each) is not None for each in episodes)


def succeeded_in(job: Job, episode: Episode) -> bool | None:
    """None if the plant does not say."""
    if job.targets or job.plant.finish or episode.ending in (Ending.WON, Ending.LOST):
        return settling_steps(job.plant, job.targets, episode) is not None
    return None


def sample_of(job: Job, episodes: Sequence[Episode]) -> tuple[Trajectory, ...]:
    """The first few of the `episodes` that did not fail, and the first few that did."""
    judged = [(each, succeeded_in(job, each)) for each in episodes]
    kinds = ([pair for pair in judged if (pair[1] is False) == failed] for failed in (False, True))
    return tuple(as_trajectory(job, *pair) for kind in kinds for pair in kind[:TRAJECTORIES_KEPT])


def keeps_up(success: Estimate | None, reward: Estimate | None, usual: float | None) -> bool:
    """Whether a driver nearly always succeeds and nearly earns `usual`, where those apply."""
    if (
        reward
        and usual is not None
        and not reward.mean >= usual - (1 - _TRUSTED_SHARE) * abs(usual)
    ):
        return False
    return not success or success.mean >= _TRUSTED_SHARE


def worded(words: str, estimate: Estimate, style: str) -> str:
    span = "" if estimate.low is None else f" ({estimate.low:{style}} to {estimate.high:{style}})"
    return f"{words} {estimate.mean:{style}}{span}"


def _shared(
    plant: Plant, seeds: Sequence[int], makers: Sequence[PolicyMaker], turns: list[int]
) -> Policy:
    """One policy for a batch, in which episode i is driven by `makers[turns[i]]`."""
    parts, first = [], 0
    for at, group in groupby(turns):
        part = slice(first, first := first + len(list(group)))
        parts.append((makers[at](plant, seeds[part]), part))
    if len(parts) == 1:
        return parts[0][0]

    def act(readings: Readings) -> Array:
        return np.hstack([policy({n: v[at] for n, v in readings.items()}) for policy, at in parts])

    return act
