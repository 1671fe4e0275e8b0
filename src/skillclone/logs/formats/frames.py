"""Tables whose columns are already named and typed: data frames, Parquet, Arrow and JSON."""

import io
import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skillclone.encoding import decode
from skillclone.errors import LogError
from skillclone.logs.formats.arrays import from_named_arrays, with_flagged_episodes
from skillclone.logs.formats.grids import from_cells, stated_names
from skillclone.logs.formats.sizes import check_shape, check_unpacked
from skillclone.logs.names import given
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Cells, Table

if TYPE_CHECKING:
    import pyarrow


def from_frame(origin: str, frame: pd.DataFrame, options: LogOptions, notes: Notes) -> Table:
    """A named index, or one of times, counts as columns, though not as states."""
    names = [".".join(map(str, n)).strip(".") if isinstance(n, tuple) else str(n) for n in frame]
    if stated := given(options, "names"):
        names = stated_names(stated, len(names))
    grid = [_cells(series) for _, series in frame.items()]
    levels = {}
    for at, label in enumerate(frame.index.names):
        level = frame.index.get_level_values(at)
        name = "index" if label is None else str(label)
        if (label is not None or level.dtype.kind in "mM") and name not in names:
            levels[name] = _cells(level.to_series())
    table = from_cells(origin, [*levels, *names], [*levels.values(), *grid], options, notes)
    indices = {n: replace(c, bookkeeping=True) for n, c in table.columns.items() if n in levels}
    return with_flagged_episodes(replace(table, columns=table.columns | indices))


def read_arrow(content: bytes) -> "pyarrow.Table":
    """A Parquet or Arrow file, without its columns of bytes, such as images."""
    from pyarrow import ipc, parquet  # slow to import, and CSV files need none of it

    if content.startswith(b"PAR1"):
        file = parquet.ParquetFile(io.BytesIO(content))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        size = sum(max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
        check_unpacked(size, len(content))
        return file.read(columns=_without_bytes(file.schema_arrow))
    import pyarrow

    reader = ipc.open_file(content) if content.startswith(b"ARROW1") else ipc.open_stream(content)
    batches, size = [], 0
    seekable = hasattr(reader, "get_batch")
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if seekable else reader:
        check_unpacked(size := size + batch.nbytes, len(content))
        batches.append(batch)
    return pyarrow.Table.from_batches(batches, reader.schema).select(_without_bytes(reader.schema))


def arrow_arrays(column: Any) -> Any:
    """An Arrow column as an array, which is (row, part) for vectors, or as a dict of those."""
    from pyarrow import types

    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    if types.is_struct(column.type):
        return {name: arrow_arrays(column.field(name)) for name in _without_bytes(column.type)}
    if types.is_nested(column.type) and len(column) and not column.null_count:
        sizes = column.value_lengths().to_numpy()
        parts = arrow_arrays(column.flatten())
        if (sizes == sizes[0]).all() and isinstance(parts, np.ndarray):
            return parts.reshape(len(column), sizes[0], *parts.shape[1:])
    return column.to_numpy(zero_copy_only=False)


def read_json(origin: str, content: bytes, options: LogOptions, notes: Notes) -> list[Table]:
    """JSON Lines or a list of records: each a row, or each a whole episode of lists."""
    text, _ = decode(content)
    try:
        document = json.loads(text)
        records = document if isinstance(document, list) else [document]
    except json.JSONDecodeError:
        records = [_record(line) for line in re.split(r"[\r\n]+", text) if line.strip()]
    readable = [record for record in records if isinstance(record, dict) and record]
    if readable and "skillclone_format" in readable[0]:
        raise LogError("It is a saved controller, not a log. `skillclone show` prints it.")
    if 2 * len(readable) <= len(records):
        raise LogError("It is not JSON with one object for each row.")
    if all(_is_episode(record) for record in readable):
        return [
            from_named_arrays(f"{origin}, record {at}", _lists(record), options, notes)
            for at, record in enumerate(readable, start=1)
        ]
    notes.count("Left out", len(records) - len(readable), "line", "with no valid JSON object")
    rows = [record if isinstance(record, dict) else {} for record in records]
    check_shape(len(rows), len(set().union(*rows)))
    return [from_frame(origin, pd.DataFrame(rows), options, notes)]


def _record(line: str) -> object:
    try:
        return json.loads(line)
    except json.JSONDecodeError:
        return None  # a bad row, such as a last line that was cut short


def _is_episode(record: dict[str, Any]) -> bool:
    """A row may hold vectors, but only an episode holds lists of vectors or nothing but lists."""
    lists = [value for value in record.values() if isinstance(value, list) and value]
    if len(lists) < 2:
        return False
    lengths = sorted(map(len, lists))
    alike = lengths[-1] - lengths[0] <= 1 and lengths[0] > 16
    return (any(isinstance(each[0], list) for each in lists) and lengths[0] > 2) or alike


def _lists(record: dict[str, Any]) -> dict[str, Cells]:
    return {key: np.array(value) for key, value in record.items() if isinstance(value, list)}


def _cells(series: "pd.Series[Any]") -> Cells:
    if isinstance(series.dtype, pd.DatetimeTZDtype):
        series = series.dt.tz_convert(None)
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy(copy=True)
    if pd.api.types.is_numeric_dtype(series.dtype):
        return series.to_numpy(float, na_value=np.nan)
    return series.astype(object).to_numpy(na_value=np.nan)


def _without_bytes(fields: Any) -> list[str]:
    def only_bytes(kind: Any) -> bool:
        return str(kind).endswith("binary") or str(kind).startswith("struct<bytes: binary")

    return [field.name for field in fields if not only_bytes(field.type)]
