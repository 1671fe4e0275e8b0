import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs

import skillclone
from skillclone.imitation.reaction import reaction_delay
from skillclone.imitation.vocabulary import Vocabulary
from skillclone.preprocessing.screening import screen


def screened(frames, **options):
    logs = skillclone.read_logs(frames, **(options or CART))
    return screen(logs, logs)


def blown(seed):
    """A smooth wind pushes x, and a simulated operator pushes back."""
    rng, x, rows = np.random.default_rng(seed), 1.0, []
    for wind in np.sin(np.arange(300) / rng.uniform(8, 12)) + np.cos(np.arange(300) / 23):
        rows.append((x, wind, u := -0.5 * x + 0.2 * rng.normal()))
        x += 0.1 * (u + wind)
    return pd.DataFrame(rows, columns=["x", "wind", "u"])


def test_a_smooth_input_that_only_the_plant_feels_is_kept_as_an_input():
    traces = screened([*map(blown, range(3))], actions="u", goals={"x": 0}).traces
    assert (list(traces.signals), list(traces.inputs)) == (["x"], ["wind"])


def test_a_state_that_a_goal_is_computed_from_is_no_echo_of_it():
    frames = [log.assign(goal=5 + 1.5 * log.v) for log in cart_logs()]
    assert "v" in screened(frames).traces.signals


def test_a_stated_disturbance_is_kept_even_if_nothing_heeds_it():
    frames = [log.assign(tide=np.sin(log.t)) for log in cart_logs()]
    assert list(screened(frames, **CART, disturbances="tide").traces.inputs) == ["tide"]


def test_a_place_that_is_constant_in_each_episode_stays_and_a_label_goes():
    frames = [log.assign(shift=at % 2 + 1.0) for at, log in enumerate(cart_logs(4))]
    found = screened(frames, time="t", actions="u")
    assert (list(found.traces.inputs), list(found.dropped)) == (["goal"], ["shift"])


@pytest.mark.parametrize("count", [20, 300])
def test_many_unrelated_columns_go(count):
    rng = np.random.default_rng(0)
    drifts = (pd.DataFrame(rng.normal(size=(200, count)).cumsum(axis=0)) for _ in range(3))
    frames = [log.join(each.add_prefix("n")) for log, each in zip(cart_logs(), drifts, strict=True)]
    assert screened(frames).traces.logs.states == ("x", "v")


def test_a_cascade_with_integral_action_has_no_reaction_delay():
    x, v, integral, rows = 0.0, 0.0, 0.0, []
    for goal in np.repeat([1.0, -2, 3, 0, 2, -1], 150):
        integral += 0.05 * (inner := 0.5 * (goal - x) - v)
        rows.append((x - goal, v, u := 0.3 * inner + integral))
        x, v = x + 0.1 * v, v + 0.1 * (u - v)
    logs = skillclone.read_logs(pd.DataFrame(rows, columns=["e", "v", "u"]), actions="u")
    assert reaction_delay(Vocabulary(logs).with_features(["e", "v"])) == 0
