"""Tuning candidates in the learned plant, and ranking them against the imitations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from skillclone.assessment.evidence import Evidence, assess
from skillclone.assessment.verdict import is_doubtful
from skillclone.learning.imitations import Imitations
from skillclone.learning.reliance import Reliance
from skillclone.problem.dynamics import CHOOSING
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
_PRIOR_OF_A_NOVICE = 0.2  # of the usual one


@dataclass(frozen=True)
class Comparison:
    fits: Imitations
    plant: LearnedPlant
    progress: Progress

    @property
    def reliance(self) -> Reliance:
        return Reliance(self.fits)

    def evidence(self, candidate: Candidate) -> Evidence:
        return assess(candidate, self.plant, CHOOSING)

    def candidates(self, method: Method) -> list[Candidate]:
        fits, settings = self.fits, replace(self.fits.settings, method=method)
        procedure, names = None if settings.needs_plant else fits.procedure, fits.names.copy()
        made = candidates_for(self.plant, fits.features, procedure, fits.delay, settings, names)
        return [fits.bounded(each.name, each.method, each.steps) for each in made]

    def ranked(
        self,
        baselines: Sequence[Evidence],
        candidates: Sequence[Candidate],
        needed: Callable[[Evidence], bool] = lambda tuned: True,
    ) -> list[Evidence]:
        """Tune the candidates. Those that are `needed` and beat the baselines come before them."""
        plant, settings, reliance = self.plant, self.fits.settings, self.reliance
        prior = Schedule.prior * (_PRIOR_OF_A_NOVICE if plant.problem.novice else 1)
        prior += _PRIOR_FOR_DOUBT * max(_WELL_KNOWN - reliance.model.fit, 0)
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
        share = _CLEARLY_CHEAPER if reliance.is_unsure else 1.0
        for each in sorted(tuned, key=_strays):
            won = not plain or (_beats(each, plain[0], share) and needed(each))
            sound = won and reliance.confirms(each) and not reliance.reverses(each.candidate)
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
