"""Clocks, gaps, restarts and resampling."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, save, tank

from skillclone.errors import LogError
from skillclone.logs.reading import read_logs

LOG = tank()
STAMPS = pd.Series(pd.date_range("2024-03-14 23:57", periods=len(LOG), freq="10s", unit="s"))
EPOCH = STAMPS.astype("int64")


def episodes(logs, name="x"):
    return [logs.table[name][logs.episode_of_row == n].tolist() for n in range(logs.episode_count)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S",
        "%d-%b-%y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M%S",
        "%H:%M:%S",
    ],
)
def test_timestamps_run_on_through_midnight(tmp_path, spelling):
    text = LOG.assign(t=STAMPS.dt.strftime(spelling)).to_csv(index=False)
    logs = read_logs(save(tmp_path, text), **ROLES)
    assert_holds(logs, LOG)
    assert (logs.sample_time, logs.time_unit) == (10, "s")


@pytest.mark.parametrize(
    "time",
    [
        *(EPOCH * scale for scale in (1, 10**3, 10**6, 10**9)),
        (EPOCH / 86_400 + 25_569).round(10),
        STAMPS,
        STAMPS.dt.tz_localize("Europe/Paris"),
        STAMPS - STAMPS[0],
        (STAMPS - STAMPS[0]).astype(str),
    ],
)
def test_other_codings_of_time_give_seconds(time):
    logs = read_logs(LOG.assign(t=time), **ROLES)
    assert_holds(logs, LOG)
    assert logs.sample_time == 10


@pytest.mark.parametrize("named", ["date", "clock", None])
def test_dates_and_times_of_day_in_two_columns(tmp_path, named):
    log = LOG.drop(columns="t").assign(date=STAMPS.dt.date, clock=STAMPS.dt.time)
    logs = read_logs(save(tmp_path, log.to_csv(index=False)), **ROLES | {"time": named})
    assert_holds(logs, LOG)
    assert logs.sample_time == 10


def test_a_space_inside_timestamps_in_a_file_parted_by_spaces(tmp_path):
    text = LOG.assign(t=STAMPS).to_csv(index=False).replace(",", " ")
    assert_holds(read_logs(save(tmp_path, text), **ROLES), LOG)


def test_timestamps_are_the_clock_even_if_not_named():
    for log in (LOG.assign(t=STAMPS), LOG.drop(columns="t").set_index(STAMPS)):
        logs = read_logs(log, **ROLES | {"time": None})
        assert_holds(logs, LOG)
        assert logs.sample_time == 10


def test_day_and_month_are_never_guessed(tmp_path):
    path = save(tmp_path, "t,x,u\n1/4/2024,1,5\n2/4/2024,2,7\n3/4/2024,3,6\n")
    with pytest.raises(LogError, match="day and month cannot be told apart in '2/4/2024'"):
        read_logs(path, time="t", actions="u")
    assert read_logs(path, time="t", actions="u", day_first=True).sample_time == 86_400
    later = save(tmp_path, "t,x,u\n12/4/2024,1,5\n13/4/2024,2,7\n", "later.csv")
    assert read_logs([path, later], time="t", actions="u").sample_time == 86_400


def test_an_open_date_is_harmless_if_both_readings_give_the_same_steps(tmp_path):
    text = "t,x,u\n3/4/2024 10:00,1,5\n3/4/2024 10:01,2,7\n3/4/2024 10:02,3,6\n"
    assert read_logs(save(tmp_path, text), time="t", actions="u").sample_time == 60


@pytest.mark.parametrize(
    ("time", "step"),
    [
        (np.arange(900, dtype=np.float32) * np.float32(0.1), 0.1),
        (1.7e9 + np.arange(900) * 0.02, 0.02),
        (np.arange(900) / 64, 0.015625),
        (np.round(np.arange(900) / 30, 2), 0.033),
        (np.arange(900) * 0.1 + np.random.default_rng(0).normal(0, 0.005, 900), 0.1),
    ],
)
def test_rounding_and_jitter_leave_the_rows_alone(time, step):
    logs = read_logs(tank(900).assign(t=time), **ROLES)
    assert_holds(logs, tank(900))
    assert logs.sample_time == step


@pytest.mark.parametrize("time", [[0, 1, 2, 0, 0, 1], [0, 1, 2, 100, 200, 201]])
def test_restarts_and_long_gaps_end_episodes(time):
    log = pd.DataFrame({"t": time, "x": [0, 1, 2, 100, 50, 51], "u": range(6)})
    assert episodes(read_logs(log, time="t", actions="u")) == [[0, 1, 2], [100], [50, 51]]


def test_identical_episodes_are_not_taken_for_repeated_rows():
    assert read_logs(pd.concat([LOG, LOG, LOG[:5]]), **ROLES).edges.tolist() == [0, 40, 80, 85]


def test_a_clock_that_is_put_back_starts_an_episode():
    log = LOG.assign(t=np.r_[0:25, 15:30])
    assert_holds(read_logs(log, **ROLES), log, [0, 25, 40])


def test_a_short_gap_breaks_the_stretch_but_not_the_episode():
    logs = read_logs(LOG.drop([10, 11]), **ROLES)
    assert_holds(logs, LOG.drop([10, 11]), [0, 10, 38])
    assert logs.episode_count == 1


@pytest.mark.parametrize(
    ("order", "note"),
    [
        (np.r_[39:-1:-1], "Reversed"),
        (np.r_[1, 0, 2:10, 11, 10, 12:40], "Sorted"),
        (np.r_[20:40, 0:20], "Sorted"),
        (np.random.default_rng(0).permutation(40), "Sorted"),
        (np.r_[0, 0:10, 9:40], "2 rows whose time"),
        (np.r_[0:30, 12, 30:40], "1 row whose time"),
        (np.repeat(np.r_[0:40], 2), "40 rows whose time"),
    ],
)
def test_rows_out_of_order_or_repeated(order, note):
    logs = read_logs(LOG.iloc[order], **ROLES)
    assert_holds(logs, LOG)
    assert note in said(logs)


def test_a_clock_coarser_than_the_rows():
    logs = read_logs(LOG.assign(t=(np.arange(40) + 2) // 4), **ROLES)
    assert_holds(logs, LOG)
    assert logs.sample_time == 0.25


def test_interleaved_episodes_need_their_labels():
    runs = [LOG.assign(run=name, level=LOG["t"] + offset) for name, offset in (("a", 0), ("b", 90))]
    mixed = pd.concat(runs).sort_values("t", kind="stable")
    expected = pd.concat(runs).drop(columns="run")
    assert_holds(read_logs(mixed, episode="run", **ROLES), expected, [0, 40, 80])
    with pytest.raises(LogError, match=r"share each time.*--episode"):
        read_logs(mixed, **ROLES)


@pytest.mark.parametrize("labels", [[7, 7, 3, 3, 7, 7], ["a", None, None, "b", None, None]])
def test_episode_labels_without_time(labels):
    logs = read_logs(pd.DataFrame({"e": labels, "x": range(6), "u": 1}), episode="e", actions="u")
    assert episodes(logs) == ([[0, 1], [2, 3], [4, 5]] if 7 in labels else [[0, 1, 2], [3, 4, 5]])
    assert logs.sample_time == 1


def test_an_unnamed_clock_still_breaks_the_rows():
    logs = read_logs(pd.concat([LOG, LOG]), actions="valve")
    assert logs.edges.tolist() == [0, 40, 80]
    assert logs.sample_time == 1
    assert "'t' rises like a clock" in said(logs)


def test_irregular_rows_are_resampled():
    time = np.cumsum(np.random.default_rng(0).uniform(0.2, 1.8, 400))
    log = pd.DataFrame({"t": time, "x": 3 * time, "u": np.arange(400) % 3 * 5, "r": 1.0})
    logs = read_logs(log, time="t", actions="u", reward="r")
    np.testing.assert_allclose(np.diff(logs.table["x"]), 3 * logs.sample_time, atol=0.01)
    assert logs.actuators[0].levels == (0, 5, 10)
    assert logs.rewards.sum() == 400
    assert "Resampled" in said(logs)


def test_resampling_takes_an_angle_the_short_way_and_crosses_no_gap():
    time = np.r_[0:20, 500:520]
    log = pd.DataFrame({"t": time, "a": np.angle(np.exp(0.5j * time)), "u": time})
    logs = read_logs(log, time="t", actions="u", angles="a", sample_time=0.5)
    assert logs.edges.tolist() == [0, 39, 78]
    np.testing.assert_allclose(np.cos(logs.table["a"][:39]), np.cos(np.arange(39) / 4), atol=1e-9)
    assert logs.table["u"][:4].tolist() == [0, 0, 1, 1]


def test_logs_at_two_rates_meet_at_the_slower():
    slow = LOG.assign(t=LOG["t"] * 2)
    logs = read_logs([LOG, slow], **ROLES)
    assert_holds(logs, pd.concat([LOG[::2], slow]), [0, 20, 60])
    assert logs.sample_time == 1


@pytest.mark.parametrize(
    ("time", "cause"),
    [(0, "share each time"), (LOG["flow"], "back and forth"), ("soon", "holds 'soon'")],
)
def test_a_column_that_is_no_clock_is_refused(time, cause):
    with pytest.raises(LogError, match=cause):
        read_logs(LOG.assign(t=time), **ROLES)


def test_resampling_keeps_the_law_that_each_row_obeys():
    random = np.random.default_rng(0)
    log = tank(600).assign(t=np.cumsum(random.choice([0.2, 0.3, 0.7], 600)))
    log["valve"] = 0.1 * (log["target"] - log["level"]) + 3 * log["flow"]
    for source in (log, log.melt("t")):
        logs = read_logs(source, **ROLES)
        level, flow, target, valve = (logs.table[name] for name in list(log)[1:])
        assert set(target) == {1000, 1500}
        assert (np.abs(valve - 0.1 * (target - level) - 3 * flow) > 1e-9).sum() <= 2


@pytest.mark.parametrize("every", [10, 40, 100])
def test_one_slow_log_does_not_thin_the_others(every):
    log = tank(500)
    logs = read_logs([log, log[::every], log], **ROLES)
    assert_holds(logs, pd.concat([log, log]), [0, 500, 1000])
    assert "Left out log 2" in said(logs)


@pytest.mark.parametrize("rate", [24, 48, 144])
def test_seconds_and_a_spreadsheets_days_are_never_guessed(rate):
    log = LOG.assign(t=(45_000 + np.arange(40) / rate).round(8))
    with pytest.raises(LogError, match="--time-unit s or --time-unit d"):
        read_logs(log, **ROLES)
    assert read_logs(log, time_unit="s", **ROLES).sample_time == pytest.approx(1 / rate, rel=1e-4)
    assert read_logs(log, time_unit="d", **ROLES).sample_time == 86_400 / rate


@pytest.mark.parametrize("first", [0, 310, 1420, 7000])
def test_minutes_and_hours_are_never_guessed(first):
    log = LOG.assign(t=["{:02}:{:02}".format(*divmod(first + at, 60)) for at in range(40)])
    with pytest.raises(LogError, match="minutes and seconds, or hours and minutes"):
        read_logs(log, **ROLES)
    for unit, step in (("s", 1), ("min", 60)):
        logs = read_logs(log, time_unit=unit, **ROLES)
        assert_holds(logs, LOG)
        assert logs.sample_time == step


def test_hours_and_minutes_are_plain_beside_a_date_or_through_midnight():
    stamps = pd.Series(pd.date_range("2024-03-14 23:40", periods=40, freq="min"))
    assert read_logs(LOG.assign(t=stamps.dt.strftime("%H:%M")), **ROLES).sample_time == 60
    dated = LOG.assign(t=stamps.dt.strftime("%H:%M"), date=stamps.dt.date)[:15]
    assert read_logs(dated, **ROLES).sample_time == 60


@pytest.mark.parametrize(
    ("zone", "start", "step"),
    [
        ("Europe/Berlin", "2023-10-29 00:40", "1min"),
        ("Europe/London", "2023-10-28 22:00", "15min"),
        ("America/Chicago", "2023-11-05 05:30", "5min"),
        ("Australia/Sydney", "2024-04-06 10:00", "30min"),
    ],
)
def test_rows_keep_their_order_when_summer_time_ends(zone, start, step):
    local = pd.date_range(start, periods=40, freq=step, tz="UTC").tz_convert(zone).tz_localize(None)
    assert not local.is_monotonic_increasing
    log = LOG.assign(t=local)
    days = (local - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    files = [log[["t", name]] for name in list(log)[1:]]
    long_form = log.melt("t", ignore_index=False).sort_index(kind="stable")
    for source in (log, log[::-1], files, long_form):
        assert_holds(read_logs(source, **ROLES), LOG)
    assert_holds(read_logs(LOG.assign(t=days), time_unit="d", **ROLES), LOG)


def test_an_hour_that_no_clock_repeats_is_a_restart():
    hour = pd.date_range("2024-06-05 02:00", periods=20, freq="3min")
    assert read_logs(LOG.assign(t=hour.append(hour)), **ROLES).edges.tolist() == [0, 20, 40]


def test_durations_run_on_past_a_day(tmp_path):
    spans = [str(datetime.timedelta(hours=hours)) for hours in range(40)]
    hours = [f"{hours}:00:00" for hours in range(40)]
    for cells in (spans, hours):
        twice = pd.concat([LOG.assign(t=cells)] * 2)
        assert_holds(read_logs(twice, **ROLES), twice, [0, 40, 80])
    for style in ("[h]:mm:ss", "h:mm:ss"):
        book = openpyxl.Workbook()
        book.active.append(list(LOG))
        for row in LOG.assign(t=np.arange(40) / 24).to_numpy().tolist():
            book.active.append(row)
            book.active.cell(book.active.max_row, 1).number_format = style
        book.save(tmp_path / "log.xlsx")
        logs = read_logs(tmp_path / "log.xlsx", **ROLES)
        assert_holds(logs, LOG)
        assert logs.sample_time == 3600
