"""HDF5 files: plain arrays, or a group for each episode, as Minari and robomimic write them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from skillclone import limits
from skillclone.errors import LogError
from skillclone.extras import import_extra
from skillclone.logs.formats.arrays import by_key, from_episodes, from_named_arrays
from skillclone.logs.formats.sizes import check_unpacked
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_SMALLEST_USER_BLOCK = 512  # bytes; any other is a power of two above it
_EPISODE = re.compile(r"(?:episode|demo)_(\d+)")
# robomimic's `states` are the simulator's own, and serve only where it saved no observations.
_EPISODE_KEYS = (("observations", "obs", "states"), ("actions",), ("rewards",))


def is_hdf5(file: IO[bytes]) -> bool:
    """Whether the signature is at the start, or after a user block."""
    offset = 0
    while file.seek(offset) == offset and (found := file.read(len(_SIGNATURE))):
        if found == _SIGNATURE:
            return True
        offset = max(2 * offset, _SMALLEST_USER_BLOCK)
    return False


class Loader:
    """Loads groups as dicts of arrays, and refuses more than a file of `size` may unpack to."""

    def __init__(self, size: int) -> None:
        self._h5py = import_extra("h5py", "hdf5")
        self._size, self._unpacked = size, 0

    @contextmanager
    def opened(self, file: IO[bytes]) -> Iterator[Any]:
        with self._h5py.File(file, "r") as root:
            yield root

    def members(self, group: Any) -> dict[str, Any]:
        """The groups and arrays in a group, without links, named types and empty arrays."""
        h5py = self._h5py
        nodes = {
            k: group[k] for k in group if isinstance(group.get(k, getlink=True), h5py.HardLink)
        }
        return {
            key: node
            for key, node in nodes.items()
            if isinstance(node, h5py.Group) or getattr(node, "shape", None) is not None
        }

    def load(self, node: Any) -> Any:
        if isinstance(node, Mapping):
            members = self.members(node).items()
            return by_key({key.removeprefix("_index_"): self.load(each) for key, each in members})
        if node.ndim > 3 or self._h5py.check_vlen_dtype(node.dtype) not in (None, str, bytes):
            # Images are not loaded. This stand-in is too wide, and is left out with a note.
            return np.broadcast_to(0.0, (len(node), limits.VECTOR_PARTS + 1))
        self._unpacked += max(8, node.dtype.itemsize) * node.size
        check_unpacked(self._unpacked, self._size)
        return np.asarray(node[()])


def read_hdf5(origin: str, file: IO[bytes], size: int, options: LogOptions, notes: Notes) -> Table:
    """Groups `episode_<i>` or `data/demo_<i>`, or else the arrays at the top of the file."""
    loader = Loader(size)
    with loader.opened(file) as root:
        members = loader.members(root)
        if isinstance(members.get("data"), Mapping):
            members |= loader.members(members["data"])
        groups = {
            int(match[1]): loader.members(node)
            for key, node in members.items()
            if (match := _EPISODE.fullmatch(key)) and isinstance(node, Mapping)
        }
        if not groups:
            return from_named_arrays(origin, loader.load(root), options, notes)
        episodes = []
        for number, group in sorted(groups.items()):
            seen, acted, rewards = (
                next((loader.load(group[key]) for key in keys if key in group), None)
                for keys in _EPISODE_KEYS
            )
            if seen is None or acted is None:
                raise LogError(f"Episode {number} needs both observations and actions.")
            episodes.append((seen, acted, rewards))
    return from_episodes(origin, episodes, options, notes)
