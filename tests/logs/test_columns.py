"""Sources, names, roles and bad cells."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, save, tank

from skillclone.errors import LogError, OptionError
from skillclone.logs.reading import read_logs

LOG = tank()


def test_patterns_and_folders_go_in_natural_order(tmp_path):
    runs = {number: tank(seed=number) for number in (2, 10)}
    for number, run in runs.items():
        run.to_csv(tmp_path / f"run{number}.csv", index=False)
    save(tmp_path, "Two runs of the tank.\n", "README.txt")
    pattern = str(tmp_path / "run*.csv")
    for source in (pattern, tmp_path, [pattern, tmp_path / "run2.csv"]):
        assert_holds(read_logs(source, **ROLES), pd.concat(runs.values()), [0, 40, 80])


def test_a_file_wins_over_the_pattern_that_its_name_spells(tmp_path):
    tank(seed=1).to_csv(tmp_path / "run1.csv", index=False)
    LOG.to_csv(tmp_path / "run[1].csv", index=False)
    assert_holds(read_logs(str(tmp_path / "run[1].csv"), **ROLES), LOG)


def test_demonstrations_pass_through():
    logs = read_logs(LOG, **ROLES)
    assert read_logs(logs) is logs
    assert_holds(read_logs([logs, logs]), pd.concat([LOG, LOG]), [0, 40, 80])


def test_the_users_frame_is_left_alone():
    frame = tank()
    read_logs(frame, **ROLES).table["level"][:] = 0
    pd.testing.assert_frame_equal(frame, LOG)


def test_logs_that_differ_in_case_and_order_take_the_users_spelling():
    other = LOG[list(LOG)[::-1]].rename(columns=str.upper)
    logs = read_logs([LOG, other], time="T", actions="Valve", goals={"LEVEL": "target"})
    expected = pd.concat([LOG, LOG]).rename(columns={"valve": "Valve", "level": "LEVEL"})
    assert_holds(logs, expected, [0, 40, 80])
    assert logs.goals == {"LEVEL": "target"}


def test_names_that_differ_only_in_case_stay_apart():
    logs = read_logs(LOG.rename(columns={"flow": "T"}), **ROLES)
    assert logs.states == ("level", "T")


def test_odd_names_change_nothing(tmp_path):
    names = ["sample.rate", "if", "int", "a b", "a_b", "θ", "x*/y", "<b>", "=1+1", "{0}", "u"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 11)).round(3), columns=names)
    assert_holds(read_logs(save(tmp_path, frame.to_csv(index=False)), actions="u"), frame)


def test_roles():
    log = LOG.assign(score=1.0, on=[True, False] * 20, remark="fine", spare=0)
    logs = read_logs(log, reward="score", angles="flow", **ROLES)
    assert (logs.states, logs.angles) == (("level", "flow", "on", "spare"), ("flow",))
    assert logs.table["on"][:2].tolist() == [1, 0]
    assert logs.rewards.sum() == 40
    assert "columns of text: 'remark'" in said(logs)
    named = read_logs(log, states="on", **ROLES | {"goals": {"level": 3}})
    assert (named.states, named.goals, named.states_named) == (("on", "level"), {"level": 3}, True)


@pytest.mark.parametrize("cell", ["", "#N/A", "Bad Input", "NaN", "inf", "9.9e37", "-99999"])
@pytest.mark.parametrize("column", ["level", "flow", "target", "valve"])
def test_a_bad_cell_is_counted_and_breaks_the_chain(tmp_path, cell, column):
    log = LOG.astype(object)
    log.loc[10, column] = cell
    logs = read_logs(save(tmp_path, log.to_csv(index=False)), **ROLES)
    assert_holds(logs, LOG.drop(10), [0, 10, 39])
    assert logs.episode_count == 1
    assert f"Left out 1 row where {column!r}" in said(logs)


def test_a_patchy_column_with_no_role_costs_no_rows():
    patchy = LOG.assign(lab=LOG["flow"].where(LOG.index % 10 == 0))
    logs = read_logs(patchy, **ROLES)
    assert_holds(logs, LOG)
    assert "'lab', which lacks 36 of 40" in said(logs)
    logs = read_logs([LOG.assign(lab=1), LOG], **ROLES)
    assert_holds(logs, pd.concat([LOG, LOG]), [0, 40, 80])
    assert "only some of the logs have: 'lab'" in said(logs)


def test_a_last_row_without_an_action_is_an_observation():
    logs = read_logs(pd.DataFrame({"x": [1, 2, 3], "u": [5, 6, None]}), actions="u")
    assert (logs.table["u"].tolist(), logs.unacted.tolist()) == ([5, 6, 6], [2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"actions": []}, "--action"),
        ({"action": "valve"}, "no option 'action'"),
        ({"states": "valve"}, "both an action and a state"),
        ({"ignore": "target"}, "both ignored and a set-point"),
        ({"time": "valve"}, "both an action and the time"),
        ({"limits": {"level": (0, 1)}}, "no action 'level'"),
        ({"limits": {"valve": (1, 0)}}, "the lower first"),
        ({"goals": {"level": np.nan}}, "finite number"),
        ({"goals": "level"}, "as a mapping"),
        ({"discrete": "valve", "continuous": "valve"}, "both discrete and continuous"),
        ({"sample_time": 0}, "positive"),
        ({"decimal": ";"}, "decimal mark"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(OptionError, match=cause):
        read_logs(LOG, **ROLES | options)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("absent*.csv", "no file 'absent"),
        ([], "No logs"),
        (3, "not a int"),
        (LOG[:0], "empty"),
        (LOG.drop(columns="valve"), "no column 'valve'. Choose from: 't', 'level'"),
        ([LOG, LOG.drop(columns="target")], "In log 2: There is no column 'target'"),
        (LOG.assign(level="high"), "every row is lost where 'level' has a bad cell"),
        ([LOG.rename(columns={"level": f"level [{u}]"}) for u in ("m", "ft")], "different units"),
    ],
)
def test_bad_sources_are_refused(source, cause):
    with pytest.raises(LogError, match=cause):
        read_logs(source, **ROLES)


def test_an_angle_in_degrees_is_refused():
    with pytest.raises(OptionError, match="degrees"):
        read_logs(LOG.assign(flow=np.arange(300, 500, 5) % 360), angles="flow", **ROLES)


def test_a_plain_file_needs_no_heavy_import(tmp_path):
    script = (
        "import sys; import skillclone.cli.log_options; assert 'numpy' not in sys.modules;"
        "from skillclone.logs.reading import read_logs; read_logs(sys.argv[1], actions='valve');"
        "assert not {'numba', 'scipy', 'sklearn', 'h5py', 'pyarrow.parquet'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, save(tmp_path, LOG.to_csv())], check=True)


def test_a_disturbance_is_read_like_a_state():
    logs = read_logs(LOG, **ROLES, states="level", disturbances="flow")
    assert (logs.states, logs.disturbances) == (("level", "flow"), ("flow",))
    assert logs.without(["flow"]).disturbances == ()
    for name in ("valve", "level"):
        with pytest.raises(OptionError, match="cannot be both a disturbance"):
            read_logs(LOG, **ROLES, disturbances=name)
