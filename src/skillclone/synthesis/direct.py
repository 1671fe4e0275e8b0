"""Direct candidates for rehearsal: laws from the features straight to the actions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Law
from skillclone.expr.nodes import Expr, Parameter, call, minus, names_in, product
from skillclone.expr.numbers import significant
from skillclone.fitting.descent import saturation
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.imitation.laws import as_leaf, fit_model
from skillclone.imitation.plain import LAW_NOTE
from skillclone.imitation.vocabulary import TrainingSet
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.models.trees import Leaf, Split
from skillclone.program.tables import evaluate
from skillclone.settings import ModelKind, Settings
from skillclone.synthesis.feedback import Feedback
from skillclone.synthesis.regulator import linearise
from skillclone.synthesis.tunable import tunable, with_every_feature
from skillclone.tuning.candidate import Candidate

TREE_SIZES = (2, 3, 4)
_NEAR = 0.5  # radians from its goal, within which a swinging angle is caught
_LQ_EFFORT = 2.0  # the cost of an action at its usual size, where a state's is 1
_PRICE_OF_A_TERM, _PRICE_AMONG_MANY, _RIDGE = 0.003, 0.05, 1e-6
_ANCHOR_SPREAD = 0.15  # of the terms that an anchor must balance
_FEW_RULES, _FEW_TERMS = 6, 4
_ROWS_FOR_EACH_TERM = 5
_MOST_DENSE = 16  # coefficients; beyond this a law keeps only those that the logs call for


def direct_candidates(
    feedback: Feedback, training: TrainingSet, settings: Settings
) -> Iterator[Candidate]:
    actuators = feedback.problem.logs.actuators
    spreads = training.actions.std(axis=0).tolist()
    for name, kind, model in _models(feedback, training, settings):
        if settings.wants("direct", kind):
            law = Law(
                feedback.problem.logs.actions, tunable(model, training.table, spreads), LAW_NOTE
            )
            yield Candidate(
                f"direct, {name}", "direct", (*feedback.signals(), law, *feedback.expectations())
            )
    # Words have no order, so rules stand in for the sums of a tree or an equation.
    unordered = any(len(each.labels) > 2 for each in actuators)
    served: list[ModelKind] = ["rules", "tree", "equation"] if unordered else ["rules"]
    if all(each.levels for each in actuators) and any(settings.wants("direct", k) for k in served):
        laws = []
        for index, actuator in enumerate(actuators):
            own = TrainingSet(
                training.examples, training.regressors, training.actions[:, [index]], training.table
            )
            few = settings if settings.model == "rules" else _at_most(settings, _FEW_RULES)
            rules = tunable(fit_model("rules", own, [actuator], few), training.table, [1.0])
            laws.append(Law((actuator.name,), rules, LAW_NOTE))
        yield Candidate(
            "direct, rule list", "direct", (*feedback.signals(), *laws, *feedback.expectations())
        )


def _at_most(settings: Settings, rules: int) -> Settings:
    return replace(settings, max_rules=min(rules, settings.max_rules))


def _models(
    feedback: Feedback, training: TrainingSet, settings: Settings
) -> Iterator[tuple[str, ModelKind, Model]]:
    actuators = feedback.problem.logs.actuators
    limits = [saturation(each) for each in actuators]
    pairs = list(zip(training.actions.T, limits, strict=True))
    laws = [linear_law(feedback, training, target, ends) for target, ends in pairs]
    yield "linear", "linear", as_leaf(_anchored(feedback, laws), training, training.actions)
    if any(len(each.levels) > 2 for each in actuators):
        yield "linear scores", "linear", fit_model("scores", training, actuators, settings)
    if settings.wants("direct", "equation"):
        equations = [fit_equation(training.terms, target, limits=ends) for target, ends in pairs]
        yield "equation", "equation", as_leaf(equations, training, training.actions)
    if settings.wants("direct", "tree"):
        most = min(max(TREE_SIZES), settings.max_rules)
        trees = grow_trees(
            training.examples, training.actions, regressors=training.regressors, max_leaves=most
        )
        for count, tree in enumerate(trees, 1):
            if count in TREE_SIZES or (settings.model == "tree" and len(trees) == 1):
                yield f"tree of {count}", "tree", tree
    if regulator := regulator_laws(feedback):
        near = as_leaf(_anchored(feedback, regulator), training, training.actions)
        yield "linear, from an LQ design", "linear", near
        if settings.max_rules > 1:
            yield from (
                (name, "tree", tree) for name, tree in _far_and_near(feedback, training, near)
            )


def linear_law(
    feedback: Feedback,
    training: TrainingSet,
    target: Array,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Linear:
    """Sparse where the logs are unsure, but open to refinement in every state."""
    states = [feature for feature in feedback.own.values() if feature in training.regressors]
    states += [each for each in training.regressors if getattr(each, "operator", "") == "div"]
    few = len(states) * len(feedback.problem.logs.actuators) <= _MOST_DENSE
    price = _PRICE_OF_A_TERM if few else _PRICE_AMONG_MANY
    law = fit_linear(training.terms, target, limits=limits, price=price, ridge=_RIDGE)
    return with_every_feature(law, states) if few else law


def regulator_laws(feedback: Feedback) -> list[Linear]:
    """Laws that steady the learned plant, for when the logs give a poor start."""
    problem = feedback.problem
    if not problem.goals or feedback.identified.is_lagged:
        return []
    if (gains := linearise(feedback.identified, problem).gains(effort=_LQ_EFFORT)) is None:
        return []
    features = [feedback.own[state] for state in feedback.identified.plant.states]
    return [
        Linear(tuple(map(Term, map(significant, row), features)), problem.variables[action].rest)
        for action, row in zip(problem.logs.actions, gains, strict=True)
    ]


def _anchored(feedback: Feedback, laws: list[Linear]) -> list[Linear]:
    actions = np.eye(len(laws))
    return [anchored(feedback, law, own) for law, own in zip(laws, actions, strict=True)]


def anchored(feedback: Feedback, law: Linear, of_actions: Array, of_state: str = "") -> Linear:
    """`law` with a term for each set-point whose moving would move the plant's resting point.

    At rest the law must give `of_actions @ actions`, or the state `of_state`.
    """
    problem, states = feedback.problem, feedback.identified.plant.states
    if not problem.goals or feedback.identified.is_lagged:
        return law
    system, held = (
        linearise(feedback.identified, problem),
        [states.index(state) for state in problem.goals],
    )
    slopes = {term.feature: term.coefficient for term in law.terms}
    terms = list(law.terms)
    for state, goal in problem.goals.items():
        if (
            isinstance(goal, str)
            and state not in problem.logs.angles
            and system.a[:, states.index(state)].any()
        ):
            moves, efforts = system.shift(states.index(state), held)
            needed = of_actions @ efforts + (moves[states.index(of_state)] if of_state else 0)
            given = [
                slopes.get(feedback.own[each], 0) * move
                for each, move in zip(states, moves, strict=True)
            ]
            slope = significant(float(needed - sum(given)))
            if room := _ANCHOR_SPREAD * (abs(needed) + np.abs(given).sum()):
                terms.append(
                    Term(
                        Parameter(slope, room, idle=0.0), minus(goal, problem.variables[state].rest)
                    )
                )
    return Linear(tuple(terms), law.intercept)


def _far_and_near(
    feedback: Feedback, training: TrainingSet, near: Leaf
) -> Iterator[tuple[str, Split]]:
    """Where an angle must swing a long way, the operator's law for the swing and then `near`."""
    problem = feedback.problem
    for state in problem.goals:
        if not problem.variables[state].turns:
            continue
        gap = feedback.own[state]
        far = training.rows(np.abs(training.table[names_in(gap)[0]]) > _NEAR)
        if len(far.actions) < _ROWS_FOR_EACH_TERM * len(far.regressors):
            continue
        pairs = list(zip(far.actions.T, map(saturation, problem.logs.actuators), strict=True))
        pumps = _pumping_terms(feedback, state)
        found = [
            fit_equation(far.terms, target, limits=ends, most_terms=_FEW_TERMS)
            for target, ends in pairs
        ]
        swings = {"far and near": [with_every_feature(each, pumps[:3]) for each in found]}
        if pumps:
            terms = replace(far.examples, features=tuple(pumps), values=evaluate(pumps, far.table))
            swings["pump and catch"] = [
                fit_linear(terms, target, limits=ends) for target, ends in pairs
            ]
        for name, laws in swings.items():
            yield (
                name,
                Split(call("le", call("abs", gap), _NEAR), near, as_leaf(laws, far, far.actions)),
            )


def _pumping_terms(feedback: Feedback, angle: str) -> list[Expr]:
    """Speed times the terms of energy, by which any pendulum is pumped; then the other states."""
    if angle not in feedback.identified.speeds:
        return []
    speed, height = feedback.identified.speeds[angle], call("cos", angle)
    # An action that works through the angle's cosine, as a cart's does, must be turned with it.
    acting = (set(names_in(t.feature)) for t in feedback.identified.essence(speed).terms)
    levered = any(
        angle in names and not names.isdisjoint(feedback.problem.logs.actions) for names in acting
    )
    push: list[Expr] = [speed, height] if levered else [speed]
    others = [feature for state, feature in feedback.own.items() if state not in (angle, speed)]
    return [*(product([*push, *energy]) for energy in ([], [height], [speed, speed])), *others]
