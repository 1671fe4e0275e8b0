"""Minari datasets, as Minari itself writes them, and LeRobot's folders."""

import json

import numpy as np
import pandas as pd
import pytest
from saved_logs import said

from skillclone.logs.reading import read_logs

FORMATS = ["hdf5", "arrow", "parquet"]


@pytest.fixture
def write_minari(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def write(episodes, data_format, **details):
        buffers = [
            minari.data_collector.EpisodeBuffer(
                observations=observations,
                actions=actions,
                rewards=rewards,
                terminations=[False] * len(rewards),
                truncations=[False] * (len(rewards) - 1) + [True],
            )
            for observations, actions, rewards in episodes
        ]
        minari.create_dataset_from_buffers(
            "toy/test-v0", buffers, data_format=data_format, **details
        )
        return tmp_path / "toy" / "test-v0"

    return write


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("data_format", FORMATS)
def test_minari_episodes_come_in_order_without_padding(write_minari, data_format):
    from gymnasium import spaces

    episodes = [(np.full((4, 2), float(n)), np.array([1, 2, 3]), [n, 1.0, 1.0]) for n in range(12)]
    folder = write_minari(
        episodes,
        data_format,
        observation_space=spaces.Box(0, 20, (2,), np.float64),
        action_space=spaces.Discrete(3, start=1),
    )
    logs = read_logs(folder, actions="action")
    assert logs.states == ("observation_0", "observation_1")
    assert logs.table["observation_0"].tolist() == np.repeat(range(12), 4).tolist()
    assert logs.actuators[0].levels == (1, 2, 3)
    assert logs.unacted.tolist() == list(range(3, 48, 4))
    assert np.add.reduceat(logs.rewards, logs.edges[:-1]).tolist() == list(range(2, 14))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("data_format", FORMATS)
def test_minari_spaces_nest_and_images_are_left_out(write_minari, data_format):
    from gymnasium import spaces

    random = np.random.default_rng(0)
    box = spaces.Box(0, 1, (2,), np.float64)
    place, goal, actions = random.random((5, 2)), random.random((5, 2)), random.random((4, 2))
    frames = random.integers(0, 255, (5, 32, 32, 3), np.uint8)
    observations = {"place": place, "task": {"goal": goal}, "pair": (goal, place), "view": frames}
    space = {"place": box, "task": spaces.Dict(goal=box), "pair": spaces.Tuple([box, box])}
    folder = write_minari(
        [(observations, actions, [1.0] * 4)],
        data_format,
        observation_space=spaces.Dict(space | {"view": spaces.Box(0, 255, (32, 32, 3), np.uint8)}),
        action_space=box,
    )
    logs = read_logs(folder, actions="action", goals={"observation.place": "observation.task.goal"})
    assert logs.actions == ("action_0", "action_1")
    assert logs.goals["observation.place_1"] == "observation.task.goal_1"
    assert len(logs.states) == 6
    np.testing.assert_array_equal(logs.table["observation.pair.1_0"], place[:, 0])
    np.testing.assert_array_equal(logs.columns(logs.actions)[:4], actions)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("data_format", FORMATS)
def test_minari_tuples_keep_their_order_and_may_hold_choices(write_minari, data_format):
    from gymnasium import spaces

    observations = {"x": tuple(np.full(3, part) for part in range(12)), "gear": np.array([1, 2, 1])}
    space = {"x": spaces.Tuple([spaces.Discrete(12)] * 12), "gear": spaces.Discrete(2, start=1)}
    folder = write_minari(
        [(observations, np.array([0, 1]), [1.0] * 2)],
        data_format,
        observation_space=spaces.Dict(space),
        action_space=spaces.Discrete(2),
    )
    logs = read_logs(folder, actions="action")
    assert logs.states == ("observation.gear", *(f"observation.x.{part}" for part in range(12)))
    assert logs.columns(logs.states)[1].tolist() == [2, *range(12)]


def write_lerobot(folder, version, names):
    template = {
        2: "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        3: "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    }[version]
    features = {"observation.state": {"names": names}, "action": {"names": None}}
    (folder / "meta").mkdir()
    info = {"fps": 30, "features": features, "data_path": template}
    (folder / "meta" / "info.json").write_text(json.dumps(info))
    values = np.random.default_rng(0).random((30, 3), np.float32)
    frame = pd.DataFrame(
        {
            "observation.state": list(values[:, :2]),
            "observation.image": [{"bytes": b"\x89PNG", "path": "frame.png"}] * 30,
            "observation.depth": [np.zeros(300)] * 30,
            "action": list(values[:, 2:]),
            "timestamp": (np.arange(30) % 10 / 30).astype(np.float32),
            "frame_index": np.arange(30) % 10,
            "episode_index": np.arange(30) // 10,
            "index": range(30),
            "language_persistent": [[{"content": "lift it", "timestamp": 0.5}]] * 30,
            "language_events": [
                [{"content": "now", "timestamp": n}] * (n % 9 > 0) for n in range(30)
            ],
            "next.reward": 1.0,
            "next.done": False,
        }
    )
    (folder / "data" / "chunk-000").mkdir(parents=True)
    for number, part in frame.groupby("episode_index") if version == 2 else [(0, frame)]:
        keys = dict.fromkeys(("episode_index", "file_index"), number)
        part.to_parquet(
            folder / template.format(episode_chunk=0, chunk_index=0, **keys), index=False
        )
    return values


@pytest.mark.parametrize(
    ("version", "names", "parts"),
    [
        (2, ["pan", "lift"], (".pan", ".lift")),
        (3, {"motors": ["pan", "lift"]}, (".pan", ".lift")),
        (3, {"lift": 1, "pan": 0}, (".pan", ".lift")),
        (2, None, ("_0", "_1")),
        (3, ["state"], ("_0", "_1")),
    ],
)
def test_lerobot(tmp_path, version, names, parts):
    values = write_lerobot(tmp_path, version, names)
    logs = read_logs(tmp_path, actions="action")
    assert logs.states == tuple(f"observation.state{part}" for part in parts)
    np.testing.assert_array_equal(logs.columns(logs.states + logs.actions), values)
    assert (logs.edges.tolist(), logs.rewards.sum()) == ([0, 10, 20, 30], 30)
    assert logs.sample_time == pytest.approx(1 / 30, rel=1e-5)
    assert "Left out 'observation.depth'" in said(logs)
