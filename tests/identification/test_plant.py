import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from toy_logs import CART, cart_logs

import skillclone
from skillclone.dynamics.model import Response
from skillclone.dynamics.stepping import effective
from skillclone.expr.printing import format_expr
from skillclone.identification.lagged import lagged_model
from skillclone.identification.traces import Traces
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate


def studied(frames, **options):
    logs = skillclone.read_logs(frames, **(options or CART))
    return study_logs(logs, Names(logs.table))


def slopes(plant, state):
    return {term.feature: term.coefficient for term in plant.equation(state).rate.terms}


@pytest.mark.parametrize("noise", [0.0, 0.002, 0.03])
def test_the_true_equations_are_found_through_sensor_noise(noise):
    found = studied(cart_logs(noise=noise)).identified
    assert slopes(found.plant, "x") == pytest.approx({"v": 1}, rel=0.03)
    assert slopes(found.plant, "v") == pytest.approx({"u": 2, "v": -0.3}, rel=0.1)
    assert found.plant.equation("x").noise == pytest.approx(noise, rel=0.2, abs=1e-4)
    assert found.fit > 0.95


@pytest.mark.parametrize(("dead_time", "reaction"), [(0, 3), (3, 0), (2, 2)])
def test_dead_time_is_told_apart_from_the_operators_delay(dead_time, reaction):
    (response,) = studied(
        cart_logs(dead_time=dead_time, reaction=reaction)
    ).identified.plant.responses
    assert (response.dead_time, response.weight) == (dead_time, 1)


def test_a_speed_that_the_logs_lack_becomes_a_hidden_state():
    plant = studied([log.drop(columns="v") for log in cart_logs()]).identified.plant
    assert plant.equation("x_rate").rate_of == "x"
    assert slopes(plant, "x_rate") == pytest.approx({"u": 2, "x_rate": -0.3}, rel=0.1)


def test_a_small_gain_is_kept():
    actions = np.repeat(np.random.default_rng(0).uniform(-1, 1, 12), 50)
    states = [0.0]
    for action in actions[:-1]:
        states.append(0.99 * states[-1] + 0.01 * action)
    plant = studied(pd.DataFrame({"x": states, "u": actions}), actions="u").identified.plant
    assert slopes(plant, "x") == pytest.approx({"u": 0.01, "x": -0.01}, rel=0.02)


def test_a_plant_that_cannot_be_predicted_earns_no_rehearsal():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"x": rng.standard_normal(600).cumsum(), "u": rng.standard_normal(600)})
    seen = studied(log, actions="u", goals={"x": 0})
    assert "cannot be identified" in seen.obstacle


def test_effective_actions_match_the_program_that_rehearsal_runs():
    logs = skillclone.read_logs(cart_logs(), **CART)
    responses = [Response("u", dead_time, weight) for dead_time in (0, 3) for weight in (1, 0.3)]
    expected = evaluate([effective(each) for each in responses], logs.table, logs.edges)
    assert Traces(logs).effective(responses) == pytest.approx(expected)


def test_a_state_lost_in_noise_does_not_count_against_a_rehearsal():
    rng = np.random.default_rng(0)
    found = studied(
        [log.assign(v=log.v + 0.3 * rng.standard_normal(200)) for log in cart_logs()]
    ).identified
    assert found.fits == [found.plant.equation("x").fit] and found.fit > 0.98


def test_a_long_dead_time_is_found():
    rng, x, states = np.random.default_rng(0), 0.0, []
    actions = np.repeat(rng.uniform(0, 1, 30), 50)
    for step in range(len(actions)):
        states.append(rng.normal(x, 0.002))
        x += 0.03 * (actions[max(step - 57, 0)] - x)
    found = studied(pd.DataFrame({"x": states, "u": actions}), actions="u").identified
    assert found.plant.responses[0].dead_time == pytest.approx(57, abs=1)


def test_an_input_and_a_sensor_may_each_have_a_dead_time_of_their_own():
    rng, winds = np.random.default_rng(0), np.repeat(np.random.default_rng(1).normal(size=15), 60)
    actions, (near, far) = rng.normal(size=900).cumsum() / 10, np.zeros((2, 900))
    for k in range(899):
        near[k + 1] = 0.9 * near[k] + 0.1 * (actions[k] + winds[max(k - 7, 0)])
        far[k + 1] = 0.8 * far[k] + 0.2 * actions[max(k - 5, 0)]
    log = pd.DataFrame({"near": near, "far": far, "wind": winds, "u": actions})
    log[["near", "far"]] += rng.normal(0, 0.002, (900, 2))
    found = studied(log, actions="u", disturbances="wind").identified
    assert "delayed(wind, 7)" in format_expr(found.plant.equation("near").rate.expr())
    assert min(each.fit for each in found.plant.equations) > 0.95
    assert not found.is_lagged


def test_a_response_that_first_goes_the_wrong_way_ends_the_right_way():
    rng = np.random.default_rng(0)
    feed = np.repeat(rng.normal(size=40), 30)
    swell = lfilter([0, -0.3], [1, -0.85], feed) + lfilter([0, 0.1], [1, -0.95], feed)
    level = lfilter([0, 0.05], [1, -1], feed) + swell + rng.normal(0, 0.02, 1200)
    found = lagged_model(Traces(skillclone.read_logs({"x": level, "u": feed}, actions="u")))
    assert found.fit > 0.9
    assert found.gains["x"] == pytest.approx([0.05], rel=0.4)


def test_a_large_plant_gets_a_linear_model_with_lags():
    rng, x, rows = np.random.default_rng(0), np.zeros(20), []
    for _ in range(1500):
        rows.append((*(x + 1e-4 * rng.normal(size=20)), u := rng.normal() - x[-1]))
        x = 0.1 * x + 0.85 * np.append(u, x[:-1])
    log = pd.DataFrame(rows, columns=[*(f"x{i}" for i in range(20)), "u"])
    seen = studied(log, actions="u", states=list(log)[:-1], goals={"x19": 0})
    assert not seen.obstacle
    assert slopes(seen.identified.plant, "x5") == pytest.approx({"x4": 0.85, "x5": -0.9}, abs=0.02)


@pytest.mark.parametrize(("ending", "ceiling"), [("creeps", None), ("hits", 5.0)])
def test_only_an_abrupt_halt_is_an_end_stop(ending, ceiling):
    def log(speed):
        time = np.arange(100)
        x = 5 - 5 * 0.9**time * speed if ending == "creeps" else np.minimum(time * speed / 13, 5)
        return pd.DataFrame({"x": x.round(2), "u": np.sin(time)})

    logs = skillclone.read_logs([log(speed) for speed in (1, 0.93, 0.87, 0.81)], actions="u")
    assert Traces(logs).stops["x"][1] == ceiling


@pytest.mark.parametrize("seed", range(3))
def test_sensor_noise_does_not_hide_a_decay(seed):
    rng, logs = np.random.default_rng(seed), []
    for _ in range(3):
        u, x = np.repeat(rng.normal(size=20), 25), [0.0]
        for push in u[:-1]:
            x.append(x[-1] + (1 - np.exp(-0.2)) * (push - x[-1]))
        logs.append(pd.DataFrame({"x": x + 0.4 * rng.normal(size=len(u)), "u": u}))
    read = skillclone.read_logs(logs, actions="u", goals={"x": 0})
    rate = study_logs(read, Names(read.table)).identified.plant.equation("x").rate
    assert {t.feature: t.coefficient for t in rate.terms} == pytest.approx(
        {"x": -0.2, "u": 0.2}, rel=0.15
    )
