"""Saying what was chosen over what, and how far to trust it."""

import numpy as np
from msgspec.structs import replace

from skillclone.cloning.imitation.incremental import Incremental
from skillclone.cloning.imitation.plain import Imitation
from skillclone.cloning.survey.study import Study
from skillclone.controllers.steps import Law
from skillclone.controllers.verdict import Contender, Trust, Verdict
from skillclone.expr.printing import format_expr
from skillclone.models.model import rule_count
from skillclone.rehearsal.contest import Candidate, Result
from skillclone.rehearsal.task import Task

_TRUSTED_FIT, _LEAST_FIT = 0.85, 0.75  # on average, and for each state
_TRUSTED_SUCCESS = 0.9  # from the logged starts and goals
_TRUSTED_MARGIN = 0.6  # in all other scenarios
_TRUSTED_FOR_A_SWING = 0.97  # the mean fit, where no goal draws a run back
_TRUSTED_ROWS = 100
_KINDS = {"scores": "linear scores", "rules": "rule list"}


def of_contest(seen: Study, results: list[Result], delay: int, *, erratic: bool) -> Verdict:
    contenders = tuple(
        Contender(
            each.candidate.name,
            sum(rule_count(step.model) for step in each.candidate.steps if isinstance(step, Law)),
            success=_overall(each),
            cost=round(float(each.cost), 2),
        )
        for each in results
    )
    chosen = f"Chose '{contenders[0].name}' as the best of {len(results)} in the learned plant."
    verdict = _verdict(seen, results, [chosen], contenders, delay)
    if not erratic:
        return verdict
    doubt = "The actions follow no clear rule, so that aim may not be the operator's. State a goal."
    return replace(verdict, trust="doubtful", reasons=(*verdict.reasons, doubt))


def of_imitation(seen: Study, imitation: Imitation, results: list[Result], delay: int) -> Verdict:
    contenders = tuple(
        Contender(
            f"direct, {_KINDS.get(each.kind, each.kind)}"
            + ", with absolute positions" * each.absolute,
            each.rules,
            fit=round(max(1 - each.error, 0), 4),
        )
        for each in imitation.attempts
    )
    reasons = [f"The best plain imitation explains {contenders[0].fit:.1%} of held-out actions."]
    if imitation.is_exact:
        reasons = ["The actions follow this law almost exactly, so it is kept as it was found."]
    return _verdict(seen, results, reasons, contenders, delay)


def of_loop(seen: Study, incremental: Incremental, results: list[Result]) -> Verdict:
    reasons = [
        f"On held-out log, the law for {format_expr(loop.law.targets[0])} explains "
        f"{max(loop.step_fit, 0):.0%} of its changes, and {max(loop.replay_fit, 0):.0%} of its "
        "variance in a free-running replay."
        for loop in incremental.loops
    ]
    reasons.append("The gains are those of the logs. They have not been tuned.")
    contender = Contender("incremental", len(incremental.loops), round(incremental.step_fit, 4))
    return _verdict(seen, results, reasons, (contender,), 0)


def of_unrehearsed(seen: Study, only: Candidate) -> Verdict:
    rules = sum(rule_count(step.model) for step in only.steps if isinstance(step, Law))
    reason = "Its local model of the plant is seeded from the logs, and learns as it runs."
    return _verdict(seen, [], [reason], (Contender(only.name, rules),), 0)


def _verdict(
    seen: Study,
    results: list[Result],
    reasons: list[str],
    contenders: tuple[Contender, ...],
    delay: int,
) -> Verdict:
    notes = []
    if delay:
        unit = f" {seen.logs.time_unit}" if seen.logs.time_unit else ""
        late = f"{delay * seen.logs.sample_time:g}{unit} ({delay} rows)"
        notes.append(f"The operator reacts about {late} late. The clone does not.")
    if not (seen.found and seen.task):
        unchecked = (
            "So the clone has not been rehearsed: try it in a simulator before you rely on it."
        )
        return Verdict(
            "unchecked", (*reasons, f"{seen.obstacle} {unchecked}"), contenders, tuple(notes)
        )
    success = results[0].success
    shares = ", ".join(f"{share:.0%} {kind}" for kind, share in success.items())
    reasons += [
        f"Success means {_aim(seen.task)}. Rehearsal predicts: {shares}.",
        f"The plant model predicts {seen.found.fit:.0%} of held-out change. Rehearsal is only as "
        "good as that model, and is no proof of safety.",
    ]
    sound = success["as logged"] >= _TRUSTED_SUCCESS and _overall(results[0]) >= _TRUSTED_MARGIN
    sound &= seen.task.kind != "mimic"  # looking like the operator is not doing the job
    sound &= all(e.fit >= _LEAST_FIT for e in seen.found.plant.equations if e.rate.terms)
    if len(seen.found.traces.steps) < _TRUSTED_ROWS:
        reasons.append(f"Under {_TRUSTED_ROWS} rows are too few to vouch for a plant model.")
        sound = False
    sound &= seen.task.kind == "hold" or seen.found.fit >= _TRUSTED_FOR_A_SWING
    trust: Trust = "trustworthy" if sound and seen.found.fit >= _TRUSTED_FIT else "doubtful"
    return Verdict(trust, tuple(reasons), contenders, tuple(notes))


def _overall(result: Result) -> float:
    return round(float(np.mean(list(result.success.values()))), 3)


def _aim(task: Task) -> str:
    if task.finish:
        line = f"{format_expr(task.finish.progress)} = {task.finish.line:.3g}"
        return f"reaching {line}, where the episodes end"
    if task.kind == "build up":
        return "swinging as far as the operator did, since the logs show no resting goal"
    if task.kind == "mimic":
        return "moving as much as the operator did, since the logs show no resting goal"
    holds = (
        f"{format_expr(state)} within {task.tolerance(state):.2g} of {format_expr(goal)}"
        for state, goal in task.goals.items()
    )
    return "settling with " + " and ".join(holds)
