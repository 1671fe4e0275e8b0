"""Saying what was chosen over what."""

from collections.abc import Sequence

from skillclone.assessment.evidence import Evidence
from skillclone.controllers.verdict import Contender
from skillclone.expr.printing import format_expr
from skillclone.imitation.loops import Loops
from skillclone.imitation.plain import Imitation
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages import Procedure
from skillclone.tuning.candidate import Candidate
from skillclone.wording import counted

Account = tuple[tuple[str, ...], tuple[Contender, ...]]  # reasons, and contenders best first

_KINDS = {"scores": "linear scores", "rules": "rule list"}


def of_rehearsal(ranked: Sequence[Evidence], beaten: Sequence[Candidate]) -> Account:
    contenders = tuple(
        Contender(
            e.candidate.name, e.candidate.rules, None, round(e.success(), 3), round(e.cost, 2)
        )
        for e in ranked
    )
    reason = (
        f"Chose '{contenders[0].name}' from {len(ranked)} candidates, by its cost in the learned "
        "plant and a price for complexity."
    )
    staged = all(each.method == "stages" for each in beaten)
    rival = "the stages as they were found" if staged else "plain imitation"
    won = f" It beat {rival} in scenarios that tuning never saw." * bool(beaten)
    return (reason + won,), contenders


def of_imitation(imitation: Imitation) -> Account:
    contenders = tuple(
        Contender(
            f"direct, {_KINDS.get(each.kind, each.kind)}"
            + ", with absolute positions" * each.absolute,
            each.rules,
            fit=round(max(1 - each.error, 0), 4),
        )
        for each in imitation.attempts
    )
    reason = f"The best plain imitation explains {contenders[0].fit:.1%} of held-out actions."
    if imitation.is_exact:
        reason = "The actions follow this law almost exactly, so it is kept as it was found."
    return (reason,), contenders


def of_procedure(procedure: Procedure) -> Account:
    fits = (max(1 - error, 0) for error in (procedure.error, procedure.one_law_error))
    staged, single = (round(fit, 4) for fit in fits)
    reason = (
        f"Its {counted(procedure.stage_count, 'stage')} explain {staged:.0%} of the logged "
        f"actions, where one such law explains {single:.0%}."
    )
    return (reason,), (Contender("stages", procedure.stage_count, staged),)


def of_loops(loops: Loops) -> Account:
    reasons = [
        f"On held-out log, the law for {format_expr(loop.action)} explains "
        f"{max(loop.step_fit, 0):.0%} of its changes, and {max(loop.replay_fit, 0):.0%} of its "
        "variance in a free-running replay."
        for loop in loops.loops
    ]
    reasons += [loop.bounds.sentence(format_expr(loop.action)) for loop in loops.loops]
    reasons.append("The gains are fitted to the logs. They have not been tuned.")
    return tuple(reasons), (Contender("incremental", len(loops.loops), round(loops.step_fit, 4)),)


def of_delay(delay: int, logs: Demonstrations) -> list[str]:
    late = f"{delay * logs.sample_time:g} {logs.time_unit}".strip()
    note = f"The operator reacts about {late} ({counted(delay, 'row')}) late. The clone does not."
    return [note] if delay else []


def of_unrehearsed(only: Candidate) -> Account:
    reason = "Its local model of the plant is seeded from the logs, and learns as it runs."
    return (reason,), (Contender(only.name, only.rules),)
