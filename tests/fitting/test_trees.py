from itertools import pairwise

import numpy as np
import pytest
from paper_logs import examples_of, pendulum_logs, predict
from scipy.signal import lfilter

from skillclone.errors import SkillcloneError
from skillclone.expr.parsing import parse
from skillclone.fitting.trees.fitting import fit_tree, grow_trees
from skillclone.fitting.trees.search import best_cuts
from skillclone.fitting.trees.stepwise import sparse_fits
from skillclone.models.model import rule_count
from skillclone.models.text import model_lines
from skillclone.models.trees import branches

D = parse("x - g")
WITH_D = (D, "x", "v", "phi", "omega", "g")


def uniform(rows, names="abc", seed=0):
    return dict(
        zip(names, np.random.default_rng(seed).uniform(-1, 1, (len(names), rows)), strict=True)
    )


def noise(rows):
    return np.random.default_rng(1).normal(size=rows)


def text(tree, targets=("y",)):
    return " ".join(line.strip() for line in model_lines(tree, targets))


def least_squares(inputs, targets):
    fit = np.linalg.lstsq(inputs, targets, rcond=None)[0]
    return fit, ((inputs @ fit - targets) ** 2).sum()


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("decimals", [1, 9])
def test_the_search_finds_the_cut_that_trying_every_one_does(rows, decimals):
    a, b, c = (column.round(decimals) for column in uniform(rows).values())
    targets = [np.where(a > 0.37, 3 + b, -c) + 0.1 * noise(rows), (a > 0.37) * a]
    design = np.column_stack([np.ones(rows), a, b, a - b, c, *targets])

    def error(under):
        return sum(least_squares(design[side, :5], design[side, 5:])[1] for side in (under, ~under))

    cuts = [cut for cut in np.unique(a) if 8 <= (a <= cut).sum() <= rows - 8]
    best = min(cuts, key=lambda cut: error(a <= cut))
    errors, found, halves = best_cuts(
        design, 5, np.array([a, 0 * a]), np.arange(2), np.arange(rows), 8, 64
    )
    assert (*errors, found[0]) == pytest.approx((error(a <= best), np.inf, best))
    assert halves[1] == pytest.approx(design[a > best].T @ design[a > best])


def test_stepwise_selection_gives_least_squares_on_the_true_terms():
    inputs = np.column_stack([np.ones(500), *uniform(500, "abcde").values()])
    target = inputs @ [1, 0, 2, 0, -1, 0] + 0.1 * noise(500)
    design, fits = np.column_stack([inputs, target]), np.empty((1, 6))
    sparse_fits(design.T @ design, np.eye(1, 7), 500, 8.0, fits)
    assert np.flatnonzero(fits).tolist() == [0, 2, 4]
    assert fits[0, ::2] == pytest.approx(least_squares(inputs[:, ::2], target)[0])


@pytest.mark.parametrize("m", [None, 8])
def test_the_pendulum_law_is_recovered(m):
    table, episodes, force = pendulum_logs()
    tree = fit_tree(examples_of(table, WITH_D, episodes), force, m=m)
    assert tree.test.arguments == (D, pytest.approx(0.1, abs=0.005))
    assert tree.no.test.arguments == ("phi", pytest.approx(2, abs=0.05))
    for (_, leaf), gain, rows in zip(branches(tree), (1.25, 1, 0.75), (256, 38, 706), strict=True):
        expected = dict(
            zip((D, "v", "phi", "omega"), gain * np.array([1.09, 2.18, 0.46, 0.12]), strict=True)
        )
        assert {t.feature: t.coefficient for t in leaf.formulas[0].terms} == pytest.approx(
            expected, rel=0.005
        )
        assert (leaf.formulas[0].intercept, leaf.support) == (0, rows)


@pytest.mark.parametrize("m", [None, 8])
def test_rounded_pendulum_logs_give_a_small_tree(m):
    table, episodes, force = pendulum_logs()
    examples = examples_of({name: each.round(3) for name, each in table.items()}, WITH_D, episodes)
    tree = fit_tree(examples, force.round(3), max_leaves=32, m=m)
    assert 3 <= rule_count(tree) <= 4


