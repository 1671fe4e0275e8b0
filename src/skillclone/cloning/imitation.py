"""Plain imitation: the law that best predicts held-out actions, at a price for each rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from skillclone.cloning.laws import fit_model
from skillclone.cloning.predictions import predictions, unexplained
from skillclone.cloning.settings import Settings
from skillclone.cloning.vocabulary import Lesson, Vocabulary
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Step, needed_steps
from skillclone.errors import OptionError
from skillclone.expr.nodes import Expr
from skillclone.fitting.examples import folds
from skillclone.models.model import rule_count

_FEWEST_ROWS = 20  # to hold any out
_EXACT = 2e-4  # errors below this share are rounding
# A line extrapolates and a smooth score recovers from small slips, so the rest must do better.
_HANDICAPS = {"linear": 0.0, "scores": 0.0, "equation": 0.35, "tree": 0.1, "rules": 0.25}
_ABSOLUTE_HANDICAP = 0.3
_PRICE_OF_DOUBLING = 0.05  # the number of rules

LAW_NOTE = "What the operator does"


@dataclass(frozen=True)
class Attempt:
    """One kind of model for some of the actions, with its unexplained share of held-out ones."""

    kind: str
    error: float
    rules: int
    absolute: bool

    @property
    def cost(self) -> float:
        handicap = _HANDICAPS[self.kind] + _ABSOLUTE_HANDICAP * self.absolute
        return float(
            np.log(self.error + _EXACT)
            + handicap
            + _PRICE_OF_DOUBLING * np.log2(max(self.rules, 1))
        )


@dataclass(frozen=True)
class Imitation:
    """`attempts` holds, best first, those for the actions that were hardest to explain."""

    steps: tuple[Step, ...]
    attempts: list[Attempt]

    @property
    def is_exact(self) -> bool:
        return self.attempts[0].error < 10 * _EXACT and self.attempts[0].rules <= 8


def imitate(
    vocabulary: Vocabulary, absolute: Sequence[Expr], delay: int, settings: Settings
) -> Imitation:
    """`absolute` features join the vocabulary's own only if they clearly earn a place."""
    actuators = vocabulary.logs.actuators
    lessons = {False: vocabulary.lesson(delay)}
    if absolute:
        lessons[True] = vocabulary.with_features(absolute).lesson(delay)
    smooth = [index for index, each in enumerate(actuators) if not each.levels]
    groups = [smooth] * bool(smooth) + [
        [index] for index, each in enumerate(actuators) if each.levels
    ]
    laws, rankings = [], []
    for group in groups:
        members = [actuators[index] for index in group]
        narrowed = {
            key: replace(each, actions=each.actions[:, group]) for key, each in lessons.items()
        }
        tries = [
            (kind, key)
            for kind in _kinds(members[0], settings, len(lessons[False].actions))
            for key in narrowed
        ]
        with Parallel(settings.workers, prefer="threads") as parallel:
            attempts = parallel(
                delayed(_attempt)(k, narrowed[key], key, members, settings) for k, key in tries
            )
        rankings.append(sorted(attempts, key=lambda attempt: attempt.cost))
        best = rankings[-1][0]
        model = fit_model(best.kind, narrowed[best.absolute], members, settings)
        laws.append(Law(tuple(each.name for each in members), model, LAW_NOTE))
    steps = needed_steps([*vocabulary.signals, *laws], vocabulary.logs.actions)
    return Imitation(steps, max(rankings, key=lambda ranking: ranking[0].error))


def _kinds(actuator: Actuator, settings: Settings, rows: int) -> list[str]:
    if settings.model == "rules" and not actuator.levels:
        raise OptionError(
            f"Rule lists choose among levels, and {actuator.name!r} is continuous. "
            "Use the tree model, or declare the action discrete."
        )
    if settings.model == "linear":
        return ["scores" if actuator.levels else "linear"]
    if settings.model != "auto":
        return [settings.model]
    if rows < _FEWEST_ROWS:
        return ["scores" if actuator.levels else "linear"]
    if not actuator.levels:
        return ["linear", "equation", "tree"]
    return [
        "scores",
        "rules",
        *(["linear"] if len(actuator.levels) > 2 and not actuator.labels else []),
    ]


def _attempt(
    kind: str, lesson: Lesson, absolute: bool, actuators: list[Actuator], settings: Settings
) -> Attempt:
    names, rows = [each.name for each in actuators], len(lesson.actions)
    fold = folds(lesson.examples.episodes)
    held_out = [fold == each for each in range(3 if rows < 3000 else 1)]
    if rows < _FEWEST_ROWS:
        held_out = [np.ones(rows, dtype=bool)]
    guesses, truths, rules = [], [], 1
    for held in held_out:
        model = fit_model(kind, lesson if held.all() else lesson.rows(~held), actuators, settings)
        guesses.append(predictions(model, names, lesson.rows(held).table, actuators))
        truths.append(lesson.actions[held])
        rules = max(rules, rule_count(model))
    return Attempt(
        kind, unexplained(actuators, np.vstack(guesses), np.vstack(truths)), rules, absolute
    )
