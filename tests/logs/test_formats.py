"""Workbooks, Parquet, JSON and arrays."""

import datetime
import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from saved_logs import ROLES, assert_holds, said, save, tank

from skillclone.errors import LogError
from skillclone.logs.reading import read_logs

LOG = tank()

WRITERS = {
    "log.xlsx": lambda path: LOG.to_excel(path, startrow=2, startcol=1),
    "text.xlsx": lambda path: LOG.astype(str).to_excel(path, index=False),
    "log.parquet": LOG.to_parquet,
    "indexed.parquet": LOG.set_index("t").to_parquet,
    "log.feather": LOG.to_feather,
    "log.jsonl": lambda path: LOG.to_json(path, orient="records", lines=True),
    "log.jsonl.gz": lambda path: LOG.to_json(path, orient="records", lines=True),
    "log.json": lambda path: LOG.to_json(path, orient="records"),
    "columns.json": lambda path: path.write_text(json.dumps(LOG.to_dict("list"))),
    "fields.npy": lambda path: np.save(path, LOG.to_records(index=False)),
    "columns.npz": lambda path: np.savez(path, **LOG, rate=2.0),
    "really_text.xls": lambda path: LOG.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_like_the_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_holds(read_logs(tmp_path / name, **ROLES), LOG)


@pytest.mark.parametrize("name", ["log.xlsx", "log.parquet", "fields.npy", "columns.npz"])
def test_a_file_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(LogError, match="damaged"):
        read_logs(path, **ROLES)


def test_sheets_are_episodes_and_notes_are_skipped(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Tank trials", "by the night shift"])
    book.create_sheet("Settings").append(["gain", 2.5])
    midnight = datetime.datetime(2024, 3, 4)
    for name in ("First", "Second"):
        sheet = book.create_sheet(name)
        for row in (["Tank 3"], [], list(LOG), [None, "mm", "l/s", "mm", "%"]):
            sheet.append(row)
        for t, *rest in LOG.to_numpy().tolist():
            sheet.append([midnight + datetime.timedelta(seconds=20 * t), *rest])
        sheet.append(["Total", *LOG.sum()[1:]])
    book.save(path := tmp_path / "book.xlsx")
    logs = read_logs(path, **ROLES)
    assert_holds(logs, pd.concat([LOG, LOG]), [0, 40, 80])
    assert (logs.sample_time, logs.units["flow"]) == (10, "l/s")
    assert "'Settings'" in said(logs)
    assert_holds(read_logs(path, sheet="second", **ROLES), LOG)
    with pytest.raises(LogError, match=r"no sheet 'Third'.*'First'"):
        read_logs(path, sheet="Third", **ROLES)


def test_nested_json_and_a_broken_line(tmp_path):
    lines = [json.dumps({"s": {"p": [i, -i], "v": i / 2}, "a": [i, 2 * i]}) for i in range(6)]
    lines[3] = lines[3][:10]
    logs = read_logs(save(tmp_path, "\n".join(lines), "log.jsonl"), actions="a")
    assert (logs.states, logs.actions) == (("s.p_0", "s.p_1", "s.v"), ("a_0", "a_1"))
    assert (logs.table["a_1"].tolist(), logs.edges.tolist()) == ([0, 2, 4, 8, 10], [0, 3, 5])


def test_json_with_an_episode_on_each_line(tmp_path):
    line = json.dumps({"obs": [[0, 1], [2, 3], [4, 5], [6, 7]], "actions": [0, 1, 1]})
    logs = read_logs(save(tmp_path, f"{line}\n{line}\n", "log.jsonl"), actions="action")
    assert (logs.edges.tolist(), logs.unacted.tolist()) == ([0, 4, 8], [3, 7])


def test_a_bare_array_takes_names():
    assert_holds(read_logs(LOG.to_numpy(), names=list(LOG), **ROLES), LOG)
    with pytest.raises(LogError, match=r"shape is \(40,\)"):
        read_logs(np.zeros(40), actions="c0")


@pytest.mark.parametrize("filler", ["zeros", "nan", "repeats", "end stop"])
def test_padding_is_left_out_of_stacked_episodes(filler):
    array = np.random.default_rng(0).uniform(1, 2, (3, 40, 3))
    lengths = [40, 30, 25]
    for episode, length in zip(array, lengths, strict=True):
        episode[length:] = {"zeros": 0, "nan": np.nan}.get(filler, episode[length - 1])
        if filler == "end stop":
            episode[length:, 0], episode[length:, 1] = 5, np.arange(40 - length)
    logs = read_logs(array, names="x, v, u", actions="u")
    assert np.diff(logs.edges).tolist() == lengths


@pytest.mark.parametrize(("observations", "transitions"), [(4, 3), (3, 2)])
def test_a_last_observation_gives_one_more_transition(observations, transitions):
    logs = read_logs({"obs": np.arange(observations), "acts": [0, 1, 0]}, actions="action")
    assert (logs.rows_after > 0).sum() == transitions
    assert len(logs) - len(logs.unacted) == 3


def test_too_many_observations_are_refused_by_name():
    with pytest.raises(LogError, match="Episode 0 has 3 actions and 6 observations"):
        read_logs({"obs": np.arange(6), "acts": [0, 1, 0]}, actions="action")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


@pytest.mark.parametrize("name", ["action", "acts"])
def test_imitation_archives(tmp_path, name):
    np.savez_compressed(
        path := tmp_path / "rollouts.npz",
        obs=np.array([[0, 1, 2, 10, 11, 20, 21, 22]] * 2).T,
        acts=np.array([[0.5], [1.5], [2.5], [3.5], [4.5]]),
        rews=np.arange(1.0, 6),
        indices=[2, 3],
        terminal=[True] * 3,
        infos=np.array([Trap()] * 5),
    )
    logs = read_logs(path, actions=name)
    assert (logs.states, logs.actions) == (("observation_0", "observation_1"), (f"{name}_0",))
    assert (logs.edges.tolist(), logs.unacted.tolist()) == ([0, 3, 5, 8], [2, 4, 7])
    assert logs.table[f"{name}_0"].tolist() == [0.5, 1.5, 1.5, 2.5, 2.5, 3.5, 4.5, 4.5]
    assert logs.rewards.tolist() == [1, 2, 0, 3, 0, 4, 5, 0]


def test_flags_end_episodes_and_the_future_is_no_state():
    steps = np.arange(6.0)
    arrays = {"observations": steps, "actions": -steps, "next_observations": steps + 1}
    logs = read_logs(arrays | {"terminals": steps == 1, "timeouts": steps == 3}, actions="action")
    assert (logs.states, logs.edges.tolist()) == (("observation",), [0, 2, 4, 6])


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([Trap()]))
    save(tmp_path, pickle.dumps(Trap()), "log.pkl")
    for name in ("objects.npy", "log.pkl"):
        with pytest.raises(LogError, match="never loaded"):
            read_logs(tmp_path / name, actions="u")


def test_a_zip_of_logs_is_to_be_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("log.csv", LOG.to_csv())
    with pytest.raises(LogError, match="Unpack it"):
        read_logs(tmp_path / "logs.zip", **ROLES)
