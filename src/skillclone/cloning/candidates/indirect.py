"""Indirect candidates: learn what the operator aims for, and get there through the plant model.

Each action is paired with a dependent variable, the state that it moves most directly. A law gives
the value wanted of that state (a trajectory) or the rate wanted of it (an effect).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.candidates.dependents import best_sets, directions
from skillclone.cloning.candidates.direct import TREE_SIZES, anchored, linear_law, regulator_laws
from skillclone.cloning.candidates.inversion import AIM_NOTE, Aim, follow
from skillclone.cloning.candidates.levels import level_effects, unordered_actuators, usual_rates
from skillclone.cloning.candidates.regulator import linearise
from skillclone.cloning.candidates.senses import Senses
from skillclone.cloning.candidates.tunable import tunable
from skillclone.cloning.imitation.laws import as_leaf
from skillclone.cloning.imitation.vocabulary import Lesson
from skillclone.cloning.settings import ModelKind, Settings
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law
from skillclone.expr.numbers import significant
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.trees.fitting import grow_trees
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.program.tables import evaluate
from skillclone.rehearsal.contest import Candidate

_Fit = tuple[str, ModelKind, Model, list[float | None]]  # and each state's closing rate, if any
_Aiming = tuple[Candidate, list[Aim]]


def indirect_candidates(senses: Senses, lesson: Lesson, settings: Settings) -> Iterator[_Aiming]:
    unordered = unordered_actuators(senses.found)
    if not (unordered and settings.needs_plant):
        yield from _candidates(senses, lesson, settings, [])
    if unordered:
        yield from _candidates(senses, lesson, settings, unordered)


def _candidates(
    senses: Senses, lesson: Lesson, settings: Settings, unordered: list[Actuator]
) -> Iterator[_Aiming]:
    # An LQ design is not the operator's strategy, which a change of pace must keep.
    designed = not unordered and settings.pace == "operator"
    for rank, dependent in enumerate(_dependent_variables(senses, settings, unordered)):
        rates = [senses.found.plant.equation(state).rate.expr() for state in dependent]
        table = {
            **lesson.table,
            **dict(zip(senses.task.logs.actions, lesson.actions.T, strict=True)),
        }
        effects = evaluate(rates, table)
        fits = [*_linear_fits(senses, lesson, dependent, effects, designed=designed)]
        if rank == 0:
            fits += _nonlinear_fits(senses, lesson, dependent, effects, settings)
        for name, kind, model, closing in fits:
            if settings.wants("indirect", kind):
                aims = [
                    _aim(senses, *each, settings) for each in zip(dependent, closing, strict=True)
                ]
                steps = (
                    *senses.signals(dependent),
                    _aim_law(aims, model, lesson, effects),
                    *follow(senses, aims, unordered),
                    *senses.expectations(dependent),
                )
                title = f"indirect on {', '.join(dependent)}, {name}"
                title += ", by nearest level" * bool(unordered)
                yield Candidate(title, "indirect", steps), aims


def _dependent_variables(
    senses: Senses, settings: Settings, unordered: list[Actuator]
) -> list[list[str]]:
    found, logs = senses.found, senses.task.logs
    gains = np.array([found.gains[state] for state in logs.states])
    ordered = gains * logs.columns(logs.actions).std(axis=0) / usual_rates(found)[:, None]
    shares = np.hstack(
        [
            directions(level_effects(found, each)) if each in unordered else ordered[:, [index]]
            for index, each in enumerate(logs.actuators)
        ]
    )
    pairs = zip(logs.states, shares, strict=True)
    return best_sets({s: row for s, row in pairs if not found.is_position(s)}, settings.dependent)


def _aim(senses: Senses, state: str, rate: float | None, settings: Settings) -> Aim:
    names = senses.names.copy()
    wanted_rate = names.fresh(f"{state}_wanted_rate")
    if not rate:
        return Aim(state, wanted_rate, None)
    closing = wanted_rate if settings.dynamics == "local" else ""
    return Aim(state, names.fresh(f"{state}_wanted"), rate, closing)


def _aim_law(aims: Sequence[Aim], model: Model, lesson: Lesson, effects: Array) -> Law:
    spreads = [
        min(effect.std() / aim.rate, lesson.table[aim.state].std()) if aim.rate else effect.std()
        for aim, effect in zip(aims, effects.T, strict=True)
    ]
    return Law(tuple(aim.wanted for aim in aims), tunable(model, lesson.table, spreads), AIM_NOTE)


def _linear_fits(
    senses: Senses, lesson: Lesson, dependent: list[str], effects: Array, *, designed: bool
) -> Iterator[_Fit]:
    sources = {"linear": [linear_law(senses, lesson, effect) for effect in effects.T]}
    if designed and (regulator := regulator_laws(senses)):
        system, states = linearise(senses.found, senses.task), senses.found.plant.states
        closed = system.a + system.b @ [
            [term.coefficient for term in law.terms] for law in regulator
        ]
        features = [term.feature for term in regulator[0].terms]
        rows = (map(significant, closed[states.index(state)]) for state in dependent)
        sources["linear, from an LQ design"] = [
            Linear(tuple(map(Term, row, features))) for row in rows
        ]
    nothing = np.zeros(len(senses.task.logs.actions))
    for name, laws in sources.items():
        formulas, closing, targets = [], [], effects.copy()
        for index, (state, law) in enumerate(zip(dependent, laws, strict=True)):
            law, rate = _as_trajectory(senses, state, law)
            formulas.append(anchored(senses, law, nothing, state if rate else ""))
            closing.append(rate)
            targets[:, index] = lesson.table[state] if rate else effects[:, index]
        yield name, "linear", as_leaf(formulas, lesson, targets), closing


def _as_trajectory(senses: Senses, state: str, law: Linear) -> tuple[Linear, float | None]:
    """A wanted rate a - k*x is the same as closing on the trajectory x = a/k at the rate k."""
    own, task = senses.own.get(state), senses.task
    rate = -sum(term.coefficient for term in law.terms if term.feature == own)
    if rate * task.logs.sample_time * task.steps < 3 or not _follows_a_path(senses, state):
        return law, None
    terms = [
        Term(significant(t.coefficient / rate), t.feature) for t in law.terms if t.feature != own
    ]
    rest = task.habits[state].rest if own != state else 0.0
    return Linear(tuple(terms), rest + significant(law.intercept / rate)), significant(rate)


def _follows_a_path(senses: Senses, state: str) -> bool:
    """A state with a goal of its own needs no trajectory, and an angle's would wrap."""
    own = senses.own.get(state)
    return state not in senses.task.logs.angles and not (isinstance(own, str) and own != state)


