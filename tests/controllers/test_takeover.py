"""Taking over from present actions, and getting over bad samples."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs, move_cart

import skillclone

AT_REST = {"x": 5.0, "v": 0.0, "goal": 5.0}


@pytest.fixture(scope="module", params=["direct", "indirect"])
def clone(request):
    return skillclone.learn(cart_logs(), **CART, method=request.param, model="linear")


def worst_error(run, push=0.0, spike=0.0):
    x, v, errors = 5.0, 0.0, []
    for step in range(150):
        u = run.act({"x": x, "v": v + spike * (step == 10), "goal": 5.0})["u"]
        x, v = move_cart(x, v, u, push=push)
        errors.append(abs(x - 5))
    return max(errors)


def test_the_first_action_is_the_present_one(clone):
    assert clone.start({"u": 0.6}).act(AT_REST)["u"] == pytest.approx(0.6)


def test_taking_over_a_load_disturbs_it_less_than_starting_cold(clone):
    assert worst_error(clone.start({"u": 0.4}), -0.8) < 0.8 * worst_error(clone.start(), -0.8)


def test_a_wild_sample_costs_about_one_step_at_the_limit(clone):
    assert worst_error(clone.start(), spike=-9999.0) < 0.6


def test_a_refused_reading_does_not_use_up_the_takeover(clone):
    run = clone.start({"u": 0.6})
    with pytest.raises(skillclone.InputError):
        run.act(AT_REST | {"x": np.nan})
    assert run.act(AT_REST)["u"] == pytest.approx(0.6)


@pytest.mark.parametrize("forgets", [False, True])
def test_a_cloned_pi_leaves_a_limit_as_the_logged_one_did(forgets):
    def loop(decide, goals):
        rng, level, rows = np.random.default_rng(0), 50.0, []
        for goal in goals:
            seen = {"pv": rng.normal(level, 0.02), "sp": goal}
            rows.append({**seen, "mv": decide(seen)})
            level += (rows[-1]["mv"] - level) / 30
        return pd.DataFrame(rows)

    def logged():
        memory = {"bias": 50.0}

        def decide(seen):
            error = seen["sp"] - seen["pv"]
            wish = memory["bias"] + 3.1 * error
            output = np.clip(wish, 0, 100)
            memory["bias"] = output - 3 * error if forgets or wish == output else memory["bias"]
            return output

        return decide

    log = loop(logged(), np.repeat([50, 80, 30, 75, 25, 60], 200))
    run = skillclone.learn(log, actions="mv", goals={"pv": "sp"}, limits={"mv": (0, 100)}).start()
    goals = np.repeat([50, 85, 20], 100)
    ours, theirs = loop(lambda seen: run.act(seen)["mv"], goals), loop(logged(), goals)
    assert np.abs(ours.pv - theirs.pv).max() < 1
