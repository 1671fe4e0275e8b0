import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from skillclone.controllers.schema import Actuator
from skillclone.fitting.descent import Outputs
from skillclone.fitting.examples import Examples
from skillclone.fitting.network import fit_network
from skillclone.fitting.oblique.fitting import ObliqueLearner
from skillclone.fitting.oblique.soft import SoftTree
from skillclone.fitting.predictions import predictions, unexplained
from skillclone.models.model import rule_count
from skillclone.models.trees import branches

NAMES = ("a", "b", "c", "d", "still")
FORCE = Actuator("force", -4.0, 4.0)
GEAR = Actuator("gear", 1.0, 5.0, levels=(1.0, 2.0, 5.0))


def fit_oblique(examples, actions, actuators, *, max_leaves, steps=2000):
    learner = ObliqueLearner(examples, actions, actuators)
    return learner.fit(examples, actions, max_leaves=max_leaves, steps=steps)


@pytest.fixture(autouse=True)
def one_thread():
    """As in `learn`. Threads only slow such small products down."""
    with threadpool_limits(1):
        yield


def rows(count, seed):
    """Features in awkward units, one of them constant, and the same at unit spread."""
    unit = np.random.default_rng(seed).standard_normal((count, 4))
    values = np.column_stack([unit * [1, 1e3, 1e-3, 1] + [0, 0, 0, 500], np.full(count, 7.0)])
    return Examples(NAMES, values, np.ones(count), np.zeros(count, dtype=int)), unit


def creased(unit):
    a, b, c, d = unit.T
    force = (2 * abs(a + b - c - 0.5) + d - 2).clip(-4, 4)
    gear = np.array(GEAR.levels)[np.argmax([a + d, b - a, 0 * a], axis=0)]
    return np.column_stack([force, gear])


def error(tree, actuators, truth):
    examples, unit = rows(2000, 1)
    table = dict(zip(NAMES, examples.values.T, strict=True))
    guesses = predictions(tree, [each.name for each in actuators], table, actuators)
    return unexplained(actuators, guesses, truth(unit))


def test_two_leaves_recover_a_slanting_crease_despite_saturation():
    examples, unit = rows(3000, 0)
    tree = fit_oblique(examples, creased(unit)[:, :1], [FORCE], max_leaves=2)
    assert error(tree, [FORCE], lambda unit: creased(unit)[:, :1]) < 0.002
    assert sum(leaf.support for _, leaf in branches(tree)) == 3000
    assert "still" not in repr(tree)


def test_continuous_and_discrete_actions_share_a_tree_within_the_budget():
    examples, unit = rows(3000, 0)
    tree = fit_oblique(examples, creased(unit), [FORCE, GEAR], max_leaves=5)
    assert rule_count(tree) <= 5
    assert error(tree, [FORCE, GEAR], creased) < 0.04
    assert tree == fit_oblique(examples, creased(unit), [FORCE, GEAR], max_leaves=5)


def test_a_few_rows_of_one_action_give_one_leaf():
    examples, _ = rows(6, 0)
    tree = fit_oblique(examples, np.full((6, 1), 1.5), [FORCE], max_leaves=8, steps=60)
    assert tree.formulas[0].expr() == 1.5


def test_the_network_predicts_rows_that_it_has_not_seen():
    (examples, unit), (others, theirs) = rows(3000, 0), rows(1000, 1)
    rng = np.random.default_rng(0)
    network = fit_network(examples, creased(unit), [FORCE, GEAR], effort=0.3, rng=rng)
    assert unexplained([FORCE, GEAR], network(others.values), creased(theirs)) < 0.05


@pytest.mark.parametrize("alone", [0.3, 1.0])
def test_gradients_match_differences_of_a_naive_loss(alone):
    rng = np.random.default_rng(0)
    _, unit = rows(40, 0)
    inputs, outputs = np.vstack([unit.T, np.ones(40)]), Outputs([FORCE, GEAR], creased(unit))
    bounds, soft = outputs.bounds(creased(unit)), SoftTree(outputs, 5)
    soft.tests, soft.leaves = rng.normal(0, 0.5, (2, 5)), rng.normal(0, 0.5, (3, 4, 5))
    soft.paths = np.array([[1.0, 0], [-1, 1], [-1, -1]])

    def loss():
        first, second = 1 / (1 + np.exp(-2 * soft.tests @ inputs))
        chances = [first, (1 - first) * second, (1 - first) * (1 - second)]
        pairs = [(p, leaf @ inputs) for p, leaf in zip(chances, soft.leaves, strict=True)]
        own = sum(p * outputs.loss(answer, bounds)[0] for p, answer in pairs)
        blend = outputs.loss(sum(p * answer for p, answer in pairs), bounds)[0]
        return (alone * own + (1 - alone) * blend).sum()

    found = soft.gradients(inputs, bounds, sharpness=2.0, alone=alone)
    for numbers, gradient in zip((soft.tests, soft.leaves), found, strict=True):
        for at in np.ndindex(numbers.shape):
            before = loss()
            numbers[at] += 1e-6
            assert (loss() - before) / 1e-6 == pytest.approx(gradient[at], abs=1e-3)
            numbers[at] -= 1e-6
