"""A clone does the job as its operator did."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, STEP, move_cart

import skillclone

HEATER = {"time": "t", "actions": "valve", "goals": {"temp": "goal"}, "limits": {"valve": (0, 100)}}


def drive(decide, goals, seed=0):
    """The cart's log under a simulated operator or a clone."""
    rng, x, v, rows = np.random.default_rng(seed), 0.0, 0.0, []
    for step, goal in enumerate(goals):
        seen = {"x": rng.normal(x, 0.002), "v": rng.normal(v, 0.002), "goal": goal}
        u = float(np.clip(decide(seen, step, rng), -3, 3))
        rows.append({"t": step * STEP, **seen, "u": u})
        x, v = move_cart(x, v, u)
    return pd.DataFrame(rows)


def driven_by(clone, goals):
    run = clone.start()
    return drive(lambda seen, *_: run.act(seen)["u"], goals)


def heat(decide, seed):
    """A heater whose feed steps twice, and whose valve has a position sensor."""
    rng, temp, position, rows = np.random.default_rng(seed), 50.0, 30.0, []
    goal, feeds = rng.uniform(60, 70), np.repeat([5, *rng.uniform(2, 8, 2)], 130)
    for step, feed in enumerate(feeds):
        seen = {"temp": rng.normal(temp, 0.05), "goal": goal, "feed": feed}
        seen["position"] = rng.normal(position, 0.05)
        rows.append({"t": step, **seen, "valve": (valve := decide(seen, step))})
        position += 0.8 * (valve - position)
        temp += (20 + position - 3 * (feed - 5) - temp) / 15
    return pd.DataFrame(rows)


def by_hand():
    """A simulated operator who answers the feed at once, and otherwise looks now and then."""
    held = {"valve": 30, "feed": 5}

    def decide(seen, step):
        move = 3 * (seen["feed"] - held["feed"])
        if step % 20 == 2 and abs(error := seen["goal"] - seen["temp"]) > 0.6:
            move += 0.7 * error
        held.update(valve=held["valve"] + round(move), feed=seen["feed"])
        return held["valve"]

    return decide


@pytest.fixture(scope="module")
def heater():
    logs = [heat(by_hand(), seed) for seed in range(4)]
    clone = skillclone.learn(logs, **HEATER)
    run = clone.start()
    return clone, heat(by_hand(), 9), heat(lambda seen, _: run.act(seen)["valve"], 9)


def test_operators_of_different_briskness_give_different_clones():
    def peak_speeds(gain):
        def operator(seen, step, rng):
            return gain * (seen["goal"] - seen["x"]) - 1.2 * seen["v"] + 0.05 * rng.normal()

        logs = [drive(operator, np.full(250, goal), goal) for goal in (2, 3, 4)]
        clone = skillclone.learn(logs, **CART)
        assert "falls with x - goal" in " ".join(clone.strategy)
        return driven_by(clone, np.full(250, 3)).v.max(), logs[1].v.max()

    (slow, slow_operator), (brisk, brisk_operator) = peak_speeds(0.3), peak_speeds(0.9)
    assert (slow, brisk) == pytest.approx((slow_operator, brisk_operator), rel=0.25)
    assert 1.7 < brisk / slow < 4


def test_a_moving_reference_is_fed_forward():
    def path(phase):
        time = STEP * np.arange(300)
        return np.sin(0.7 * time + phase) + np.sin(0.4 * time)

    def log(phase):
        rate = np.gradient(path(phase), STEP)
        bend = np.gradient(rate, STEP)

        def operator(seen, step, rng):
            feedback = 1.5 * (seen["goal"] - seen["x"] + rate[step] - seen["v"])
            return feedback + bend[step] / 2 + 0.15 * seen["v"] + 0.05 * rng.normal()

        return drive(operator, path(phase), phase)

    clone = skillclone.learn([log(phase) for phase in range(3)], **CART)
    ours, theirs = ((run.x - run.goal)[60:].std() for run in (driven_by(clone, path(4)), log(4)))
    assert ours < 3 * theirs
    assert not any("reacts" in note for note in clone.verdict.notes)


def test_a_valve_that_was_seldom_moved_still_is(heater):
    _, theirs, ours = heater
    assert (ours.valve.diff() != 0).sum() < 3 * (theirs.valve.diff() != 0).sum()
    assert ours.valve.diff().abs().sum() < 2 * theirs.valve.diff().abs().sum()
    assert (ours.temp - ours.goal)[-30:].abs().max() < 2


def test_an_outside_input_is_read_and_never_predicted_and_a_readback_is_neither(heater):
    clone, *_ = heater
    assert set(clone.inputs) == {"temp", "goal", "feed"}
    assert clone.plant.states == ["temp"]


def test_a_detour_is_never_dropped_under_a_verdict_of_trust():
    def log(seed):
        rng, x, y, rows = np.random.default_rng(seed), 4.0 + 0.1 * seed, 0.0, []
        for step in range(200):
            u, w = np.clip(-x, -0.6, 0.6), 2 * (np.sin(np.pi * np.clip(x / 4, 0, 1)) - y)
            u, w = np.array([u, w]) + 0.04 * rng.normal(size=2)
            rows.append((step * STEP, x, y, u, w))
            x, y = x + STEP * u, y + STEP * w
        return pd.DataFrame(rows, columns=["t", "x", "y", "u", "w"])

    roles = {"time": "t", "actions": ["u", "w"], "goals": {"x": 0, "y": 0}}
    run, x, y, highest = skillclone.learn([*map(log, range(4))], **roles).start(), 4.1, 0.0, 0.0
    for _ in range(200):
        u, w = run.act({"x": x, "y": y}).values()
        x, y, highest = x + STEP * u, y + STEP * w, max(highest, y)
    assert highest > 0.6
    assert np.hypot(x, y) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_response_that_first_goes_the_wrong_way_does_not_reverse_the_feedback(seed):
    def boil(decide, rng):
        mass, swell, rows = rng.uniform(-15, 15), 0.0, []
        for steam in np.repeat(rng.uniform(35, 70, 3), 150):
            seen = {"level": rng.normal(mass + swell, 0.1), "steam": rng.normal(steam, 0.1)}
            rows.append(seen | {"feed": (feed := decide(seen))})
            mass, swell = mass + 0.05 * (feed - steam), 0.85 * swell + 0.1 * (steam - feed)
        return pd.DataFrame(rows)

    rng = np.random.default_rng(seed)
    logs = [boil(lambda s: rng.normal(s["steam"] - s["level"] / 2), rng) for _ in range(4)]
    run = skillclone.learn(logs, actions="feed", goals={"level": 0}).start()
    assert boil(lambda seen: run.act(seen)["feed"], rng).level.abs().max() < 40
