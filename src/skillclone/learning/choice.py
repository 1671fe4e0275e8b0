"""Which candidate to ship: a machine's own law, an imitation, or a tuned one that beats both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillclone.assessment.evidence import Evidence, assess
from skillclone.assessment.verdict import is_doubtful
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
from skillclone.settings import Method, Progress, Settings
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
_CLOSE_RACE = 0.4  # in cost; a sound candidate this near to a doubtful winner is preferred
_CALM = 1 / 3  # of its tolerance; a loop that swings by more is better tuned than recovered
_LOOSE = 0.12  # the share of the actions that a machine leaves unexplained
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
    if settings.needs_plant:
        return chooser.designed() if plant else chooser.local()
    if settings.method == "stages" or chooser.stages_are_plain:
        return chooser.staged()
    if settings.pace == "operator" and (kept := chooser.machine_law()):
        return kept
    return chooser.one_law() if plant and settings.is_free else chooser.imitated()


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
        calm = all(v.miss <= v.tolerance or v.wobble <= _CALM * v.tolerance for v in steered)
        if calm and fits.is_exact and self._holds_up(self._plain):
            return Choice((self._plain,), *accounts.of_imitation(fits.plain), fits.delay)
        return None

    def imitated(self) -> Choice:
        return Choice((self._plain,), *accounts.of_imitation(self.fits.plain), self.fits.delay)

    @property
    def stages_are_plain(self) -> bool:
        """A machine that fits the logs loosely may be a patchwork, which a close model can tell."""
        found = self.fits.procedure
        if not (found and found.decisive):
            return False
        return not (self._can_judge_stages and found.tunable and found.error > _LOOSE)

    def staged(self) -> Choice:
        """Stages that the logs plainly show stand, unless a model that can tell finds them wanting.

        They are then tuned. A single law displaces them only if it does what they still cannot.
        """
        fits, problem = self.fits, self.fits.study.problem
        assert fits.procedure
        found = Choice((self._stages,), *accounts.of_procedure(fits.procedure))
        if not (self.plant and fits.settings.refine and problem.has_aim):
            return found
        evidence = assess(self._stages, self.plant, CHOOSING)
        # One run can be cut into stages that are no procedure.
        refuted = evidence.does_job(REPLAY) < 0.5 and (
            self._can_judge_stages or fits.study.logs.episode_count == 1
        )

        def lapses(tuned: Evidence | None = None) -> bool:
            manner = (tuned.success(REPLAY) if tuned else 1) - evidence.success(REPLAY)
            return manner > _SLIPS or _falls_short(evidence, tuned)

        if not (refuted or (self._can_judge_stages and lapses())):
            return found
        machines = self._candidates("stages") if fits.procedure.tunable else []
        ranked = self._ranked([evidence], machines, lapses)
        # A single law can seem to do a guessed job. And where the logs arrive, but break a
        # requirement, the stages alone hold their way to the goal.
        arrived = all(each.miss <= each.usual_tolerance for each in problem.steered)
        contested = refuted or not (problem.guessed or (problem.novice and arrived))
        if fits.settings.method == "auto" and contested and _falls_short(best := ranked[0]):
            laws = self._credible(self._candidates("auto"), [self._stages])
            ranked = [*self._ranked([best], laws, lambda law: _falls_short(best, law)), *ranked[1:]]
        return found if ranked[0] is evidence else self._of(ranked, beat_imitation=True)

    def local(self) -> Choice:
        study = self.fits.study
        only = unrehearsed(self.fits.vocabulary, self.fits.settings)
        only = self._bounded(
            only.name, only.method, with_modes(only.steps, study.logs, study.modes)
        )
        return Choice((only,), *accounts.of_unrehearsed(only))

    def one_law(self) -> Choice:
        """The tuned law that did best, if it beats the imitations."""
        fits, plant, settings = self.fits, self.plant, self.fits.settings
        assert plant
        baselines, made = [self._plain], self._candidates(settings.method)
        if fits.procedure and not self._is_lagged:
            baselines.append(self._stages)
            made += self._candidates("stages")
        if fits.delay and not self._is_lagged:  # which must earn its place in closed loop
            baselines.append(self._bounded(_PROMPT_IMITATION, "direct", fits.prompt.steps))
        free = settings.method == "auto" and settings.pace == "operator"
        if free and fits.loops and (fits.is_loop or self._is_lagged):
            steps = with_parameters(fits.loops.unlabelled, fits.study.logs)
            made.append(self._bounded("incremental, tuned", "incremental", steps))
        plain = [assess(each, plant, CHOOSING) for each in baselines]
        ranked = self._ranked(plain, self._credible(made, baselines))
        if fits.loops and fits.is_loop and ranked[0].does_job(REPLAY) < 0.5:
            # Nothing else holds up either, so the fault is more likely the model's.
            return Choice((self._loops,), *accounts.of_loops(fits.loops))
        return self._of(ranked, beat_imitation=ranked[0].candidate not in baselines)

    def designed(self) -> Choice:
        """The best of the kind that the user asked for, which no imitation is."""
        ranked = self._ranked([], self._candidates(self.fits.settings.method))
        return self._of(ranked, beat_imitation=False)

    def _of(self, ranked: Sequence[Evidence], *, beat_imitation: bool) -> Choice:
        finalists = tuple(each.candidate for each in ranked)
        delay = self.fits.delay * (finalists[0].name != _PROMPT_IMITATION)
        return Choice(finalists, *accounts.of_rehearsal(ranked, beat_imitation), delay)

    def _candidates(self, method: Method) -> list[Candidate]:
        fits, settings = self.fits, replace(self.fits.settings, method=method)
        assert self.plant
        procedure = None if settings.needs_plant else fits.procedure
        made = candidates_for(
            fits.study,
            self.plant,
            fits.features,
            procedure,
            fits.delay,
            settings,
            fits.names.copy(),
        )
        return [self._bounded(each.name, each.method, each.steps) for each in made]

    def _credible(self, made: list[Candidate], baselines: list[Candidate]) -> list[Candidate]:
        """A weak law can pass in a model that is wrong, or at a job that was misread. There, only
        laws that fit the operator's actions about as well as the `baselines` may be tuned."""
        problem = self.fits.study.problem
        if problem.novice or self._is_close or not (self._is_lagged or problem.guessed):
            return made
        bound = _NEARLY_AS_WELL * min(map(self._error, baselines)) + _ALL_BUT_EXPLAINED
        direct = [each for each in made if each.method == "direct" and self._error(each) <= bound]
        return [each for each in made if each in direct or (each.method != "direct" and direct)]

    def _ranked(
        self,
        baselines: Sequence[Evidence],
        candidates: Sequence[Candidate],
        needed: Callable[[Evidence], bool] = lambda tuned: True,
    ) -> list[Evidence]:
        """Tune the candidates. Those that are `needed` and beat the baselines come before them."""
        plant, study, settings = self.plant, self.fits.study, self.fits.settings
        assert plant and study.identified
        prior = Schedule.prior * (_PRIOR_OF_A_NOVICE if study.problem.novice else 1)
        prior += _PRIOR_FOR_DOUBT * max(_WELL_KNOWN - study.identified.fit, 0)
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
        for each in sorted(tuned, key=_strays):
            won = not plain or (_beats(each, plain[0]) and needed(each))
            (wins if won else losses).append(each)
        close = (at for at, each in enumerate(wins) if each.cost < wins[0].cost + _CLOSE_RACE)
        if sound := next((at for at in close if not is_doubtful(study, wins[at])), 0):
            wins.insert(0, wins.pop(sound))
        return [*wins, *plain, *losses]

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
    def _is_close(self) -> bool:
        """Whether the model is equations that hide next to nothing."""
        identified = self.fits.study.identified
        return bool(identified and not identified.is_lagged and identified.fit >= _ALL_BUT_EXACT)

    @property
    def _can_judge_stages(self) -> bool:
        """Where the job is only guessed, the model must leave no room at all for a contact."""
        study = self.fits.study
        exact = bool(study.identified and min(study.identified.fits, default=0) >= _EXACT)
        return self._is_close and (exact or not study.problem.guessed)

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


def _falls_short(machine: Evidence, rival: Evidence | None = None) -> bool:
    """Whether the `rival`, or else a flawless controller, does the job clearly more often."""
    near, anywhere = (rival.does_job(REPLAY, FREE), rival.jobs_done.mean()) if rival else (1, 1)
    return bool(
        _strays(machine)
        or near > machine.does_job(REPLAY, FREE) + _FEW_SLIPS
        or anywhere > machine.jobs_done.mean() + _SLIPS
    )


def _strays(evidence: Evidence) -> bool:
    """No saving elsewhere makes up for leaving the operator's path."""
    return evidence.keeps_path < 0.5
