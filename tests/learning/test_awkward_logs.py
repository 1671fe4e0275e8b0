"""Small, odd and degenerate logs."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs, final_miss

import skillclone

RNG = np.random.default_rng(0)
SCATTER = RNG.uniform(0, 1, 300)


def act(controller, **readings):
    return controller.start().act(readings)["u"]


def test_four_rows_give_a_line():
    log = pd.DataFrame({"x": [2, 3, 4, 5], "u": [20, 30, 40, 50]})
    assert act(skillclone.learn(log, actions="u"), x=3.5) == 35


@pytest.mark.parametrize("rows", [2, 3, 8, 31])
def test_a_tiny_log_gives_one_finite_rule(rows):
    controller = skillclone.learn(cart_logs(1)[0][:rows], **CART)
    assert controller.rule_count == 1
    assert controller.verdict.trust != "trustworthy"
    assert -3 <= act(controller, x=1e6, v=0, goal=0) <= 3


@pytest.mark.parametrize("levels", [(0, 2, 3), ("left", "right", "stay"), (-1, 0, 1)])
def test_only_logged_values_come_out(levels, tmp_path):
    log = pd.DataFrame({"x": SCATTER, "u": [levels[int(3 * each)] for each in SCATTER]})
    skillclone.learn(log, actions="u").save(tmp_path / "levels.json")
    controller = skillclone.load(tmp_path / "levels.json")
    assert tuple(act(controller, x=x) for x in (-9, 0.5, 9)) == levels


def test_each_actuator_has_its_own_type():
    log = pd.DataFrame(
        {"x": SCATTER, "u": 3 * SCATTER, "gear": np.where(SCATTER > 0.5, "high", "low")}
    )
    actions = skillclone.learn(log, actions=["u", "gear"]).start().act({"x": 0.7})
    assert actions == {"u": pytest.approx(2.1), "gear": "high"}


@pytest.mark.parametrize("column", ["u", "v", "x", "goal"])
def test_a_constant_column_gives_a_finite_controller(column):
    controller = skillclone.learn([log.assign(**{column: 1.0}) for log in cart_logs()], **CART)
    assert np.isfinite(act(controller, x=0, v=0, goal=3))


def test_a_saturating_law_is_recovered_exactly():
    log = pd.DataFrame({"x": RNG.uniform(-4, 4, 300), "g": RNG.uniform(-1, 1, 300)})
    log["u"] = np.clip(5 * (log.g - log.x), -10, 10)
    controller = skillclone.learn(log, actions="u", goals={"x": "g"})
    assert [act(controller, x=x, g=100) for x in (0, 99.5, 200)] == [10, 2.5, -10]


def test_what_is_printed_keeps_the_digits_that_matter():
    log = pd.DataFrame({"x": 100 * SCATTER, "u": 0.012 * SCATTER + 1000})
    assert "u = 0.00012*x + 1000" in str(skillclone.learn(log, actions="u"))
    x = np.append(SCATTER * 13, [6.5461, 6.5464] * 3)
    log = pd.DataFrame({"x": x, "u": np.where(x > 6.5462, 7, 3)})
    controller = skillclone.learn(log, actions="u")
    assert (act(controller, x=6.5461), act(controller, x=6.5464)) == (3, 7)


def test_units_and_offsets_change_nothing():
    logs = [
        log.assign(x=1e9 + 1e4 * log.x, goal=1e9 + 1e4 * log.goal, v=1e-6 * log.v)
        for log in cart_logs()
    ]
    controller = skillclone.learn(logs, **CART)

    class Converted:
        def start(self):
            self.run = controller.start()
            return self

        def act(self, seen):
            return self.run.act(
                {
                    "x": 1e9 + 1e4 * seen["x"],
                    "goal": 1e9 + 1e4 * seen["goal"],
                    "v": 1e-6 * seen["v"],
                }
            )

    assert controller.verdict.trust == "trustworthy"
    assert final_miss(Converted(), goal=-3.0) < 0.1


def test_an_action_that_never_varies_on_its_own_is_cloned_directly():
    states = 0.7 ** np.arange(40)
    logs = [pd.DataFrame({"x": start * states, "u": -2 * start * states}) for start in (1, -2, 3)]
    controller = skillclone.learn(logs, actions="u")
    assert "u = -2*x" in str(controller)
    assert "cannot be identified" in " ".join(controller.verdict.reasons)
    with pytest.raises(skillclone.SkillcloneError, match="cannot be identified"):
        skillclone.learn(logs, actions="u", method="indirect")


def test_far_outside_the_logs_is_finite_limited_and_known():
    run = skillclone.learn(pd.DataFrame({"x": SCATTER, "u": SCATTER**3}), actions="u").start()
    assert 0 <= run.act({"x": 1e6})["u"] <= 1
    assert run.out_of_range == ["x"]


def test_an_angle_may_cross_pi():
    logs = [
        log.assign(x=(0.4 * log.x + 2 + np.pi) % (2 * np.pi) - np.pi, goal=0.4 * log.goal + 2)
        for log in cart_logs()
    ]
    controller = skillclone.learn(logs, **CART, angles="x")
    assert controller.verdict.trust == "trustworthy"
    assert act(controller, x=3.0, v=0, goal=-2.8) > 0 > act(controller, x=-2.8, v=0, goal=3.0)


def test_names_change_nothing():
    names = {"x": "x*/y", "v": "x*/y_error", "goal": "if", "u": "<b> θ"}
    logs = [log.rename(columns=names) for log in cart_logs()]
    odd = skillclone.learn(
        logs, time="t", actions="<b> θ", goals={"x*/y": "if"}, limits={"<b> θ": (-3, 3)}
    )
    plain = skillclone.learn(cart_logs(), **CART)
    assert odd.start().act([1, 0.5, 1.2]) == plain.start().act([1, 0.5, 1.2])
