"""HDF5, MATLAB, and the layouts of learning frameworks."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow
import pytest
from saved_logs import ROLES, assert_holds, tank
from scipy.io import savemat

from skillclone import limits
from skillclone.errors import LogError
from skillclone.logs.reading import read_logs

h5py = pytest.importorskip("h5py")

LOG = tank()
COLUMNS = {name: LOG[name].to_numpy(float) for name in LOG}
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("block", [0, 512, 4096])
def test_hdf5_with_a_user_block_a_named_type_and_an_empty_array(tmp_path, block):
    with h5py.File(path := tmp_path / "log.h5", "w", userblock_size=block) as file:
        file.update(COLUMNS | {"kind": np.dtype("f8"), "nothing": h5py.Empty("f")})
    assert_holds(read_logs(path, **ROLES), LOG)
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert_holds(read_logs(path, **ROLES), LOG)


def test_robomimic(tmp_path):
    with h5py.File(path := tmp_path / "demo.hdf5", "w") as file:
        file["mask/train"] = [b"demo_0"]
        for number in range(11):
            group = file.create_group(f"data/demo_{number}")
            group["obs/eef"], group["next_obs/eef"] = np.full((2, 3, 2), number)
            group["obs/camera"] = np.zeros((3, 8, 8, 3), np.uint8)
            group.update(actions=RANDOM.random((3, 1)), states=np.ones((3, 9)), rewards=[0, 0, 1])
    logs = read_logs(path, actions="action")
    assert logs.states == ("observation.eef_0", "observation.eef_1")
    assert logs.table["observation.eef_0"].tolist() == np.repeat(range(11), 3).tolist()
    assert (logs.episode_count, logs.rewards.sum()) == (11, 11)


def test_the_folder_that_imitation_saves(tmp_path):
    episodes = {
        "obs": [[[0.0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9]]],
        "acts": [[0, 2], [1]],
        "infos": [['{"py/object": "x"}'] * 2, ["{}"]],
        "terminal": [True, False],
        "rews": [[1.0, 2], [3]],
    }
    table, name = pyarrow.table(episodes), "data-00000-of-00001.arrow"
    with pyarrow.ipc.new_stream(tmp_path / name, table.schema) as writer:
        writer.write_table(table)
    (tmp_path / "state.json").write_text(json.dumps({"_data_files": [{"filename": name}]}))
    (tmp_path / "dataset_info.json").write_text("{}")
    logs = read_logs(tmp_path, actions="action")
    assert logs.table["observation_1"].tolist() == [1, 3, 5, 7, 9]
    assert (logs.unacted.tolist(), logs.rewards.tolist()) == ([2, 4], [1, 2, 0, 3, 0])


MATLAB_VARIABLES = {
    "vectors": COLUMNS | {"gain": 2.0, "remark": "night shift"},
    "a struct": {"log": COLUMNS},
    "a struct for each row": {"log": LOG.to_records(index=False)},
}


@pytest.mark.parametrize("layout", MATLAB_VARIABLES)
@pytest.mark.parametrize("packed", [False, True])
def test_matlab(tmp_path, layout, packed):
    savemat(tmp_path / "log.mat", MATLAB_VARIABLES[layout], do_compression=packed)
    assert_holds(read_logs(tmp_path, **ROLES), LOG)


def test_a_mat_file_beside_other_logs_is_skipped(tmp_path):
    savemat(tmp_path / "gains.mat", {"gains": np.ones(3)})
    LOG.to_csv(tmp_path / "log.csv", index=False)
    assert_holds(read_logs(tmp_path, **ROLES), LOG)


def test_matlab_matrices_and_cells_of_episodes(tmp_path):
    savemat(path := tmp_path / "log.mat", {"data": LOG.to_numpy().T})
    assert_holds(read_logs(path, names=list(LOG), **ROLES), LOG)
    savemat(path, {"runs": np.array([COLUMNS, COLUMNS], object)})
    assert_holds(read_logs(path, **ROLES), pd.concat([LOG, LOG]), [0, 40, 80])


def test_matlab_version_7_3(tmp_path):
    with h5py.File(path := tmp_path / "log.mat", "w", userblock_size=512) as file:
        for name, values in COLUMNS.items():
            file.create_dataset(name, data=values[None]).attrs["MATLAB_class"] = np.bytes_("double")
        text = file.create_dataset("remark", data=np.full((40, 1), 65, np.uint16))
        text.attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_holds(read_logs(path, **ROLES), LOG)


def test_matlab_files_that_cannot_be_used(tmp_path, monkeypatch):
    savemat(path := tmp_path / "log.mat", {"remark": "no numbers"})
    with pytest.raises(LogError, match="writetable"):
        read_logs(path, **ROLES)
    savemat(path, COLUMNS)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(LogError, match="Cannot read"):
        read_logs(path, **ROLES)
    monkeypatch.setattr(limits, "LOG_UNPACKED_FREELY", 2**20)
    savemat(path, {"log": {"x": np.zeros(10**6)}}, do_compression=True)
    with pytest.raises(LogError, match="unpacks to more"):
        read_logs(path, **ROLES)


@pytest.mark.parametrize("actions", [(200, 3), (200, 4), (200, 2), (200, 4, 2)])
@pytest.mark.parametrize("rewards", [{}, {"rewards": np.ones(200)}])
def test_a_matrix_for_each_step_is_no_stack_of_episodes(actions, rewards):
    arrays = {"observations": RANDOM.random((200, 4, 6)), "actions": RANDOM.random(actions)}
    logs = read_logs(arrays | rewards | {"timeouts": np.arange(200) == 49}, actions="action")
    assert (len(logs.states), logs.edges.tolist()) == (24, [0, 50, 200])


@pytest.mark.parametrize(("episodes", "steps"), [(3, 8), (100, 8), (50, 40)])
def test_stacks_of_episodes_are_split_at_their_flags(episodes, steps):
    walks = 20 * RANDOM.normal(size=(episodes, 1, 2)) + RANDOM.random((episodes, steps + 1, 2))
    timeouts = np.zeros((episodes, steps), bool)
    timeouts[0, 3] = timeouts[:, -1] = True
    arrays = {"obs": walks, "actions": RANDOM.random((episodes, steps)), "timeouts": timeouts}
    logs = read_logs(arrays, actions="action")
    assert logs.edges.tolist() == [0, 4, *range(steps + 1, len(logs) + 1, steps + 1)]
    assert len(logs) == episodes * (steps + 1)


def test_flags_split_a_table_of_observations_and_actions():
    frame = pd.DataFrame({"observations": list(RANDOM.random((6, 2))), "actions": range(6)})
    logs = read_logs(frame.assign(terminals=False, timeouts=frame.index == 3), actions="actions")
    assert (len(logs.states), logs.edges.tolist()) == (2, [0, 4, 6])
