import numpy as np
import pandas as pd

import skillclone
from skillclone.models.trees import branches

NAMES = [f"s{index}" for index in range(18)]
MIX = np.random.default_rng(0).standard_normal((18, 3)) / 18**0.5


def log(seed, *, bend, noise=0.0):
    rng = np.random.default_rng(seed)
    states = rng.standard_normal((3000, 18))
    first, second, third = (states @ MIX).T
    action = bend * (abs(first) - abs(second)) + third + noise * rng.standard_normal(3000)
    return pd.DataFrame(states, columns=NAMES).assign(u=action)


def test_an_action_that_bends_across_many_states_gets_an_oblique_tree(tmp_path):
    skillclone.learn(log(0, bend=2), actions="u", states=NAMES, max_rules=6).save(tmp_path / "c")
    controller, fresh = skillclone.load(tmp_path / "c"), log(1, bend=2)
    assert controller.verdict.contenders[0].name == "direct, oblique tree"
    assert controller.rule_count <= 6
    assert np.var(controller.replay(fresh)["u"] - fresh["u"]) < 0.05 * fresh["u"].var()
    assert sum(leaf.support for _, leaf in branches(controller.steps[-1].model)) == 3000


def test_noise_does_not_call_for_one():
    controller = skillclone.learn(log(0, bend=0, noise=0.5), actions="u", states=NAMES)
    assert not any("oblique" in each.name for each in controller.verdict.contenders)
