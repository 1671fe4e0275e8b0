"""Angles in radians, degrees and counts."""

import numpy as np
import pandas as pd
import pytest

import skillclone
from skillclone.errors import OptionError
from skillclone.logs.angles import in_radians
from skillclone.logs.reading import read_logs

ROLES = {"time": "t", "episode": "run", "actions": "u", "goals": {"dish": "aim"}}


def dish(turn: float, moves: list[tuple[float, float]]) -> pd.DataFrame:
    """A dish that takes the short way. `moves` are in turns, and the log in units of `turn`."""
    random, rows = np.random.default_rng(0), []
    for run, (angle, aim) in enumerate(moves):
        for step in range(80):
            u = 4 * ((aim - angle + 0.5) % 1 - 0.5) + random.normal(0, 0.05)
            rows.append((run, step / 10, angle % 1 * turn, aim * turn, u))
            angle += 0.025 * u
    return pd.DataFrame(rows, columns=["run", "t", "dish", "aim", "u"])


ACROSS_NORTH = [(0.9, 0.1), (0.2, 0.85), (0.4, 0.7), (0.6, 0.3)]


@pytest.mark.parametrize("turn", [360, 4096])
@pytest.mark.parametrize("moves", [ACROSS_NORTH, [(0.02, 0.2), (0.15, 0.05)], [(0.03, 0.0)] * 2])
def test_an_angle_that_is_not_in_radians_is_refused(turn, moves):
    with pytest.raises(OptionError, match=r"may be degrees.*--angle dish=360"):
        read_logs(dish(turn, moves), angles="dish", **ROLES)


@pytest.mark.parametrize("top_speed", [6.5, 9])
def test_radians_that_count_whole_turns_are_read(top_speed):
    random, angle, speed, rows = np.random.default_rng(0), 0.0, top_speed, []
    for _ in range(150):
        rows.append((angle, speed, u := random.normal()))
        speed += 0.05 * (u - 9.8 * np.sin(angle) - 0.02 * speed)
        angle += 0.05 * speed
    log = pd.DataFrame(rows, columns=["angle", "speed", "u"])
    assert log["angle"].max() > 7
    assert read_logs(log, actions="u", angles="angle").angles == ("angle",)


def test_a_constant_goal_is_converted_with_its_angle():
    roles = ROLES | {"goals": {"dish": 90}, "angles": {"dish": 360}}
    logs, signals = in_radians(read_logs(dish(360, ACROSS_NORTH), **roles), str)
    assert (logs.angles, [each.name for each in signals]) == (("dish_rad",), ["dish_rad"])
    assert logs.goals == {"dish_rad": pytest.approx(np.pi / 2)}
    np.testing.assert_allclose(logs.table["dish_rad"], np.radians(logs.table["dish"]))


def test_resampling_takes_the_short_way_in_any_unit():
    log = dish(360, ACROSS_NORTH[:1])
    logs = read_logs(log, angles={"dish": 360}, sample_time=0.05, **ROLES)
    assert np.cos(np.radians(logs.table["dish"])).min() > 0.7


def test_a_clone_reads_angles_in_the_users_own_unit(tmp_path):
    log = dish(4096, ACROSS_NORTH)
    skillclone.learn(log, angles={"dish": 4096}, refine=False, **ROLES).save(tmp_path / "c.json")
    clone = skillclone.load(tmp_path / "c.json")
    assert (clone.inputs, clone.goals) == (["dish", "aim"], (("dish", "aim"),))
    assert clone.start().act({"dish": 4000, "aim": 314})["u"] == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("period", [0, -360, float("inf"), "deg"])
def test_a_bad_period_is_refused(period):
    with pytest.raises(OptionError, match="period of 'dish'"):
        read_logs(dish(360, ACROSS_NORTH), angles={"dish": period}, **ROLES)
