"""Fitting each kind of model to the operator's actions."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.fitting.descent import saturation
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.linear import fit_linear, fit_scores
from skillclone.fitting.oblique.smoothed import fit_smoothed
from skillclone.fitting.predictions import predictions
from skillclone.fitting.rules.fitting import fit_rules
from skillclone.fitting.trees.fitting import fit_tree
from skillclone.imitation.vocabulary import TrainingSet
from skillclone.models.formulas import Formula, Linear
from skillclone.models.model import Model
from skillclone.models.trees import Leaf, Split, Tree
from skillclone.program.tables import evaluate
from skillclone.settings import Settings

# In the logarithm of the unexplained share: a fixed part, one that rows dilute, and a ceiling.
_PRICE_OF_A_TERM, _SCHWARZ, _DEAREST = 0.004, 3.0, 0.1


def fit_model(
    kind: str,
    training: TrainingSet,
    actuators: Sequence[Actuator],
    settings: Settings,
    effort: float = 1.0,
) -> Model:
    """`kind` is "linear", "scores", "equation", "tree", "oblique tree" or "rules".

    The training has one action for each of the actuators. Less `effort` makes a rough oblique tree.
    """
    if kind == "oblique tree":
        tree = fit_smoothed(
            training.terms,
            training.actions,
            actuators,
            max_leaves=settings.max_rules,
            effort=effort,
            seed=settings.seed,
        )
        return _recounted(tree, training)
    if kind == "tree":
        return fit_tree(
            training.examples,
            training.actions,
            regressors=training.regressors,
            max_leaves=settings.max_rules,
            m=settings.m,
        )
    if kind == "rules":
        labels, levels = training.actions[:, 0], actuators[0].levels
        return fit_rules(
            training.examples,
            labels,
            levels,
            ordered=settings.ordered,
            max_rules=settings.max_rules,
        )
    pairs = zip(actuators, training.actions.T, strict=True)
    return as_leaf([_formula(kind, training, *pair) for pair in pairs], training, training.actions)


def as_leaf(formulas: Sequence[Formula], training: TrainingSet, targets: Array) -> Leaf:
    """The formulas, with their support and errors."""
    names = [f"target {index}" for index in range(len(formulas))]
    misses = predictions(Leaf(tuple(formulas)), names, training.table) - targets
    errors = [
        np.sqrt(np.mean(miss**2)) if isinstance(formula, Linear) else np.mean(miss != 0)
        for formula, miss in zip(formulas, misses.T, strict=True)
    ]
    return Leaf(tuple(formulas), len(targets), tuple(float(f"{error:.3g}") for error in errors))


def _recounted(tree: Tree, training: TrainingSet) -> Tree:
    """`tree`, with the support and errors that the training's rows give its leaves."""
    if isinstance(tree, Leaf):
        reached = len(training.actions)
        return (
            as_leaf(tree.formulas, training, training.actions) if reached else Leaf(tree.formulas)
        )
    holds = np.zeros(0, dtype=bool)
    if len(training.actions):
        holds = evaluate([tree.test], training.table)[:, 0] != 0
    yes, no = training.rows(holds), training.rows(~holds)
    return Split(tree.test, _recounted(tree.yes, yes), _recounted(tree.no, no))


def _formula(kind: str, training: TrainingSet, actuator: Actuator, target: Array) -> Formula:
    if kind == "scores" and actuator.levels:
        return fit_scores(training.terms, target, actuator.levels)
    if kind == "equation":
        return fit_equation(training.terms, target, limits=saturation(actuator))
    price = min(_PRICE_OF_A_TERM + _SCHWARZ * np.log(len(target)) / len(target), _DEAREST)
    return fit_linear(training.terms, target, limits=saturation(actuator), price=price)
