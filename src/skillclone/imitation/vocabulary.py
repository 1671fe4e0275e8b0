"""The features that laws are written in, and the signals that compute them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.steps import Signal
from skillclone.errors import ExpressionError, OptionError
from skillclone.expr.nodes import Expr, call, minus
from skillclone.expr.parsing import parse
from skillclone.fitting.background.literals import typed_variables
from skillclone.fitting.background.predicates import read_predicates
from skillclone.fitting.background.widening import widen
from skillclone.fitting.examples import Examples
from skillclone.fitting.predictions import run_steps
from skillclone.imitation.rates import INPUT_NOTE
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.settings import Settings
from skillclone.wording import counted

GOAL_NOTE = "Distance from the goal"
_FEW_GOALS = 3  # for which a tree may also test the size of each error
_WARM_UP = 2  # rows, before an input's rate and acceleration are known


@dataclass(frozen=True)
class Vocabulary:
    """`logs` has a column for each signal. `tests` may be split on, besides the `features`."""

    logs: Demonstrations
    signals: tuple[Signal, ...] = ()
    features: tuple[Expr, ...] = ()
    tests: tuple[Expr, ...] = ()

    def with_signals(self, signals: Sequence[Signal]) -> "Vocabulary":
        columns = run_steps(signals, self.logs.table, self.logs.edges)
        logs = replace(self.logs, table={**self.logs.table, **columns})
        return replace(self, logs=logs, signals=(*self.signals, *signals))

    def with_features(self, features: Sequence[Expr], tests: Sequence[Expr] = ()) -> "Vocabulary":
        return replace(
            self,
            features=tuple(dict.fromkeys([*self.features, *features])),
            tests=tuple(dict.fromkeys([*self.tests, *tests])),
        )

    def training_set(self, delay: int, rows: Indices | None = None) -> "TrainingSet":
        """Each row's features beside the actions that the operator took `delay` rows later."""
        logs = self.logs
        if rows is None:
            acted = np.ones(len(logs), dtype=bool)
            acted[logs.unacted] = False
            if any(signal.note == INPUT_NOTE for signal in self.signals):
                acted &= logs.rows_before >= _WARM_UP + delay
            rows = np.flatnonzero((logs.rows_after >= delay) & np.roll(acted, -delay))
        features = tuple(dict.fromkeys([*self.features, *self.tests]))
        values = evaluate(features, logs.table, logs.edges)[rows]
        examples = Examples(features, values, np.ones(len(rows)), logs.episode_of_row[rows])
        table = {name: column[rows] for name, column in logs.table.items()}
        return TrainingSet(examples, self.features, logs.columns(logs.actions)[rows + delay], table)


@dataclass(frozen=True)
class TrainingSet:
    """What a law is fitted to. `actions` is (row, action); `table` holds the same rows."""

    examples: Examples
    regressors: tuple[Expr, ...]
    actions: Array
    table: Mapping[str, Array]

    def rows(self, keep: np.ndarray) -> "TrainingSet":
        table = {name: column[keep] for name, column in self.table.items()}
        return TrainingSet(self.examples.rows(keep), self.regressors, self.actions[keep], table)

    @property
    def terms(self) -> Examples:
        return self.examples.only(self.regressors)


def parse_features(logs: Demonstrations, settings: Settings) -> list[Signal]:
    """The user's features. Each may read the columns and the features before it."""
    known, signals = [*logs.states, *logs.goal_columns], []
    for name, text in settings.features.items():
        if name in logs.table or not name:
            raise OptionError(f"A feature needs a name of its own, which {name!r} is not.")
        signals.append(Signal(name, parse(text, known), "Background knowledge"))
        known.append(name)
    columns = run_steps(signals, logs.table, logs.edges)
    for name, column in columns.items():
        if bad := int((~np.isfinite(column)).sum()):
            raise ExpressionError(
                f"The feature {name!r} has no finite value on {counted(bad, 'row')}."
            )
    return signals


def knowledge(
    logs: Demonstrations, features: Sequence[Signal], settings: Settings, names: Names
) -> Vocabulary:
    """What the user knows: their features, and their predicates applied to the columns."""
    vocabulary = Vocabulary(logs).with_signals(features).with_features([s.name for s in features])
    sources = settings.background or (
        ("diff", "leq") if settings.formulation == "background" else ()
    )
    if not sources:
        return vocabulary
    variables = typed_variables(logs, goals=settings.formulation != "state")
    predicates = read_predicates(sources, [*logs.states, *logs.goal_columns])
    widened = widen(
        predicates, variables, vocabulary.logs.table, depth=settings.depth, edges=logs.edges
    )
    for signal in widened.steps:
        names.fresh(signal.name)
    added = widened.features[: -len(variables)]
    return vocabulary.with_signals(widened.steps).with_features(added)


def goal_error(state: str, goal: str | float, *, angle: bool) -> Expr:
    error = minus(state, goal)
    return call("wrap", error) if angle else error


def plain_vocabulary(known: Vocabulary, settings: Settings, names: Names) -> Vocabulary:
    """The columns as they are, after the distances from their goals, which learners prefer."""
    logs = known.logs
    if settings.formulation != "auto":
        goals = logs.goal_columns if settings.formulation != "state" else ()
        return known.with_features([*logs.states, *goals])
    errors = {s: goal_error(s, goal, angle=s in logs.angles) for s, goal in logs.goals.items()}
    signals = {
        s: Signal(names.fresh(f"{s}_error"), e, GOAL_NOTE) for s, e in errors.items() if e != s
    }
    relative: list[Expr] = [signals[state].name if state in signals else state for state in errors]
    for state in logs.states:
        if state in logs.angles:
            relative += [call("sin", state), call("cos", state)]
        elif state not in errors:
            relative.append(state)
    tests = [
        call("abs", feature) for feature in relative[: len(errors)] if len(errors) <= _FEW_GOALS
    ]
    return known.with_signals(list(signals.values())).with_features(relative, tests)


def absolute_features(logs: Demonstrations) -> list[Expr]:
    """The states that have a set-point column. A law needs them where the plant has a home."""
    return [
        state
        for state, goal in logs.goals.items()
        if isinstance(goal, str) and state not in logs.angles and np.ptp(logs.table[goal])
    ]
