"""From the evidence to the verdict.

A clone is doubtful if there is evidence against it. Otherwise it is unchecked if the evidence for
it has a gap, and trustworthy if it has none.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from skillclone.assessment import sentences
from skillclone.assessment.evidence import Evidence, Finding
from skillclone.assessment.margins import stability
from skillclone.controllers.steps import Step
from skillclone.controllers.verdict import Trust, Verdict
from skillclone.evaluation.closed_loop import criterion_of
from skillclone.evaluation.estimates import mean_of
from skillclone.evaluation.trials import keeps_up, worded
from skillclone.expr.printing import format_expr
from skillclone.identification.modelling import excitation
from skillclone.problem.study import Study
from skillclone.rehearsal.scenarios import CHANGED, FREE, NEW_GOAL, REPLAY, WIDER
from skillclone.rehearsal.simulated import SimulatedPlant

_NEARLY_ALWAYS = 0.85  # the share of the runs from the logged starts that must meet a requirement
_SLIPS = 0.05  # in replay, beyond the share of the logs that fail it themselves
_FRAGILE = 0.5  # the share of the other runs that may end far from their goals
_TRUSTED_FIT, _LEAST_FIT = 0.85, 0.75  # on average, and for each state with a goal
_CLOSE_FIT = 0.95  # which makes up for little excitation
_ENOUGH_EXCITATION, _REACTION = 0.02, 2  # a share of an action's variance, and rows
_TRUSTED_ROWS, _TRUSTED_RUN = 100, 60
_STILL_OSCILLATES = 0.5  # the clone's unrest, against that of an operator who oscillates
_TRY_IT = "Try it in a simulator before you rely on it."
_CONTACT = (
    "Something lies still until the machine pushes it or picks it up, and the plant model cannot "
    "tell when it will move. So rehearsal says nothing of this clone."
)


def judge(study: Study, steps: Sequence[Step], evidence: Evidence | None) -> Verdict:
    """The verdict on runs in the learned plant, or on none if there were none."""
    if evidence is None:
        why = f"{study.obstacle} So the clone has never been run in closed loop."
        return _untested(study, steps, why)
    loop = stability(study, steps)
    doubts, gaps = [*_doubts(evidence), *loop.doubts], [*_gaps(study)]
    assert study.identified
    mild = study.problem.guessed or _lost(evidence, REPLAY) < _FRAGILE
    excused = bool(doubts) and study.identified.is_lagged and mild
    if excused and study.contact:
        return _untested(study, steps, _CONTACT)
    if excused:
        gaps.append("That may be the fault of the model, which only stands in for the plant.")
    trust: Trust = "doubtful" if doubts and not excused else "unchecked" if gaps else "trustworthy"
    reasons = [
        *(doubts or [sentences.achievement(evidence)]),
        *gaps,
        sentences.aim(study.problem),
        *sentences.conditions(evidence),
        *sentences.differences(evidence),
        *sentences.elsewhere(evidence),
        f"All this is predicted by a plant model that explains {study.identified.fit:.0%} of "
        "held-out change. What the logs never met was not checked, and nothing here proves safety.",
        sentences.advice(study.problem, evidence, trust),
    ]
    return Verdict(
        trust,
        tuple(reasons),
        figures=evidence.figures,
        outcomes=evidence.outcomes if study.problem.has_aim else (),
        margins=loop.margins,
    )


def _untested(study: Study, steps: Sequence[Step], why: str) -> Verdict:
    return Verdict("unchecked", (why, *sentences.unchecked_conditions(study, steps), _TRY_IT))


def is_doubtful(study: Study, evidence: Evidence) -> bool:
    """Whether the runs, or the loop's poles, hold anything against the candidate."""
    return any(_doubts(evidence)) or bool(stability(study, evidence.candidate.steps).doubts)


def judge_measured(evidence: Evidence, simulated: SimulatedPlant) -> Verdict:
    """The verdict on runs in the user's simulator, by its own reward and test of success."""
    trials, usual = simulated.trials, simulated.usual_return
    reward = mean_of([each.reward for each in simulated.latest if each.reward is not None])
    outcomes = evidence.outcomes if trials.has_test(simulated.latest) else ()
    parts = [worded("success in", each.success, ".0%") for each in outcomes]
    parts += [worded("a mean return of", reward, ".4g")] if reward else []
    reasons = [
        f"Measured on {len(simulated.latest)} new episodes of {trials.job.plant.name}, with 95% "
        f"confidence intervals: {' and '.join(parts)}. "
        f"In all, {trials.episodes_run} episodes were run."
    ]
    sound = (
        keeps_up(outcomes[0].success if outcomes else None, reward, usual)
        and evidence.success() > 0
    )
    trust: Trust = "trustworthy" if sound and evidence.success() >= _NEARLY_ALWAYS else "doubtful"
    if reward and usual is not None:
        reasons.append(f"The operator's mean return in the logs is {usual:.4g}.")
    if outcomes:
        reasons.append(f"Success means: {criterion_of(trials.job)}.")
    elif usual is None and trust != "doubtful":
        reasons.append("The logs hold no rewards to compare that return with.")
        trust = "unchecked"
    reasons += [*sentences.conditions(evidence), *sentences.differences(evidence)]
    return Verdict(trust, tuple(reasons), figures=evidence.figures, outcomes=outcomes)


