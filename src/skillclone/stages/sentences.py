"""A stage in plain words: what it does, and until when."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from skillclone.controllers.schema import Actuator
from skillclone.expr.nodes import Expr, names_in
from skillclone.expr.printing import format_expr
from skillclone.stages.drives import Drive
from skillclone.stages.formulas import formula, servo
from skillclone.stages.laws import Evidence, StageLaw, Sum


def joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def point(coordinates: Iterable[Expr]) -> str:
    return f"({', '.join(map(format_expr, coordinates))})"


def deeds(
    evidence: Evidence, law: StageLaw, actuators: Sequence[Actuator], drives: Mapping[str, Drive]
) -> str:
    """Such as "Bring x to goal and z to 0.7; set grab to 1"."""
    by_verb: dict[str, list[str]] = {}
    for action, (each, actuator) in enumerate(zip(law, actuators, strict=True)):
        verb, rest = _deed(evidence, action, each, actuator, drives.get(actuator.name))
        by_verb.setdefault(verb, []).append(rest)
    text = "; ".join(f"{verb} {joined(rests)}" for verb, rests in by_verb.items())
    return text[0].upper() + text[1:]


def _deed(
    evidence: Evidence, action: int, law: Sum, actuator: Actuator, drive: Drive | None
) -> tuple[str, str]:
    name, level = format_expr(actuator.name), law.intercept
    if found := servo(evidence, action, law):
        relation = evidence.relations.each[found.term]
        if relation.deed:
            return relation.deed
        if relation.owner == actuator.name and (aim := found.aim(evidence)):
            return "bring", " to ".join(map(format_expr, aim))
    if law.ramp and len(law.terms) == 1:
        return "ramp", f"{name} {'up' if law.ramp > 0 else 'down'}"
    if law.terms:
        read = names_in(formula(evidence, action, law).expr())
        return "work", f"{name} by {joined(map(format_expr, read))}"
    sets_rate = drive and (drive.integrates or evidence.actions.bases[action].any())
    if drive and sets_rate and not evidence.actions.discrete[action]:
        verbs = {-1: "lower", 0: "hold", 1: "raise"}
        return verbs[int(np.sign(level * drive.gain))], format_expr(drive.column)
    worded = actuator.labels and level in actuator.levels
    return "set", f"{name} to {repr(actuator.logged(level)) if worded else format_expr(level)}"
