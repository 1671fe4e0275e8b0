"""No-data codes, and columns with blanks."""

import numpy as np
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, tank

from skillclone.logs.reading import read_logs

LOG = tank(400)
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize("code", [-999, -999.25, -32768, 65535, -3276.8, 9999.9, -8888, 1e10])
@pytest.mark.parametrize("column", ["valve", "level"])
def test_a_no_data_code_is_a_hole(code, column):
    log = LOG.copy()
    log.loc[[7, 8], column] = code
    assert_holds(read_logs(log, **ROLES), LOG.drop([7, 8]), [0, 7, 398])


def test_several_codes_and_a_constant_column():
    log = LOG.assign(target=1000.0)
    log.loc[5, "target"], log.loc[6, "valve"], log.loc[7, "valve"] = -9999, -99, -9999
    assert len(read_logs(log, **ROLES)) == 397


@pytest.mark.parametrize(
    "valve",
    [
        [0, 32767] * 200,
        [-32768, 0, 32767, 0] * 100,
        [0, 5, 10, 99] * 100,
        [-999, 999] * 200,
        [1000] * 399 + [999],
        np.clip(RANDOM.normal(0, 600, 400), -999, 999),
    ],
)
def test_values_that_only_look_like_codes_stay(valve):
    np.testing.assert_array_equal(read_logs(LOG.assign(valve=valve), **ROLES).table["valve"], valve)


def test_a_value_within_the_stated_limits_and_a_penalty_stay():
    log = LOG.assign(score=RANDOM.random(400))
    log.loc[9, ["valve", "score"]] = -999
    logs = read_logs(log, limits={"valve": (-1000, 100)}, reward="score", **ROLES)
    assert logs.table["valve"][9] == logs.rewards[9] == -999


def test_a_code_is_not_interpolated_into_its_neighbours():
    log = LOG.copy()
    log.loc[50, "level"] = -9999
    assert read_logs(log, sample_time=0.2, **ROLES).table["level"].min() >= LOG["level"].min()


@pytest.mark.parametrize("scattered", [True, False])
def test_idle_columns_with_blanks_cost_no_rows(scattered):
    log = LOG.copy()
    for number in range(8):
        blank = RANDOM.random(400) < 0.1 if scattered else LOG.index // 50 == number
        log[f"spare{number}"] = np.where(blank, np.nan, RANDOM.normal(size=400))
    assert_holds(read_logs(log, **ROLES), LOG)


def test_a_column_that_the_action_follows_is_worth_its_blanks():
    log = LOG.assign(valve=50 - 10 * LOG["flow"], flow=LOG["flow"].where(LOG.index % 8 > 0))
    logs = read_logs(log, **ROLES)
    assert (logs.states, len(logs)) == (("level", "flow"), 350)


@pytest.mark.parametrize("every", [5, 80])
def test_no_column_costs_an_action_one_of_its_values(every):
    valve = np.where(LOG.index % every == 1, "purge", np.where(LOG["flow"] > 0, "shut", "open"))
    logs = read_logs(LOG.assign(valve=valve, flow=LOG["flow"].where(valve != "purge")), **ROLES)
    assert (logs.actuators[0].labels, len(logs)) == (("open", "purge", "shut"), 400)
    assert "Left out 'flow'" in said(logs)


@pytest.mark.parametrize("error", ["#DIV/0!", "#NAME?", "#NV", "#WERT!", "#####"])
def test_a_hash_makes_no_error_of_a_word(error):
    log = pd.DataFrame({"x": range(13), "u": ["#1", "#B", "#3 fast", "off"] * 3 + [error]})
    logs = read_logs(log, actions="u")
    assert (logs.actuators[0].labels, len(logs)) == (("#1", "#3 fast", "#B", "off"), 12)
