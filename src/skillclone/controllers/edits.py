"""Telling whether a controller was edited since its verdict, and what an edit makes void."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from skillclone.controllers.machine import find_machine
from skillclone.controllers.steps import Law, Step
from skillclone.controllers.verdict import Verdict

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

_JUDGED = (
    *("method", "sample_time", "time_unit", "inputs", "actuators", "steps"),
    *("columns", "goals", "angles", "periods", "specification"),
)
_REMARKS = {"note", "unit", "support", "errors"}  # fields that change nothing that runs
_GAINS = re.compile(r"(?::\s*|\b)K[pid] = .*")
_EDITED = "It was edited after its last verdict. Run `skillclone check` on it, with logs."


def digest(controller: Controller) -> str:
    """A fingerprint of all that runs or is judged. It must stay the same in every later release."""
    parts = msgspec.to_builtins({n: getattr(controller, n) for n in _JUDGED}, enc_hook=float)
    return hashlib.sha256(json.dumps(_canonical(parts), sort_keys=True).encode()).hexdigest()


def _canonical(part: Any) -> Any:
    """Empty fields are left out, so that adding a field to the format changes no digest."""
    if isinstance(part, dict):
        kept = {key: _canonical(value) for key, value in part.items() if key not in _REMARKS}
        return {key: value for key, value in kept.items() if value}
    if isinstance(part, list | tuple):
        return [_canonical(each) for each in part]
    return float(part) + 0.0 if isinstance(part, int | float) else part  # -0.0 becomes 0.0


def unjudged(controller: Controller, reason: str = _EDITED) -> Controller:
    """The controller without any claim about its rules. What it says of the logs stays."""
    verdict = Verdict("unchecked", (reason,), notes=controller.verdict.notes)
    return replace(controller, steps=without_stated_numbers(controller.steps), verdict=verdict)


def without_stated_numbers(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps without the notes that repeat their numbers: PI gains, and stages' sentences."""
    machine = find_machine(steps)
    staged = [step for step in machine.steps if not isinstance(step, Law)] if machine else []
    return tuple(
        replace(
            step,
            note="" if step in staged and re.search(r"\b\d", step.note) else _without_gains(step),
        )
        for step in steps
    )


def _without_gains(step: Step) -> str:
    return _GAINS.sub("", step.note).strip()
