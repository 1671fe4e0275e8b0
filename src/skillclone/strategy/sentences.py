"""The operator's qualitative strategy, in plain sentences. It is read from the logs alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.expr.logic import tightest
from skillclone.expr.nodes import Expr, call
from skillclone.expr.printing import format_expr
from skillclone.fitting.examples import Examples
from skillclone.fitting.selection import least_squares
from skillclone.imitation.rates import filtered_rates
from skillclone.imitation.vocabulary import Vocabulary, goal_error
from skillclone.preprocessing.episodes import before_events, thinned_logs
from skillclone.problem.study import Study
from skillclone.strategy.signs import Phase, phases
from skillclone.synthesis.levels import usual_rates
from skillclone.wording import joined

_FEWEST_ROWS = 60
_MOST_FEATURES, _RIDGE = 8, 0.01  # those with the steepest slopes in a ridge regression
_MOST_TARGETS = 6
_DIRECT = 0.5  # of an action's greatest effect on any state
_UNCLEAR = "No direction of response is steady enough in these logs to be stated."

_AMOUNT, _CHANCE = ("rises", "falls"), ("grows likelier", "grows rarer")


@dataclass(frozen=True)
class _Target:
    """`moves` gives the sign of its effect on the states that it moves directly, most first."""

    subject: str
    verbs: tuple[str, str]
    values: Array
    moves: dict[str, float] = field(default_factory=dict)


def strategy(study: Study, delay: int, *, by_steps: bool = False) -> tuple[str, ...]:
    """What each action rises and falls with, in each phase.

    With `by_steps`, each action's step is described, as suits a law that adds to its last output.
    """
    logs = thinned_logs(study.logs)
    logs = logs.select(before_events(logs, list(study.modes))) if study.modes else logs
    errors = [goal_error(s, goal, angle=s in logs.angles) for s, goal in logs.goals.items()]
    rates = filtered_rates(study.identified) if study.identified and not by_steps else []
    others = [*(name for name in logs.states if name not in logs.goals), *(r.name for r in rates)]
    features = [*errors, *others]
    if by_steps:
        features = [*errors, *(call("change", each) for each in features)]
    if len(logs) < _FEWEST_ROWS or not features:
        return (_UNCLEAR,)
    vocabulary = Vocabulary(logs).with_signals(rates).with_features(features)
    training = vocabulary.training_set(0 if by_steps else delay)
    targets = []
    for actuator, values in zip(logs.actuators, training.actions.T, strict=True):
        if by_steps:
            within = np.diff(training.examples.episodes, prepend=0) == 0
            steps = np.diff(values, prepend=values[0]) * within
            targets.append(_Target(f"the step in {format_expr(actuator.name)}", _AMOUNT, steps))
        else:
            targets += _targets(actuator, values, study)
    return tuple(_sentences(training.examples, targets[:_MOST_TARGETS], errors)) or (_UNCLEAR,)


def _targets(actuator: Actuator, values: Array, study: Study) -> Iterator[_Target]:
    """Words, and numbers that only count the levels, may have no order."""
    name, levels = format_expr(actuator.name), actuator.levels
    if actuator.labels or (len(levels) > 2 and levels == tuple(range(len(levels)))):
        for level in levels[len(levels) == 2 :]:
            yield _Target(f"{name} = {actuator.logged(level)!r}", _CHANCE, 1.0 * (values == level))
        return
    moves = {}
    if (identified := study.identified) and not study.obstacle:
        index, states = study.logs.actions.index(actuator.name), identified.plant.states
        shares = [identified.gains[state][index] for state in states] / usual_rates(identified)
        for at in np.argsort(-np.abs(shares), kind="stable"):
            if abs(shares[at]) > _DIRECT * np.abs(shares).max():
                moves[states[at]] = np.sign(shares[at])
    yield _Target(name, _AMOUNT, values, moves)


def _sentences(
    examples: Examples, targets: Sequence[_Target], errors: Sequence[Expr]
) -> Iterator[str]:
    varied = np.ptp(examples.values, axis=0) > 0
    if not varied.any():
        return
    examples = examples.only(list(compress(examples.features, varied)))
    outputs = np.column_stack([target.values for target in targets])
    scaled = (examples.values - examples.centre) / examples.spread
    standard = (outputs - outputs.mean(axis=0)) / (outputs.std(axis=0) + 1e-300)
    slopes = least_squares(scaled, standard, ridge=_RIDGE)
    kept = np.sort(np.argsort(-np.abs(slopes).max(axis=1), kind="stable")[:_MOST_FEATURES])
    features, values = [examples.features[index] for index in kept], examples.values[:, kept]
    distances = [index for index, feature in enumerate(features) if feature in errors]
    tests = [*(call("abs", features[index]) for index in distances), *features]
    tested = np.hstack([np.abs(values[:, distances]), values])
    for target, found in zip(targets, phases(values, outputs, tested), strict=True):
        for phase in found:
            if signs := {f: sign for f, sign in zip(features, phase.signs, strict=True) if sign}:
                yield f"{_when(phase, tests)}, {_clause(target, signs)}."


def _when(phase: Phase, tests: Sequence[Expr]) -> str:
    bounds = tightest(call("gt" if up else "le", tests[at], edge) for at, up, edge in phase.bounds)
    return "While " + " and ".join(map(format_expr, bounds)) if bounds else "Throughout"


def _clause(target: _Target, signs: Mapping[Expr, float]) -> str:
    """An action that works against a state steers it to the value at which the action rests."""
    for state, effect in target.moves.items():
        if signs.get(state, 0) * effect < 0 and len(signs) > 1:
            wanted = {feature: sign * effect for feature, sign in signs.items() if feature != state}
            name = format_expr(state)
            return f"{target.subject} steers {name}: the wanted {name} {_trends(_AMOUNT, wanted)}"
    return f"{target.subject} {_trends(target.verbs, signs)}"


def _trends(verbs: tuple[str, str], signs: Mapping[Expr, float]) -> str:
    parts = []
    for verb, direction in zip(verbs, (1, -1), strict=True):
        if names := [format_expr(feature) for feature, sign in signs.items() if sign == direction]:
            parts.append(f"{verb} with {joined(names)}")
    return ", and ".join(parts)
