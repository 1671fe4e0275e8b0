"""Discrete or continuous, limits, and the value held before the first step."""

import numpy as np
import pandas as pd
import pytest
from saved_logs import said, save

from skillclone.errors import LogError, OptionError
from skillclone.logs.reading import read_logs

RANDOM = np.random.default_rng(0)


def read(values, **options):
    return read_logs(pd.DataFrame({"x": range(len(values)), "u": values}), actions="u", **options)


@pytest.mark.parametrize(
    "levels", [(-10, 10), (0, 2, 3), (-1, 0, 1), (3, 7), (-1, -0.5, 0, 0.5, 1), tuple(range(18))]
)
def test_choices_are_discrete(levels):
    logs = read(RANDOM.choice(levels, 300))
    assert logs.actuators[0].levels == levels
    assert "'u' is discrete" in said(logs)


@pytest.mark.parametrize(
    "values",
    [
        [20, 30, 40, 50],
        [5.0] * 20,
        np.clip(RANDOM.normal(0, 100, 300), -10, 10),
        [-10] * 50 + [3.71] + [10] * 50,
        np.round(50 + 3 * np.sin(np.arange(300) / 9)),
        np.round(8 + 8 * np.sin(np.arange(300) / 9)),
        RANDOM.integers(0, 101, 3000),
        np.repeat([40, 45, 60, 50], 50),
    ],
)
def test_measures_are_continuous(values):
    logs = read(values)
    assert logs.actuators[0].levels == ()
    assert (logs.actuators[0].low, logs.actuators[0].high) == (min(values), max(values))
    assert "'u' is continuous" in said(logs)


def test_the_choice_can_be_overridden():
    assert read([20, 30, 40, 50], discrete="u").actuators[0].levels == (20, 30, 40, 50)
    assert read([-10, 10] * 9, continuous="u").actuators[0].levels == ()
    with pytest.raises(LogError, match="64 at most"):
        read(np.arange(100), discrete="u")


def test_each_actuator_has_its_own_type(tmp_path):
    text = "x,turn,gas\n1,right,.1\n2,None,.5\n3,#N/A,.6\n4,left,.7\n5,Right,.2\n6,right,.3\n"
    logs = read_logs(save(tmp_path, text), actions=["turn", "gas"])
    turn, gas = logs.actuators
    assert (turn.labels, gas.levels) == (("None", "left", "right"), ())
    assert [turn.logged(v) for v in logs.table["turn"]] == [
        "right",
        "None",
        "left",
        "right",
        "right",
    ]
    assert logs.edges.tolist() == [0, 2, 5]


def test_a_word_among_numbers_is_a_bad_cell():
    logs = read([0, 1, 0, "Shutdown", 1, 0, 1, 1])
    assert (logs.actuators[0].levels, logs.actuators[0].labels) == ((0, 1), ())
    assert "'Shutdown'" in said(logs)


@pytest.mark.parametrize("words", [("1", "2", "3", "N", "R"), ("+", "-", "0")])
def test_numbers_may_be_among_the_words(words):
    assert read(list(words) * 5).actuators[0].labels == words


def test_words_have_no_range():
    with pytest.raises(OptionError, match="holds words"):
        read(["a", "b", "a"], limits={"u": (0, 1)})


def test_limits_replace_the_range_and_remove_levels():
    actuator = read([20, 30, 40, 50], limits={"u": (25, 100)}).actuators[0]
    assert (actuator.low, actuator.high, actuator.start) == (25, 100, 25)
    logs = read([-1, 0, 1] * 5, limits={"U": (0, 5)})
    assert logs.actuators[0].levels == (0, 1)
    assert set(logs.table["u"]) == {0, 1}


def test_the_start_is_the_typical_first_action():
    log = pd.DataFrame({"e": np.repeat(range(4), 2), "x": 0, "u": [0, 9, 2, 9, 9, 9, 2, 0]})
    assert read_logs(log, episode="e", actions="u").actuators[0].start == 2
