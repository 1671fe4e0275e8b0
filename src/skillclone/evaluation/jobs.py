"""One point of a sweep, as a job that holds all it needs and so can run anywhere."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from skillclone.evaluation.estimates import Estimate, mean_of, share_of
from skillclone.evaluation.results import Point, Trajectory
from skillclone.evaluation.wiring import Wiring
from skillclone.plants.causes import cause_of_failure
from skillclone.plants.episodes import Episode, run_episodes
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Ending, Plant, Range, Settings, draw, units_of
from skillclone.plants.series import Series, steps_of
from skillclone.plants.success import Target, settling_steps

TRAJECTORIES_KEPT = 3  # of the successes, and as many of the rest
_BREAKDOWNS = Ending.DIVERGED, Ending.UNDEFINED


@dataclass(frozen=True, kw_only=True)
class Job:
    """`swept` holds this point's values, which take the place of `settings` and `ranges`.

    If there are `series`, the episodes take them in turn, and each lasts as long as its own.
    """

    driver: Wiring | Operator
    plant: Plant
    ranges: Mapping[str, Range]
    settings: Settings
    swept: dict[str, float]
    targets: tuple[Target, ...]
    seeds: range
    steps: int
    series: tuple[Series, ...] = ()


def run_job(job: Job) -> Point:
    plant = job.plant
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    settled: list[int | None] = []
    endings: Counter[Ending] = Counter()
    kept: dict[bool, list[Episode]] = {False: [], True: []}
    outside = states = longest = 0
    for episode in _episodes(job):
        settled.append(settling_steps(plant, job.targets, episode))
        endings[episode.ending] += 1
        for kind, name, value in _measure(job, episode):
            figures[kind][name].append(value)
        outside, states = outside + _steps_outside(job, episode), states + len(episode.states)
        longest = max(longest, len(episode.actions))
        alike = kept[settled[-1] is not None]
        if len(alike) < TRAJECTORIES_KEPT:
            alike.append(episode)
        elif episode.ending in _BREAKDOWNS and alike[-1].ending not in _BREAKDOWNS:
            alike[-1] = episode

    def means(kind: str) -> dict[str, Estimate]:
        return {name: mean for name, values in figures[kind].items() if (mean := mean_of(values))}

    judged = bool(job.targets or plant.finish or endings.keys() & {Ending.WON, Ending.LOST})
    return Point(
        settings=job.swept,
        success=share_of([each is not None for each in settled]) if judged else None,
        reward=means("reward").get(""),
        settling_time=mean_of([each * plant.sample_time for each in settled if each is not None]),
        tracking_error=means("tracking_error"),
        overshoot=means("overshoot"),
        effort=means("effort"),
        switching=means("switching"),
        out_of_range=outside / states,
        longest=longest,
        endings=dict(endings),
        trajectories=tuple(
            as_trajectory(job, episode, succeeded if judged else None)
            for succeeded in (True, False)
            for episode in kept[succeeded]
        ),
    )


def _episodes(job: Job) -> Iterator[Episode]:
    turns = job.series or ({},)
    for turn, series in enumerate(turns):
        seeds = job.seeds[turn :: len(turns)]
        conditions = [draw(job.ranges, {**job.settings, **job.swept}, seed) for seed in seeds]
        steps = steps_of(series) if series else job.steps
        yield from run_episodes(job.plant, job.driver.policy, conditions, seeds, steps, series)


def _measure(job: Job, episode: Episode) -> Iterator[tuple[str, str, float]]:
    """Each figure of one episode: its kind, the column that it concerns, and its value."""
    if episode.reward is not None:
        yield "reward", "", episode.reward
    if episode.ending in _BREAKDOWNS:
        return  # one runaway would swamp every mean
    for target in job.targets:
        errors = target.errors(job.plant, episode.states, episode.conditions)
        if job.series:
            yield "tracking_error", target.state, float(np.sqrt(np.mean(errors**2)))
        if abs(errors[0]) > target.band(errors) and not target.goal_range(episode.conditions):
            path = np.unwrap(errors) if target.angle else errors
            yield "overshoot", target.state, max(0.0, float(np.max(-path / path[0])))
    for actuator, values in zip(job.plant.actuators, episode.actions.T, strict=True):
        if actuator.levels:
            duration = len(values) * job.plant.sample_time
            yield "switching", actuator.name, np.count_nonzero(np.diff(values)) / duration
        else:
            delivered = values.clip(actuator.low, actuator.high)
            yield "effort", actuator.name, float(np.sqrt(np.mean(delivered**2)))


def _steps_outside(job: Job, episode: Episode) -> int:
    outside = np.zeros(len(episode.states), dtype=bool)
    if isinstance(job.driver, Wiring):
        readings = episode.readings(job.plant)
        for sensor, source in zip(job.driver.controller.sensors, job.driver.sources, strict=True):
            outside |= (readings[source] < sensor.low) | (readings[source] > sensor.high)
    return int(outside.sum())


def as_trajectory(job: Job, episode: Episode, succeeded: bool | None) -> Trajectory:
    plant, readings = job.plant, episode.readings(job.plant)
    set_points = [target.goal for target in job.targets if isinstance(target.goal, str)]
    varied = [name for name, values in episode.conditions.items() if np.ndim(values)]
    table = {name: readings[name] for name in (*plant.columns, *set_points, *varied)}
    table |= {each.name: episode.actions[:, at] for at, each in enumerate(plant.actuators)}
    time = np.arange(len(episode.states), dtype=float) * plant.sample_time
    failed = succeeded is False or episode.ending in _BREAKDOWNS
    cause = cause_of_failure(plant, job.targets, episode) if failed else ""
    return Trajectory(time, table, episode.ending, succeeded, cause, units_of(plant))
