"""Indirect candidates: learn what the operator aims for, and get there through the plant model.

Each action is paired with a dependent variable, the state that it moves most directly. A law gives
the value wanted of that state (a trajectory) or the rate wanted of it (an effect).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law
from skillclone.expr.numbers import significant
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.imitation.laws import as_leaf
from skillclone.imitation.vocabulary import TrainingSet
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.program.tables import evaluate
from skillclone.settings import ModelKind, Settings
from skillclone.synthesis.dependents import best_sets, directions
from skillclone.synthesis.direct import TREE_SIZES, anchored, linear_law, regulator_laws
from skillclone.synthesis.feedback import Feedback
from skillclone.synthesis.inversion import AIM_NOTE, Aim, closing_rates, follow
from skillclone.synthesis.levels import level_effects, unordered_actuators, usual_rates
from skillclone.synthesis.regulator import linearise
from skillclone.synthesis.tunable import tunable
from skillclone.tuning.candidate import Candidate

_SETTLINGS = 3.0  # time constants in an attempt, below which a rate is too slow to close on an aim
_FEW_TERMS = 5
_Fit = tuple[str, ModelKind, Model, list[float | None]]  # and each state's closing rate, if any
_Aiming = tuple[Candidate, list[Aim]]


def indirect_candidates(
    feedback: Feedback, training: TrainingSet, settings: Settings
) -> Iterator[_Aiming]:
    unordered = unordered_actuators(feedback.identified)
    if not (unordered and settings.needs_plant):
        yield from _candidates(feedback, training, settings, [])
    if unordered:
        yield from _candidates(feedback, training, settings, unordered)


def _candidates(
    feedback: Feedback, training: TrainingSet, settings: Settings, unordered: list[Actuator]
) -> Iterator[_Aiming]:
    # An LQ design is not the operator's strategy, which a change of pace must keep.
    designed = not unordered and settings.pace == "operator"
    for rank, dependent in enumerate(dependent_variables(feedback, settings, unordered)):
        actions = dict(zip(feedback.problem.logs.actions, training.actions.T, strict=True))
        effects = effects_on(dependent, feedback, {**training.table, **actions})
        fits = [*_linear_fits(feedback, training, dependent, effects, designed=designed)]
        if rank == 0:
            fits += _nonlinear_fits(feedback, training, dependent, effects, settings)
        for name, kind, model, closing in fits:
            if settings.wants("indirect", kind):
                aims = [
                    _aim(feedback, *each, settings) for each in zip(dependent, closing, strict=True)
                ]
                steps = (
                    *feedback.signals(dependent),
                    _aim_law(aims, model, training, effects),
                    *follow(feedback, aims, unordered),
                    *feedback.expectations(dependent),
                )
                title = f"indirect on {', '.join(dependent)}, {name}"
                title += ", by nearest level" * bool(unordered)
                yield Candidate(title, "indirect", steps), aims


def dependent_variables(
    feedback: Feedback, settings: Settings, unordered: list[Actuator]
) -> list[list[str]]:
    identified, logs = feedback.identified, feedback.problem.logs
    states = identified.plant.states
    gains = np.array([identified.gains[state] for state in states])
    ordered = gains * logs.columns(logs.actions).std(axis=0) / usual_rates(identified)[:, None]
    shares = np.hstack(
        [
            directions(level_effects(identified, each))
            if each in unordered
            else ordered[:, [index]]
            for index, each in enumerate(logs.actuators)
        ]
    )
    pairs = zip(states, shares, strict=True)
    return best_sets(
        {s: row for s, row in pairs if not identified.is_position(s)}, settings.dependent
    )


def effects_on(states: list[str], feedback: Feedback, table: Mapping[str, Array]) -> Array:
    """The rates that the plant model says the actions in `table` give, as (row, state)."""
    return evaluate([feedback.identified.steady_rate(s).expr() for s in states], table)


def _aim(feedback: Feedback, state: str, rate: float | None, settings: Settings) -> Aim:
    names = feedback.names.copy()
    wanted_rate = names.fresh(f"{state}_wanted_rate")
    if not rate:
        return Aim(state, wanted_rate, None)
    closing = wanted_rate if settings.dynamics == "local" else ""
    return Aim(state, names.fresh(f"{state}_wanted"), rate, closing)


def _aim_law(aims: Sequence[Aim], model: Model, training: TrainingSet, effects: Array) -> Law:
    spreads = [
        min(effect.std() / aim.rate, training.table[aim.state].std()) if aim.rate else effect.std()
        for aim, effect in zip(aims, effects.T, strict=True)
    ]
    return Law(tuple(aim.wanted for aim in aims), tunable(model, training.table, spreads), AIM_NOTE)


def _linear_fits(
    feedback: Feedback,
    training: TrainingSet,
    dependent: list[str],
    effects: Array,
    *,
    designed: bool,
) -> Iterator[_Fit]:
    sources = {"linear": [linear_law(feedback, training, effect) for effect in effects.T]}
    if designed and (regulator := regulator_laws(feedback)):
        system, states = (
            linearise(feedback.identified, feedback.problem),
            feedback.identified.plant.states,
        )
        closed = system.a + system.b @ [
            [term.coefficient for term in law.terms] for law in regulator
        ]
        features = [term.feature for term in regulator[0].terms]
        rows = (map(significant, closed[states.index(state)]) for state in dependent)
        sources["linear, from an LQ design"] = [
            Linear(tuple(map(Term, row, features))) for row in rows
        ]
    nothing = np.zeros(len(feedback.problem.logs.actions))
    for name, laws in sources.items():
        formulas, closing, targets = [], [], effects.copy()
        for index, (state, law) in enumerate(zip(dependent, laws, strict=True)):
            law, rate = _as_trajectory(feedback, state, law)
            formulas.append(anchored(feedback, law, nothing, state if rate else ""))
            closing.append(rate)
            targets[:, index] = training.table[state] if rate else effects[:, index]
        yield name, "linear", as_leaf(formulas, training, targets), closing


def _as_trajectory(feedback: Feedback, state: str, law: Linear) -> tuple[Linear, float | None]:
    """A wanted rate a - k*x is the same as closing on the trajectory x = a/k at the rate k."""
    own, problem = feedback.own.get(state), feedback.problem
    rate = -sum(term.coefficient for term in law.terms if term.feature == own)
    if rate * problem.logs.sample_time * problem.attempt_steps < _SETTLINGS or not _follows_a_path(
        feedback, state
    ):
        return law, None
    terms = [
        Term(significant(t.coefficient / rate), t.feature) for t in law.terms if t.feature != own
    ]
    rest = problem.variables[state].rest if own != state else 0.0
    return Linear(tuple(terms), rest + significant(law.intercept / rate)), significant(rate)


def _follows_a_path(feedback: Feedback, state: str) -> bool:
    """A state with a goal of its own needs no trajectory, and an angle's would wrap."""
    own = feedback.own.get(state)
    return state not in feedback.problem.logs.angles and not (isinstance(own, str) and own != state)


