import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs, final_miss

import skillclone


@pytest.fixture(scope="module")
def clone():
    return skillclone.learn(cart_logs(reaction=2), **CART)


@pytest.mark.parametrize(
    "change", [{}, {"goal": -12.0}, {"start": 15.0}, {"gain": 1.2}, {"push": 0.8}], ids=str
)
def test_the_clone_reaches_new_goals_and_survives_a_changed_plant(clone, change):
    assert final_miss(clone, **change) < 0.1


def test_the_clone_is_short_and_comes_with_its_reasons(clone):
    assert (clone.inputs, clone.actions) == (["x", "v", "goal"], ["u"])
    assert len(str(clone).splitlines()) <= 40
    assert clone.verdict.trust == "trustworthy"
    assert len(clone.verdict.contenders) > 3
    assert "x' = " in clone.describe()


def test_the_file_is_the_same_for_any_number_of_workers_and_opens_whole(clone, tmp_path):
    clone.save(tmp_path / "many.json")
    skillclone.learn(cart_logs(reaction=2), **CART, workers=1).save(tmp_path / "one.json")
    assert (tmp_path / "many.json").read_bytes() == (tmp_path / "one.json").read_bytes()
    assert skillclone.load(tmp_path / "one.json") == clone


def test_running_a_controller_imports_nothing_that_learning_needs(clone, tmp_path):
    clone.save(tmp_path / "cart.json")
    script = (
        "import sys, skillclone; skillclone.load(sys.argv[1]).start().act([0, 0, 1]);"
        "print(*sorted({'pandas', 'sklearn', 'matplotlib'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, tmp_path / "cart.json"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize("method", ["direct", "indirect"])
@pytest.mark.parametrize("model", ["linear", "tree", "equation"])
def test_each_method_and_model_works(method, model):
    controller = skillclone.learn(cart_logs(), **CART, method=method, model=model)
    assert controller.method == method
    assert final_miss(controller, goal=8.0) < 0.15


def test_a_users_feature_is_used_where_it_explains_the_operator():
    rng = np.random.default_rng(0)
    logs = cart_logs(1)[0].assign(x=rng.uniform(1, 2, 200), v=rng.uniform(-1, 1, 200))
    logs["u"] = 0.5 * (np.log(logs.x) + np.cos(3 * logs.v))
    controller = skillclone.learn(
        logs, time="t", actions="u", features={"mix": "log(x) + cos(3*v)"}
    )
    assert "u = 0.5*mix" in str(controller)


# The acrobot's finish line is not stated, and its clones get 0.87 to 0.93 by the seed.
@pytest.mark.parametrize(
    ("name", "least"), [("ice-cube", 0.85), ("cart-pole", 0.85), ("crane", 0.85), ("acrobot", 0.7)]
)
def test_each_built_in_plant_is_cloned(name, least):
    plant = skillclone.open_plant(name)
    controller = skillclone.learn(skillclone.demonstrate(plant), **skillclone.learn_options(plant))
    assert skillclone.evaluate(controller, plant, episodes=100, seed=5).success >= least
    assert len(str(controller).splitlines()) <= 40


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "Choose from: 'auto'"),
        ({"model": "rules"}, "continuous"),
        ({"features": ["e=x"]}, "names and expressions"),
        ({"methd": "direct"}, "Choose from: 'method'"),
        ({"max_rules": 0}, "max_rules"),
        ({"features": {"x": "v"}}, "name of its own"),
        ({"features": {"f": "log(v - 100)"}}, "no finite value"),
        ({"dependent": "x"}, "Choose from: 'v'"),
    ],
)
def test_impossible_options_are_refused_by_name(options, cause):
    with pytest.raises(skillclone.SkillcloneError, match=cause):
        skillclone.learn(cart_logs(), **CART, **options)


def test_runs_that_stop_on_arrival_keep_their_path():
    share = np.linspace(1, 0, 200)
    logs = []
    for size in (9.5, 10.0, 10.5):
        x, y = -size * share, 0.3 * size * np.sin(2 * np.pi * share)
        rates = {"vx": np.diff(x, append=0) / 0.05, "vy": np.diff(y, append=0) / 0.05}
        logs.append(pd.DataFrame({"t": 0.05 * np.arange(200), "x": x, "y": y, **rates}))
    controller = skillclone.learn(logs, time="t", actions=["vx", "vy"], goals={"x": 0, "y": 0})
    run, path = controller.start(), [np.array([-10.0, 0.0])]
    for _ in range(400):
        actions = run.act({"x": path[-1][0], "y": path[-1][1]})
        path.append(path[-1] + 0.05 * np.array([actions["vx"], actions["vy"]]))
    heights = np.array(path)[:, 1]
    assert heights.min() < -2 and heights.max() > 2
    assert np.abs(path[-1]).max() < 0.3
