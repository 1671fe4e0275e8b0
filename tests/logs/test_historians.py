"""Long form, a file for each signal, and keeping only some rows."""

import numpy as np
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, save, tank

from skillclone.errors import LogError, SkillcloneError
from skillclone.logs.reading import read_logs

LOG = tank()


def long_form(log):
    return log.melt("t", var_name="signal").sort_values("t", kind="stable")


@pytest.mark.parametrize("order", ["t", "signal"])
def test_long_form_is_found_from_the_names_asked_for(tmp_path, order):
    rows = long_form(LOG).sort_values(order, kind="stable").assign(quality=192)
    rows["unit"] = rows["signal"].map({"level": "mm"})
    logs = read_logs(save(tmp_path, rows.to_csv(index=False)), **ROLES)
    assert_holds(logs, LOG)
    assert logs.units == {"level": "mm"}


def test_long_form_with_several_episodes():
    other = tank(seed=1)
    both = pd.concat([LOG, other])
    for source in ([long_form(LOG), long_form(other)], pd.concat(map(long_form, (LOG, other)))):
        assert_holds(read_logs(source, **ROLES), both, [0, 40, 80])


def test_long_form_with_words_among_the_values(tmp_path):
    modes = pd.DataFrame({"t": [0, 5], "signal": "mode", "value": ["AUTO", "MAN"]})
    text = pd.concat([long_form(LOG), modes]).to_csv(index=False)
    assert_holds(read_logs(save(tmp_path, text), where="mode=man", **ROLES), LOG[10:])


def test_a_first_row_of_words_is_no_header(tmp_path):
    stamps = pd.date_range("2024-03-04", periods=40, freq="s")
    rows = (
        LOG.assign(t=stamps, valve=["ON", "OFF"] * 20)
        .melt("t")[::-1]
        .sort_values("t", kind="stable")
    )
    logs = read_logs(save(tmp_path, rows.to_csv(index=False)), actions="valve")
    assert (logs.actuators[0].labels, len(logs)) == (("OFF", "ON"), 40)


def test_an_unknown_tag_lists_the_real_ones():
    with pytest.raises(LogError, match=r"no column 'pump'.*'level', 'flow'"):
        read_logs(long_form(LOG), time="t", actions="pump", goals={"level": "target"})


@pytest.mark.parametrize("named_by", ["header", "file"])
def test_a_file_for_each_signal_at_its_own_rate(tmp_path, named_by):
    fast, slow = np.arange(0, 60, 0.25), np.arange(0.0, 60)
    signals = {
        "level": (fast + 0.1, 2 * (fast + 0.1)),
        "valve": (slow, slow % 7 + 0.5),
        "target": ([-900, 30], [10.5, 20.5]),
    }
    for name, (time, values) in signals.items():
        frame = pd.DataFrame({"t": time, name if named_by == "header" else "value": values})
        frame.assign(quality="Good").to_csv(tmp_path / f"{name}.csv", index=False)
    logs = read_logs(tmp_path, **ROLES)
    t = slow[1:]
    expected = {"level": 2 * t, "valve": t % 7 + 0.5, "target": np.where(t < 30, 10.5, 20.5)}
    assert_holds(logs, pd.DataFrame(expected))
    assert logs.sample_time == 1
    assert "Joined" in said(logs)


def test_an_outage_of_one_signal_is_not_bridged():
    log = tank(100)
    outage = range(40, 70)
    for name in ("level", "valve"):
        files = [log[["t", each]].drop(outage if each == name else []) for each in list(log)[1:]]
        assert_holds(read_logs(files, **ROLES), log.drop(outage), [0, 40, 70])


def test_a_set_point_written_only_when_it_changes():
    sparse = LOG.assign(target=LOG["target"].where(LOG["target"].diff() != 0))
    assert_holds(read_logs(sparse, **ROLES), LOG)


def test_blanks_among_key_presses_are_not_taken_to_hold():
    with pytest.raises(LogError, match="may mean no action"):
        read_logs(LOG.assign(valve=["up", "up", None, None, None] * 8), **ROLES)


def test_signals_that_never_overlap_are_refused():
    files = [LOG[["t", "level"]], LOG[["t", "valve"]].assign(t=LOG["t"] + 1000)]
    with pytest.raises(LogError, match="no time at which all the signals"):
        read_logs(files, time="t", actions="valve")


