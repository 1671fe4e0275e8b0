import re

import numpy as np
import pytest
from toy_logs import loop_log

import skillclone

LOOP = {"time": "t", "actions": "mv", "goals": {"pv": "sp"}}


def stated(controller, gain):
    return float(re.search(rf"{gain} = ([-\d.e]+)", str(controller))[1])


@pytest.mark.parametrize("limit", [100.0, 62.0])
def test_the_gains_of_a_pi_loop_come_back(limit):
    controller = skillclone.learn(loop_log(0, limit=limit), **LOOP)
    assert controller.method == "incremental"
    assert (stated(controller, "Kp"), stated(controller, "Ti")) == pytest.approx((2, 8), rel=0.02)


def test_derivative_action_comes_back():
    controller = skillclone.learn(loop_log(0, derivative=0.7), **LOOP)
    assert stated(controller, "Td") == pytest.approx(0.7, rel=0.02)


def test_a_free_running_replay_follows_another_log():
    controller = skillclone.learn(loop_log(0), **LOOP, limits={"mv": (0, 100)})
    other = loop_log(1)
    run = controller.start({"mv": other.mv[0]})
    replayed = [run.act(row)["mv"] for row in other.to_dict("records")]
    assert np.abs(replayed - other.mv).max() < 0.5


def test_the_law_does_not_wind_up():
    run = skillclone.learn(loop_log(0), **LOOP, limits={"mv": (0, 100)}).start()
    assert [run.act({"pv": 0, "sp": 50})["mv"] for _ in range(500)][-1] == 100
    assert run.act({"pv": 5, "sp": 50})["mv"] < 100
