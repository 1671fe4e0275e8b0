"""Rows that hold the state after their action."""

import numpy as np
import pandas as pd
import pytest
from saved_logs import said

from skillclone.logs.reading import read_logs


def play(operator, seed=0, noise=0.0):
    """A cart on a spring under a simulated operator. Rows hold the state before their action."""
    random = np.random.default_rng(seed)
    rows = []
    for episode in range(4):
        x, v = random.normal(size=2)
        for _ in range(150):
            seen = np.array([x, v]) + random.normal(0, noise, 2)
            u = operator(*seen, random)
            rows.append((episode, *seen, u))
            v += 0.05 * (2 * u - np.sin(x))
            x += 0.05 * v
    return pd.DataFrame(rows, columns=["e", "x", "v", "u"])


def logged_late(log):
    return log.assign(**log.groupby("e")[["x", "v"]].shift(-1)).dropna()


def keys(x, v, random):
    return np.sign(-x - v + random.normal(0, 0.3))


def lever(x, v, random):
    return -x - v + random.normal(0, 0.3)


def read(log, **options):
    return read_logs(log, episode="e", actions="u", **options)


def test_it_is_noticed_and_undone_for_discrete_actions():
    log = play(keys)
    logs = read(logged_late(log))
    assert "paired with the state before it" in said(logs)
    acted = np.delete(logs.columns(["x", "v", "u"]), logs.unacted, axis=0)
    np.testing.assert_array_equal(acted, log.groupby("e").nth(slice(1, -1))[["x", "v", "u"]])


def test_it_is_only_pointed_out_for_continuous_actions():
    log = logged_late(play(lever))
    logs = read(log)
    assert "use --state-after-action" in said(logs)
    np.testing.assert_array_equal(logs.table["u"], log["u"])


def test_the_option_overrules_the_evidence():
    log = logged_late(play(keys))
    np.testing.assert_array_equal(read(log, state_after_action=False).table["u"], log["u"])
    tiny = pd.DataFrame({"e": [0, 0, 0, 1, 1], "x": range(5), "u": range(5), "r": range(5)})
    logs = read(tiny, reward="r", state_after_action=True)
    assert (logs.table["u"].tolist(), logs.unacted.tolist()) == ([1, 2, 2, 4, 4], [2, 4])
    assert logs.rewards.tolist() == [1, 2, 0, 4, 0]


@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
@pytest.mark.parametrize(
    "operator", [keys, lever, lambda x, v, _: np.sign(-x - v), lambda x, v, _: -x - 2 * v]
)
def test_feedback_raises_no_false_alarm(operator, noise):
    log = play(operator, noise=noise)
    echoed = log.assign(position=50 * log["u"], force=2 * log["u"] - log["x"])
    for variant in (log, log.drop(columns="v"), echoed, echoed[["e", "position", "u"]]):
        logs = read(variant)
        np.testing.assert_array_equal(logs.table["u"], log["u"])
        assert "--state-" not in said(logs)
