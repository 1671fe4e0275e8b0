"""Actions that are a column's change, and states that are only an action again."""

import numpy as np
import pandas as pd
import pytest
from saved_logs import ROLES, said, tank
from scipy.signal import lfilter

import skillclone
from skillclone.errors import LogError, OptionError
from skillclone.logs.reading import read_logs

LOG = tank(100)


def test_a_change_is_the_action_of_the_row_before_it():
    log = pd.DataFrame({"t": [0, 1, 2, 0, 1, 2], "Speed": [1, 2, 4, 50, 47, 47.5]})
    logs = read_logs(log, time="t", actions="a = change(speed)/0.5", limits={"a": (-9, 9)})
    assert (logs.states, logs.actuators[0].high) == (("speed",), 9)
    assert (logs.table["a"].tolist(), logs.unacted.tolist()) == ([2, 4, 4, -6, 1, 1], [2, 5])


def test_a_change_crosses_no_hole_and_takes_the_short_way():
    log = pd.DataFrame({"q_0": [350, 355, 5, -9999, 20, 22], "q_1": range(6)})
    logs = read_logs(log, actions="u=change(q)", angles={"q_0": 360})
    assert logs.columns(["u_0", "u_1"]).tolist() == [[5, 1], [10, 1], [2, 1], [2, 1]]


def test_a_clone_of_a_change_can_be_replayed():
    pushes = np.random.default_rng(0).normal(size=200)
    log = pd.DataFrame({"x": lfilter([0, 1], [1, -0.8], pushes), "push": pushes})
    options = {"actions": "v=change(x)"}
    clone = skillclone.learn(log, refine=False, states=["x", "push"], **options)
    assert skillclone.evaluate_logs(clone, log, **options).actions["v"].explained > 0.99
    assert "v=change(x)" in skillclone.inspect(log, **options).command


@pytest.mark.parametrize(
    ("action", "cause"),
    [("a=change(level)+1", "Write --action as"), ("flow=change(level)", "another name")],
)
def test_a_bad_definition_is_refused(action, cause):
    with pytest.raises(OptionError, match=cause):
        read_logs(LOG, actions=action)


@pytest.mark.parametrize("goals", [{"level": 0}, {}])
def test_an_action_that_copies_the_state_is_refused(goals):
    log = pd.DataFrame({"level": LOG["level"], "valve": LOG["level"].round()})
    with pytest.raises(LogError, match="'valve' is a copy of the state 'level'"):
        read_logs(log, actions="valve", goals=goals)
    assert len(read_logs(log, actions="valve", goals=goals, state_after_action=True)) == 100


def test_a_readback_is_left_out_unless_it_is_asked_for():
    log = LOG.assign(opening=LOG["valve"])
    logs = read_logs(log, **ROLES)
    assert logs.states == ("level", "flow")
    assert "only repeat an action: 'opening'" in said(logs)
    assert "opening" in read_logs(log, disturbances="opening", **ROLES).states
