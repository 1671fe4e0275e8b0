"""Which candidate to ship: a machine's own law, an imitation, or a tuned one that beats both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skillclone.assessment.evidence import Evidence, assess
from skillclone.controllers.steps import Step, targets_of
from skillclone.controllers.verdict import Contender
from skillclone.errors import LogError, OptionError
from skillclone.fitting.predictions import unexplained_by
from skillclone.learning import accounts
from skillclone.learning.imitations import Imitations
from skillclone.problem.bounds import with_bounds
from skillclone.problem.dynamics import CHOOSING
from skillclone.problem.parameters import settled
from skillclone.problem.study import Study
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import FREE, REPLAY
from skillclone.settings import Progress, Settings
from skillclone.synthesis.catalogue import candidates_for
from skillclone.synthesis.local import unrehearsed
from skillclone.synthesis.restraint import with_modes
from skillclone.synthesis.tunable import with_parameters
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.halving import UNTUNED, Schedule, successive_halving

_IMITATION = "plain imitation"
_PROMPT_IMITATION = f"{_IMITATION}, with no delay"
_SLIPS = 0.25  # the share of replays in which a clone may fail where the operator did not
_FEW_SLIPS = 0.05
_HOPELESS = 0.1  # a share of successes below which the problem or the model must be wrong
_WELL_KNOWN, _PRIOR_FOR_DOUBT = 0.93, 4.0  # a model's fit, and the prior for each unit it lacks
_ALL_BUT_EXACT = 0.97  # the fit of a model in which even a guessed job may be tuned for
_EXACT = 0.99  # the fit of each state
_PRIOR_OF_A_NOVICE = 0.2  # of the usual one
_NEARLY_AS_WELL, _ALL_BUT_EXPLAINED = 1.5, 0.05  # a factor and a margin on an error in the actions


@dataclass(frozen=True)
class Choice:
    """`finalists` have plain numbers, and the first is the one chosen.

    `reasons` say why, and `delay` is the operator's reaction delay that it leaves out, in rows.
    """

    finalists: tuple[Candidate, ...]
    reasons: tuple[str, ...]
    contenders: tuple[Contender, ...]
    delay: int = 0


def choose(fits: Imitations, plant: LearnedPlant | None, progress: Progress) -> Choice:
    """`plant` is None if there is no model to rehearse in."""
    study, settings, chooser = fits.study, fits.settings, _Chooser(fits, plant, progress)
    _refuse_the_impossible(study, settings)
    if settings.method == "stages" or chooser.stages_are_beyond_rehearsal:
        return chooser.staged()
    if settings.needs_plant:
        return chooser.tuned([]) if plant else chooser.local()
    if settings.pace == "operator" and (kept := chooser.machine_law()):
        return kept
    if plant is None or not settings.is_free:
        return chooser.imitated()
    return chooser.tuned(chooser.baselines())


def _refuse_the_impossible(study: Study, settings: Settings) -> None:
    if settings.needs_plant and study.obstacle and settings.dynamics != "local":
        raise LogError(f"{study.obstacle} Use the direct method, or local dynamics.")
    smooth = [actuator.name for actuator in study.logs.actuators if not actuator.levels]
    if settings.model == "rules" and smooth:
        raise OptionError(
            f"Rule lists choose among levels, and {smooth[0]!r} is continuous. "
            "Use the tree model, or declare the action discrete."
        )


@dataclass
class _Chooser:
    fits: Imitations
    plant: LearnedPlant | None
    progress: Progress

    def machine_law(self) -> Choice | None:
        """A machine's law is better recovered than tuned, so long as it holds up in replay."""
        fits = self.fits
        if fits.loops and fits.is_loop and self._holds_up(loops := self._loops):
            return Choice((loops,), *accounts.of_loops(fits.loops))
        steered = fits.study.problem.steered
        calm = all(v.miss <= v.tolerance or v.wobble <= v.tolerance / 3 for v in steered)
        if calm and fits.is_exact and self._holds_up(self._plain):
            return Choice((self._plain,), *accounts.of_imitation(fits.plain), fits.delay)
        return None

    @property
    def stages_are_beyond_rehearsal(self) -> bool:
        """Whether the logs plainly show stages, and rehearsal is too unsure to overrule them."""
        study, identified = self.fits.study, self.fits.study.identified
        if not (self._stages_are_plain and self.plant and identified):
            return self._stages_are_plain
        if not (study.problem.guessed or identified.is_lagged) and identified.fit >= _ALL_BUT_EXACT:
            return False
        # One run can be cut into stages that are no procedure, and an exact model hides no contact.
        exact = min(identified.fits) >= _EXACT and not identified.is_lagged
        refutable = study.problem.has_aim and (exact or study.logs.episode_count == 1)
        return not (refutable and assess(self._stages, self.plant, CHOOSING).does_job(REPLAY) < 0.5)

    def imitated(self) -> Choice:
        return Choice((self._plain,), *accounts.of_imitation(self.fits.plain), self.fits.delay)

    def staged(self) -> Choice:
        assert self.fits.procedure
        return Choice((self._stages,), *accounts.of_procedure(self.fits.procedure))

    def local(self) -> Choice:
        study = self.fits.study
        only = unrehearsed(self.fits.vocabulary, self.fits.settings)
        only = self._bounded(
            only.name, only.method, with_modes(only.steps, study.logs, study.modes)
        )
        return Choice((only,), *accounts.of_unrehearsed(only))

    def baselines(self) -> list[Candidate]:
        """The imitations that a tuned candidate must beat."""
        fits = self.fits
        if self._stages_are_plain:
            return [self._stages]
        if self._is_lagged:
            return [self._plain]
        baselines = [self._plain, *([self._stages] if fits.procedure else [])]
        if fits.delay:  # which must earn its place in closed loop
            prompt = fits.prompt.steps
            baselines.append(self._bounded(_PROMPT_IMITATION, "direct", prompt))
        return baselines

    def tuned(self, baselines: list[Candidate]) -> Choice:
        fits, plant = self.fits, self.plant
        study, settings = fits.study, fits.settings
        assert plant and study.identified
        doubt = _PRIOR_FOR_DOUBT * max(_WELL_KNOWN - study.identified.fit, 0)
        schedule = (
            Schedule(
                prior=Schedule.prior * (_PRIOR_OF_A_NOVICE if study.problem.novice else 1) + doubt
            )
            if settings.refine
            else UNTUNED
        )
        tuned = successive_halving(
            self._tunable(baselines),
            plant,
            schedule,
            seed=settings.seed,
            workers=settings.workers,
            progress=lambda done: self.progress("Rehearsing the candidates", 0.35 + 0.6 * done),
        )
        ranked = sorted(
            (Evidence(each.result(), plant.problem, plant.kinds, each.runs) for each in tuned),
            key=_strays,
        )
        plain = sorted(
            (assess(each, plant, CHOOSING) for each in baselines),
            key=lambda e: (_strays(e), e.cost),
        )
        wins = [each for each in ranked if not plain or _beats(each, plain[0])]
        if plain and self._stages_are_plain:
            wins = [each for each in wins if _is_needed(each, plain[0])]
        ranked = [*wins, *plain, *(e for e in ranked if all(e is not w for w in wins))]
        if baselines and fits.loops and fits.is_loop and ranked[0].does_job(REPLAY) < 0.5:
            # Nothing else holds up either, so the fault is more likely the model's.
            return Choice((self._loops,), *accounts.of_loops(fits.loops))
        finalists = tuple(each.candidate for each in ranked)
        delay = fits.delay * (finalists[0].name != _PROMPT_IMITATION)
        return Choice(finalists, *accounts.of_rehearsal(ranked, bool(wins and plain)), delay)

    def _tunable(self, baselines: Sequence[Candidate]) -> list[Candidate]:
        fits, study = self.fits, self.fits.study
        assert self.plant
        names = fits.names.copy()
        made = candidates_for(study, self.plant, fits.features, fits.delay, fits.settings, names)
        made = [self._bounded(each.name, each.method, each.steps) for each in made]
        if not baselines:
            return made
        fitted = [each for each in baselines if each.method == "stages" and not self._is_lagged]
        if (
            fits.settings.method == "auto"
            and fits.settings.pace == "operator"
            and fits.loops
            and (fits.is_loop or self._is_lagged)
        ):
            fitted.append(self._bounded("incremental", "incremental", fits.loops.unlabelled))
        for each in fitted:
            steps = with_parameters(each.steps, study.logs)
            made.append(Candidate(f"{each.name}, tuned", each.method, steps))
        arrived = all(each.miss <= each.usual_tolerance for each in study.problem.steered)
        if study.problem.novice and arrived and self._stages_are_plain:
            # The logs only break a requirement, and the stages alone hold their way to the goal.
            return [each for each in made if each.method == "stages"]
        assert study.identified
        if study.problem.novice or not (
            self._is_lagged or (study.problem.guessed and study.identified.fit < _ALL_BUT_EXACT)
        ):
            return made
        # A weak law can pass in a model that is wrong, or at a job that was misread.
        bound = _NEARLY_AS_WELL * min(map(self._error, baselines)) + _ALL_BUT_EXPLAINED
        direct = [each for each in made if each.method == "direct" and self._error(each) <= bound]
        return [each for each in made if each in direct or (each.method != "direct" and direct)]

    @cached_property
    def _plain(self) -> Candidate:
        return self._bounded(_IMITATION, "direct", self.fits.plain.steps)

    @cached_property
    def _stages(self) -> Candidate:
        assert self.fits.procedure
        return self._bounded("stages", "stages", self.fits.procedure.steps)

    @cached_property
    def _loops(self) -> Candidate:
        assert self.fits.loops
        return self._bounded("incremental", "incremental", self.fits.loops.steps)

    @property
    def _is_lagged(self) -> bool:
        """Whether the model only stands in for equations that could not be found."""
        identified = self.fits.study.identified
        return bool(identified and identified.is_lagged)

    @property
    def _stages_are_plain(self) -> bool:
        return bool(self.fits.procedure and self.fits.procedure.decisive)

    def _bounded(self, name: str, method: str, steps: Sequence[Step]) -> Candidate:
        study, names = self.fits.study, Names([*self.fits.study.logs.table, *targets_of(steps)])
        tests = study.specification.requirements
        return Candidate(name, method, with_bounds(steps, tests, study.logs.actuators, names))

    def _error(self, candidate: Candidate) -> float:
        logs = self.fits.study.logs
        return unexplained_by(settled(candidate.steps, logs.actions), logs)

    def _holds_up(self, candidate: Candidate) -> bool:
        findings = assess(candidate, self.plant, CHOOSING).findings() if self.plant else ()
        stated = self.fits.study.problem.conditions
        needed = (
            1.0 if f.requirement.subject in stated else f.operator_met - _SLIPS for f in findings
        )
        return all(each.met >= share for each, share in zip(findings, needed, strict=True))


def _beats(tuned: Evidence, plain: Evidence) -> bool:
    """Whether tuning has earned its place, in scenarios that it never saw."""
    keeps_up = tuned.does_job(REPLAY, FREE) >= plain.does_job(REPLAY, FREE) - _SLIPS
    keeps_up &= _strays(tuned) <= _strays(plain)
    cheaper = tuned.cost < plain.cost or _strays(tuned) < _strays(plain)
    hopeful = tuned.jobs_done.mean() >= _HOPELESS or tuned.problem.novice  # who is no fallback
    return keeps_up and cheaper and hopeful


def _is_needed(tuned: Evidence, procedure: Evidence) -> bool:
    """A procedure that the logs plainly show is given up only where it falls short."""
    return bool(
        _strays(procedure)
        or tuned.does_job(REPLAY, FREE) > procedure.does_job(REPLAY, FREE) + _FEW_SLIPS
        or tuned.jobs_done.mean() > procedure.jobs_done.mean() + _SLIPS
    )


def _strays(evidence: Evidence) -> bool:
    """No saving elsewhere makes up for leaving the operator's path."""
    return evidence.keeps_path < 0.5
