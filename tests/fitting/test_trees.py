from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from paper_logs import examples_of, pendulum_logs, predict
from scipy.signal import lfilter

from skillclone.errors import SkillcloneError
from skillclone.expr.parsing import parse
from skillclone.fitting.trees.arrangement import best_arrangement
from skillclone.fitting.trees.design import Design
from skillclone.fitting.trees.fitting import fit_tree, grow_trees
from skillclone.fitting.trees.screening import estimated_gains
from skillclone.fitting.trees.search import best_cuts
from skillclone.fitting.trees.stepwise import SPLIT_TERMS, sparse_fits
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
    below, above = a < -0.5, a > 0.8  # these rows are known only by their Gram matrices
    outer = np.array([design[side].T @ design[side] for side in (below, above)])
    allowed = 8 - below.sum(), rows - 8 - below.sum()
    errors, found, halves = best_cuts(
        design,
        5,
        np.array([a, 0 * a]),
        np.arange(2),
        np.flatnonzero(~below & ~above),
        outer,
        *allowed,
        64,
    )
    assert (*errors, found[0]) == pytest.approx((error(a <= best), np.inf, best))
    assert halves[1] == pytest.approx(design[a > best].T @ design[a > best])


def test_estimated_gains_are_the_score_statistic_and_near_the_true_gain():
    table = uniform(2000)
    on, (a, b, c) = (table["a"] > 0.2) * 1.0, table.values()
    inputs = np.column_stack([np.ones(2000), b, c, b - c])
    targets = np.column_stack([on * b + 0.1 * noise(2000), on * c])
    design = np.hstack([inputs, targets])
    grains = np.array([on, np.rint(1e3 * np.exp(8 * a)), np.rint(1e6 * b), 0 * a])
    gains = estimated_gains(design, 4, grains, np.arange(4), np.arange(2000), design.T @ design, 20)

    fit, error = least_squares(inputs, targets)
    sums = inputs.T @ (on[:, None] * (targets - inputs @ fit))
    statistic = np.trace(sums.T @ np.linalg.pinv(inputs.T @ inputs, 1e-10) @ sums) / on.var()
    apart = sum(least_squares(inputs[on == side], targets[on == side])[1] for side in (0, 1))
    assert gains[0] == pytest.approx(statistic)
    assert gains[0] == pytest.approx(error - apart, rel=0.05)
    assert gains[1] > 10 * gains[2] > gains[3] == 0  # however skewed the feature that matters


@pytest.mark.parametrize("leaves", [1, 3, 5])
def test_the_arrangement_is_the_best_of_all_trees_of_its_cuts(leaves):
    table = uniform(600)
    a, b, c = table.values()
    design = Design(examples_of(table), np.sin(4 * a) * b + np.abs(c) * a, None, None)
    cuts = [
        (column, np.sort(design.grains[column])[at])
        for column, at in ((0, 150), (0, 400), (1, 300), (2, 280))
    ]

    def plans(count):
        if count == 1:
            yield None
        for share, cut in product(range(1, count), cuts):
            yield from ((*cut, *sides) for sides in product(plans(share), plans(count - share)))

    @cache
    def cost(plan, path=frozenset()):
        if plan:
            return sum(cost(plan[2 + over], path | {(*plan[:2], over)}) for over in (0, 1))
        inside = [(design.grains[column] > cut) == over for column, cut, over in path]
        block = design.matrix[np.all([np.ones(600), *inside], axis=0)]
        if len(block) < 20:
            return np.inf
        price = design.penalty * (4 + SPLIT_TERMS) / (len(block) - 4)
        return least_squares(block[:, :4], block[:, 4])[1] * (1 + price)

    least = min(cost(plan) for count in range(1, leaves + 1) for plan in plans(count))
    assert cost(best_arrangement(design, np.arange(600), cuts, leaves, 20)) == pytest.approx(least)


def test_parting_rows_keeps_their_order():
    table, rows = uniform(50), np.arange(50)[::-3].copy()
    design = Design(examples_of(table), table["a"], None, None)
    under, over = design.parted(rows, 1, design.grains[1, rows[4]])
    lower = table["b"][rows] <= table["b"][rows[4]]
    assert (under.tolist(), over.tolist()) == (rows[lower].tolist(), rows[~lower].tolist())


def test_a_greedy_first_split_is_undone():
    revised, greedy = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, laws = rng.normal(size=(6, 20_000)), rng.normal(size=(7, 6))
        region = np.where(
            x[0] <= 0.2, np.digitize(x[1], [-0.5, 0.6]), 3 + np.digitize(x[2], [-0.7, 0.4])
        )
        target = laws[6, region] + (laws[:6, region] * x).sum(axis=0) + rng.normal(0, 0.1, 20_000)
        table = dict(zip("abcdef", x, strict=True))
        examples = examples_of(table)
        trees = fit_tree(examples, target), grow_trees(examples, target)[-1]
        for errors, tree in zip((revised, greedy), trees, strict=True):
            errors.append(np.mean((predict(tree, table)[:, 0] - target) ** 2))
    assert sum(error <= 0.012 for error in revised) >= 19
    assert sum(error <= 0.012 for error in greedy) < 15


def test_late_splits_of_a_large_tree_find_their_exact_cuts():
    table = uniform(40_000)
    cell = np.digitize(table["a"], [-0.5, 0, 0.5]) * 5 + np.digitize(
        table["b"], [-0.6, -0.2, 0.2, 0.6]
    )
    target = 3.0 * cell + np.cos(cell) * table["c"]
    tree = fit_tree(examples_of(table), target, regressors=["c"], max_leaves=32)
    assert rule_count(tree) == 20
    assert predict(tree, table)[:, 0] == pytest.approx(target, abs=0.05)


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


@pytest.mark.parametrize(("rows", "pole"), [(3000, 0.95), (60_000, 0.9975)])
def test_held_out_episodes_see_through_slowly_drifting_noise(rows, pole):
    drift = lfilter([0.3], [1, -pole], np.random.default_rng(0).normal(size=(3, rows)))
    examples = examples_of({"a": drift[0], "b": drift[1]}, episodes=np.arange(rows) * 6 // rows)
    target = 2 * drift[0] + drift[2]
    assert rule_count(fit_tree(examples, target, m=0)) > 4
    assert rule_count(fit_tree(examples, target)) == 1


def test_plenty_of_rows_keep_the_true_splits_and_no_lucky_one():
    table = uniform(60_000)
    examples = examples_of(table, episodes=np.zeros(60_000, int))
    assert rule_count(fit_tree(examples, noise(60_000))) == 1
    assert rule_count(fit_tree(examples, 3 * abs(table["a"]) + noise(60_000))) == 2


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
