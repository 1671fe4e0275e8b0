"""Seeded property tests of the table reader."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from saved_logs import assert_holds, save, tank

from skillclone.errors import SkillcloneError
from skillclone.logs.inspection import inspect
from skillclone.logs.reading import read_logs

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
NAMES = ["x", "v", "Höhe", "a b", "p.q", "if", "speed_2", "T1"]
PIECES = [
    *(",", ";", "\t", " ", "\n", "\r", '"', ".", "-", ":", "/", "#", "[", "]", "\0", "é"),
    *("t", "valve", "level", "Total", "nan", "inf", "1e999", "0", "7", "1,234", "True"),
    *("2024-03-04", "3/4/2024", "10:00:00", "[1, 2]"),
]


@seeded
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True),
    rows=st.integers(2, 50),
    seed=st.integers(0, 1000),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Run 5\n", "# logger 2.1\n# 2024-03-04\n", "Rig: A\n\n"]),
    index=st.booleans(),
)
def test_any_ordinary_saving_gives_back_the_table(
    tmp_path, names, rows, seed, style, quoting, newline, encoding, title, index
):
    random = np.random.default_rng(seed)
    scales = 10.0 ** random.integers(-6, 9, len(names) + 1)
    frame = pd.DataFrame(random.normal(size=(rows, len(scales))) * scales, columns=[*names, "u"])
    frame = frame.map(lambda value: float(f"{value:.7g}"))
    frame.insert(random.integers(len(scales)), "t", np.arange(rows) / 4)
    text = title + frame.to_csv(sep=style[0], decimal=style[1], quoting=quoting, index=index)
    path = save(tmp_path, text.replace("\n", newline).encode(encoding))
    logs = read_logs(path, time="t", actions="u")
    assert_holds(logs, frame)
    assert logs.sample_time == 0.25


def assert_sound_or_refused(source):
    with suppress(SkillcloneError):
        assert str(inspect(source))
    for time in ("t", None):
        with suppress(SkillcloneError):
            logs = read_logs(source, time=time, actions="valve")
            assert all(
                len(x) == len(logs) > 0 and np.isfinite(x).all() for x in logs.table.values()
            )
            assert logs.edges[0] == logs.episodes[0] == 0
            assert (np.diff(logs.edges) > 0).all()
            assert set(np.diff(logs.episodes)) <= {0, 1}
            assert 0 < logs.sample_time < np.inf


@seeded
@given(
    rows=st.sampled_from([0, 1, 3, 15]),
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES)), max_size=12
    ),
)
def test_damaged_text_is_read_soundly_or_refused(tmp_path, rows, edits):
    text = tank(rows).to_csv(index=False)
    for place, removed, piece in edits:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + removed :]
    assert_sound_or_refused(save(tmp_path, text))


@seeded
@given(
    st.lists(st.sampled_from([1, 1, 1, 1, 0, 2, 0.3, -1, -6, 50, np.nan]), min_size=1, max_size=40)
)
def test_any_clock_is_read_soundly_or_refused(steps):
    time = np.nancumsum(steps) + 0 * np.array(steps)
    assert_sound_or_refused(tank(len(steps)).assign(t=time))
    assert_sound_or_refused(tank(len(steps)).assign(t=time).melt("t")[::-1][1:])


@seeded
@given(st.lists(st.integers(1, 25), min_size=1, max_size=6).filter(lambda x: sum(x) > 3 * len(x)))
def test_no_step_crosses_a_restart(lengths):
    episodes = np.repeat(range(len(lengths)), lengths)
    time = np.concatenate([np.arange(length) for length in lengths])
    logs = read_logs(pd.DataFrame({"t": time, "x": episodes, "u": time}), time="t", actions="u")
    assert not np.diff(logs.table["x"])[logs.rows_after[:-1] > 0].any()
