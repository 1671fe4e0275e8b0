import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs

import skillclone
from skillclone.dynamics.model import Response
from skillclone.dynamics.stepping import effective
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
    assert found.fit > 0.98 > 0.9 > found.plant.equation("v").fit
