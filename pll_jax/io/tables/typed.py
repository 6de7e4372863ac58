"""Tables whose columns have types: Parquet files, and pandas and polars frames."""

import contextlib
import io
import re
import urllib.parse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.cells import as_floats, as_text, is_numeric, is_numeric_list, text_column
from pll_jax.io.tables.table import Table, make_table

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_parquet(file: IO[bytes], report: Report) -> Table:
    with limits.parsing("Parquet"):
        return _from_arrow(_parquet_rows(file), (), report)


def parquet_parts(folder: Path) -> list[str]:
    """The files in and below a folder if all are Parquet, with `part-2` before `part-10`."""
    # Markers such as `_SUCCESS` and checksums lie beside the parts.
    files = (path for path in folder.rglob("[!_.]*") if path.is_file())
    names = [file.relative_to(folder).as_posix() for file in files]
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(40), name))
    return names if all(name.lower().endswith(".parquet") for name in names) else []


def read_parts(folder: Path, report: Report) -> Table:
    """One table from many Parquet files. A subfolder `year=2024` gives a column."""
    parts = []
    for name in (names := parquet_parts(folder)):
        with limits.parsing(f"Parquet, in {quoted(name)}"), (folder / name).open("rb") as file:
            part = _parquet_rows(file)
        for key, value in re.findall(r"([^/=]+)=(?:__HIVE_DEFAULT_PARTITION__|([^/]*))/", name):
            if key not in part.column_names:
                part = part.append_column(key, pa.repeat(urllib.parse.unquote(value), len(part)))
        parts.append(part)
    report.notes.append(f"The rows come from {listed(names, 4)}, in this order.")
    with contextlib.suppress(pa.ArrowException):
        if len({frozenset(part.column_names) for part in parts}) == 1:
            return _from_arrow(pa.concat_tables(parts, promote_options="permissive"), (), report)
    raise InputError("The files in it have different columns or types. Name one of the files.")


def read_frame(frame: Any, report: Report) -> Table:
    """The table in a frame. A pandas index other than the default gives ids."""
    with limits.parsing("a table"):
        if not hasattr(frame, "iloc"):
            own = [_objects(x.to_list()) if x.dtype.is_object() else x.to_arrow() for x in frame]
            return _from_arrow(pa.table(own, frame.columns), (), report)
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
        series, index = [each for _, each in frame.items()], []
        if frame.index.name is not None or frame.index.tolist() != list(range(len(frame))):
            for level, name in enumerate(frame.index.names):
                if name is None or str(name) not in names:
                    index.append(f"__index_level_{level}__" if name is None else str(name))
                    series.append(frame.index.get_level_values(level))
        return _from_arrow(pa.table([*map(_pandas_column, series)], names + index), index, report)


def read_records(records: Sequence[Mapping[Any, Any]], report: Report) -> Table:
    """The table in dicts. Numbers stay numbers, so that no decimal mark is guessed for them."""

    def column(values: list[Any]) -> Any:
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(values, from_pandas=True)
        return text_column(values)

    keys = dict.fromkeys(key for record in records for key in record)
    with limits.parsing("a table"):
        columns = [column([record.get(key) for record in records]) for key in keys]
        return _from_arrow(pa.table(columns, [*map(str, keys)]), (), report)


def _parquet_rows(file: IO[bytes]) -> pa.Table:
    import pyarrow.parquet

    stored = file.seek(0, io.SEEK_END)
    parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
    about, batches = parquet.metadata, list[pa.RecordBatch]()
    # Repeated values take no room even unpacked, so each cell counts too.
    stated = sum(about.row_group(each).total_byte_size for each in range(about.num_row_groups))
    limits.check_expansion(stored, max(stated, 8 * about.num_rows * about.num_columns))
    for batch in parquet.iter_batches(use_threads=False):
        batch.validate(full=True)
        batches.append(batch)
        limits.check_expansion(stored, sum(each.get_total_buffer_size() for each in batches))
    if sum(map(len, batches)) != about.num_rows:
        raise ValueError("it has other rows than it states")
    return pa.Table.from_batches(batches, parquet.schema_arrow)


def _from_arrow(rows: pa.Table, index: Sequence[str], report: Report) -> Table:
    """A struct's fields become the columns `outer.inner`, and a stored pandas index gives ids."""
    stored = (rows.schema.pandas_metadata or {}).get("index_columns", [])
    index = [*index, *(name for name in stored if isinstance(name, str))]
    rows, lines = rows.flatten(), np.arange(len(rows)) + 1
    return make_table(rows.column_names, [*map(_stored_form, rows)], lines, report, index=index)


def _stored_form(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any Arrow column as a table holds it. A duration is its seconds, and NaN is null."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _stored_form(column.cast(kind.value_type))
    if pa.types.is_duration(kind):
        seconds = as_floats(column.cast(pa.int64())) / _PER_SECOND[kind.unit]
        return _stored_form(pa.chunked_array([seconds]))
    if pa.types.is_floating(kind):
        column = column.cast(pa.float32()) if pa.types.is_float16(kind) else column
        return pc.if_else(pc.is_nan(column), None, column)
    return column if is_numeric(kind) or is_numeric_list(kind) else as_text(column)


def _pandas_column(series: Any) -> Any:
    if series.dtype.kind in "biufmM":
        return pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series)
    gaps = series.isna().tolist()
    return _objects([None if gap else v for v, gap in zip(series.tolist(), gaps, strict=True)])


def _objects(values: list[Any]) -> pa.ChunkedArray:
    """Python's values, whose types may differ from row to row."""
    if all(isinstance(value, list | tuple | np.ndarray | None) for value in values):
        with contextlib.suppress(pa.ArrowException, OverflowError):
            if is_numeric_list((lists := pa.array(values)).type):
                return lists
    return text_column(values)
