"""From paths, patterns, folders and objects in memory to tables."""

import csv
import errno
import glob
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from skillclone.errors import LogError, SkillcloneError
from skillclone.logs.formats.arrays import from_array, from_named_arrays, read_array
from skillclone.logs.formats.datasets import read_dataset
from skillclone.logs.formats.frames import from_frame, read_arrow, read_json
from skillclone.logs.formats.grids import without_summary
from skillclone.logs.formats.hdf5 import is_hdf5, read_hdf5
from skillclone.logs.formats.layout import NoTableError
from skillclone.logs.formats.matlab import is_matlab, read_matlab
from skillclone.logs.formats.recordings import as_recorded
from skillclone.logs.formats.sizes import check_unpacked, read_bytes
from skillclone.logs.formats.text import read_text
from skillclone.logs.formats.workbooks import read_workbook
from skillclone.logs.names import harmonise
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Table

_LOG_FILE = re.compile(
    r"(?![.~]).*\.(csv|tsv|txt|dat|log|xlsx|xlsm|xls|ods|parquet|arrow|feather|jsonl|ndjson"
    r"|npy|npz|h5|hdf5|mat)(\.gz|\.bz2|\.xz)?",
    re.IGNORECASE,
)
_JSON_FILE = re.compile(r".*\.(json|jsonl|ndjson)(\.gz|\.bz2|\.xz)?", re.IGNORECASE)
# What the libraries raise for a file that is cut short, or is not what it claims to be.
_DAMAGE = (
    *(ValueError, KeyError, TypeError, EOFError, RecursionError, NotImplementedError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error),
)


def items_of(source: object) -> list[Any]:
    return list(source) if isinstance(source, list | tuple | Iterator) else [source]


def load_tables(items: list[Any], options: LogOptions, notes: Notes) -> list[Table]:
    """Every table in the items of a source, with its columns spelt alike."""
    if not items:
        raise LogError("No logs were given.")
    tables: list[Table] = []
    seen: set[Path] = set()
    for number, item in enumerate(items, start=1):
        if not isinstance(item, str | os.PathLike):
            origin = f"log {number}" if len(items) > 1 else "the log"
            with _reading(origin):
                tables.append(_from_object(origin, item, options, notes))
            continue
        for path in _matches(os.fspath(item)):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                tables += (_read_folder if path.is_dir() else _read_file)(path, options, notes)
    return harmonise([*map(as_recorded, tables)], options)


@contextmanager
def _reading(origin: object) -> Iterator[None]:
    """Name the file in any error."""
    try:
        yield
    except LogError as error:
        raise type(error)(f"Cannot read {origin}. {error}") from None
    except SkillcloneError:
        raise
    except (OSError, *_DAMAGE) as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from error
        reason = getattr(error, "strerror", None) or f"it is damaged ({str(error).strip()[:200]})"
        raise LogError(f"Cannot read {origin}: {reason}.") from error


def _matches(pattern: str) -> list[Path]:
    """A file that has this very name wins over what the name matches as a pattern."""
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 (Path would turn "" into ".")
    if os.path.exists(expanded):  # noqa: PTH110
        return [Path(expanded)]
    if found := glob.glob(expanded, recursive=True):  # noqa: PTH207 (it may be absolute)
        return sorted(map(Path, found), key=_natural_order)
    raise LogError(f"There is no file {pattern!r}.")


def _natural_order(path: Path) -> list[str]:
    """Puts run2 before run10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _from_object(origin: str, item: object, options: LogOptions, notes: Notes) -> Table:
    if isinstance(item, pd.DataFrame):
        return without_summary(from_frame(origin, item, options, notes), notes)
    if isinstance(item, np.ndarray):
        return from_array(origin, item, options, notes)
    if isinstance(item, Mapping):
        arrays = {str(key): np.asarray(value) for key, value in item.items()}
        return from_named_arrays(origin, arrays, options, notes)
    raise LogError(f"Give a path, a DataFrame or an array, not a {type(item).__name__}.")


def _read_folder(folder: Path, options: LogOptions, notes: Notes) -> list[Table]:
    with _reading(folder):
        if (tables := read_dataset(folder, options, notes)) is not None:
            return tables
        paths = [p for p in folder.iterdir() if _LOG_FILE.fullmatch(p.name) and p.is_file()]
    # Beside other logs, a .mat file is more likely a model's parameters.
    paths = [path for path in paths if ".mat" not in path.suffixes] or paths
    tables = []
    for path in sorted(paths, key=_natural_order):
        try:
            tables += _read_file(path, options, notes)
        except NoTableError:
            notes.add(f"Skipped {path.name}, which holds no table.")
    if not tables:
        raise LogError(f"There are no logs in the folder {folder}.")
    return tables


def _read_file(path: Path, options: LogOptions, notes: Notes) -> list[Table]:
    """The format is told by the content, since loggers give text files every kind of suffix."""
    origin = path.name
    with _reading(path):
        size = path.stat().st_size
        if path.is_file():  # read in place, as images that are never loaded may make it huge
            with path.open("rb") as file:
                if tables := _read_container(origin, file, size, options, notes):
                    return tables
        content = read_bytes(path)
        if tables := _read_container(origin, io.BytesIO(content), size, options, notes):
            return tables
        if content.startswith(b"\x93NUMPY"):
            if (array := read_array(content)) is None:
                raise LogError("It holds pickled objects, which are never loaded. Save numbers.")
            return [from_array(origin, array, options, notes)]
        if content.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            return [from_frame(origin, read_arrow(content).to_pandas(), options, notes)]
        if re.match(rb"\x80[\x02-\x05]", content):
            raise LogError("It is a pickle, which is never loaded. Save it as CSV or Parquet.")
        if content.startswith(b"PK\x03\x04"):
            return _read_archive(origin, content, options, notes)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            tables = read_workbook(origin, content, options, notes)
        elif _is_json(origin, content):
            tables = read_json(origin, content, options, notes)
        else:
            plain = len(content) == size
            tables = [read_text(origin, content, options, notes, path=path if plain else None)]
    return [without_summary(table, notes) for table in tables]


def _read_container(
    origin: str, file: IO[bytes], size: int, options: LogOptions, notes: Notes
) -> list[Table]:
    """The tables of a MATLAB or HDF5 file; none if it is neither."""
    if is_matlab(file):
        return read_matlab(origin, file, size, options, notes)
    return [read_hdf5(origin, file, size, options, notes)] if is_hdf5(file) else []


def _is_json(name: str, content: bytes) -> bool:
    return bool(_JSON_FILE.fullmatch(name)) or content.startswith(b'{"')


def _read_archive(origin: str, content: bytes, options: LogOptions, notes: Notes) -> list[Table]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        members = archive.namelist()
        if all(name.endswith(".npy") for name in members):
            arrays = {name.removesuffix(".npy"): read_array(archive.read(name)) for name in members}
            plain = {key: array for key, array in arrays.items() if array is not None}
            return [from_named_arrays(origin, plain, options, notes)]
    if not {"[Content_Types].xml", "content.xml"}.intersection(members):
        raise LogError("It is a zip archive. Unpack it, and give the logs inside.")
    return [without_summary(each, notes) for each in read_workbook(origin, content, options, notes)]
