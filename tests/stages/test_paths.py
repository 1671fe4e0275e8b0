import numpy as np
import pytest
from staged_tasks import Eight, Loop, clone

SHAPE = Loop.shape(np.linspace(0, 1, 300))


@pytest.fixture(scope="module")
def loop():
    return clone(Loop.logs(5))[1]


def drawn(episode, controller, steps=250):
    log = episode.run(controller.start().act, steps)
    return (log.x + 1j * log.y).to_numpy()


def apart(one, other):
    """The greatest distance from a point of either path to the other."""
    gaps = np.abs(one[:, None] - other)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())


def toward(goal, **changes):
    episode = Loop(100, **changes)
    episode.state |= {"goal_x": goal.real, "goal_y": goal.imag}
    return episode


def test_a_path_that_crosses_itself_keeps_its_shape_and_converges(loop):
    path = drawn(toward(0j), loop)
    assert apart(path, SHAPE) < 0.2
    assert abs(path[-1]) < 0.001
    assert len(str(loop).splitlines()) <= 60


def test_a_path_comes_back_after_a_push(loop):
    path = drawn(toward(0j, push=30), loop)
    assert np.abs(path[80:, None] - SHAPE).min(axis=1).max() < 0.12


def test_a_path_moves_with_its_goal(loop):
    goal = 1 - 0.8j
    path = drawn(toward(goal), loop)
    assert apart(path, SHAPE + goal * np.linspace(0, 1, 300)) < 0.45
    assert abs(path[-1] - goal) < 0.001


def test_a_rhythm_goes_round_a_column_that_nobody_named_as_its_goal():
    def about(log, x):
        return log.assign(x=log.x + x, middle=x)

    logs = Eight.read([about(Eight(seed).run(), x) for seed, x in enumerate((0, 0.5, -0.4))])
    run = clone(logs)[1].start()
    log = Eight(100).run(lambda seen: run.act(seen | {"middle": 3.0}), 800)
    assert log.x[400:].mean() == pytest.approx(3, abs=0.1)


def test_a_rhythm_keeps_its_figure_and_its_period():
    _, controller = clone(Eight.logs(2))
    path = drawn(Eight(100, push=50), controller, 800)[200:]
    angles = np.linspace(0, 2 * np.pi, 300)
    assert apart(path, np.sin(angles) + 0.5j * np.sin(2 * angles)) < 0.1
    assert np.sum(np.diff(np.sign(path.real)) > 0) == pytest.approx(6, abs=1)
