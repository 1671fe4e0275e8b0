"""`evaluate`: a controller in closed loop, over sweeps of starts, goals and parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Unpack

from skillclone.controllers.controller import Controller, loaded
from skillclone.errors import OptionError, SkillcloneError, unknown
from skillclone.evaluation.jobs import Job, run_job
from skillclone.evaluation.naming import named_after
from skillclone.evaluation.results import Evaluation, Point
from skillclone.evaluation.schedules import (
    Schedule,
    as_series,
    drivable_in,
    names_of,
    read_schedules,
    summary,
)
from skillclone.evaluation.wiring import Wiring, check_units, match, wire
from skillclone.files import PathLike
from skillclone.logs.options import LogOptions, LogSource
from skillclone.parallel import run_all
from skillclone.plants.catalogue import anchored, is_borrowed, open_plant
from skillclone.plants.episodes import episode_seeds
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Plant, Settings, draw
from skillclone.plants.series import Signals
from skillclone.plants.success import SETTLING_BAND, Target, targets_of

MOST_POINTS = 10_000


def evaluate(
    controller: Controller | PathLike | Operator,
    plant: object,
    *,
    episodes: int = 50,
    settings: Settings | None = None,
    sweep: Mapping[str, Sequence[float]] | None = None,
    series: Signals | Sequence[Signals] | LogSource | None = None,
    tolerances: Mapping[str, float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    **log_options: Unpack[LogOptions],
) -> Evaluation:
    """Run a controller, or a simulated operator, on a plant. A run that diverges is a result.

    Args:
        plant: Anything that `open_plant` takes, such as "crane" or "gym:CartPole-v1".
        episodes: How many to run at each point of the sweep. Every point gets the same draws.
        settings: A number, or a (low, high) range, for starts, set-points or parameters by name.
        sweep: Values to try for each name, in every combination.
        series: Set-points, parameters and outside inputs that change during an episode. Either a
            mapping from each name to its value at every step, or to a function of the time; or a
            log whose columns have those names. Episodes take several of these in turn.
        tolerances: How near its goal each named state must end; near zero if it has no goal.
        steps: The length of an episode, if not that of the series, or else the plant's own.
        workers: How many processes share the points; -1 for all cores. The result is the same.
        scheduler: The address of a Dask scheduler, whose workers then share the points.
        **log_options: For a log of series: `time`, `episode`, `ignore`, `names`, `sheet`,
            `decimal` and `day_first`, as for `learn`. Without `time`, a row is a step.

    A point whose simulator fails is left out, with a note. If all fail, the error is raised.
    """
    controller = controller if isinstance(controller, Operator) else loaded(controller)
    swept = _combinations(sweep or {}, settings or {})
    recipe = partial(
        prepare,
        controller,
        settings=settings,
        swept=swept[0],
        tolerances=tolerances,
        seeds=episode_seeds(seed, episodes),
        steps=steps,
    )
    schedules, read = read_schedules(series, log_options)
    if len(schedules) > episodes:
        raise OptionError(f"There are {len(schedules):,} series. Run at least as many episodes.")
    job, notes = recipe(plant, schedules=schedules)
    notes += (*summary(job.series), *read)
    for point in swept:
        draw(job.ranges, {**job.settings, **point}, 0)  # refuses a bad one before any work is done
    if is_borrowed(plant) and (scheduler or workers != 1):
        workers, scheduler = 1, None
        notes += (
            "An environment object runs in this process only. "
            "To share the work, pass a function that makes it.",
        )
    if scheduler or (workers != 1 and len(swept) > 1):
        # An open plant may hold what cannot travel, so each worker opens its own.
        there = partial(recipe, plant if scheduler else anchored(plant), schedules=job.series)
        jobs = [partial(_run_elsewhere, partial(there, swept=point)) for point in swept]
    else:
        jobs = [partial(run_job, replace(job, swept=point)) for point in swept]
    outcomes = run_all(jobs, workers=workers, scheduler=scheduler)
    points = tuple(each for each in outcomes if isinstance(each, Point))
    for point, outcome in zip(swept, outcomes, strict=True):
        if isinstance(outcome, SkillcloneError):
            if not points:
                raise outcome
            values = ", ".join(f"{name}={value:g}" for name, value in point.items())
            notes += (f"The point {values} failed, and is left out. {outcome}",)
    if steps and (longest := max(each.longest for each in points)) < steps:
        notes += (f"No episode lasted {steps:,} steps. The longest ended after {longest:,}.",)
    judged = any(each.success for each in points)
    criterion = criterion_of(job) if judged else ""
    return Evaluation(job.plant.name, episodes, seed, criterion, notes, points)


def prepare(
    controller: Controller | Operator,
    plant: object,
    *,
    settings: Settings | None = None,
    swept: Mapping[str, float] | None = None,
    schedules: Sequence[Schedule] = (),
    tolerances: Mapping[str, float] | None = None,
    seeds: range = range(0),
    steps: int | None = None,
) -> tuple[Job, tuple[str, ...]]:
    """Open the plant and connect the controller: one point's job, and notes on doubtful units."""
    settings, sweep = dict(settings or {}), dict(swept or {})
    driver: Wiring | Operator
    if isinstance(controller, Controller):
        opened = open_plant(plant, sample_time=controller.sample_time)
        given = [*settings, *sweep, *names_of(schedules)]
        opened, doubts = (opened, []) if opened.named else named_after(controller, opened, given)
        driver = wire(controller, opened, given)
        notes, goals = (*doubts, *check_units(driver, opened)), driver.goals
        supplied = driver.supplied(opened)
    else:
        opened, driver, notes, goals, supplied = open_plant(plant), controller, (), {}, set()

    usual = opened.ranges
    ranges = usual | {name: (0.0, 0.0) for name in sorted(supplied) if name not in usual}
    for state, column in opened.goals.items():
        if isinstance(goal := goals.get(state), float | int):
            ranges[column] = (goal, goal)  # the only goal that this controller knows
    targets = _targets(opened, goals, tolerances or {})
    if isinstance(driver, Wiring) and (moved := driver.driven(opened) & {*settings, *sweep}):
        raise OptionError(f"{min(moved)!r} cannot be set, as the controller sets it.")
    drivable = drivable_in(driver, opened, ranges, [*settings, *sweep])
    job = Job(
        driver=driver,
        plant=opened,
        ranges=ranges,
        settings=settings,
        swept=sweep,
        targets=targets,
        seeds=seeds,
        steps=opened.steps if steps is None else steps,
        series=as_series(schedules, drivable, steps),
    )
    return job, notes


