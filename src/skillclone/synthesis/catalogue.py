"""Every controller worth tuning, under the user's settings."""

from collections.abc import Sequence
from dataclasses import replace

from skillclone.controllers.steps import Signal, needed_steps
from skillclone.errors import LogError
from skillclone.imitation.vocabulary import knowledge
from skillclone.problem.dynamics import Dynamics
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.settings import Settings
from skillclone.stages import Procedure
from skillclone.synthesis.direct import direct_candidates
from skillclone.synthesis.feedback import Feedback, feedback_for
from skillclone.synthesis.indirect import indirect_candidates
from skillclone.synthesis.local import local_candidates
from skillclone.synthesis.machines import indirect_machines, tuned_machine
from skillclone.synthesis.pace import keeping_signs
from skillclone.synthesis.restraint import with_modes, with_restraint
from skillclone.synthesis.subgoals import subgoal_candidates
from skillclone.tuning.candidate import Candidate


def candidates_for(
    plant: LearnedPlant,
    features: Sequence[Signal],
    procedure: Procedure | None,
    delay: int,
    settings: Settings,
    names: Names,
) -> list[Candidate]:
    """`features` are the user's own. `procedure` and `delay` are the operator's."""
    study = plant.study
    assert study.identified
    known = knowledge(study.problem.logs, features, settings, names)
    feedback = feedback_for(
        study.identified, study.problem, known, delay, names, tuned=settings.refine
    )
    if settings.method == "stages":
        candidates = [tuned_machine(procedure.steps, study.logs)] if procedure else []
        candidates += indirect_machines(feedback, known, settings)
    else:
        candidates = _single_laws(feedback, plant, delay, settings)
    if not candidates:
        raise LogError(
            f"These logs give no controller of the method {settings.method!r} and the model "
            f"{settings.model!r}{' with dependent variables' * bool(settings.dependent)}. "
            "Leave one of them at 'auto'."
        )

    def restrained(candidate: Candidate) -> Candidate:
        steps = with_modes(candidate.steps, study.logs, study.modes)
        steps = with_restraint(steps, study.problem, names.copy())
        return replace(candidate, steps=needed_steps(steps, study.logs.actions))

    return [*map(restrained, candidates)]


def _single_laws(
    feedback: Feedback, dynamics: Dynamics, delay: int, settings: Settings
) -> list[Candidate]:
    training = feedback.vocabulary.training_set(delay)
    candidates, aims = [*direct_candidates(feedback, training, settings)], {}
    # The rest invert the model or design on it, for which it must need no earlier rows.
    # Without a goal, an observer would only take the replayed errors for a load.
    if settings.needs_plant or (feedback.problem.goals and not feedback.identified.is_lagged):
        if settings.method in ("auto", "indirect"):
            for candidate, own in indirect_candidates(feedback, training, settings):
                candidates.append(candidate)
                aims[candidate.name] = own
        if settings.wants("subgoals", "linear"):
            candidates += subgoal_candidates(feedback, training, settings)
    if settings.pace != "operator":
        candidates = [*keeping_signs(candidates)]
    if settings.dynamics == "local" and candidates:
        candidates = [*local_candidates(feedback, dynamics, candidates, aims, settings)]
    return candidates
