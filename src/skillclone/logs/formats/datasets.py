"""HDF5 files, and the folders of Minari and LeRobot, read without those frameworks."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skillclone import limits
from skillclone.errors import LogError
from skillclone.extras import import_extra
from skillclone.logs.formats.arrays import from_episodes, from_named_arrays
from skillclone.logs.formats.frames import arrow_arrays, read_arrow
from skillclone.logs.formats.grids import from_cells
from skillclone.logs.formats.sizes import check_unpacked, read_bytes
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_MINARI_KEYS = ("observations", "actions", "rewards")
_LEROBOT_BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")


def read_dataset(folder: Path, options: LogOptions, notes: Notes) -> list[Table] | None:
    """The tables of a Minari or LeRobot dataset, or None if the folder is neither."""
    if (folder / "meta" / "info.json").is_file():
        return _read_lerobot(folder, options, notes)
    for data in (folder / "data", folder):
        if (data / "main_data.hdf5").is_file():
            return [read_hdf5(folder.name, read_bytes(data / "main_data.hdf5"), options, notes)]
        if (data / "metadata.json").is_file() and (data / "0").is_dir():
            return [_read_minari_arrow(folder.name, data, options, notes)]
    return None


def read_hdf5(origin: str, content: bytes, options: LogOptions, notes: Notes) -> Table:
    """Minari's groups `episode_<i>`, or else arrays at the top of the file."""
    h5py = import_extra("h5py", "hdf5")
    unpacked = 0

    def load(node: Any) -> Any:
        nonlocal unpacked
        if isinstance(node, h5py.Group):
            own = [
                key
                for key in sorted(node)
                if isinstance(node.get(key, getlink=True), h5py.HardLink)
            ]
            return {key.removeprefix("_index_"): load(node[key]) for key in own}
        if node.ndim > 3 or h5py.check_vlen_dtype(node.dtype) not in (None, str, bytes):
            # Images are not loaded. This stand-in is too wide, and is left out with a note.
            return np.broadcast_to(0.0, (len(node), limits.VECTOR_PARTS + 1))
        check_unpacked(unpacked := unpacked + 8 * node.size, len(content))
        return np.asarray(node[()])

    with h5py.File(io.BytesIO(content), "r") as file:
        numbers = sorted(int(key[8:]) for key in file if re.fullmatch(r"episode_\d+", key))
        if not numbers:
            return from_named_arrays(origin, load(file), options, notes)
        groups = [file[f"episode_{number}"] for number in numbers]
        episodes = [[load(g[key]) if key in g else None for key in _MINARI_KEYS] for g in groups]
    return from_episodes(origin, [(o, a, r) for o, a, r in episodes], options, notes)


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
            observations, actions, rewards = (_by_key(arrow_arrays(part)) for part in parts)
            episodes.append((observations, actions, rewards))
    return from_episodes(origin, episodes, options, notes)


def _by_key(arrays: Any) -> Any:
    """Mappings in the order of their keys, as HDF5 gives them."""
    if isinstance(arrays, Mapping):
        return {key: _by_key(arrays[key]) for key in sorted(arrays)}
    return arrays


def _read_lerobot(folder: Path, options: LogOptions, notes: Notes) -> list[Table]:
    info = json.loads(read_bytes(folder / "meta" / "info.json"))
    pattern = re.sub(r"\{[^}]*\}", "*", info.get("data_path") or "data/*/*.parquet")
    if ".." in Path(pattern).parts or Path(pattern).is_absolute():
        raise LogError("The data_path in its meta/info.json leads out of the dataset.")
    tables = []
    for path in sorted(folder.glob(pattern)):
        arrow = read_arrow(read_bytes(path))
        names = arrow.column_names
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
