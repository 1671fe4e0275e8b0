import numpy as np
import pytest

from skillclone.identification.whitening import Whitener, difference, likeliest, whiteners


def covariance(rows, order, slack):
    """The naive oracle: the difference matrix, written out in full."""
    matrix = np.diff(np.eye(rows.max() + order + 1), order, axis=0)[rows]
    return matrix @ matrix.T + slack * np.eye(len(rows))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_whitening_matches_a_dense_cholesky_factor(order, seed):
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(rng.random(60) < 0.8)
    values = rng.standard_normal((len(rows), 5))
    dense = covariance(rows, order, 0.03)
    whiten = Whitener(rows, order, 0.03)
    assert whiten(values) == pytest.approx(np.linalg.solve(np.linalg.cholesky(dense), values))
    assert whiten.misfit(1.0) == pytest.approx(np.linalg.slogdet(dense)[1] / len(rows))


def test_the_likeliest_whitener_finds_the_noise_and_removes_most_of_it():
    truth = np.sin(np.arange(1000) / 30)
    signal = truth + 0.05 * np.random.default_rng(0).standard_normal(1000)
    rows = np.arange(998)
    fit = likeliest(list(whiteners(rows, 2)), np.empty((998, 0)), difference(signal, rows, 2))
    assert fit.noise == pytest.approx(0.05, rel=0.1)
    assert np.std(fit.whiten.denoise(signal) - truth) < 0.02
