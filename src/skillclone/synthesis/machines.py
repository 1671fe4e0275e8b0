"""State machines as candidates. A stage's law gives the actions, or the rates wanted of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from skillclone.controllers.machine import find_machine
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Step
from skillclone.imitation.vocabulary import Vocabulary
from skillclone.logs.demonstrations import Demonstrations
from skillclone.settings import Settings
from skillclone.stages import learn_procedure
from skillclone.synthesis.feedback import Feedback
from skillclone.synthesis.indirect import dependent_variables, effects_on
from skillclone.synthesis.inversion import Aim, follow
from skillclone.synthesis.tunable import with_parameters
from skillclone.tuning.candidate import Candidate

_LINES, _LINES_FOR_EACH_AIM = 5, 5  # that inverting the plant model takes to print
_AS_LOGGED = "In the logs: "
_ROOM = 10.0  # times the greatest logged rate; a wanted rate has no limit of its own


def tuned_machine(steps: Sequence[Step], logs: Demonstrations) -> Candidate:
    return Candidate("stages, tuned", "stages", with_free_numbers(steps, logs))


def indirect_machines(
    feedback: Feedback, known: Vocabulary, settings: Settings
) -> Iterator[Candidate]:
    """Stages are sought in the effects of the actions, and the plant model then brings those about.

    A recipe thus ramps a temperature at the operator's rate, whatever valve that takes today.
    """
    logs = known.logs
    if feedback.identified.is_lagged or any(each.levels for each in logs.actuators):
        return
    for dependent in dependent_variables(feedback, settings, [])[:1]:
        names = feedback.names.copy()
        aims = [Aim(state, names.fresh(f"{state}_wanted_rate"), None) for state in dependent]
        rates = effects_on(dependent, feedback, logs.table).T
        wanted = {aim.wanted: rate for aim, rate in zip(aims, rates, strict=True)}
        limits = {name: _ROOM * float(np.abs(rate).max()) for name, rate in wanted.items()}
        effects = replace(
            logs,
            table={**logs.table, **wanted},
            goals={n: logs.goals[n] for n in feedback.identified.logs.goals},  # no guessed rests
            actuators=tuple(Actuator(name, -limit, limit) for name, limit in limits.items()),
        )
        lines = _LINES + _LINES_FOR_EACH_AIM * len(aims)
        found = learn_procedure(
            effects, names, features=known.features, other_lines=lines, insist=True
        )
        if found and (found.stage_count > 1 or settings.dependent):
            steps = (
                *feedback.signals(dependent),
                *with_free_numbers(found.steps, effects),
                *follow(feedback, aims),
                *feedback.expectations(dependent),
            )
            yield Candidate(f"stages, indirect on {', '.join(dependent)}", "stages", steps)


def with_free_numbers(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """The steps with parameters. The sentences keep the logs' numbers, and so must say whose."""
    machine = find_machine(steps)
    noted = [s for s in machine.steps if s.note and not isinstance(s, Law)] if machine else []
    told = [s for s in noted if not s.note.startswith(_AS_LOGGED)]
    return with_parameters(
        [
            structs.replace(s, note=f"{_AS_LOGGED}{s.note[0].lower()}{s.note[1:]}")
            if s in told
            else s
            for s in steps
        ],
        logs,
    )
