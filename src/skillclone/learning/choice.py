"""Which candidate to ship: a machine's own law, an imitation, or a tuned one that beats both."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillclone.assessment.evidence import Evidence
from skillclone.controllers.verdict import Contender
from skillclone.errors import LogError, OptionError
from skillclone.learning import accounts
from skillclone.learning.comparison import SLIPS, Comparison, falls_short
from skillclone.learning.imitations import Imitations
from skillclone.problem.study import Study
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import REPLAY
from skillclone.settings import Progress, Settings
from skillclone.stages import Procedure
from skillclone.synthesis.local import unrehearsed
from skillclone.synthesis.restraint import with_modes
from skillclone.synthesis.tunable import with_parameters
from skillclone.tuning.candidate import Candidate

_IMITATION = "plain imitation"
_PROMPT_IMITATION = f"{_IMITATION}, with no delay"
_CALM = 1 / 3  # of its tolerance; a loop that swings by more is better tuned than recovered
_LOOSE = 0.12  # the share of the actions that a machine leaves unexplained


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
    settings = fits.settings
    comparison = Comparison(fits, plant, progress) if plant else None
    _refuse_the_impossible(fits.study, settings)
    if settings.needs_plant:  # and so no imitation will do
        if not comparison:
            return _local(fits)
        return _best(fits, comparison.ranked([], comparison.candidates(settings.method)), [])
    if (found := fits.procedure) and (settings.method == "stages" or _is_plain(found, comparison)):
        return _staged(fits, found, comparison)
    if settings.pace == "operator" and (recovered := _recovered(fits, comparison)):
        return recovered
    if comparison and settings.is_free and comparison.reliance.can_choose:
        return _one_law(fits, comparison)
    return _closest(fits)


def _refuse_the_impossible(study: Study, settings: Settings) -> None:
    if settings.needs_plant and study.obstacle and settings.dynamics != "local":
        raise LogError(f"{study.obstacle} Use the direct method, or local dynamics.")
    smooth = [actuator.name for actuator in study.logs.actuators if not actuator.levels]
    if settings.model == "rules" and smooth:
        raise OptionError(
            f"Rule lists choose among levels, and {smooth[0]!r} is continuous. "
            "Use the tree model, or declare the action discrete."
        )


def _recovered(fits: Imitations, comparison: Comparison | None) -> Choice | None:
    """A machine's law is better recovered than tuned, so long as it holds up in replay."""
    problem = fits.study.problem

    def holds_up(choice: Choice) -> bool:
        findings = comparison.evidence(choice.finalists[0]).findings() if comparison else ()
        return all(
            f.met >= (1 if f.requirement.subject in problem.conditions else f.operator_met - SLIPS)
            for f in findings
        )

    if fits.is_loop and holds_up(loops := _loops(fits)):
        return loops
    calm = all(v.miss <= v.tolerance or v.wobble <= _CALM * v.tolerance for v in problem.steered)
    return exact if calm and fits.is_exact and holds_up(exact := _imitated(fits)) else None


def _is_plain(found: Procedure, comparison: Comparison | None) -> bool:
    """A machine that fits the logs loosely may be a patchwork, which a close model can tell."""
    loose = found.tunable and found.error > _LOOSE
    return found.decisive and not (loose and comparison and comparison.reliance.can_judge_stages)


