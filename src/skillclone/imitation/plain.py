"""Plain imitation: the law that best predicts held-out actions, at a price for each rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from skillclone.arrays import Mask
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Step, needed_steps
from skillclone.expr.nodes import Expr
from skillclone.fitting.examples import folds
from skillclone.fitting.network import fit_network
from skillclone.fitting.predictions import predictions, unexplained
from skillclone.imitation.laws import fit_model
from skillclone.imitation.vocabulary import TrainingSet, Vocabulary
from skillclone.models.model import Model, rule_count
from skillclone.settings import Settings

_FEWEST_ROWS = 20  # to hold any out
_OBLIQUE = "oblique tree"
# Only on a problem this large, and this poorly explained, is an oblique tree worth its time,
_MANY_FEATURES, _MANY_ROWS, _POOR = 8, 500, 0.01
_NETWORK_SHARE = 0.7  # and only if a network leaves less than this share of that error
_NEARLY_EXACT = 0.1
_LAWFUL, _FEW_RULES = 2e-3, 8  # the error and the size of a machine's own law
_ROWS_FOR_ONE_FOLD = 3000  # from which one fold says enough
_TRIAL_EFFORT = 0.6  # that the folds share, of the time of the final fit
_EXACT = 2e-4  # errors below this share are rounding
# A line extrapolates and a smooth score recovers from small slips, so the rest must do better.
_HANDICAPS = {"linear": 0.0, "scores": 0.0, "equation": 0.35, "tree": 0.1, "rules": 0.25}
_HANDICAPS[_OBLIQUE] = 0.1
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
    """`rankings` holds the attempts for each group of actions, best first."""

    steps: tuple[Step, ...]
    rankings: list[list[Attempt]]

    @property
    def attempts(self) -> list[Attempt]:
        """Those for the actions that were hardest to explain."""
        return max(self.rankings, key=lambda ranking: ranking[0].error)

    @property
    def is_exact(self) -> bool:
        return self.attempts[0].error < _LAWFUL and self.attempts[0].rules <= _FEW_RULES


def imitate(
    vocabulary: Vocabulary,
    absolute: Sequence[Expr],
    delay: int,
    settings: Settings,
    like: Imitation | None = None,
) -> Imitation:
    """`absolute` features join the vocabulary's own only if they clearly earn a place.

    With `like`, its kinds of model are fitted again, and no others are tried.
    """
    actuators = vocabulary.logs.actuators
    trainings = {False: vocabulary.training_set(delay)}
    if absolute:
        trainings[True] = vocabulary.with_features(absolute).training_set(delay)
    smooth = [index for index, each in enumerate(actuators) if not each.levels]
    groups = [smooth] * bool(smooth) + [
        [index] for index, each in enumerate(actuators) if each.levels
    ]
    laws, rankings = [], []
    for number, group in enumerate(groups):
        members = [actuators[index] for index in group]
        narrowed = {
            key: replace(each, actions=each.actions[:, group]) for key, each in trainings.items()
        }
        rankings.append(like.rankings[number] if like else _ranking(narrowed, members, settings))
        best = rankings[-1][0]
        model = fit_model(best.kind, narrowed[best.absolute], members, settings)
        if best.kind == "scores" and settings.model == "auto":
            model = _sharper(model, narrowed[best.absolute], members, settings)
        laws.append(Law(tuple(each.name for each in members), model, LAW_NOTE))
    steps = needed_steps([*vocabulary.signals, *laws], vocabulary.logs.actions)
    return Imitation(steps, rankings)


def _ranking(
    narrowed: dict[bool, TrainingSet], members: list[Actuator], settings: Settings
) -> list[Attempt]:
    """`narrowed` holds the training set without absolute features, and perhaps one with them."""
    tries = [
        (kind, key)
        for kind in _kinds(members[0], settings, len(narrowed[False].actions))
        for key in narrowed
    ]
    with Parallel(settings.workers, prefer="threads") as parallel:
        attempts = parallel(
            delayed(_attempt)(k, narrowed[key], key, members, settings) for k, key in tries
        )
    simple = min(attempts, key=lambda attempt: attempt.cost)
    training = narrowed[simple.absolute]
    if _calls_for_oblique(training, simple.error, members, settings):
        attempts.append(_attempt(_OBLIQUE, training, simple.absolute, members, settings))
    return sorted(attempts, key=lambda attempt: attempt.cost)


def _sharper(
    scores: Model, training: TrainingSet, actuators: list[Actuator], settings: Settings
) -> Model:
    """Scores blur a threshold. Where they all but fit, a few rules that fit exactly are the law."""

    def error(model: Model) -> float:
        guessed = predictions(model, [actuators[0].name], training.table, actuators)
        return unexplained(actuators, guessed, training.actions)

    if not 0 < error(scores) < _NEARLY_EXACT:
        return scores
    rules = fit_model("rules", training, actuators, settings)
    return rules if error(rules) == 0 and rule_count(rules) <= _FEW_RULES else scores


def _kinds(actuator: Actuator, settings: Settings, rows: int) -> list[str]:
    if settings.model == "linear":
        return ["scores" if actuator.levels else "linear"]
    if settings.model != "auto":
        # Words have no order, so a sum cannot choose among more than two.
        return ["rules" if len(actuator.labels) > 2 else settings.model]
    if rows < _FEWEST_ROWS:
        return ["scores" if actuator.levels else "linear"]
    if not actuator.levels:
        return ["linear", "equation", "tree"]
    return [
        "scores",
        "rules",
        *(["linear"] if len(actuator.levels) > 2 and not actuator.labels else []),
    ]


def _calls_for_oblique(
    training: TrainingSet, error: float, actuators: list[Actuator], settings: Settings
) -> bool:
    """`error` is that of the best simpler law. Noise, which no model explains, does not call."""
    free = settings.model in ("auto", "tree") and settings.formulation == "auto"
    large = len(training.regressors) >= _MANY_FEATURES and len(training.actions) >= _MANY_ROWS
    if not (free and settings.m is None and settings.max_rules > 1 and large and error > _POOR):
        return False
    held_out, terms = _held_out(training), training.terms
    rng, guesses = np.random.default_rng(settings.seed), []
    for held in held_out:
        rest = terms.rows(~held), training.actions[~held]
        network = fit_network(*rest, actuators, effort=_TRIAL_EFFORT / len(held_out), rng=rng)
        guesses.append(network(terms.values[held]))
    truths = np.vstack([training.actions[held] for held in held_out])
    return unexplained(actuators, np.vstack(guesses), truths) < _NETWORK_SHARE * error


def _held_out(training: TrainingSet) -> list[Mask]:
    rows, fold = len(training.actions), folds(training.examples.episodes)
    if rows < _FEWEST_ROWS:
        return [np.ones(rows, dtype=bool)]
    return [fold == each for each in (np.unique(fold) if rows < _ROWS_FOR_ONE_FOLD else [0])]


def _attempt(
    kind: str, training: TrainingSet, absolute: bool, actuators: list[Actuator], settings: Settings
) -> Attempt:
    names, held_out = [each.name for each in actuators], _held_out(training)
    guesses, truths, rules = [], [], 1
    for held in held_out:
        rest = training if held.all() else training.rows(~held)
        model = fit_model(kind, rest, actuators, settings, _TRIAL_EFFORT / len(held_out))
        guesses.append(predictions(model, names, training.rows(held).table, actuators))
        truths.append(training.actions[held])
        rules = max(rules, rule_count(model))
    return Attempt(
        kind, unexplained(actuators, np.vstack(guesses), np.vstack(truths)), rules, absolute
    )