def test_signals_cannot_be_joined_without_time():
    with pytest.raises(LogError, match="give --time"):
        read_logs([LOG[["level"]], LOG[["valve"]]], actions="valve")


MODES = LOG.assign(mode=np.repeat(["MAN", "AUTO", "Man", "AUTO"], 10))
MANUAL = LOG.iloc[np.r_[0:10, 20:30]]


@pytest.mark.parametrize(
    "where",
    [
        "mode == 'MAN'",
        "Mode=man",
        'mode != "AUTO" and t >= 0',
        ["mode != AUTO", "level > -1e6"],
        "t < 5 or 10 <= t < 15",
    ],
)
def test_where_keeps_rows_and_takes_no_step_across_the_rest(where):
    logs = read_logs(MODES, where=where, **ROLES)
    assert_holds(logs, MANUAL, [0, 10, 20])
    assert logs.episode_count == 2
    assert "Left out 20 rows failing" in said(logs)


def test_where_takes_a_bare_tag_name():
    log = LOG.assign(**{"21FIC.MODE": np.repeat([0, 1, 0, 1], 10)})
    logs = read_logs(log, where="21FIC.MODE=0", ignore="21FIC.MODE", **ROLES)
    assert_holds(logs, MANUAL, [0, 10, 20])


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("mode == 'HAND'", "no value 'HAND'.*'AUTO'"),
        ("level > 1e9", "No row passes"),
        ("speed > 0", "no column 'speed'"),
        ("mode > 0", "holds no numbers"),
        ("change(level) > 0", "each row alone"),
    ],
)
def test_bad_tests_are_refused(where, cause):
    with pytest.raises(SkillcloneError, match=cause):
        read_logs(MODES, where=where, **ROLES)


@pytest.mark.parametrize("clock", ["t", "unix"])
def test_a_second_clock_is_no_signal(tmp_path, clock):
    for name in list(LOG)[1:]:
        frame = pd.DataFrame({"t": LOG["t"], "unix": LOG["t"] + 1.6e9, "value": LOG[name]})
        frame.assign(status=[0, 0, 0, 1] * 10 if name == "flow" else 0).to_csv(
            tmp_path / f"{name}.csv"
        )
    assert_holds(read_logs(tmp_path, **ROLES | {"time": clock}), LOG)
    steps = LOG.round(-1).assign(t=LOG["t"], flow=2.0)
    rows = long_form(steps).assign(unix=lambda each: each["t"] + 1.6e9)
    assert_holds(read_logs(rows, **ROLES | {"time": clock}), steps)


def test_a_tag_in_two_units_is_refused():
    rows = long_form(LOG).assign(unit=lambda each: np.where(each["t"] < 15, "mm", "m"))
    with pytest.raises(LogError, match="'level' has different units"):
        read_logs(rows, **ROLES)


@pytest.mark.parametrize("extra", [{}, {"temperature": 20.0}])
def test_a_file_for_each_topic_whose_columns_share_names(tmp_path, extra):
    topics = {"gyro": ("level", extra), "accel": ("flow", {}), "stick": ("valve", {})}
    for topic, (name, others) in topics.items():
        frame = pd.DataFrame({"t": LOG["t"], "xyz[0]": LOG[name], "xyz[1]": -LOG[name], **others})
        frame.to_csv(tmp_path / f"{topic}.csv", index=False)
    logs = read_logs(tmp_path, time="t", actions="stick.xyz", goals={"gyro.xyz[0]": 0})
    assert logs.actions == ("stick.xyz[0]", "stick.xyz[1]")
    for topic, (name, _) in topics.items():
        np.testing.assert_allclose(logs.table[f"{topic}.xyz[0]"], LOG[name])


def test_a_name_that_two_topics_share_is_not_guessed(tmp_path):
    LOG[["t", "level", "flow"]].to_csv(tmp_path / "tank.csv", index=False)
    LOG[["t", "valve"]].assign(flow=-LOG["flow"]).to_csv(tmp_path / "pump.csv", index=False)
    options = {"time": "t", "actions": "valve"}
    assert set(read_logs(tmp_path, goals={"level": 0}, **options).states) == {
        "level",
        "tank.flow",
        "pump.flow",
    }
    with pytest.raises(LogError, match=r"Name one of 'pump\.flow', 'tank\.flow'"):
        read_logs(tmp_path, goals={"level": 0, "flow": 0}, **options)
