"""Every controller worth rehearsing, under the user's settings."""

from skillclone.cloning.candidates.direct import direct_candidates
from skillclone.cloning.candidates.indirect import indirect_candidates
from skillclone.cloning.candidates.local import local_candidates
from skillclone.cloning.candidates.pace import keeping_signs
from skillclone.cloning.candidates.senses import Senses
from skillclone.cloning.candidates.subgoals import subgoal_candidates
from skillclone.cloning.settings import Settings
from skillclone.errors import LogError
from skillclone.rehearsal.contest import Candidate


def candidates_for(senses: Senses, delay: int, settings: Settings) -> list[Candidate]:
    lesson = senses.vocabulary.lesson(delay)
    candidates, aims = [*direct_candidates(senses, lesson, settings)], {}
    if settings.method in ("auto", "indirect"):
        for candidate, own in indirect_candidates(senses, lesson, settings):
            candidates.append(candidate)
            aims[candidate.name] = own
    if settings.wants("subgoals", "linear"):
        candidates += subgoal_candidates(senses, lesson, settings)
    if not candidates:
        raise LogError(
            f"These logs give no controller of the method {settings.method!r} and the model "
            f"{settings.model!r}. Leave one of them at 'auto'."
        )
    if settings.pace != "operator":
        candidates = [*keeping_signs(candidates)]
    if settings.dynamics == "local":
        candidates = [*local_candidates(senses, candidates, aims, settings)]
    return candidates