def _run_elsewhere(recipe: Callable[[], tuple[Job, tuple[str, ...]]]) -> Point:
    return run_job(recipe()[0])


def _combinations(
    sweep: Mapping[str, Sequence[float]], settings: Settings
) -> list[dict[str, float]]:
    if both := [name for name in sweep if name in settings]:
        raise OptionError(f"{both[0]!r} is both set and swept. Choose one.")
    if single := [name for name, each in sweep.items() if not hasattr(each, "__len__")]:
        raise OptionError(f"Give a list of values to sweep for {single[0]!r}.")
    count = math.prod(map(len, sweep.values()))
    if not 1 <= count <= MOST_POINTS:
        raise OptionError(f"A sweep must have from 1 to {MOST_POINTS:,} points, not {count:,}.")
    return [dict(zip(sweep, map(float, each), strict=True)) for each in product(*sweep.values())]


def _targets(
    plant: Plant, goals: Mapping[str, str | float], tolerances: Mapping[str, float]
) -> tuple[Target, ...]:
    """The plant's own targets, or else the controller's; then the user's tolerances."""
    implied = {
        state.name: Target(state.name, goals.get(state.name, 0.0), angle=state.angle)
        for state in plant.states
    }
    targets = {target.state: target for target in targets_of(plant)}
    if not targets and not plant.finish and plant.named:  # an environment has its reward instead
        targets = {name: implied[name] for name in goals}
    for name, tolerance in tolerances.items():
        state = match(name, implied)
        if state is None:
            raise OptionError(unknown("state", name, implied))
        if not 0 < tolerance < math.inf:
            raise OptionError(f"The tolerance of {name!r} must be a positive number.")
        targets[state] = replace(targets.get(state, implied[state]), tolerance=tolerance)
    return tuple(targets.values())


def criterion_of(job: Job) -> str:
    """What counts as success, in words."""
    plant, targets = job.plant, job.targets
    if plant.finish or not targets:
        return plant.finish or "the plant reports it"
    parts = []
    for target in targets:
        band = f"{SETTLING_BAND:.0%} of its largest error"
        if any(target.goal_range(each) for each in job.series):
            band += " or of its goal's range"
        band = band if target.tolerance is None else f"{target.tolerance:g}"
        goal = target.goal if isinstance(target.goal, str) else f"{target.goal:g}"
        parts.append(f"{target.state} within {band} of {goal}")
    return f"{', '.join(parts)}, for the last {plant.hold:.0%} of the episode"