def _staged(fits: Imitations, procedure: Procedure, comparison: Comparison | None) -> Choice:
    """Stages that the logs plainly show stand, unless a model that can tell finds them wanting.

    They are then tuned. A single law displaces them only if it does what they still cannot.
    """
    problem, settings = fits.study.problem, fits.settings
    (machine,) = (untouched := _as_found(fits, procedure)).finalists
    if not (comparison and settings.refine and problem.has_aim):
        return untouched
    found, judged = comparison.evidence(machine), comparison.reliance.can_judge_stages
    # One run can be cut into stages that are no procedure.
    refuted = found.does_job(REPLAY) < 0.5 and (judged or fits.study.logs.episode_count == 1)

    def lapses(tuned: Evidence | None = None) -> bool:
        manner = (tuned.success(REPLAY) if tuned else 1) - found.success(REPLAY)
        return manner > SLIPS or falls_short(found, tuned) or settings.pace != "operator"

    if not (refuted or (judged and lapses())):
        return untouched
    machines = comparison.candidates("stages") if procedure.tunable else []
    best, *rest = comparison.ranked([found], machines, lapses)
    # A single law can seem to do a guessed job. And where the logs arrive, but break a
    # requirement, the stages alone hold their way to the goal.
    arrived = all(each.miss <= each.usual_tolerance for each in problem.steered)
    contested = refuted or not (problem.guessed or (problem.novice and arrived))
    ranked = [best]
    if settings.method == "auto" and contested and falls_short(best):
        laws = comparison.reliance.credible(comparison.candidates("auto"), [machine])
        ranked = comparison.ranked([best], laws, lambda law: falls_short(best, law))
    return untouched if ranked[0] is found else _best(fits, [*ranked, *rest], [machine])


def _one_law(fits: Imitations, comparison: Comparison) -> Choice:
    """The tuned candidate that did best, if it beats the imitations."""
    settings, lagged = fits.settings, comparison.reliance.model.is_lagged
    baselines, made = [*_imitated(fits).finalists], comparison.candidates(settings.method)
    if fits.procedure and not lagged:
        baselines += _as_found(fits, fits.procedure).finalists
        made += comparison.candidates("stages")
    if fits.delay and not lagged:  # which must earn its place in closed loop
        baselines.append(fits.bounded(_PROMPT_IMITATION, "direct", fits.prompt.steps))
    free = settings.method == "auto" and settings.pace == "operator"
    if free and fits.loops and (fits.is_loop or lagged):
        steps = with_parameters(fits.loops.unlabelled, fits.study.logs)
        made.append(fits.bounded("incremental, tuned", "incremental", steps))
    plain = [comparison.evidence(each) for each in baselines]
    ranked = comparison.ranked(plain, comparison.reliance.credible(made, baselines))
    if fits.is_loop and ranked[0].does_job(REPLAY) < 0.5:
        return _loops(fits)  # nothing else holds up either, so the model is likelier at fault
    if not comparison.reliance.confirms(ranked[0]):
        return _closest(fits)
    return _best(fits, ranked, baselines)


def _best(fits: Imitations, ranked: Sequence[Evidence], baselines: Sequence[Candidate]) -> Choice:
    finalists = tuple(each.candidate for each in ranked)
    account = accounts.of_rehearsal(ranked, [] if finalists[0] in baselines else baselines)
    return Choice(finalists, *account, fits.delay * (finalists[0].name != _PROMPT_IMITATION))


def _closest(fits: Imitations) -> Choice:
    """Where rehearsal cannot choose, whichever tells the logs better."""
    if (found := fits.procedure) and found.error < fits.plain.attempts[0].error:
        return _as_found(fits, found)
    return _imitated(fits)


def _as_found(fits: Imitations, procedure: Procedure) -> Choice:
    machine = fits.bounded("stages", "stages", procedure.steps)
    return Choice((machine,), *accounts.of_procedure(procedure))


def _imitated(fits: Imitations) -> Choice:
    plain = fits.bounded(_IMITATION, "direct", fits.plain.steps)
    return Choice((plain,), *accounts.of_imitation(fits.plain), fits.delay)


def _loops(fits: Imitations) -> Choice:
    assert fits.loops
    loops = fits.bounded("incremental", "incremental", fits.loops.steps)
    return Choice((loops,), *accounts.of_loops(fits.loops))


def _local(fits: Imitations) -> Choice:
    only = unrehearsed(fits.vocabulary, fits.settings)
    steps = with_modes(only.steps, fits.study.logs, fits.study.modes)
    return Choice((fits.bounded(only.name, only.method, steps),), *accounts.of_unrehearsed(only))
