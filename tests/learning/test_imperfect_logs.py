import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_log, cart_logs, final_miss

import skillclone


def test_one_noisy_log_is_enough():
    assert final_miss(skillclone.learn(cart_log(0, noise=0.03), **CART), goal=-4.0) < 0.15


def test_a_missing_speed_is_estimated_by_the_controller():
    controller = skillclone.learn([log.drop(columns="v") for log in cart_logs()], **CART)
    assert controller.inputs == ["x", "goal"]
    assert final_miss(controller, goal=9.0, push=0.5) < 0.1


def test_dead_time_is_allowed_for():
    controller = skillclone.learn(cart_logs(dead_time=4), **CART)
    assert "dead time of 0.4" in controller.describe()
    assert final_miss(controller, dead_time=4, goal=-3.0) < 0.1


def test_useless_columns_are_left_out_by_name():
    rng = np.random.default_rng(1)
    logs = [
        log.assign(
            drift=rng.standard_normal(200).cumsum(),
            hiss=rng.standard_normal(200),
            count=np.arange(200),
            spare=0.0,
            feet=3.28 * log.x + 0.05 * rng.standard_normal(200),
            last_u=log.u.shift(fill_value=0.0),
        )
        for log in cart_logs()
    ]
    controller = skillclone.learn(logs, **CART)
    assert controller.inputs == ["x", "v", "goal"]
    notes = " ".join(controller.verdict.notes)
    assert all(
        repr(name) in notes for name in ("drift", "hiss", "count", "spare", "feet", "last_u")
    )


def test_a_measured_disturbance_that_the_operator_heeds_is_kept():
    rng = np.random.default_rng(0)
    wind = rng.standard_normal(600).cumsum()
    log = pd.DataFrame({"x": np.sin(np.arange(600) / 9), "wind": wind, "other": wind[::-1]})
    controller = skillclone.learn(log.assign(u=2 * log.x - 0.5 * wind), actions="u")
    assert controller.inputs == ["x", "wind"]


def test_episodes_that_miss_the_goal_are_not_imitated():
    failure = cart_log(9)
    failure["goal"] -= 8
    controller = skillclone.learn([*cart_logs(), failure], **CART)
    assert "Imitated 3 of 4 episodes" in controller.describe()
    assert final_miss(controller) < 0.1


def test_a_flag_ends_the_motion_and_brings_the_action_that_followed_it():
    logs = [log.assign(goal=0.0, x=log.x - log.goal, contact=0.0) for log in cart_logs()]
    for log in logs:
        log.loc[150:, ["contact", "u", "v", "x"]] = 1.0, -3.0, 0.0, 0.0
    controller = skillclone.learn(logs, **CART | {"goals": {"x": 0}})
    assert controller.start().act({"x": -1.0, "v": 0.0, "contact": 1})["u"] == -3
    assert final_miss(controller, start=-5.0, goal=0.0, extras={"contact": 0}) < 0.2


def test_an_angle_logged_as_sine_and_cosine_is_one_angle():
    logs = []
    for log in cart_logs():
        angle = 0.4 * (log.x - log.goal)
        logs.append(pd.DataFrame({"c": np.cos(angle), "s": np.sin(angle), "v": log.v, "u": log.u}))
    controller = skillclone.learn(logs, actions="u", goals={"c": 1, "s": 0})
    assert "angle = atan2(s, c)" in str(controller)
    assert controller.plant.states == ["angle", "v"]


def test_a_task_that_ends_on_arrival_is_rehearsed_as_one():
    logs = [log[log.x.cummax() < 3].drop(columns="goal") for log in cart_logs(6)]
    controller = skillclone.learn(logs, time="t", actions="u")
    assert "to reach x >= 3" in " ".join(controller.verdict.reasons)
    assert controller.start().act({"x": 0.0, "v": 0.5})["u"] > 0


@pytest.mark.parametrize("rows", [40, 200])
def test_random_key_presses_earn_no_trust(rows):
    plant = skillclone.open_plant("acrobot")
    rng = np.random.default_rng(0)
    presses = skillclone.Operator(lambda seen: [rng.choice([-1.0, 0.0, 1.0], 1)])
    logs = skillclone.demonstrate(plant, 1, operator=presses, steps=rows)
    assert skillclone.learn(logs, **skillclone.learn_options(plant)).verdict.trust != "trustworthy"
