"""The tree and rule learners against their peers."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from timing import Row, best_of

import skillclone


def piecewise(x):
    inner = np.where(x[:, 1] > 0.6, 3 * x[:, 2] - x[:, 3], x[:, 4] + 2)
    return np.where(x[:, 0] > 0.4, inner, 2 * x[:, 1] - 4 * x[:, 5] * (x[:, 6] > 0.5))


def smooth(x):
    """Friedman's first test function, scaled to about the same spread."""
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return (wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]) / 5


def model_trees():
    """100,000 x 10 rows with noise of 0.1, and the error on 20,000 others."""
    rng = np.random.default_rng(1)
    for law, sizes in ((piecewise, [8]), (smooth, range(64, 129, 8))):
        x = rng.random((120_000, 10))
        y = law(x) + rng.normal(0, 0.1, len(x))
        trees = {
            leaves: timed_fit(skillclone.ModelTreeRegressor(max_leaves=leaves), x, y, 3)
            for leaves in sizes
        }
        if not (peers := list(tree_peers())):
            for leaves, (seconds, error) in trees.items():
                yield tree_row(law, leaves, seconds, error)
        for name, peer, repeats in peers:
            seconds, error = timed_fit(peer, x, y, repeats)
            # Each peer, at its defaults, meets the smallest of our trees that is as accurate.
            leaves = next((size for size in sizes if trees[size][1] <= error), sizes[-1])
            yield tree_row(law, leaves, *trees[leaves])
            yield Row(f"{law.__name__}: {name}", seconds, f"RMSE {error:.4f}", trees[leaves][0])


def tree_row(law, leaves, seconds, error):
    return Row(f"{law.__name__}: skillclone, {leaves} leaves", seconds, f"RMSE {error:.4f}")


def tree_peers():
    """Those that are installed: the name, the model, and how often to time it."""
    if find_spec("cubist"):
        from cubist import Cubist

        yield "Cubist", Cubist(random_state=0), 1
    if find_spec("lightgbm"):
        from lightgbm import LGBMRegressor

        yield "LightGBM, linear trees", LGBMRegressor(linear_tree=True, n_jobs=1, verbose=-1), 3


def timed_fit(model, x, y, repeats):
    """The time to fit 100,000 rows, and the root mean square error on the rest."""
    seconds, _ = best_of(partial(model.fit, x[:100_000], y[:100_000]), repeats)
    return seconds, np.sqrt(np.mean((model.predict(x[100_000:]) - y[100_000:]) ** 2))


def rule_lists():
    """Three true rules on 10 columns with 5% label noise, and the accuracy on clean labels."""
    rng = np.random.default_rng(1)
    for rows in (10_000, 100_000):
        x = rng.random((rows + 20_000, 10))
        rules = [
            (x[:, 0] > 0.7) & (x[:, 1] < 0.5),
            x[:, 2] < 0.2,
            (x[:, 3] > 0.5) & (x[:, 4] > 0.4),
        ]
        clean = np.select(rules, [1, 2, 1], 0)
        y = np.where(rng.random(len(x)) < 0.05, (clean + rng.integers(1, 3, len(x))) % 3, clean)
        fits = {
            "skillclone": lambda x, y: skillclone.RuleListClassifier().fit(x, y).predict,
            "scikit-learn, 32 leaves": lambda x, y: (
                DecisionTreeClassifier(max_leaf_nodes=32).fit(x, y).predict
            ),
        }
        if rows == 10_000 and find_spec("Orange"):
            fits["Orange CN2"] = orange_cn2
        ours = None
        for name, fit in fits.items():
            seconds, predict = best_of(
                partial(fit, x[:rows], y[:rows]), 1 if fit is orange_cn2 else 3
            )
            accuracy = np.mean(predict(x[rows:]) == clean[rows:])
            yield Row(f"{rows:,} rows: {name}", seconds, f"{accuracy:.2%} right", ours)
            ours = ours or seconds


def orange_cn2(x, y):
    """With short rules and a large least coverage, as its defaults drown in label noise."""
    from Orange.classification import CN2Learner
    from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

    columns = [ContinuousVariable(f"x{index}") for index in range(x.shape[1])]
    learner = CN2Learner()
    learner.rule_finder.general_validator.min_covered_examples = len(x) // 50
    learner.rule_finder.general_validator.max_rule_length = 3
    learner.rule_finder.search_algorithm.beam_width = 3
    learner.rule_finder.search_strategy.constrain_continuous = True
    return learner(Table.from_numpy(Domain(columns, DiscreteVariable("y", values="abc")), x, y))
