"""MATLAB's .mat files: vectors and matrices, as variables or as the fields of structs."""

import zlib
from collections.abc import Mapping
from typing import IO, Any, Literal

import numpy as np

from skillclone.errors import LogError
from skillclone.logs.formats.arrays import from_named_arrays
from skillclone.logs.formats.hdf5 import Loader, is_hdf5
from skillclone.logs.formats.sizes import check_unpacked
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_HEADER_BYTES = 128
_TAG_BYTES = 8  # before each variable: its type and its size
_COMPRESSED = 15  # the type miCOMPRESSED
_FIRST_BLOCK = 1024  # compressed bytes that are enough to give a tag
_NUMERIC_CLASSES = ("double", "single", "logical", "int", "uint", "struct")


def is_matlab(file: IO[bytes]) -> bool:
    """Whether a file opens with the header of versions 5 to 7.3."""
    head = file.read(_HEADER_BYTES)
    return head.startswith(b"MATLAB") and head[-2:] in (b"IM", b"MI")


def read_matlab(
    origin: str, file: IO[bytes], size: int, options: LogOptions, notes: Notes
) -> list[Table]:
    """A lone struct stands for its fields, and a lone array of structs or cells for episodes."""
    if is_hdf5(file):
        loader = Loader(size)
        with loader.opened(file) as root:
            variables = _from_hdf5(root, loader)
    else:
        variables = _from_version_5(file, size)
    variables = _signals(variables) or {}
    episodes = [variables]
    if len(variables) == 1 and isinstance(only := next(iter(variables.values())), Mapping):
        episodes = list(only.values()) if all(map(str.isdigit, only)) else [only]
    if not variables:
        raise LogError(
            "It has no vectors of numbers. Save a table or a timeseries as CSV, with writetable."
        )
    return [
        from_named_arrays(origin, each if isinstance(each, Mapping) else {"": each}, options, notes)
        for each in episodes
    ]


def _signals(value: Any) -> Any:
    """The vectors and matrices in `value`, each with its steps down the rows; None if none."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        items = value if isinstance(value, list) else list(value.ravel())
        if items and all(isinstance(item, Mapping) and _signals(item) is None for item in items):
            # An array of structs that hold only scalars has a struct for each row.
            return _signals({key: np.array([item[key] for item in items]) for key in items[0]})
        value = {str(at): item for at, item in enumerate(items)}
    if isinstance(value, Mapping):
        parts = {key: _signals(each) for key, each in value.items() if not key.startswith("__")}
        return {key: part for key, part in parts.items() if part is not None} or None
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf" or value.size < 2:
        return None
    value = value.squeeze().astype(float, copy=False)  # whole doubles are stored as integers
    return np.moveaxis(value, int(np.argmax(value.shape)), 0)


def _from_version_5(file: IO[bytes], size: int) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import, and no other format needs it

    file.seek(_HEADER_BYTES - 2)
    order: Literal["little", "big"] = "little" if file.read(2) == b"IM" else "big"
    unpacked = 0
    while len(tag := file.read(_TAG_BYTES)) == _TAG_BYTES:
        end = file.tell() + int.from_bytes(tag[4:], order)
        if int.from_bytes(tag[:4], order) == _COMPRESSED:
            tag = zlib.decompressobj().decompress(file.read(_FIRST_BLOCK), _TAG_BYTES)
        check_unpacked(unpacked := unpacked + int.from_bytes(tag[4:], order), size)
        file.seek(end)
    file.seek(0)
    return loadmat(file, simplify_cells=True)


def _from_hdf5(group: Any, loader: Loader) -> dict[str, Any]:
    """Version 7.3 keeps axes in reverse, and text and objects as numbers of another class."""
    return {
        key: _from_hdf5(node, loader) if isinstance(node, Mapping) else loader.load(node).T
        for key, node in loader.members(group).items()
        if np.array(node.attrs.get("MATLAB_class", ""), str).item().startswith(_NUMERIC_CLASSES)
    }
