import gymnasium
import numpy as np
import pytest

from skillclone.plants.builtin.cart_pole import CartPole
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.plants.episodes import run_episodes
from skillclone.plants.equations import GRAVITY
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Ending
from skillclone.plants.success import succeeded


def episodes(plant, operator, count=1, settings=None, steps=None):
    conditions = [plant.draw(settings, seed=seed) for seed in range(count)]
    steps = steps or plant.steps
    return list(run_episodes(plant, operator.policy, conditions, range(count), steps))


@pytest.mark.parametrize("plant", BUILT_IN.values(), ids=BUILT_IN)
def test_the_operator_usually_succeeds_and_idleness_never_does(plant):
    idle = Operator(lambda seen: [each.start for each in plant.actuators])
    assert np.mean([succeeded(plant, each) for each in episodes(plant, plant.operator, 40)]) > 0.85
    assert not any(succeeded(plant, each) for each in episodes(plant, idle, 40))


def test_the_ice_cube_follows_the_1995_paper():
    def rule(seen):
        return [(seen["v"] <= 1.45) & ((seen["v"] < -1.45) | (seen["x"] <= seen["x_goal"]))]

    plant = BUILT_IN["ice-cube"]
    (episode,) = episodes(plant, Operator(rule), settings={"x": -2, "x_goal": 3})
    np.testing.assert_allclose(episode.states[5], [-2 + 10 * 0.1**2 / 2, 1.0], rtol=1e-14)
    assert 0.05 < abs(episode.states[-250:, 0] - 3).max() < 0.17
    assert succeeded(plant, episode)


@pytest.mark.parametrize("degrees", [False, True])
def test_the_cart_pole_is_the_classic_one(degrees):
    reference = gymnasium.make("CartPole-v1").unwrapped
    reference.reset(seed=0)
    plant, scale = CartPole(degrees=degrees), np.degrees(1) if degrees else 1
    scales = np.array([1, 1, scale, scale])
    start = dict(zip(plant.columns, reference.state * scales, strict=False))
    simulation = plant.begin([plant.draw(start)])
    for push in (1, 1, 0, 1, 0, 0, 0, 1):
        reference.step(push)
        simulation.step([20 * push - 10])
    np.testing.assert_allclose(simulation.state[:, 0], reference.state * scales, rtol=1e-10)


def test_the_crane_gains_just_the_energy_that_its_hoist_supplies():
    plant, pull = BUILT_IN["crane"], 140.0
    settings = {"swing": 0.2, "rail_friction": 0}
    (episode,) = episodes(plant, Operator(lambda seen: [0, pull]), settings=settings, steps=80)
    _, speed, swing, swing_rate, rope, rope_speed = episode.states.T
    forward = speed + rope_speed * np.sin(swing) + rope * swing_rate * np.cos(swing)
    down = rope_speed * np.cos(swing) - rope * swing_rate * np.sin(swing)
    trolley, load = plant.parameters["trolley_mass"], plant.parameters["load"]
    kinetic = (trolley * speed**2 + load * (forward**2 + down**2)) / 2
    assert (
        np.ptp(kinetic - load * GRAVITY * rope * np.cos(swing) + pull * rope) < 1e-4 * kinetic.max()
    )


def test_the_acrobot_gains_just_the_energy_that_its_motor_supplies():
    plant = BUILT_IN["acrobot"]
    (episode,) = episodes(plant, Operator(lambda seen: [1]), settings={"swing": 0.8}, steps=40)
    swing, bend, upper_rate, bend_rate = episode.states.T
    upper, lower, length = (plant.parameters[k] for k in ("upper_mass", "lower_mass", "length"))
    rate = upper_rate + bend_rate
    centre = upper_rate * np.exp(1j * swing) + rate / 2 * np.exp(1j * (swing + bend))
    kinetic = (
        length**2 / 2 * (upper * upper_rate**2 / 3 + lower * (abs(centre) ** 2 + rate**2 / 12))
    )
    depth = (upper / 2 + lower) * np.cos(swing) + lower / 2 * np.cos(swing + bend)
    assert np.ptp(kinetic - GRAVITY * length * depth - bend) < 1e-3 * kinetic.max()


def test_one_episode_ending_leaves_the_others_running():
    plant = BUILT_IN["cart-pole"]
    settings = [{}, {"tilt": 0.78, "tilt_rate": 5}, {"half_length": 0}]
    simulation = plant.begin([plant.draw(each) for each in settings])
    simulation.step([[0, 0, 0]])
    assert simulation.endings == [Ending.RUNNING, Ending.LOST, Ending.DIVERGED]
    assert np.isfinite(simulation.state).all()


def test_the_operator_reacts_late_and_trembles_as_stated():
    plant = BUILT_IN["cart-pole"]
    late = Operator(lambda seen: [seen["x"]], delay=2).policy(plant, [0])
    assert [late({"x": np.array([x])})[0, 0] for x in (1.0, 2.0, 3.0, 4.0)] == [1, 1, 1, 2]
    shaky = Operator(lambda seen: [0], tremor=0.05).policy(plant, range(50))
    assert np.std([shaky({}) for _ in range(100)]) == pytest.approx(1.0, rel=0.1)


def test_demonstrations_hold_what_their_options_name():
    plant = BUILT_IN["ice-cube"]
    first, second = demonstrate(plant, 2, settings={"x_goal": 3}, steps=100)
    assert list(first) == ["t", "x", "v", "x_goal", "push"]
    assert (len(first), first["t"][35], set(first["x_goal"])) == (100, 0.7, {3})
    np.testing.assert_allclose(
        np.diff(first["v"]), np.where(first["push"] == "right", 0.2, -0.2)[:-1]
    )
    assert first["x"][0] != second["x"][0]
    assert first.equals(demonstrate(plant, 1, settings={"x_goal": 3}, steps=100)[0])
    assert learn_options(BUILT_IN["cart-pole"]) == {
        "time": "t",
        "actions": ["force"],
        "goals": {"x": "x_goal"},
        "angles": [],
        "limits": {"force": (-10, 10)},
        "tolerances": {"x": 0.1, "tilt": 0.05},
    }
