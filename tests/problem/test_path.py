import numpy as np
import pytest

from skillclone.problem.path import path_distances
from skillclone.problem.routes import detours


def naive(run, logged, sizes, angles, warp):
    """One run, as (column, moment)."""
    count, squares = run.shape[1], []
    for moment in np.flatnonzero(~np.isnan(logged[0])):
        others = np.arange(max(moment - warp, 0), min(moment + warp + 1, count))
        gaps = run[:, others] - logged[:, [moment]]
        gaps[angles] = np.angle(np.exp(1j * gaps[angles]))
        each = (gaps / sizes[:, None]) ** 2 + ((others - moment) / count) ** 2
        squares.append(each[:, each.mean(axis=0).argmin()])
    return np.sqrt(np.mean(squares, axis=0)) if squares else np.zeros(len(run))


@pytest.mark.parametrize("warp", [0, 3, 20])
def test_the_kernel_matches_a_plain_search(warp):
    rng = np.random.default_rng(warp)
    runs, logged = 4 * rng.normal(size=(3, 2, 12, 4)), 4 * rng.normal(size=(3, 12, 4))
    logged[:, 8:, 1] = logged[:, :, 2] = np.nan
    sizes, angles = np.array([9.0, 20, 30]), np.array([True, False, False])
    found = path_distances(
        runs.transpose(3, 1, 2, 0) / sizes, logged.T / sizes, 2 * np.pi * angles / sizes, warp
    ).T
    for member, scenario in np.ndindex(2, 4):
        expected = naive(runs[:, member, :, scenario], logged[:, :, scenario], sizes, angles, warp)
        assert found[:, member, scenario] == pytest.approx(expected)


def test_a_late_run_is_nearer_than_one_that_cuts_the_corner():
    progress = np.linspace(0, 1, 60)
    late = np.clip(progress - 0.08, 0, 1)
    logged = np.array([progress, np.sin(np.pi * progress) ** 4])
    runs = np.array([[late, progress], [np.sin(np.pi * late) ** 4, 0 * progress]])
    _, height = path_distances(runs.transpose(1, 2, 0)[None], logged.T[None], np.zeros(2), 15).T
    assert height[0, 0] < 0.12 < 0.3 < height[1, 0]


def test_detours_match_a_search_along_finely_cut_routes():
    rng = np.random.default_rng(0)
    runs, routes = rng.normal(size=(3, 2, 9, 2)).cumsum(2), rng.normal(size=(3, 7, 2)).cumsum(1)
    routes[1, 4:] = routes[2, 1:] = np.nan
    found = detours(runs, routes)
    for scenario, corners in ((0, routes[0]), (1, routes[1, :4])):
        points = np.linspace(corners[:-1], corners[1:], 2000).reshape(-1, 2)
        gaps = np.linalg.norm(runs[scenario, :, :, None] - points, axis=-1)
        assert found[scenario] == pytest.approx(gaps.min(axis=2).max(axis=1), abs=1e-3)
    assert not found[2].any()
    assert detours(np.full((1, 1, 3, 2), np.nan), routes[:1]) > 100
