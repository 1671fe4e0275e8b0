"""Which road to take: recover an exact law, recover a PI loop, rehearse, or only imitate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillclone.cloning import verdicts
from skillclone.cloning.assembly import with_events
from skillclone.cloning.candidates import candidates_for
from skillclone.cloning.glance import is_running_plant, quick_error, static_fits
from skillclone.cloning.imitation import imitate
from skillclone.cloning.incremental import Incremental, fit_incremental
from skillclone.cloning.local import unrehearsed
from skillclone.cloning.pace import HASTE
from skillclone.cloning.reaction import reaction_delay
from skillclone.cloning.senses import filtered_rates, senses_for
from skillclone.cloning.settings import Progress, Settings
from skillclone.cloning.study import Study
from skillclone.cloning.vocabulary import Vocabulary, absolute_features, knowledge, plain_vocabulary
from skillclone.controllers.steps import Signal, Step
from skillclone.controllers.verdict import Verdict
from skillclone.errors import LogError, OptionError
from skillclone.program.builder import Names
from skillclone.rehearsal.contest import Candidate, Result, contest
from skillclone.rehearsal.stage import Stage

_LOYALTY = {"hold": 0.1, "arrive": 0.1, "build up": 0.5, "mimic": 3.0}
_FINALISTS = 4
_FEW_STATES = 8  # among more, the rates of a model that failed are more likely noise than news
_REGULAR, _MACHINE_LIKE = 0.6, 0.9  # the share of an action's steps that a PI law explains
_WELL_KNOWN = 0.93  # a plant model's fit
_ERRATIC = 0.95  # the share of the actions that a small tree leaves unexplained
_EXACTLY_STATIC = 0.9999


@dataclass(frozen=True)
class Clone:
    """`finalists` are the best few candidates, with plain numbers. The first is the one chosen."""

    finalists: tuple[Candidate, ...]
    verdict: Verdict

    @property
    def method(self) -> str:
        return self.finalists[0].method

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.finalists[0].steps


def choose(
    seen: Study, features: Sequence[Signal], settings: Settings, names: Names, progress: Progress
) -> Clone:
    """`features` are the user's own."""
    if settings.needs_plant and not seen.task and settings.dynamics != "local":
        raise LogError(f"{seen.obstacle} Use the direct method, or local dynamics.")
    smooth = [actuator.name for actuator in seen.logs.actuators if not actuator.levels]
    if settings.model == "rules" and smooth:
        raise OptionError(
            f"Rule lists choose among levels, and {smooth[0]!r} is continuous. "
            "Use the tree model, or declare the action discrete."
        )
    plain = _plain(seen, features, settings, names.copy())
    if settings.dynamics == "local" and not seen.task:
        only = unrehearsed(plain, settings)
        only = replace(only, steps=tuple(with_events(only.steps, seen)))
        return Clone((only,), verdicts.of_unrehearsed(seen, only))
    delay = reaction_delay(plain) if settings.formulation == "auto" else 0
    stage = None
    if seen.found and seen.task:
        stage = Stage(
            seen.found, seen.task, seen.others, seed=settings.seed, haste=HASTE[settings.pace]
        )

    def rehearse(candidates: Sequence[Candidate], loyalty: float | None = None) -> list[Result]:
        if stage is None:
            return []
        return contest(
            candidates,
            stage,
            loyalty=loyalty,
            seed=settings.seed,
            workers=settings.workers,
            progress=lambda done: progress("Rehearsing the candidates", 0.35 + 0.6 * done),
        )

    def imitated() -> tuple[Clone, bool]:
        """The best imitation, and whether it is exact and does the job."""
        absolute = absolute_features(seen.logs) if settings.formulation == "auto" else []
        imitation = imitate(plain, absolute, delay, settings)
        only = Candidate("direct, plain imitation", "direct", imitation.steps)
        results = rehearse([only])
        works = all(result.success["as logged"] >= 0.9 for result in results)
        verdict = verdicts.of_imitation(seen, imitation, results, delay)
        return Clone((only,), verdict), imitation.is_exact and works

    if not settings.needs_plant:
        if (loop := _running_loop(seen, plain, delay, settings, names.copy())) is not None:
            only = Candidate("incremental", "incremental", loop.steps)
            results = rehearse([only])
            # Coupled loops that drift in replay and fail in rehearsal are some other controller.
            failing = results and results[0].success["as logged"] < 0.5 and loop.replay_fit < 0.98
            if not (failing and len(loop.loops) > 1):
                return Clone((only,), verdicts.of_loop(seen, loop, results))
        asked = settings.formulation != "auto" or not settings.refine or settings.m is not None
        if stage is None or asked:
            return imitated()[0]
        if settings.pace == "operator" and _may_be_exact(plain, delay):
            clone, is_the_law = imitated()
            if is_the_law:
                return clone

    assert seen.found and seen.task
    known = knowledge(seen.task.logs, features, settings, names)
    candidates = candidates_for(
        senses_for(seen.found, seen.task, known, delay, names), delay, settings
    )
    # The less the plant model has earned, the nearer refinement stays to the operator.
    loyalty = _LOYALTY[seen.task.kind] + 4 * max(0.0, _WELL_KNOWN - seen.found.fit)
    results = rehearse(candidates, loyalty if settings.refine else None)
    loose = seen.task.kind in ("build up", "mimic")
    if loose and not settings.needs_plant and results[0].success["as logged"] < 0.3:
        # Nothing meets the aim that was guessed from the logs, so the guess is likely wrong.
        return imitated()[0]
    best = [result.candidate for result in results[:_FINALISTS]]
    finalists = tuple(replace(each, steps=tuple(with_events(each.steps, seen))) for each in best)
    # Without a stated goal, the aim was read from the logs, and erratic ones may have had none.
    erratic = not seen.logs.goals and quick_error(plain, delay, max_leaves=2) > _ERRATIC
    return Clone(finalists, verdicts.of_contest(seen, results, delay, erratic=erratic))


