"""`check`: judging any controller afresh against logs, and refining its numbers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from skillclone.assessment.evidence import assess
from skillclone.assessment.verdict import judge
from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.edits import without_stated_numbers
from skillclone.controllers.schema import Actuator
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Step, targets_of
from skillclone.errors import OptionError, unknown
from skillclone.evaluation.replay import logs_for
from skillclone.expr.printing import format_expr
from skillclone.files import PathLike
from skillclone.fitting.predictions import unexplained_by
from skillclone.learning.judged import Judged, remember
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import FLAGS, LogOptions, LogSource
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
_NEARLY_EXACT = 0.03  # the share of the logged actions that a law leaves unexplained
_FITTED = "Its numbers were fitted to the logged actions."

_Steps = tuple[Step, ...]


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
    if stray := set(log_options) - set(FLAGS):
        options = ["tune", "requirements", "tolerances", "until", "seed", "workers", *FLAGS]
        raise OptionError(unknown("option", min(stray), options))
    controller, settings = loaded(controller), Settings(seed=seed, workers=workers)
    read = logs_for(controller, logs, log_options, whole=True)
    requirements = [requirements] if isinstance(requirements, str) else requirements
    stated = _merged(controller.specification, read, requirements, tolerances or {}, until)
    if tune:
        read = dataclasses.replace(read, actuators=tuple(_started(a, read) for a in read.actuators))
    with threadpool_limits(1):
        steps, reasons = controller.steps, []
        names = Names([*read.table, *targets_of(steps)])
        study = study_logs(read, names, stated, needed=controller.inputs)
        plant = None if study.obstacle else LearnedPlant(study, seed)
        if tune:
            steps, reason = _tuned(steps, study, plant, names, settings)
            reasons.append(reason)
        candidate = Candidate("", controller.method, steps)
        verdict = judge(study, steps, assess(candidate, plant, REPORTING) if plant else None)
        if plant is None:  # then this is the only evidence
            fit = max(1 - unexplained_by(steps, study.logs), 0)
            reasons.append(f"Run down the logs, it explains {fit:.0%} of the operator's actions.")
    ranges = {name: (float(x.min()), float(x.max())) for name, x in read.table.items()}
    checked = replace(
        controller,
        steps=steps,
        sensors=tuple(
            replace(s, low=ranges[s.name][0], high=ranges[s.name][1]) for s in controller.sensors
        ),
        actuators=read.actuators,
        angles=read.angles,
        periods=tuple(read.periods.items()),
        specification=stated,
        plant=study.identified.plant if study.identified else None,
        verdict=replace(
            verdict, reasons=(*verdict.reasons, *reasons), notes=(*read.notes, *study.notes(steps))
        ),
    )
    return remember(checked, read, Judged(study, seed, steps))


def _merged(
    saved: Specification,
    logs: Demonstrations,
    requirements: Sequence[str],
    tolerances: Mapping[str, float],
    until: str | None,
) -> Specification:
    """The saved terms are read again with the new, since these logs may lack their columns."""
    return read_specification(
        logs,
        [*map(format_expr, saved.requirements), *requirements],
        {**dict(saved.tolerances), **tolerances},
        until or (format_expr(saved.until) if saved.until else None),
    )


def _started(actuator: Actuator, logs: Demonstrations) -> Actuator:
    """If no start was given, as in a skeleton, with the operator's usual first action as that."""
    if actuator.levels or actuator.start != np.clip(0, actuator.low, actuator.high):
        return actuator
    firsts = logs.table[actuator.name][logs.edges[:-1]]
    return replace(actuator, start=float(np.clip(np.median(firsts), actuator.low, actuator.high)))


def _tuned(
    given: _Steps, study: Study, plant: LearnedPlant | None, names: Names, settings: Settings
) -> tuple[_Steps, str]:
    """The numbers as they stand and as fitted to the logs each start a search."""
    logs, required = study.logs, study.specification.requirements
    steps, fitted = (
        with_bounds(each, required, logs.actuators, names.copy())
        for each in (given, refitted(given, logs))
    )
    if plant is None:
        if unexplained_by(fitted, logs) < unexplained_by(steps, logs):
            return without_stated_numbers(fitted), _FITTED
        return steps, "Fitting its numbers to the logs did not help, so they are as they were."
    before = assess(Candidate("", "", steps), plant, CHOOSING).cost
    if unexplained_by(fitted, logs) <= _NEARLY_EXACT:  # a machine's law is recovered, not tuned
        evidence = assess(Candidate("", "", fitted), plant, CHOOSING)
        if evidence.cost < before and judge(study, fitted, evidence).trust != "doubtful":
            return without_stated_numbers(fitted), _FITTED
    starts = [Candidate("", "", tunable_form(x, logs)) for x in dict.fromkeys([steps, fitted])]
    best = successive_halving(
        starts, plant, _SCHEDULE, seed=settings.seed, workers=settings.workers
    )[0].result()
    if (after := assess(best, plant, CHOOSING).cost) < before:
        reason = f"Tuning took its cost from {before:.2f} to {after:.2f}."
        return without_stated_numbers(best.steps), reason
    return steps, "Tuning did not help, so its numbers are as they were."
