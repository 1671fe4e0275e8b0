import numpy as np
import pytest

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError
from skillclone.fitting.predictions import run_steps
from skillclone.plants.equations import EquationPlant
from skillclone.plants.operator import Operator
from skillclone.plants.plant import State


def in_two_stages(seen):
    """A soft pull to a point past the goal, and then a stiff one to the goal."""
    error, speed = seen["x"] - seen["x_goal"], seen["v"]
    far = -0.3 * (error + 2 * np.sign(error)) - 0.85 * speed
    return (np.where(abs(error) > 3, far, -2 * error - 3.5 * speed),)


class Trolley(EquationPlant):
    states = (State("x", start=(-0.5, 0.5), goal=(9, 10), tolerance=0.1), State("v"))
    actuators = (Actuator("force", -10, 10),)
    sample_time, steps, batch = 0.05, 300, 64
    operator = Operator(in_two_stages, tremor=0.005)

    def rates(self, state, action, p):
        return state[1], action[0]


def clone_of(plant, **options):
    logs = skillclone.demonstrate(plant)
    return skillclone.learn(logs, **options, **skillclone.learn_options(plant))


@pytest.fixture(scope="module")
def staged():
    return clone_of(Trolley(), method="subgoals", refine=False)


def test_the_switch_is_found_and_stages_only_advance(staged):
    x = np.array([0, 6, 8, 0, 10, 10.0])
    goals = np.array([10, 10, 10, 10, 10, 30.0])
    stages = run_steps(staged.steps, {"x": x, "v": 0 * x, "x_goal": goals})["stage"]
    assert stages[[0, 1, 5]].tolist() == [1, 1, 1]
    assert 1 < stages[2] == stages[3] <= stages[4]


def test_it_reads_and_runs_as_a_procedure(staged):
    assert "stage 2:  # Regulate x " in str(staged)
    assert "go to 2 if abs(x - x_goal) < " in str(staged)
    run, stages = staged.start(), []
    for _ in range(1000):  # a trolley that is stuck
        run.act({"x": 0, "v": 0, "x_goal": 10})
        stages.append(run.stage)
    assert stages[100] == 1 < stages[-1]


@pytest.mark.parametrize("goal", [-12, 2, 16])
def test_subgoals_move_with_the_goal(staged, goal):
    result = skillclone.evaluate(
        staged, Trolley(), episodes=5, settings={"x_goal": goal}, steps=500
    )
    assert (staged.method, result.success) == ("subgoals", 1)


def test_auto_tries_stages_only_where_the_operator_had_them():
    steady = Trolley()
    steady.operator = Operator(
        lambda seen: (seen["x_goal"] - seen["x"] - 2 * seen["v"],), tremor=0.01
    )
    for plant, expected in ((Trolley(), True), (steady, False)):
        names = [each.name for each in clone_of(plant).verdict.contenders]
        assert any(name.startswith(("subgoals", "stages")) for name in names) == expected


def test_a_task_with_no_resting_goal_is_refused():
    rocking = Operator(
        lambda seen: ((1 - seen["x"] ** 2) * seen["v"] - 4 * seen["x"],), tremor=0.02
    )
    logs = skillclone.demonstrate(Trolley(), operator=rocking)
    with pytest.raises(LogError, match="goal at which the plant rests"):
        skillclone.learn(logs, time="t", actions="force", states=["x", "v"], method="subgoals")