def _doubts(evidence: Evidence) -> Iterator[str]:
    """The evidence against the clone."""
    failed: dict[tuple[str, str], tuple[Finding, int]] = {}
    for kind in (FREE, REPLAY):
        for each in evidence.findings(kind):
            if (kind == REPLAY or each.requirement.job) and each.met < _needed(
                each, evidence, kind
            ):
                failed[each.requirement[:2]] = each, kind
    worst = sorted(failed.values(), key=lambda pair: (not pair[0].requirement.job, pair[0].met))
    yield from (
        sentences.failure(each, evidence.kinds[kind], evidence.problem) for each, kind in worst[:3]
    )
    if not failed and (lost := _lost(evidence, WIDER, NEW_GOAL, CHANGED)) > _FRAGILE:
        yield f"Away from the logs, it ends far from its goals in {lost:.0%} of the runs."
    measure, replays = (
        evidence.problem.measures(evidence.runs),
        evidence.runs.course.kinds == REPLAY,
    )
    switched = any(each.levels for each in evidence.problem.logs.actuators)  # which must cycle
    for state in [] if switched else evidence.problem.steered:
        unrest = np.median(measure("unrest", state.name)[0, replays])
        if state.oscillates and not unrest < _STILL_OSCILLATES * state.wobble:
            yield f"{format_expr(state.name)} still oscillates as the logs end, and in replay."


def _lost(evidence: Evidence, *kinds: int) -> float:
    """The share of the runs of those kinds that end far from some goal."""
    problem, lanes = evidence.problem, np.isin(evidence.runs.course.kinds, kinds)
    measure, near = problem.measures(evidence.runs), lanes
    for name in problem.goals:
        state = problem.variables[name]
        near = near & (measure("final error", name)[0] < max(state.journey / 2, state.tolerance))
    return float(1 - near.sum() / lanes.sum())


def _needed(finding: Finding, evidence: Evidence, kind: int) -> float:
    """A replay holds the upsets that made the operator slip, and so may excuse as many slips."""
    measure, subject = finding.requirement[:2]
    stated = measure == "breach" or (
        measure == "final error" and evidence.problem.variables[subject].stated
    )
    if stated:
        return 1 - _SLIPS
    excused = kind == REPLAY and finding.operator_met >= 0.5
    return min(_NEARLY_ALWAYS, finding.operator_met - _SLIPS) if excused else _NEARLY_ALWAYS


def _hardly_excited(study: Study) -> list[str]:
    """The actions that the operator's feedback all but fixes."""
    logs = study.problem.logs
    columns = (*logs.states, *logs.goal_columns)
    moved = (action for action in logs.actions if np.ptp(logs.table[action]))
    return [a for a in moved if excitation(logs, a, columns, _REACTION) < _ENOUGH_EXCITATION]


def _gaps(study: Study) -> Iterator[str]:
    """What the evidence cannot show."""
    problem, identified = study.problem, study.identified
    assert identified
    fits = [identified.plant.equation(name).fit for name in problem.goals]
    if len(identified.traces.steps) < _TRUSTED_ROWS:
        yield f"Under {_TRUSTED_ROWS} rows are too few to vouch for a plant model."
    elif identified.logs.usual_length < _TRUSTED_RUN:
        yield f"Runs of under {_TRUSTED_RUN} rows can hide a dead time, or a slow response."
    elif identified.fit < _TRUSTED_FIT or min(fits, default=1) < _LEAST_FIT:
        yield "The plant model is too rough to vouch for it."
    elif min(identified.fits) < _CLOSE_FIT and (steady := _hardly_excited(study)):
        yield f"{format_expr(steady[0])} hardly varies on its own, so its effect is unsure."
    if problem.novice:
        yield "No logged run does the job, so the clone may go where the logs show nothing."
    if not problem.has_aim:
        yield "Moving as the operator did is no proof of doing the job."
    elif problem.finish and not problem.finish.wanted:
        yield "The logs cannot show whether that ending is a success or a failure."
    elif problem.guessed and identified.is_lagged:
        yield "A guessed aim, in a model that only stands in for the plant, is too little to go by."
    elif moved := problem.left_out:
        yield f"The operator also moved {format_expr(moved[0])}, which the guessed aim leaves out."
