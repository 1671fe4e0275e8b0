"""Direct candidates for rehearsal: laws from the features straight to the actions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.candidates.regulator import linearise
from skillclone.cloning.candidates.senses import Senses
from skillclone.cloning.candidates.tunable import tunable, with_every_feature
from skillclone.cloning.imitation.laws import as_leaf, fit_model
from skillclone.cloning.imitation.plain import LAW_NOTE
from skillclone.cloning.imitation.vocabulary import Lesson
from skillclone.cloning.settings import ModelKind, Settings
from skillclone.controllers.steps import Law
from skillclone.expr.nodes import Expr, Knob, call, minus, names_in, product
from skillclone.expr.numbers import significant
from skillclone.fitting.descent import saturation
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.models.trees import Leaf, Split
from skillclone.program.tables import evaluate
from skillclone.rehearsal.contest import Candidate

TREE_SIZES = (2, 3, 4)
_NEAR = 0.5  # radians
_MOST_DENSE = 16  # coefficients; beyond this a law keeps only those that the logs call for


def direct_candidates(senses: Senses, lesson: Lesson, settings: Settings) -> Iterator[Candidate]:
    actuators = senses.task.logs.actuators
    spreads = lesson.actions.std(axis=0).tolist()
    for name, kind, model in _models(senses, lesson, settings):
        if settings.wants("direct", kind):
            law = Law(senses.task.logs.actions, tunable(model, lesson.table, spreads), LAW_NOTE)
            yield Candidate(
                f"direct, {name}", "direct", (*senses.signals(), law, *senses.expectations())
            )
    # Words have no order, so rules stand in for the sums of a tree or an equation.
    unordered = any(len(each.labels) > 2 for each in actuators)
    served: list[ModelKind] = ["rules", "tree", "equation"] if unordered else ["rules"]
    if all(each.levels for each in actuators) and any(settings.wants("direct", k) for k in served):
        laws = []
        for index, actuator in enumerate(actuators):
            own = Lesson(
                lesson.examples, lesson.regressors, lesson.actions[:, [index]], lesson.table
            )
            few = settings if settings.model == "rules" else _at_most(settings, 6)
            rules = tunable(fit_model("rules", own, [actuator], few), lesson.table, [1.0])
            laws.append(Law((actuator.name,), rules, LAW_NOTE))
        yield Candidate(
            "direct, rule list", "direct", (*senses.signals(), *laws, *senses.expectations())
        )


def _at_most(settings: Settings, rules: int) -> Settings:
    return replace(settings, max_rules=min(rules, settings.max_rules))


def _models(
    senses: Senses, lesson: Lesson, settings: Settings
) -> Iterator[tuple[str, ModelKind, Model]]:
    actuators = senses.task.logs.actuators
    limits = [saturation(each) for each in actuators]
    pairs = list(zip(lesson.actions.T, limits, strict=True))
    laws = [linear_law(senses, lesson, target, ends) for target, ends in pairs]
    yield "linear", "linear", as_leaf(_anchored(senses, laws), lesson, lesson.actions)
    if any(len(each.levels) > 2 for each in actuators):
        yield "linear scores", "linear", fit_model("scores", lesson, actuators, settings)
    if settings.wants("direct", "equation"):
        equations = [fit_equation(lesson.terms, target, limits=ends) for target, ends in pairs]
        yield "equation", "equation", as_leaf(equations, lesson, lesson.actions)
    if settings.wants("direct", "tree"):
        most = min(max(TREE_SIZES), settings.max_rules)
        trees = grow_trees(
            lesson.examples, lesson.actions, regressors=lesson.regressors, max_leaves=most
        )
        for count, tree in enumerate(trees, 1):
            if count in TREE_SIZES or (settings.model == "tree" and len(trees) == 1):
                yield f"tree of {count}", "tree", tree
    if regulator := regulator_laws(senses):
        near = as_leaf(_anchored(senses, regulator), lesson, lesson.actions)
        yield "linear, from an LQ design", "linear", near
        if settings.max_rules > 1:
            yield from ((name, "tree", tree) for name, tree in _far_and_near(senses, lesson, near))


def linear_law(
    senses: Senses, lesson: Lesson, target: Array, limits: tuple[float, float] = (-np.inf, np.inf)
) -> Linear:
    """Sparse where the logs are unsure, but open to refinement in every state."""
    law = fit_linear(lesson.terms, target, limits=limits, price=0.003, ridge=1e-6)
    states = [feature for feature in senses.own.values() if feature in lesson.regressors]
    few = len(states) * len(senses.task.logs.actuators) <= _MOST_DENSE
    return with_every_feature(law, states) if few else law


def regulator_laws(senses: Senses) -> list[Linear]:
    """Laws that steady the learned plant, for when the logs give a poor start."""
    task = senses.task
    gains = linearise(senses.found, task).gains(effort=2.0) if task.kind == "hold" else None
    if gains is None:
        return []
    features = [senses.own[state] for state in senses.found.plant.states]
    return [
        Linear(tuple(map(Term, map(significant, row), features)), task.habits[action].rest)
        for action, row in zip(task.logs.actions, gains, strict=True)
    ]


def _anchored(senses: Senses, laws: list[Linear]) -> list[Linear]:
    actions = np.eye(len(laws))
    return [anchored(senses, law, own) for law, own in zip(laws, actions, strict=True)]


def anchored(senses: Senses, law: Linear, of_actions: Array, of_state: str = "") -> Linear:
    """`law` with a term for each set-point whose moving would move the plant's resting point.

    At rest the law must give `of_actions @ actions`, or the state `of_state`.
    """
    task, states = senses.task, senses.found.plant.states
    if task.kind != "hold":
        return law
    system, held = linearise(senses.found, task), [states.index(state) for state in task.goals]
    slopes = {term.feature: term.coefficient for term in law.terms}
    terms = list(law.terms)
    for state, goal in task.goals.items():
        if (
            isinstance(goal, str)
            and state not in task.logs.angles
            and system.a[:, states.index(state)].any()
        ):
            moves, efforts = system.shift(states.index(state), held)
            needed = of_actions @ efforts + (moves[states.index(of_state)] if of_state else 0)
            given = [
                slopes.get(senses.own[each], 0) * move
                for each, move in zip(states, moves, strict=True)
            ]
            slope = significant(float(needed - sum(given)))
            if room := 0.15 * (abs(needed) + np.abs(given).sum()):
                terms.append(
                    Term(Knob(slope, room, idle=0.0), minus(goal, task.habits[state].rest))
                )
    return Linear(tuple(terms), law.intercept)


def _far_and_near(senses: Senses, lesson: Lesson, near: Leaf) -> Iterator[tuple[str, Split]]:
    """Where an angle must swing a long way, the operator's law for the swing and then `near`."""
    task = senses.task
    for state in task.goals:
        if state not in task.logs.angles or task.habits[state].reach <= np.pi / 2:
            continue
        gap = senses.own[state]
        far = lesson.rows(np.abs(lesson.table[names_in(gap)[0]]) > _NEAR)
        if len(far.actions) < 5 * len(far.regressors):
            continue
        pairs = list(zip(far.actions.T, map(saturation, task.logs.actuators), strict=True))
        pumps = _pumping_terms(senses, state)
        found = [
            fit_equation(far.terms, target, limits=ends, most_terms=4) for target, ends in pairs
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


def _pumping_terms(senses: Senses, angle: str) -> list[Expr]:
    """Speed times the terms of energy, by which any pendulum is pumped; then the other states."""
    if angle not in senses.found.speeds:
        return []
    speed, height = senses.found.speeds[angle], call("cos", angle)
    # An action that works through the angle's cosine, as a cart's does, must be turned with it.
    acting = (set(names_in(t.feature)) for t in senses.found.essence(speed).terms)
    levered = any(
        angle in names and not names.isdisjoint(senses.task.logs.actions) for names in acting
    )
    push: list[Expr] = [speed, height] if levered else [speed]
    others = [feature for state, feature in senses.own.items() if state not in (angle, speed)]
    return [*(product([*push, *energy]) for energy in ([], [height], [speed, speed])), *others]
