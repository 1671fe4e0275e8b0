"""Trying controllers in a real simulator, and measuring how well they do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.errors import PlantError
from skillclone.evaluation.estimates import Estimate, mean_of, share_of
from skillclone.evaluation.jobs import Job
from skillclone.evaluation.wiring import wire
from skillclone.plants.episodes import Episode, PolicyMaker, episode_seeds, run_episodes
from skillclone.plants.operator import Policy, Readings
from skillclone.plants.plant import Ending, Plant, draw
from skillclone.plants.success import settling_steps

_MOST_EPISODES = 1_000_000
_TRUSTED_SHARE = 0.9
_PRICE_OF_FAILURE = 2.0  # against the logarithm of the distance from the goal


@dataclass(frozen=True)
class Score:
    """`merit` ranks drivers: the mean return, or else success and nearness to the goal."""

    episodes: list[Episode]
    merit: float
    success: Estimate | None
    reward: Estimate | None

    @property
    def brief(self) -> str:
        if self.reward:
            return f"a return of {self.reward.mean:.4g}"
        assert self.success, "a plant without rewards has a test of success"
        return f"{self.success.mean:.0%} success at a cost of {-self.merit:.2f}"

    def is_sound(self, usual_return: float | None) -> bool:
        """Whether it nearly always succeeds, and nearly earns `usual_return`, if those apply."""
        if self.reward and usual_return is not None:
            floor = usual_return - (1 - _TRUSTED_SHARE) * abs(usual_return)
            if not self.reward.mean >= floor:
                return False
        return not self.success or self.success.mean >= _TRUSTED_SHARE

    def __str__(self) -> str:
        parts = [_worded("success in", self.success, ".0%")] if self.success else []
        parts += [_worded("a mean return of", self.reward, ".4g")] if self.reward else []
        return " and ".join(parts)


class Trials:
    """Runs `job`'s plant. Each `run` meets episodes that no earlier one did.

    They count down from the seed's last, so that `evaluate` with that seed meets others.
    """

    def __init__(self, job: Job, seed: int) -> None:
        self.job, self.episodes_run = job, 0
        self._seeds: Iterator[int] = reversed(episode_seeds(seed, _MOST_EPISODES))

    def run(self, drivers: Sequence[Controller | PolicyMaker], episodes: int) -> list[Score]:
        """Each driver's score on the same `episodes` episodes."""
        job = self.job
        makers = [
            wire(each, job.plant, list(job.settings)).policy
            if isinstance(each, Controller)
            else each
            for each in drivers
        ]
        seeds = list(islice(self._seeds, episodes)) * len(drivers)
        turns = (at for at in range(len(drivers)) for _ in range(episodes))

        def side_by_side(plant: Plant, batch: Sequence[int]) -> Policy:
            return _shared(plant, batch, makers, list(islice(turns, len(batch))))

        conditions = [draw(job.ranges, job.settings, seed) for seed in seeds]
        runs = run_episodes(job.plant, side_by_side, conditions, seeds, job.steps)
        self.episodes_run += len(seeds)
        return [self._score(list(islice(runs, episodes))) for _ in drivers]

    def _score(self, episodes: list[Episode]) -> Score:
        plant, targets = self.job.plant, self.job.targets
        rewards = [each.reward for each in episodes if each.reward is not None]
        decided = any(each.ending in (Ending.WON, Ending.LOST) for each in episodes)
        if not (rewards or targets or plant.finish):
            raise PlantError(
                f"{plant.name} gives no reward and has no goal, so it cannot tell a good "
                "controller from a bad one. State a goal."
            )
        successes = [settling_steps(plant, targets, each) is not None for each in episodes]
        merits = rewards or [
            -self._distance(each) - _PRICE_OF_FAILURE * (not success)
            for each, success in zip(episodes, successes, strict=True)
        ]
        merit = float(np.nan_to_num(np.mean(merits), nan=-np.inf))
        judged = targets or plant.finish or decided
        return Score(episodes, merit, share_of(successes) if judged else None, mean_of(rewards))

    def _distance(self, episode: Episode) -> float:
        """The mean logarithm of the distance from the goal, or else the share of the time taken."""
        job, won = self.job, episode.ending == Ending.WON
        if not job.targets:
            return len(episode.actions) / job.steps if won else 1.0
        logarithms = []
        for target in job.targets:
            errors = abs(target.errors(job.plant, episode.states, episode.conditions))
            rest = np.full(job.steps + 1 - len(errors), 0.0 if won else errors.max())
            unit = target.band(errors[:1]) or 1.0  # the same for every driver
            widened = np.append(errors, rest) + (target.band(errors) or 1e-12)
            logarithms.append(np.log(widened / unit))
        return float(np.mean(logarithms))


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


def _worded(words: str, estimate: Estimate, style: str) -> str:
    span = "" if estimate.low is None else f" ({estimate.low:{style}} to {estimate.high:{style}})"
    return f"{words} {estimate.mean:{style}}{span}"
