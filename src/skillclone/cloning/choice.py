"""Which road to take: recover an exact law, recover a PI loop, rehearse, or only imitate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillclone.cloning import verdicts
from skillclone.cloning.assembly import with_events
from skillclone.cloning.candidates.catalogue import candidates_for
from skillclone.cloning.candidates.local import unrehearsed
from skillclone.cloning.candidates.pace import HASTE
from skillclone.cloning.candidates.senses import filtered_rates, senses_for
from skillclone.cloning.imitation.glance import quick_error
from skillclone.cloning.imitation.loops import telling_loop
from skillclone.cloning.imitation.plain import Imitation, imitate
from skillclone.cloning.imitation.reaction import reaction_delay
from skillclone.cloning.imitation.vocabulary import (
    Vocabulary,
    absolute_features,
    knowledge,
    plain_vocabulary,
)
from skillclone.cloning.settings import Progress, Settings
from skillclone.cloning.survey.study import Study
from skillclone.controllers.steps import Signal
from skillclone.controllers.verdict import Verdict
from skillclone.errors import LogError, OptionError
from skillclone.program.builder import Names
from skillclone.rehearsal.contest import Candidate, Result, contest
from skillclone.rehearsal.stage import Stage

_LOYALTY = {"hold": 0.1, "arrive": 0.1, "build up": 0.5, "mimic": 3.0}
_FINALISTS = 4
_FEW_STATES = 8  # among more, the rates of a model that failed are more likely noise than news
_WELL_KNOWN = 0.93  # a plant model's fit
_NEARLY_EXACT, _ERRATIC = (
    0.03,
    0.95,
)  # the share of the actions that a small tree leaves unexplained


@dataclass(frozen=True)
class Clone:
    """`finalists` are the best few candidates, with plain numbers. The first is the one chosen."""

    finalists: tuple[Candidate, ...]
    verdict: Verdict


def choose(
    seen: Study, features: Sequence[Signal], settings: Settings, names: Names, progress: Progress
) -> Clone:
    """`features` are the user's own."""
    _refuse_the_impossible(seen, settings)
    roads = _Roads(seen, features, settings, names, progress)
    if settings.needs_plant:
        return roads.rehearsed() if seen.task else roads.local()
    if loop := roads.loop():
        return loop
    if not seen.task or settings.asks_for_imitation:
        return roads.imitated()
    return roads.exact() or roads.rehearsed()


def _refuse_the_impossible(seen: Study, settings: Settings) -> None:
    if settings.needs_plant and not seen.task and settings.dynamics != "local":
        raise LogError(f"{seen.obstacle} Use the direct method, or local dynamics.")
    smooth = [actuator.name for actuator in seen.logs.actuators if not actuator.levels]
    if settings.model == "rules" and smooth:
        raise OptionError(
            f"Rule lists choose among levels, and {smooth[0]!r} is continuous. "
            "Use the tree model, or declare the action discrete."
        )


