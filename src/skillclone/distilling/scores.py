"""How well a pupil or its teacher does in the simulator. There are no logs to judge it by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.evaluation.estimates import Estimate, mean_of, share_of
from skillclone.evaluation.jobs import Job
from skillclone.evaluation.trials import Trials, succeeded_in, worded
from skillclone.plants.episodes import Episode, PolicyMaker
from skillclone.plants.plant import Ending

_PRICE_OF_FAILURE = 2.0  # against the logarithm of the distance from the goal


@dataclass(frozen=True)
class Score:
    """`merit` ranks drivers: the mean return, or else success and nearness to the goal."""

    episodes: list[Episode]
    merit: float
    success: Estimate | None
    reward: Estimate | None

    def __str__(self) -> str:
        parts = [worded("success in", self.success, ".0%")] if self.success else []
        parts += [worded("a mean return of", self.reward, ".4g")] if self.reward else []
        return " and ".join(parts)


def scores(trials: Trials, drivers: Sequence[Controller | PolicyMaker], count: int) -> list[Score]:
    """Each driver's score on the same `count` new episodes."""
    return [_score(trials, episodes) for episodes in trials.run(drivers, trials.seeds(count))]


def _score(trials: Trials, episodes: list[Episode]) -> Score:
    rewards = [each.reward for each in episodes if each.reward is not None]
    successes = [bool(succeeded_in(trials.job, each)) for each in episodes]
    merits = rewards or [
        -_distance(trials.job, each) - _PRICE_OF_FAILURE * (not success)
        for each, success in zip(episodes, successes, strict=True)
    ]
    merit = float(np.nan_to_num(np.mean(merits), nan=-np.inf))
    success = share_of(successes) if trials.has_test(episodes) else None
    return Score(episodes, merit, success, mean_of(rewards))


def _distance(job: Job, episode: Episode) -> float:
    """The mean logarithm of the distance from the goal, or else the share of the time taken."""
    won = episode.ending == Ending.WON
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