@pytest.mark.parametrize("m", [None, 8])
def test_a_sharp_bend_survives_pruning_on_few_rows(m):
    x = np.linspace(-1, 1, 60)
    tree = fit_tree(examples_of({"x": x}), np.abs(x), m=m)
    assert text(tree) == "if x <= 0: y = -1*x else: y = x"


def test_held_out_episodes_see_through_slowly_drifting_noise():
    drift = lfilter([0.3], [1, -0.95], np.random.default_rng(0).normal(size=(3, 3000)))
    examples = examples_of({"a": drift[0], "b": drift[1]}, episodes=np.arange(3000) // 500)
    target = 2 * drift[0] + drift[2]
    assert rule_count(fit_tree(examples, target, m=0)) > 4
    assert rule_count(fit_tree(examples, target)) == 1


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (lambda t: 2 * (t["x"] - t["g"]) + t["v"], "y = 2*(x - g) + v"),
        (lambda t: 3 * t["g"], "y = 3*g"),
        (lambda t: 0.1 + 0 * t["x"], "y = 0.1"),
        (lambda t: np.where(t["on"], t["v"], 5), "if on: y = v else: y = 5"),
    ],
)
def test_leaves_are_sparse_among_collinear_and_constant_columns(law, expected):
    table = uniform(300, "xvg") | {"still": np.full(300, 0.1), "on": np.arange(300.0) % 2}
    assert text(fit_tree(examples_of(table, (D, *table)), law(table))) == expected


def test_targets_share_a_tree_whatever_their_scale_and_errors_are_of_the_printed_law():
    table = uniform(5000)
    targets = np.column_stack([1e6 * (table["c"] + 0.1 * noise(5000)), 1e-6 * (table["a"] > 0.5)])
    table["c"] += 1e9
    tree = fit_tree(examples_of(table), targets)
    assert tree.test.arguments == ("a", pytest.approx(0.5, abs=0.002))
    upper = table["a"] > 0.5
    errors = np.sqrt(((predict(tree, table, 2) - targets)[upper] ** 2).mean(axis=0))
    assert (tree.yes.support, tree.yes.errors) == (
        upper.sum(),
        pytest.approx(errors, rel=0.01, abs=1e-12),
    )
    assert errors[0] == pytest.approx(1e5, rel=0.05)


def test_weights_count_and_rows_of_no_weight_do_not():
    x = np.tile(np.linspace(-1, 1, 50), 3)
    examples = examples_of({"x": x}, weights=np.repeat([3.0, 1.0, 0.0], 50))
    assert text(fit_tree(examples, x * np.repeat([1, 5, 99], 50), max_leaves=1)) == "y = 2*x"


def test_tests_and_regressors_can_be_restricted():
    table = uniform(500)
    target = np.where(table["a"] > 0, 2, -2) + table["b"] + np.abs(table["c"])
    tree = fit_tree(examples_of(table), target, tests=["a"], regressors=["b"])
    assert "c" not in text(tree)
    assert [term.feature for term in tree.yes.formulas[0].terms] == ["b"]
    assert rule_count(fit_tree(examples_of(table), target, tests=[], regressors=[])) == 1


def test_grown_trees_are_nested_and_respect_the_smallest_leaf():
    table = uniform(1500)
    trees = grow_trees(
        examples_of(table), np.sin(4 * table["a"]) * table["b"], max_leaves=6, min_leaf=100
    )
    leaves = [dict(branches(tree)) for tree in trees]
    assert [len(each) for each in leaves] == [1, 2, 3, 4, 5, 6]
    assert all(len(small.keys() - large.keys()) == 1 for small, large in pairwise(leaves))
    assert min(leaf.support for leaf in leaves[-1].values()) >= 100


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_few_rows_give_one_leaf(rows):
    table = uniform(rows)
    assert predict(fit_tree(examples_of(table), table["a"]), table)[:, 0] == pytest.approx(
        table["a"], abs=0.01
    )


def test_missing_values_are_refused():
    with pytest.raises(SkillcloneError, match="missing"):
        fit_tree(examples_of(uniform(50)), np.full(50, np.nan))