@dataclass
class _Roads:
    seen: Study
    features: Sequence[Signal]
    settings: Settings
    names: Names
    progress: Progress

    def loop(self) -> Clone | None:
        seen = self.seen
        if not self.settings.wants("direct", "linear") or self.settings.formulation != "auto":
            return None
        known = bool(seen.task and seen.found and seen.found.fit > _WELL_KNOWN)
        loop = telling_loop(
            seen.logs, self._plain, self._delay, self.names.copy(), can_rehearse=known
        )
        if loop is None:
            return None
        only = Candidate("incremental", "incremental", loop.steps)
        results = self._rehearse([only])
        # Coupled loops that drift in replay and fail in rehearsal are some other controller.
        if len(loop.loops) > 1 and loop.replay_fit < 0.98 and _passes(results) < 0.5:
            return None
        return Clone((only,), verdicts.of_loop(seen, loop, results))

    def exact(self) -> Clone | None:
        """A machine's law is better recovered than tuned, so long as it does the job."""
        everything = self._plain.with_features(absolute_features(self.seen.logs))
        if self.settings.pace != "operator" or quick_error(everything, self._delay) > _NEARLY_EXACT:
            return None
        imitation, _, results = self._imitation
        return self.imitated() if imitation.is_exact and _passes(results) >= 0.9 else None

    def imitated(self) -> Clone:
        imitation, only, results = self._imitation
        return Clone((only,), verdicts.of_imitation(self.seen, imitation, results, self._delay))

    def local(self) -> Clone:
        only = self._with_events(unrehearsed(self._plain, self.settings))
        return Clone((only,), verdicts.of_unrehearsed(self.seen, only))

    def rehearsed(self) -> Clone:
        seen, settings, delay = self.seen, self.settings, self._delay
        assert seen.found and seen.task
        known = knowledge(seen.task.logs, self.features, settings, names := self.names.copy())
        candidates = candidates_for(
            senses_for(seen.found, seen.task, known, delay, names), delay, settings
        )
        # The less the plant model has earned, the nearer refinement stays to the operator.
        # Feedback on a goal forgives a model's errors; a free swing piles them up.
        holds = seen.task.kind == "hold"
        doubt = (
            min(4 * (_WELL_KNOWN - seen.found.fit), 1) if holds else 30 * (0.99 - seen.found.fit)
        )
        loyalty = _LOYALTY[seen.task.kind] + max(doubt, 0.0)
        if not holds and doubt > 0.6 and settings.method == "auto" and not settings.needs_plant:
            candidates = [each for each in candidates if each.method == "direct"]
        results = self._rehearse(candidates, loyalty if settings.refine else None)
        guessed = seen.task.kind in ("build up", "mimic") and not settings.needs_plant
        if guessed and _passes(results) < 0.3:
            return (
                self.imitated()
            )  # nothing meets the aim read from the logs, so it is likely wrong
        finalists = tuple(self._with_events(each.candidate) for each in results[:_FINALISTS])
        erratic = not seen.logs.goals and quick_error(self._plain, delay, max_leaves=2) > _ERRATIC
        return Clone(finalists, verdicts.of_contest(seen, results, delay, erratic=erratic))

    @cached_property
    def _plain(self) -> Vocabulary:
        seen, settings, names = self.seen, self.settings, self.names.copy()
        plain = plain_vocabulary(
            knowledge(seen.logs, self.features, settings, names), settings, names
        )
        believable = seen.task or len(seen.logs.states) < _FEW_STATES
        rates = (
            filtered_rates(seen.found)
            if seen.found and believable and settings.formulation == "auto"
            else []
        )
        return plain.with_signals(rates).with_features([rate.name for rate in rates])

    @cached_property
    def _delay(self) -> int:
        return reaction_delay(self._plain) if self.settings.formulation == "auto" else 0

    @cached_property
    def _imitation(self) -> tuple[Imitation, Candidate, list[Result]]:
        absolute = absolute_features(self.seen.logs) if self.settings.formulation == "auto" else []
        imitation = imitate(self._plain, absolute, self._delay, self.settings)
        only = Candidate("direct, plain imitation", "direct", imitation.steps)
        return imitation, only, self._rehearse([only])

    @cached_property
    def _stage(self) -> Stage | None:
        seen, settings = self.seen, self.settings
        if not (seen.found and seen.task):
            return None
        return Stage(
            seen.found, seen.task, seen.others, seed=settings.seed, haste=HASTE[settings.pace]
        )

    def _rehearse(
        self, candidates: Sequence[Candidate], loyalty: float | None = None
    ) -> list[Result]:
        if self._stage is None:
            return []
        return contest(
            candidates,
            self._stage,
            loyalty=loyalty,
            seed=self.settings.seed,
            workers=self.settings.workers,
            progress=lambda done: self.progress("Rehearsing the candidates", 0.35 + 0.6 * done),
        )

    def _with_events(self, candidate: Candidate) -> Candidate:
        return replace(candidate, steps=tuple(with_events(candidate.steps, self.seen)))


def _passes(results: Sequence[Result]) -> float:
    """The leader's predicted success at the logged task; 1 if nothing could be rehearsed."""
    return results[0].success["as logged"] if results else 1.0
