import numpy as np
import pytest

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError, OptionError
from skillclone.plants.equations import EquationPlant
from skillclone.plants.operator import Operator
from skillclone.plants.plant import State
from skillclone.synthesis.dependents import are_ordered, best_sets, directions

THRUSTS = np.array([[0, -2, 0, 2], [-1, -1, 2, -1]], float)  # of off, left, main and right


def fly(seen):
    wanted = np.array(
        [2 * (seen[f"{at}_goal"] - seen[at]).clip(-1, 1) - 3 * seen[f"v{at}"] for at in "xy"]
    )
    wanted += np.sin(1e4 * np.array([seen["y"], seen["x"]]))  # an unsteady hand
    return (((wanted[:, None] - THRUSTS[..., None]) ** 2).sum(axis=0).argmin(axis=0),)


class Hopper(EquationPlant):
    states = (
        State("x", start=(-2, 2), goal=(-2, 2), tolerance=0.3),
        State("y", start=(-2, 2), goal=(-2, 2), tolerance=0.3),
        State("vx"),
        State("vy"),
    )
    actuators = (
        Actuator("jet", 0, 3, levels=(0, 1, 2, 3), labels=("off", "left", "main", "right")),
    )
    sample_time, steps, batch = 0.05, 300, 64
    operator = Operator(fly)

    def rates(self, state, action, p):
        return *state[2:], *THRUSTS[:, action[0].astype(int)]


def clone_of_hopper(**options):
    logs = skillclone.demonstrate(Hopper(), 4)
    return skillclone.learn(logs, **options, **skillclone.learn_options(Hopper()))


@pytest.mark.parametrize("dynamics", ["global", "local"])
def test_the_level_nearest_the_need_flies_the_hopper(dynamics):
    clone = clone_of_hopper(method="indirect", model="linear", dynamics=dynamics)
    assert clone.verdict.contenders[0].name.startswith("indirect on vx, vy")
    assert ("whichever scores highest" in str(clone)) == (dynamics == "global")
    assert skillclone.evaluate(clone, Hopper(), episodes=20).success >= 0.9


def test_requests_that_do_not_suit_such_levels_are_refused():
    with pytest.raises(OptionError, match="Name 2 dependent"):
        clone_of_hopper(dependent="vx")
    with pytest.raises(LogError, match="more or less"):
        clone_of_hopper(method="subgoals")


def test_order_is_judged_by_effect():
    assert are_ordered(np.array([[-1.0, 0, 3], [2, 0, -6]]))
    assert not are_ordered(np.array([[0.0, -1, 1]]))  # off, left, right
    assert not are_ordered(THRUSTS)
    assert directions(THRUSTS).shape == (2, 2)


def test_dependent_variables_must_move_independently():
    shares = {"a": np.array([1.0, 0]), "b": np.array([0.9, 0]), "c": np.array([0, 0.5])}
    assert best_sets(shares, ()) == [["a", "c"], ["b", "c"]]
    assert best_sets(shares, ["a", "b"]) == []
