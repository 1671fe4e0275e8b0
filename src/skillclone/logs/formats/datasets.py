"""The folders of Minari, LeRobot and `imitation`, read without those frameworks."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skillclone.errors import LogError
from skillclone.logs.formats.arrays import by_key, from_episodes
from skillclone.logs.formats.frames import arrow_arrays, read_arrow
from skillclone.logs.formats.grids import from_cells
from skillclone.logs.formats.hdf5 import read_hdf5
from skillclone.logs.formats.sizes import read_bytes
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_IMITATION_KEYS = ("obs", "acts", "rews")
_LEROBOT_BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")


def read_dataset(folder: Path, options: LogOptions, notes: Notes) -> list[Table] | None:
    """The tables of a framework's dataset, or None if the folder is none."""
    if (folder / "meta" / "info.json").is_file():
        return _read_lerobot(folder, options, notes)
    if (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file():
        return _read_imitation(folder, options, notes)
    for data in (folder / "data", folder):
        if (path := data / "main_data.hdf5").is_file():
            with path.open("rb") as file:
                return [read_hdf5(folder.name, file, path.stat().st_size, options, notes)]
        if (data / "metadata.json").is_file() and (data / "0").is_dir():
            return [_read_minari_arrow(folder.name, data, options, notes)]
    return None


def _read_imitation(folder: Path, options: LogOptions, notes: Notes) -> list[Table] | None:
    """A Hugging Face dataset with an episode in each row. Its pickled `infos` are left alone."""
    episodes = []
    for shard in json.loads(read_bytes(folder / "state.json"))["_data_files"]:
        table = read_arrow(read_bytes(folder / Path(shard["filename"]).name))
        if not {"obs", "acts"} <= set(table.column_names):
            return None
        for row in range(len(table)):
            observations, actions, rewards = (
                arrow_arrays(table[key][row].values) if key in table.column_names else None
                for key in _IMITATION_KEYS
            )
            episodes.append((observations, actions, rewards))
    return [from_episodes(folder.name, episodes, options, notes)]


def _read_minari_arrow(origin: str, data: Path, options: LogOptions, notes: Notes) -> Table:
    episodes = []
    for folder in sorted(
        (f for f in data.iterdir() if f.name.isdigit()), key=lambda f: int(f.name)
    ):
        for path in sorted(folder.glob("part-*")):
            table = read_arrow(read_bytes(path))
            if "observations" not in table.column_names:
                raise LogError("Its observations are images, which skillclone does not read.")
            # Zeros stand in for the action and the reward of the last observation.
            acted = table.slice(0, len(table) - 1)
            parts = (table["observations"], acted["actions"], acted["rewards"])
            observations, actions, rewards = (by_key(arrow_arrays(part)) for part in parts)
            episodes.append((observations, actions, rewards))
    return from_episodes(origin, episodes, options, notes)


def _read_lerobot(folder: Path, options: LogOptions, notes: Notes) -> list[Table]:
    info = json.loads(read_bytes(folder / "meta" / "info.json"))
    pattern = re.sub(r"\{[^}]*\}", "*", info.get("data_path") or "data/*/*.parquet")
    if ".." in Path(pattern).parts or Path(pattern).is_absolute():
        raise LogError("The data_path in its meta/info.json leads out of the dataset.")
    tables = []
    for path in sorted(folder.glob(pattern)):
        arrow = read_arrow(read_bytes(path))
        # Annotations are lists of records. Their timestamps are no readings.
        names = [field.name for field in arrow.schema if not _holds_records(field.type)]
        grid = [_named_parts(arrow_arrays(arrow[n]), info["features"].get(n, {})) for n in names]
        table = from_cells(path.name, names, grid, options, notes)
        columns = {
            name: replace(
                each, bookkeeping=name in _LEROBOT_BOOKKEEPING or name.startswith("next.")
            )
            for name, each in table.columns.items()
        }
        # Timestamps are single precision, so the frame rate gives the better clock.
        time = np.round(columns["timestamp"].numbers * info["fps"]) / info["fps"]
        episodes = columns["episode_index"].numbers.astype(np.int64)
        reward = next((name for name in ("next.reward", "next.reward_0") if name in columns), None)
        tables.append(Table(path.name, columns, time, episodes, reward, time_unit="s"))
    if not tables:
        raise LogError(f"It has no files that match its data_path, {pattern!r}.")
    return tables


def _holds_records(kind: Any) -> bool:
    """Whether an Arrow type is a list of structs."""
    return bool(re.match(r"\w*list<\w+: struct", str(kind)))


def _named_parts(array: Any, feature: Mapping[str, Any]) -> Any:
    """A vector as a mapping from its parts' names, if the dataset gives enough of them."""
    names = feature.get("names")
    if isinstance(names, Mapping):
        if all(isinstance(place, int) for place in names.values()):
            names = sorted(names, key=names.__getitem__)
        else:
            names = [name for group in names.values() for name in group or ()]
    if not isinstance(names, list) or isinstance(array, Mapping) or array.ndim != 2:
        return array
    parts = dict(zip(map(str, names), array.T, strict=False))
    return parts if len(parts) == len(names) == array.shape[1] else array