def _nonlinear_fits(
    senses: Senses, lesson: Lesson, dependent: list[str], effects: Array, settings: Settings
) -> Iterator[_Fit]:
    forms: list[tuple[str, Lesson, list[float | None]]] = [
        ("effect", replace(lesson, actions=effects), [None] * len(dependent))
    ]
    own = [senses.own.get(state) for state in dependent]
    others = tuple(feature for feature in lesson.regressors if feature not in own)
    if others and all(_follows_a_path(senses, state) for state in dependent):
        tests = [feature for feature in lesson.examples.features if feature not in own]
        paths = np.column_stack([lesson.table[state] for state in dependent])
        step, steps = senses.task.logs.sample_time, senses.task.steps
        rates = np.clip(3 * effects.std(axis=0) / paths.std(axis=0), 10 / steps / step, 0.4 / step)
        path_lesson = Lesson(lesson.examples.only(tests), others, paths, lesson.table)
        forms.append(("trajectory", path_lesson, [significant(rate) for rate in rates]))
    for form, each, closing in forms:
        if settings.wants("indirect", "equation"):
            equations = [
                fit_equation(each.terms, target, most_terms=5) for target in each.actions.T
            ]
            yield f"{form} equation", "equation", as_leaf(equations, each, each.actions), closing
        if settings.wants("indirect", "tree"):
            most = min(TREE_SIZES[1], settings.max_rules)
            trees = grow_trees(
                each.examples, each.actions, regressors=each.regressors, max_leaves=most
            )
            yield f"{form} tree of {len(trees)}", "tree", trees[-1], closing
