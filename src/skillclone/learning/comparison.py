"""Tuning candidates in the learned plant, and ranking them against the imitations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from skillclone.assessment.evidence import Evidence, assess
from skillclone.assessment.verdict import is_doubtful
from skillclone.fitting.predictions import pull, unexplained_by
from skillclone.identification.identified import Identified
from skillclone.identification.sparse import GOOD_FIT
from skillclone.learning.imitations import Imitations
from skillclone.problem.dynamics import CHOOSING
from skillclone.problem.parameters import settled
from skillclone.problem.variables import is_paced
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import FREE, REPLAY
from skillclone.settings import Method, Progress
from skillclone.synthesis.catalogue import candidates_for
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.halving import UNTUNED, Schedule, successive_halving

SLIPS = 0.25  # the share of the runs in which one clone may fail where another does not
_FEW_SLIPS = 0.05
_CLOSE_RACE = 0.4  # in cost; a sound candidate this near to a doubtful winner is preferred
_CLEARLY_CHEAPER = 0.85  # with the aim unknown, a smaller gain may only exploit the model
_HOPELESS = 0.1  # a share of successes below which the problem or the model must be wrong
_WELL_KNOWN, _PRIOR_FOR_DOUBT = 0.93, 4.0  # a model's fit, and the prior for each unit it lacks
_CLOSE, _EXACT = 0.97, 0.99  # a model's mean fit, and that of each state
_PRIOR_OF_A_NOVICE = 0.2  # of the usual one
_NEARLY_AS_WELL, _ALL_BUT_EXPLAINED = 1.5, 0.05  # a factor and a margin on an error in the actions


@dataclass(frozen=True)
class Comparison:
    fits: Imitations
    plant: LearnedPlant
    progress: Progress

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
        return self.is_close and min(self.model.fits) >= _EXACT and seen > 1 - SLIPS

    @property
    def can_judge_stages(self) -> bool:
        return self.is_exact if self.plant.problem.guessed else self.is_close

    @property
    def is_unsure(self) -> bool:
        """Whether tuning has only part of an aim, or none, and an inexact model to go by."""
        problem, settings = self.plant.problem, self.fits.settings
        directed = problem.conditions or settings.pace != "operator"
        return problem.is_vague and not (self.is_exact or directed) and settings.simulator is None

    @property
    def can_choose(self) -> bool:
        """In a mere stand-in for the plant, only an aim or an outside signal tests a clone."""
        paced = is_paced(self.plant.problem.variables.values())
        return paced or not (self.is_unsure and self.model.is_lagged)

    def confirms(self, evidence: Evidence) -> bool:
        """Where tuning is unsure, doubts about its best clone put the equations in doubt."""
        exempt = self.model.is_lagged or not self.is_unsure
        return exempt or not is_doubtful(self.plant.study, evidence)

    def reverses(self, tuned: Candidate) -> bool:
        """Whether it answers a lasting error the other way from an operator whose law is known.

        The logs show that law to work, so a rough model that favours its opposite is wrong.
        """
        logs = self.fits.study.logs
        if self.is_close or self.plant.problem.novice or not self.fits.is_whole:
            return False
        spreads = logs.columns(logs.actions).std(axis=0) + 1e-300
        return any(
            pull(tuned.steps, logs, name)
            / spreads
            @ (pull(self.fits.plain.steps, logs, name) / spreads)
            < 0
            for name in logs.goals
            if name not in logs.angles
        )

    def evidence(self, candidate: Candidate) -> Evidence:
        return assess(candidate, self.plant, CHOOSING)

    def candidates(self, method: Method) -> list[Candidate]:
        fits, settings = self.fits, replace(self.fits.settings, method=method)
        procedure, names = None if settings.needs_plant else fits.procedure, fits.names.copy()
        made = candidates_for(self.plant, fits.features, procedure, fits.delay, settings, names)
        return [fits.bounded(each.name, each.method, each.steps) for each in made]

    def credible(self, made: list[Candidate], baselines: list[Candidate]) -> list[Candidate]:
        """Those that may be tuned.

        A weak law can pass in a model that is wrong, or at a job that was misread. There a law must
        fit the operator's actions about as well as the `baselines`.
        """
        problem, logs = self.plant.problem, self.fits.study.logs
        if problem.novice or self.is_close or not (self.model.is_lagged or problem.guessed):
            return made

        def error(candidate: Candidate) -> float:
            return unexplained_by(settled(candidate.steps, logs.actions), logs)

        bound = _NEARLY_AS_WELL * min(map(error, baselines)) + _ALL_BUT_EXPLAINED
        direct = [each for each in made if each.method == "direct" and error(each) <= bound]
        if not direct and not problem.guessed and self.model.fit >= GOOD_FIT:
            return made  # the operator follows no such law, and a good stand-in must decide
        return [each for each in made if each in direct or (each.method != "direct" and direct)]

    def ranked(
        self,
        baselines: Sequence[Evidence],
        candidates: Sequence[Candidate],
        needed: Callable[[Evidence], bool] = lambda tuned: True,
    ) -> list[Evidence]:
        """Tune the candidates. Those that are `needed` and beat the baselines come before them."""
        plant, settings = self.plant, self.fits.settings
        prior = Schedule.prior * (_PRIOR_OF_A_NOVICE if plant.problem.novice else 1)
        prior += _PRIOR_FOR_DOUBT * max(_WELL_KNOWN - self.model.fit, 0)
        tuners = successive_halving(
            candidates,
            plant,
            Schedule(prior=prior) if settings.refine else UNTUNED,
            seed=settings.seed,
            workers=settings.workers,
            progress=lambda done: self.progress("Rehearsing the candidates", 0.35 + 0.6 * done),
        )
        tuned = [Evidence(each.result(), plant.problem, plant.kinds, each.runs) for each in tuners]
        plain = sorted(baselines, key=lambda each: (_strays(each), each.cost))
        wins, losses = list[Evidence](), list[Evidence]()
        share = _CLEARLY_CHEAPER if self.is_unsure else 1.0
        for each in sorted(tuned, key=_strays):
            won = not plain or (_beats(each, plain[0], share) and needed(each))
            sound = won and self.confirms(each) and not self.reverses(each.candidate)
            (wins if sound or not plain else losses).append(each)
        close = (at for at, each in enumerate(wins) if each.cost < wins[0].cost + _CLOSE_RACE)
        if runner_up := next((at for at in close if not is_doubtful(plant.study, wins[at])), 0):
            wins.insert(0, wins.pop(runner_up))
        return [*wins, *plain, *losses]


def falls_short(machine: Evidence, rival: Evidence | None = None) -> bool:
    """Whether the `rival`, or else a flawless controller, does the job clearly more often."""
    near, anywhere = (rival.does_job(REPLAY, FREE), rival.jobs_done.mean()) if rival else (1, 1)
    return bool(
        _strays(machine)
        or near > machine.does_job(REPLAY, FREE) + _FEW_SLIPS
        or anywhere > machine.jobs_done.mean() + SLIPS
    )


def _beats(tuned: Evidence, plain: Evidence, share: float) -> bool:
    """Whether tuning has earned its place, at a `share` of the cost in scenarios it never saw."""
    keeps_up = tuned.does_job(REPLAY, FREE) >= plain.does_job(REPLAY, FREE) - SLIPS
    keeps_up &= _strays(tuned) <= _strays(plain)
    cheaper = tuned.cost < share * plain.cost or _strays(tuned) < _strays(plain)
    hopeful = tuned.jobs_done.mean() >= _HOPELESS or tuned.problem.novice  # who is no fallback
    return keeps_up and cheaper and hopeful


def _strays(evidence: Evidence) -> bool:
    """No saving elsewhere makes up for leaving the operator's path."""
    return evidence.keeps("path", "detour", "haste") < 0.5
