"""`check`: judging any controller afresh against logs, and refining its numbers."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from skillclone.assessment.evidence import assess
from skillclone.assessment.verdict import judge
from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Step, targets_of
from skillclone.evaluation.replay import logs_for
from skillclone.files import PathLike
from skillclone.fitting.predictions import unexplained_by
from skillclone.logs.options import LogOptions, LogSource
from skillclone.problem.bounds import with_bounds
from skillclone.problem.conditions import read_specification
from skillclone.problem.dynamics import CHOOSING, REPORTING
from skillclone.problem.study import Study, study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.settings import Settings
from skillclone.synthesis.refitting import refitted, tunable_form
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.halving import Schedule, successive_halving

_SCHEDULE = Schedule(rounds=((2, 30), (1, 70)), prune=False)


def check(
    controller: Controller | PathLike,
    logs: LogSource,
    *,
    tune: bool = False,
    requirements: Sequence[str] = (),
    tolerances: Mapping[str, float] | None = None,
    until: str | None = None,
    seed: int = 0,
    workers: int = -1,
    **log_options: Unpack[LogOptions],
) -> Controller:
    """The controller, with a verdict from these logs alone.

    Args:
        tune: Whether to refine its numbers first. Its form stays as it is, except that a bound on
            an action is added if one is required.
        requirements, tolerances, until: As for `learn`. They add to those that it was saved with.
        **log_options: How to read the logs. The actions and goals are the controller's.
    """
    controller, settings = loaded(controller), Settings(seed=seed, workers=workers)
    read = logs_for(controller, logs, log_options, whole=True)
    requirements = [requirements] if isinstance(requirements, str) else requirements
    stated = _merged(
        controller.specification, read_specification(read, requirements, tolerances or {}, until)
    )
    with threadpool_limits(1):
        names = Names([*read.table, *targets_of(controller.steps)])
        steps = controller.steps
        if tune:
            steps = with_bounds(steps, stated.requirements, controller.actuators, names)
        study = study_logs(read, names, stated, needed=controller.inputs)
        plant = None if study.obstacle else LearnedPlant(study, seed)
        steps, reasons = _tuned(steps, study, plant, settings) if tune else (steps, [])
        evidence = (
            assess(Candidate("", controller.method, steps), plant, REPORTING) if plant else None
        )
        verdict = judge(study, steps, evidence)
        fit = max(1 - unexplained_by(steps, study.logs), 0)
    reasons.append(f"Run down the logs, it explains {fit:.0%} of the operator's actions.")
    ranges = {name: (float(x.min()), float(x.max())) for name, x in read.table.items()}
    return replace(
        controller,
        steps=steps,
        sensors=tuple(
            replace(s, low=ranges[s.name][0], high=ranges[s.name][1]) for s in controller.sensors
        ),
        specification=stated,
        plant=study.identified.plant if study.identified else None,
        verdict=replace(
            verdict, reasons=(*verdict.reasons, *reasons), notes=(*read.notes, *study.notes)
        ),
    )


def _merged(saved: Specification, new: Specification) -> Specification:
    return Specification(
        tuple(dict.fromkeys([*saved.requirements, *new.requirements])),
        tuple(dict([*saved.tolerances, *new.tolerances]).items()),
        new.until or saved.until,
    )


def _tuned(
    steps: tuple[Step, ...], study: Study, plant: LearnedPlant | None, settings: Settings
) -> tuple[tuple[Step, ...], list[str]]:
    """The numbers as they stand and as fitted to the logs each start a search."""
    fitted = refitted(steps, study.logs)
    if plant is None:
        if unexplained_by(fitted, study.logs) < unexplained_by(steps, study.logs):
            return fitted, ["Its numbers were fitted to the logged actions."]
        return steps, ["Fitting its numbers to the logs did not help, so they are as they were."]
    starts = [Candidate("", "", tunable_form(each, study.logs)) for each in {steps: 0, fitted: 0}]
    best = successive_halving(
        starts, plant, _SCHEDULE, seed=settings.seed, workers=settings.workers
    )[0]
    before, after = (
        assess(each, plant, CHOOSING).cost for each in (Candidate("", "", steps), best)
    )
    if after < before:
        return best.steps, [f"Tuning took its cost from {before:.2f} to {after:.2f}."]
    return steps, ["Tuning did not help, so its numbers are as they were."]
