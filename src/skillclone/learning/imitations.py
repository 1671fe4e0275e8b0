"""The clones that need no plant model, each fitted only if it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillclone.controllers.steps import Signal, Step, needed_steps, targets_of
from skillclone.expr.nodes import Expr
from skillclone.fitting.predictions import run_steps
from skillclone.imitation.loops import Loops, fit_loops
from skillclone.imitation.plain import Imitation, imitate
from skillclone.imitation.probes import quick_error, tells_of_a_loop
from skillclone.imitation.rates import filtered_rates, input_rates
from skillclone.imitation.reaction import reaction_delay
from skillclone.imitation.vocabulary import (
    Vocabulary,
    absolute_features,
    knowledge,
    plain_vocabulary,
)
from skillclone.problem.bounds import with_bounds
from skillclone.problem.study import Study
from skillclone.program.builder import Names
from skillclone.settings import Settings
from skillclone.stages import Procedure, learn_procedure
from skillclone.tuning.candidate import Candidate

_NEARLY_EXACT = 0.03  # the share of the actions that a small tree leaves unexplained
_WHITE = 0.2  # the correlation of each error with the last
_MOST_STAGE_COLUMNS = 40


@dataclass(frozen=True)
class Imitations:
    """`features` are the user's own."""

    study: Study
    features: Sequence[Signal]
    settings: Settings
    names: Names

    def bounded(self, name: str, method: str, steps: Sequence[Step]) -> Candidate:
        """The steps as a candidate that keeps to the user's bounds on the actions."""
        logs, tests = self.study.logs, self.study.specification.requirements
        names = Names([*logs.table, *targets_of(steps)])
        return Candidate(name, method, with_bounds(steps, tests, logs.actuators, names))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        study, settings, names = self.study, self.settings, self.names.copy()
        known = knowledge(study.logs, self.features, settings, names)
        plain = plain_vocabulary(known, settings, names)
        if settings.formulation != "auto":
            return plain
        rates = filtered_rates(study.identified) if study.identified else []
        rates += input_rates(study.logs, names)
        return plain.with_signals(rates).with_features([rate.name for rate in rates])

    @cached_property
    def delay(self) -> int:
        """The operator's reaction delay, in rows."""
        return reaction_delay(self.vocabulary) if self.settings.formulation == "auto" else 0

    @cached_property
    def plain(self) -> Imitation:
        return imitate(self.vocabulary, self._absolute, self.delay, self.settings)

    @cached_property
    def prompt(self) -> Imitation:
        """The same kind of imitation, of an operator who is taken to react at once."""
        return imitate(self.vocabulary, self._absolute, 0, self.settings, like=self.plain)

    @property
    def _absolute(self) -> list[Expr]:
        return absolute_features(self.study.logs) if self.settings.formulation == "auto" else []

    @cached_property
    def is_exact(self) -> bool:
        """Whether the operator is a machine that follows a small law."""
        everything = self.vocabulary.with_features(absolute_features(self.study.logs))
        return quick_error(everything, self.delay) <= _NEARLY_EXACT and self.plain.is_exact

    @cached_property
    def is_whole(self) -> bool:
        """Whether the plain imitation leaves only white tremor, and so is the operator's law."""
        logs = self.study.logs
        given = run_steps(self.plain.steps, logs.table, logs.edges, logs.actuators)
        errors = [given[name] - logs.table[name] for name in logs.actions]
        white = all(each[1:] @ each[:-1] <= _WHITE * each @ each for each in errors)
        return white and not self.delay

    @cached_property
    def loops(self) -> Loops | None:
        """A PI law for each action, however well or badly that fits."""
        if not self.settings.wants("direct", "linear") or self.settings.formulation != "auto":
            return None
        return fit_loops(self.study.logs, self.names.copy())

    @cached_property
    def is_loop(self) -> bool:
        """Whether those laws tell the logs better than any without integral action."""
        modelled = not self.study.obstacle
        loops, vocabulary = self.loops, self.vocabulary
        return loops is not None and tells_of_a_loop(
            loops, vocabulary, self.delay, modelled=modelled
        )

    @cached_property
    def procedure(self) -> Procedure | None:
        """A state machine, unless one law does the job and none was asked for."""
        study, settings, names = self.study, self.settings, self.names.copy()
        asked = settings.method == "stages"
        if not (asked or (settings.method == settings.model == "auto" and settings.is_free)):
            return None
        idle = study.screening.idle
        states = [*study.logs.states, *idle[: _MOST_STAGE_COLUMNS - len(study.logs.states)]]
        logs = replace(study.logs, states=tuple(n for n in study.logs.table if n in states))
        logs = logs.without([each.name for each in study.memories])
        known = knowledge(logs, self.features, settings, names)
        found = learn_procedure(known.logs, names, features=known.features, insist=asked)
        return found and replace(
            found, steps=needed_steps([*known.signals, *found.steps], logs.actions)
        )
