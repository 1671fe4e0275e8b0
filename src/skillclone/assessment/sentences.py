"""The evidence in plain words."""

from collections.abc import Iterator, Sequence

from skillclone.assessment.evidence import Evidence, Finding
from skillclone.controllers.steps import Step
from skillclone.controllers.verdict import Figure, Trust
from skillclone.expr.printing import format_expr
from skillclone.problem.bounds import held_by
from skillclone.problem.problem import Problem, Requirement
from skillclone.problem.study import Study
from skillclone.wording import counted, joined

_NOTABLY = 1.25  # the ratio at which a figure is said to differ from the operator's
_MOST_DIFFERENCES = 4
_FAILURES = {
    "final error": "{subject} ends up to {worst} from its goal, where {limit} is allowed",
    "unrest": "{subject} does not come to rest",
    "shortfall": "it does not reach the finish",
    "breach": "it breaks the requirement {subject}, by up to {worst}",
    "path": "{subject} strays from the operator's path",
    "detour": "it leaves the operator's route, as by cutting a corner",
    "haste": "{subject} does not stay as long at the level where the operator held it",
    "over": "{subject} goes higher than the operator let it",
    "under": "{subject} goes lower than the operator let it",
    "pace": "{subject} moves faster than the operator let it",
    "travel": "it moves {subject} much farther than the operator did",
    "moves": "it moves {subject} much more often than the operator did",
}
_MANNER = {"path": "path", "over": "peaks", "travel": "effort"}
_COMPARED = {
    "settling time": "settling time of {}",
    "duration": "time to the finish",
    "final error": "final error of {}",
    "peak": "peak of {}",
    "travel": "travel of {}",
    "moves": "number of moves of {}",
}


def _deeds(problem: Problem) -> list[str]:
    holds = [
        f"{format_expr(name)} within {problem.variables[name].tolerance:.2g} of {_short(goal)}"
        for name, goal in problem.goals.items()
    ]
    deeds = [f"to reach {format_expr(problem.finish.test)}"] if problem.finish else []
    return deeds + [f"to end with {joined(holds)}"] * bool(holds)


def achievement(evidence: Evidence) -> str:
    problem = evidence.problem
    required = {each.measure for each in problem.requirements}
    runs = counted(len(problem.windows), "logged run")
    if not (kept := [word for measure, word in _MANNER.items() if measure in required]):
        return f"From the starts of {runs}, it does the job that the operator did not."
    manner = f"keeps to the operator's {joined(kept)}"
    return f"Replayed against {runs}, it {'does the job, and ' * problem.has_aim}{manner}."


def failure(finding: Finding, scenario: str, problem: Problem) -> str:
    what = shortcoming(finding.requirement, finding.worst)
    return f"In {1 - finding.met:.0%} of the runs {scenario}, {what}."


def shortcoming(requirement: Requirement, figure: float) -> str:
    """A clause on a run whose `figure` breaks the `requirement`."""
    measure, subject, limit, _ = requirement
    subject = subject if measure == "breach" else format_expr(subject)
    if measure == "final error" and not figure < 1e9:
        return f"{subject} runs away from its goal"
    worst = f"{figure:.2g}" if figure < 1e9 else "any amount"
    return _FAILURES[measure].format(subject=subject, worst=worst, limit=f"{limit:.2g}")


def conditions(evidence: Evidence) -> Iterator[str]:
    """The margin of each of the user's requirements that is met."""
    for each in evidence.findings():
        if each.requirement.measure == "breach":
            text = each.requirement.subject
            if text in _enforced(evidence.problem, evidence.candidate.steps):
                yield f"The requirement {text} holds by construction."
            elif each.met == 1:
                yield f"The requirement {text} always holds, with {-each.worst:.2g} to spare."
            else:
                yield f"The requirement {text} cannot be met: it is broken by {each.worst:.2g}."


def _enforced(problem: Problem, steps: Sequence[Step]) -> list[str]:
    held = held_by(steps, [*problem.conditions.values()], problem.logs.actuators)
    return [*map(format_expr, held)]


def unchecked_conditions(study: Study, steps: Sequence[Step]) -> Iterator[str]:
    for text in study.problem.conditions:
        enforced = text in _enforced(study.problem, steps)
        yield f"The requirement {text} " + (
            "holds by construction." if enforced else "is unchecked."
        )


def differences(evidence: Evidence) -> Iterator[str]:
    # How often an actuator moves matters only where the operator mostly left it alone.
    busy = {
        (f.measure, f.subject)
        for f in evidence.figures
        if f.measure == "moves" and f.operator and f.operator.mean > evidence.problem.steps / 2
    }
    ratios = {
        f: r for f in evidence.figures if (f.measure, f.subject) not in busy and (r := _ratio(f))
    }
    notable = [each for each, r in ratios.items() if not 1 / _NOTABLY < r < _NOTABLY]
    notable.sort(key=lambda each: -ratios[each])  # what is worse matters more
    parts = [
        f"{_COMPARED[each.measure].format(format_expr(each.subject or ' '))} "
        f"{each.clone.mean:g} ({each.operator.mean:g})"
        for each in notable[:_MOST_DIFFERENCES]
        if each.clone and each.operator
    ]
    if parts:
        yield f"It differs from the operator (in brackets) in its {joined(parts)}."
    elif ratios:
        yield "Its peaks, timing and effort are all within a quarter of the operator's."


def aim(problem: Problem) -> str:
    if not problem.has_aim:
        return "No goal was stated, and the logs show none."
    variables = [problem.variables[name] for name in problem.goals]
    stated, guessed = list[str](), list[str]()
    if variables:
        (guessed if problem.guessed else stated).append("the goals")
        (stated if all(each.stated for each in variables) else guessed).append("the tolerances")
    if problem.finish:
        (stated if problem.finish.stated else guessed).append("the finish")
    parts = [f"you stated {joined(stated)}"] * bool(stated)
    parts += [f"{joined(guessed)} had to be guessed from the logs"] * bool(guessed)
    return f"The aim is {' and '.join(_deeds(problem))}: {', and '.join(parts)}."


def elsewhere(evidence: Evidence) -> Iterator[str]:
    if evidence.problem.has_aim:
        shares = [f"{each.success.mean:.0%} {each.scenario}" for each in evidence.outcomes[1:]]
        yield f"In rehearsal, it does the job in these shares of runs: {joined(shares)}."


def advice(problem: Problem, evidence: Evidence, trust: Trust) -> str:
    if trust == "trustworthy":
        return "Next, measure it in a simulator, or on the machine behind its own interlocks."
    if any(f.requirement.measure == "breach" and f.met < 1 for f in evidence.findings()):
        return "Loosen the requirement, or add logs in which the operator keeps to it."
    if problem.guessed and not (problem.finish and problem.finish.wanted):
        return "State the job with --goal or --until, or try the clone in a simulator."
    return "Add logs of good runs with some deliberate moves, or tune it with --simulator."


def _ratio(figure: Figure) -> float | None:
    if figure.measure in _COMPARED and figure.clone and figure.operator and figure.operator.mean:
        return figure.clone.mean / figure.operator.mean
    return None


def _short(goal: str | float) -> str:
    return format_expr(goal) if isinstance(goal, str) else f"{goal:.4g}"
