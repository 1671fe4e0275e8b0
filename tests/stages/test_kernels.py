"""Each kernel against a naive oracle."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.optimize import minimize

from skillclone.stages.alignment import viterbi
from skillclone.stages.regression import FREEDOM, robust_fit, sparse_fit
from skillclone.stages.thresholds import Regrets

NOISE = 0.1


def t_loss(misses, noise=NOISE):
    return (FREEDOM + 1) / 2 * np.log1p((misses / noise) ** 2 / FREEDOM).sum()


def saturating(seed, rows=200):
    """Six features, and 3*f[1] - f[4] + 0.2 clipped to one, with tremor and some outliers."""
    rng = np.random.default_rng(seed)
    features = rng.normal(0, 0.5, (6, rows))
    target = np.clip(3 * features[1] - features[4] + 0.2, -1, 1) + rng.normal(0, NOISE, rows)
    target[::25] = rng.uniform(-1, 1, rows // 25)
    return features, np.clip(target, -1, 1), np.full(rows, -1.0), np.full(rows, 1.0)


@pytest.mark.parametrize("seed", range(3))
def test_the_robust_fit_finds_the_least_loss(seed):
    features, target, low, high = saturating(seed)

    def loss(gains):
        return t_loss(target - np.clip(gains[0] + gains[1:] @ features[[1, 4]], -1, 1))

    gains, found, _ = robust_fit(features, np.array([1, 4]), target, low, high, NOISE)
    best = minimize(loss, [0.2, 3, -1], method="Nelder-Mead")
    assert found == pytest.approx(loss(gains))
    assert found < 1.03 * best.fun
    assert gains == pytest.approx(best.x, abs=0.1)


def choose(features, target, low, high, feedback):
    none = np.zeros(6, dtype=bool), feedback, np.full(6, -1)
    return sparse_fit(features, target, low, high, NOISE, np.full(6, 10.0), 2.0, *none)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_sparse_fit_chooses_the_best_of_all_subsets(seed):
    features, *rest = saturating(seed)
    costs = {
        terms: robust_fit(features, np.array(terms), *rest, NOISE)[1] + 12 * len(terms)
        for size in (1, 2, 3)
        for terms in combinations(range(6), size)
    }
    assert tuple(sorted(choose(features, *rest, np.zeros(6)))) == min(costs, key=costs.get)


def test_the_sparse_fit_refuses_positive_feedback():
    assert 1 not in choose(*saturating(0), np.eye(6)[1])


@pytest.mark.parametrize("seed", range(3))
def test_viterbi_finds_the_cheapest_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    wishes, values = rng.normal(size=(3, 2, 10)), rng.uniform(-1, 1, (2, 10))
    switches, starts, tolls = rng.uniform(0, 3, (3, 3)), rng.uniform(0, 1, 3), rng.uniform(0, 1, 3)
    edges, limits = np.array([0, 4, 10]), np.array([[-1.0, 1.0]] * 2)

    def cost(path, first):  # path[0] is the stage before the first row
        moves = sum(switches[a, b] for a, b in pairwise(path) if a != b)
        rows = enumerate(path[1:], first)
        misses = [values[:, row] - wishes[stage, :, row].clip(-1, 1) for row, stage in rows]
        return starts[path[0]] + moves + tolls[list(path[1:])].sum() + t_loss(np.array(misses), 0.5)

    best = [
        min((cost(path, first), path[1:]) for path in product(range(3), repeat=end - first + 1))
        for first, end in pairwise(edges)
    ]
    labels, total = viterbi(
        wishes, np.zeros((3, 2)), values, limits, np.full(2, 0.5), edges, switches, starts, tolls
    )
    assert labels.tolist() == [*best[0][1], *best[1][1]]
    assert total == pytest.approx(best[0][0] + best[1][0])


@pytest.mark.parametrize("seed", range(5))
def test_the_scan_finds_the_threshold_of_least_regret(seed):
    rng = np.random.default_rng(seed)
    feature = rng.normal(0.5, 0.5, (4, 8)).cumsum(axis=1)
    early, late = np.arange(7.0, -1, -1), np.arange(1.0, 6)
    late_edges = np.array([0, 5, 10, 10, 15])  # the third visit ends in some other way
    regrets = Regrets(8 * np.arange(5), np.tile(early, 4), late_edges, np.tile(late, 3))

    def cost(visit, threshold):
        values = feature[visit]
        if (values > threshold).any():
            return early[(values > threshold).argmax()]
        beyond = values[-1] + (values[-1] - values[-4]) / 3 * np.arange(1, 5) > threshold
        return 0 if visit == 2 else late[np.append(beyond, True).argmax()]

    for threshold in np.linspace(-1, 8, 40):
        wanted = [cost(visit, threshold) for visit in range(4)]
        assert regrets.costs(feature.ravel(), threshold).tolist() == wanted
    marks = np.sort(
        [*feature[[0, 1, 3], -1], *feature[[0, 1, 3], :-1].max(axis=1), feature[2].max()]
    )
    least = min(sum(cost(v, (a + b) / 2) for v in range(4)) for a, b in pairwise(marks))
    found, low, high = regrets.scan(feature.reshape(1, -1))[0]
    assert found == least == sum(cost(visit, (low + high) / 2) for visit in range(4))