def _plain(seen: Study, features: Sequence[Signal], settings: Settings, names: Names) -> Vocabulary:
    vocabulary = plain_vocabulary(knowledge(seen.logs, features, settings, names), settings, names)
    if (
        seen.found
        and settings.formulation == "auto"
        and (seen.task or len(seen.logs.states) < _FEW_STATES)
    ):
        rates = filtered_rates(seen.found)
        return vocabulary.with_signals(rates).with_features([rate.name for rate in rates])
    return vocabulary


def _may_be_exact(plain: Vocabulary, delay: int) -> bool:
    """A quick look for a machine at the controls, whose law is better recovered than tuned."""
    return quick_error(plain.with_features(absolute_features(plain.logs)), delay) < 0.03


def _running_loop(
    seen: Study, plain: Vocabulary, delay: int, settings: Settings, names: Names
) -> Incremental | None:
    """The PI-like law, if it tells the logs better than any law without integral action."""
    logs = seen.logs
    if not settings.wants("direct", "linear") or settings.formulation != "auto":
        return None
    loop = fit_incremental(logs, logs.time_unit, names)
    if loop is None:
        return None
    static_fit, static_step_fit = static_fits(plain, delay)
    if static_fit > _EXACTLY_STATIC:
        return None
    if not is_running_plant(logs):
        # What a static law leaves of the action itself is the integral's work.
        integrates = 1 - loop.replay_fit < 0.5 * (1 - static_fit)
        return loop if loop.step_fit > _MACHINE_LIKE and integrates else None
    if loop.step_fit < _REGULAR and loop.replay_fit < 0.5:
        # It may be a person. Then a law that drifts is the last resort.
        if static_fit > 0.5 or (seen.task and seen.found and seen.found.fit > _WELL_KNOWN):
            return None
        return loop
    return loop if 1 - loop.step_fit < 0.97 * (1 - static_step_fit) else None
