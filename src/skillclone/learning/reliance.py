"""How far rehearsal in the learned plant can be relied on to choose a controller."""

from dataclasses import dataclass

from skillclone.assessment.evidence import Evidence
from skillclone.assessment.verdict import is_doubtful
from skillclone.fitting.predictions import pull, unexplained_by
from skillclone.identification.identified import Identified
from skillclone.identification.sparse import GOOD_FIT
from skillclone.learning.imitations import Imitations
from skillclone.problem.parameters import settled
from skillclone.problem.variables import is_paced
from skillclone.tuning.candidate import Candidate

_CLOSE, _EXACT = 0.97, 0.99  # a model's mean fit, and that of each state
_NEARLY_AS_WELL, _ALL_BUT_EXPLAINED = 1.5, 0.05  # a factor and a margin on an error in the actions
_MOSTLY = 0.75  # of the rows


@dataclass(frozen=True)
class Reliance:
    fits: Imitations

    @property
    def model(self) -> Identified:
        assert self.fits.study.identified
        return self.fits.study.identified

    @property
    def is_close(self) -> bool:
        """Whether the model is equations that hide next to nothing."""
        return not self.model.is_lagged and self.model.fit >= _CLOSE

    @property
    def is_exact(self) -> bool:
        """Whether they leave no room at all for a contact."""
        seen = self.model.traces.free.mean()  # rows at an end stop are not fitted
        return self.is_close and min(self.model.fits) >= _EXACT and seen > _MOSTLY

    @property
    def can_judge_stages(self) -> bool:
        return self.is_exact if self.fits.study.problem.guessed else self.is_close

    @property
    def is_unsure(self) -> bool:
        """Whether tuning has only part of an aim, or none, and an inexact model to go by."""
        return self.fits.study.problem.is_vague and not (self.is_exact or self._is_directed)

    @property
    def _is_directed(self) -> bool:
        """Whether the user has asked for what no imitation gives, or has a simulator to decide."""
        settings = self.fits.settings
        asked = bool(self.fits.study.problem.conditions) or settings.pace != "operator"
        return asked or settings.simulator is not None

    @property
    def can_choose(self) -> bool:
        """In a mere stand-in for the plant, only an aim or an outside signal tests a clone, and
        nothing does through a contact."""
        study = self.fits.study
        if not self.model.is_lagged or self._is_directed:
            return True
        if study.contact and study.problem.guessed:
            return False
        return is_paced(study.problem.variables.values()) or not self.is_unsure

    def confirms(self, evidence: Evidence) -> bool:
        """Where tuning is unsure, doubts about its best clone put the equations in doubt."""
        exempt = self.model.is_lagged or not self.is_unsure
        return exempt or not is_doubtful(self.fits.study, evidence)

    def reverses(self, tuned: Candidate) -> bool:
        """Whether it answers a lasting error the other way from an operator whose law is known.

        The logs show that law to work, so a rough model that favours its opposite is wrong.
        """
        logs = self.fits.study.logs
        if self.is_close or self.fits.study.problem.novice or not self.fits.is_whole:
            return False
        weights = 1 / (logs.columns(logs.actions).var(axis=0) + 1e-300)
        laws = tuned.steps, self.fits.plain.steps
        states = (name for name in logs.goals if name not in logs.angles)
        pulls = ([pull(steps, logs, name) for steps in laws] for name in states)
        return any(ours * theirs @ weights < 0 for ours, theirs in pulls)

    def credible(self, made: list[Candidate], baselines: list[Candidate]) -> list[Candidate]:
        """Those that may be tuned.

        A weak law can pass in a model that is wrong, or at a job that was misread. There a law must
        fit the operator's actions about as well as the `baselines`.
        """
        problem, logs = self.fits.study.problem, self.fits.study.logs
        if problem.novice or self.is_close or not (self.model.is_lagged or problem.guessed):
            return made

        def error(candidate: Candidate) -> float:
            return unexplained_by(settled(candidate.steps, logs.actions), logs)

        bound = _NEARLY_AS_WELL * min(map(error, baselines)) + _ALL_BUT_EXPLAINED
        direct = [each for each in made if each.method == "direct" and error(each) <= bound]
        if not direct and not problem.guessed and self.model.fit >= GOOD_FIT:
            return made  # the operator follows no such law, and a good stand-in must decide
        return [each for each in made if each in direct or (each.method != "direct" and direct)]
