"""Every controller worth rehearsing, under the user's settings."""

from skillclone.cloning.direct import direct_candidates
from skillclone.cloning.indirect import indirect_candidates
from skillclone.cloning.senses import Senses
from skillclone.cloning.settings import Settings
from skillclone.errors import LogError
from skillclone.rehearsal.contest import Candidate


def candidates_for(senses: Senses, delay: int, settings: Settings) -> list[Candidate]:
    lesson = senses.vocabulary.lesson(delay)
    candidates = [*direct_candidates(senses, lesson, settings)]
    if settings.method in ("auto", "indirect"):
        candidates += indirect_candidates(senses, lesson, settings)
    if not candidates:
        raise LogError(
            f"These logs give no controller of the method {settings.method!r} and the model "
            f"{settings.model!r}. Leave one of them at 'auto'."
        )
    return candidates
