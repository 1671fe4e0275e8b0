import numpy as np
import pytest
from toy_logs import CART, cart_logs, move_cart

import skillclone


def run_of(controller, goal=5.0):
    run, x, v, rows = controller.start(), 0.0, 0.0, []
    for _ in range(300):
        rows.append((x, v, u := run.act({"x": x, "v": v, "goal": goal})["u"]))
        x, v = move_cart(x, v, u)
    return np.transpose(rows)


def learned(**options):
    return skillclone.learn(cart_logs(), **CART, model="linear", **options)


def test_a_bound_on_a_state_is_tuned_for_and_one_on_an_action_is_built_in():
    clone = learned(requirements=["abs(v) < 0.7", "abs(change(u)) <= 0.2"], tolerances={"x": 0.1})
    x, v, u = run_of(clone)
    assert np.abs(v).max() < 0.7 < min(log.v.max() for log in cart_logs())
    assert np.abs(np.diff(u)).max() <= 0.2
    assert x[-1] == pytest.approx(5, abs=0.1)
    said = " ".join(clone.verdict.reasons)
    assert "abs(v) < 0.7 always holds" in said
    assert "abs(change(u)) <= 0.2 holds by construction" in said
    assert "x within 0.1 of goal" in said


def test_a_requirement_that_cannot_be_met_is_named_and_denies_trust():
    verdict = learned(requirements="x > 3").verdict
    assert verdict.trust == "doubtful"
    assert "x > 3 cannot be met" in " ".join(verdict.reasons)


def test_a_stated_finish_earns_trust_that_a_guessed_one_cannot():
    logs = [log[log.x.cummax() < 3].drop(columns="goal") for log in cart_logs(6)]
    guessed, stated = (
        skillclone.learn(logs, time="t", actions="u", model="linear", until=until).verdict
        for until in (None, "x >= 3")
    )
    assert "success or a failure" in " ".join(guessed.reasons)
    assert "success or a failure" not in " ".join(stated.reasons)
    assert stated.outcomes[1].success.mean == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"requirements": ["x + 1"]}, "no test"),
        ({"requirements": ["abs(speed) < 1"]}, "speed"),
        ({"requirements": ["u > 7"]}, "can take no value"),
        ({"tolerances": {"u": 1}}, "Choose from: 'x'"),
        ({"tolerances": {"x": -1}}, "positive"),
        ({"until": "x < 100"}, "holds as the logs begin"),
    ],
)
def test_a_mistaken_job_is_refused_by_name(options, cause):
    with pytest.raises(skillclone.SkillcloneError, match=cause):
        learned(**options)
