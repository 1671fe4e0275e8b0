"""Manual mode, through the Python export. Every target's vectors hold it to the same program."""

import runpy

import numpy as np
import pytest
from example_controllers import by_hand, crane_controller, staged_controller

import skillclone
from skillclone.controllers.schema import Actuator

U = [Actuator("u", 0, 100)]
LAWS = {
    "memoryless": "u = 30 + 4*(goal - x)",
    "incremental": "e = goal - x\n u = previous(u) + 2*change(e) + 0.2*e",
    "integrator": "e = goal - x\n sum = clip(previous(sum) + e, -900, 900)\n u = 2*e + 0.2*sum",
}


@pytest.fixture
def start(tmp_path):
    def start(controller):
        if isinstance(controller, str):
            controller = by_hand(controller, {"x": (0, 100), "goal": (0, 100)}, U)
        skillclone.export(controller, "python", tmp_path)
        return runpy.run_path(str(tmp_path / "controller.py"))["start"]()

    return start


@pytest.mark.parametrize("law", LAWS)
def test_a_loop_is_taken_over_without_a_bump(law, start):
    run, x, actions = start(LAWS[law]), 70.0, []
    for _ in range(500):  # long enough to wind up
        run.track([x, 60], [70])
    for _ in range(300):
        actions += run.act([x, 60])
        x += 0.1 * (actions[-1] - x)
    assert actions[0] == 70
    assert abs(np.diff(actions)).max() < 11  # the memoryless rules ask for 70 less at once
    assert x == pytest.approx(54 if law == "memoryless" else 60, abs=0.01)


@pytest.mark.parametrize("law", ["incremental", "integrator"])
def test_a_loop_at_its_goal_stays_there(law, start):
    run = start(LAWS[law])
    run.track([60, 60], [45])
    assert [run.act([60, 60])[0] for _ in range(100)] == pytest.approx([45] * 100)


def test_noise_at_the_switch_is_not_summed_up(start):
    run = start(LAWS["incremental"])
    for x in (60, 61):
        run.track([x, 60], [45])
    assert max(abs(run.act([60, 60])[0] - 45) for _ in range(100)) < 1


def test_the_gap_fades_geometrically_and_stays_within_the_limits(start):
    run = start("u = x")
    run.track([20, 0], [130])
    assert [run.act([20, 0])[0] for _ in range(50)] == pytest.approx(20 + 80 * 0.9 ** np.arange(50))


def test_a_trim_holds_in_manual_and_a_filter_runs_on(start):
    run = start("""
        trim = previous(trim) + (goal - x)/(1 + (goal - x)**2)
        seen = 0.5*previous(seen) + 0.5*x
        u = trim + seen""")
    run.act([40, 41])
    for _ in range(60):
        run.track([10, 41], [80])
    assert (run.memory["trim_before"], run.memory["seen_before"]) == pytest.approx((0.5, 10))


def test_an_observer_learns_the_load_in_manual(start):
    run = start(crane_controller())
    still = dict.fromkeys(crane_controller().inputs, 0) | {"rope": 30, "rope_goal": 30}
    for _ in range(200):
        run.track(still, {"drive_force": 0, "hoist_force": 180})
    assert [run.act(still)["hoist_force"] for _ in range(100)] == pytest.approx([180] * 100)


def test_a_stage_and_its_timer_wait_in_manual(start):
    run = start(staged_controller())
    stages = [run.act([level]) and run.stage for level in (2, 3.5, 3.5)]
    for _ in range(20):
        run.track([3.5], [4, "open"])
    assert run.act([3.5]) == [4, "shut"]
    assert stages + [run.act([3.5]) and run.stage for _ in range(3)] == [1, 2, 2, 2, 2, 3]


@pytest.mark.parametrize("actuals", [[np.nan], [1, 2], {"v": 1}, ["open"]])
def test_a_bad_manual_value_is_refused_and_changes_nothing(actuals, start):
    run = start("u = x")
    with pytest.raises(ValueError, match=r"reading|in this order"):
        run.track([20, 0], actuals)
    assert run.act([20, 0]) == [20]