def _nonlinear_fits(
    feedback: Feedback,
    training: TrainingSet,
    dependent: list[str],
    effects: Array,
    settings: Settings,
) -> Iterator[_Fit]:
    forms: list[tuple[str, TrainingSet, list[float | None]]] = [
        ("effect", replace(training, actions=effects), [None] * len(dependent))
    ]
    own = [feedback.own.get(state) for state in dependent]
    others = tuple(feature for feature in training.regressors if feature not in own)
    if others and all(_follows_a_path(feedback, state) for state in dependent):
        tests = [feature for feature in training.examples.features if feature not in own]
        paths = np.column_stack([training.table[state] for state in dependent])
        rates = closing_rates(effects, paths, feedback.problem.logs.sample_time)
        path_training = TrainingSet(training.examples.only(tests), others, paths, training.table)
        forms.append(("trajectory", path_training, [significant(rate) for rate in rates]))
    for form, each, closing in forms:
        if settings.wants("indirect", "equation"):
            equations = [
                fit_equation(each.terms, target, most_terms=_FEW_TERMS) for target in each.actions.T
            ]
            yield f"{form} equation", "equation", as_leaf(equations, each, each.actions), closing
        if settings.wants("indirect", "tree"):
            most = min(TREE_SIZES[1], settings.max_rules)
            trees = grow_trees(
                each.examples, each.actions, regressors=each.regressors, max_leaves=most
            )
            yield f"{form} tree of {len(trees)}", "tree", trees[-1], closing
