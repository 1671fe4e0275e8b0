import gymnasium
import numpy as np
import pytest
from example_controllers import by_hand, crane_controller

from skillclone.controllers.schema import Actuator
from skillclone.errors import InputError
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.demonstrations import demonstrate

SUMMING = by_hand(
    "u = previous(u) + x/y",
    {"y": (0, 1), "x": (0, 1)},
    [Actuator("u", -99, 99)],
    columns=("x", "unused", "y"),
)
WORDED = by_hand(
    "push = x < 0",
    {"x": (-1, 1)},
    [Actuator("push", 0, 1, levels=(0, 1), labels=("left", "right"))],
)


def test_replay_gives_what_act_gives():
    controller = crane_controller()
    (log,) = demonstrate(BUILT_IN["crane"], 1, steps=100)
    run, replayed = controller.start(), controller.replay(log)
    acted = [run.act(row) for row in log.to_dict("records")]
    for name in controller.actions:
        assert replayed[name].tolist() == [each[name] for each in acted]
    assert WORDED.replay({"x": [1, -1]})["push"].tolist() == ["left", "right"]
    assert not len(SUMMING.replay({"x": [], "y": []})["u"])


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"x": [1]}, "no readings for 'y'"),
        ({"x": [1, np.nan], "y": [1, 1]}, "row 1, 'x' is nan"),
        ({"x": [1, 0], "y": [1, 0]}, "no finite value at row 1"),
        ({"x": ["a"], "y": [1]}, "columns of numbers"),
        ({"x": [1, 2], "y": [1]}, "equally long"),
    ],
)
def test_replay_refuses_bad_tables(table, complaint):
    with pytest.raises(InputError, match=complaint):
        SUMMING.replay(table)


@pytest.mark.parametrize("observation", [[6, 0, 2], [2, 6], {"x": 6, "y": 2, "other": "text"}])
def test_predict_takes_columns_inputs_or_names(observation):
    action, _ = SUMMING.predict(observation)
    assert action.tolist() == [3]
    assert gymnasium.spaces.Box(-99, 99, (1,)).contains(action)


def test_predict_keeps_a_memory_for_each_environment():
    batch = np.array([[1, 0, 1], [10, 0, 1]])
    _, state = SUMMING.predict(batch)
    assert SUMMING.predict(batch, state)[0].tolist() == [[2], [20]]
    assert SUMMING.predict(batch, state, np.array([False, True]))[0].tolist() == [[2], [10]]
    with pytest.raises(InputError, match="size of batch"):
        SUMMING.predict(batch[0], state)
    with pytest.raises(InputError, match=r"'x', 'unused', 'y', but its shape is \(5,\)"):
        SUMMING.predict(np.zeros(5))


def test_predict_suits_a_discrete_space():
    assert gymnasium.spaces.Discrete(2).contains(WORDED.predict([-1.0])[0])
    assert WORDED.predict({"x": np.array([[-1.0], [1.0]])})[0].tolist() == [1, 0]
