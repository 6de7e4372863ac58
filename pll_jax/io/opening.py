"""Opening a path, a named set or a frame."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax._files import is_stream
from pll_jax.errors import InputError, unknown_name
from pll_jax.io import formats
from pll_jax.io.arrays.containers import read_variables
from pll_jax.io.messages import Report, lacking
from pll_jax.io.named import idx, lookup
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables import json_records, typed
from pll_jax.io.tables.delimited import read_delimited
from pll_jax.io.tables.dicts import Records
from pll_jax.io.tables.table import NO_ROWS, Table
from pll_jax.io.tables.workbook import read_workbook

_OF_ARRAYS = ("features", "examples_in")
_OF_FILES = ("sheet", "delimiter", "header_line")
_OF_TABLES = (*_OF_FILES, "id", "categorical", "decimal", "text", "images", "encoder")
_OF_NO_USE = {
    "set": (*_OF_TABLES, *_OF_ARRAYS, "truth", "group", "classes", "missing"),
    "text": (*_OF_ARRAYS, "sheet"),
    "xlsx": (*_OF_ARRAYS, "delimiter"),
} | dict.fromkeys(formats.ARRAY_FORMATS, _OF_TABLES)


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or polars `DataFrame`. Neither library is imported."""
    kinds = (getattr(sys.modules.get(name), "DataFrame", ()) for name in ("pandas", "polars"))
    return isinstance(value, tuple(kinds))


def title_of(source: Any) -> str:
    if isinstance(source, Records):
        return "The dicts"
    if not isinstance(source, str | os.PathLike) and not is_frame(source):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a data set's name or a "
            "pandas or polars frame; for arrays, use pll_jax.Dataset(features, candidates)."
        )
    return "The frame" if is_frame(source) else os.fspath(source)


def is_same(first: Any, second: Any) -> bool:
    with contextlib.suppress(OSError, TypeError):
        return first is second or Path(first).expanduser().samefile(Path(second).expanduser())
    return False


def content_of(
    source: Any, options: ReadOptions, report: Report, needed: Collection[str] | None = None
) -> tuple[Any, str]:
    """A `Dataset`, a dict of variables or a `Table`, and what the data is called.

    Args:
        needed: A model's columns, if these are rows to predict. Their empty rows are kept.
    """
    content: Any
    if is_frame(source):
        content, name, kind = typed.read_frame(source, report), "data", "frame"
    elif isinstance(source, Records):
        content, name, kind = typed.read_records(source, report), "data", "frame"
    else:
        path, name = _locate(source)
        content, kind = lookup.read_set(name, path), "set"
        if content is None:
            is_alone = not (options.votes or options.taxonomy)
            content, kind = _read(path, options, report, needed, is_alone=is_alone)
    for option in _OF_NO_USE.get(kind, _OF_ARRAYS + _OF_FILES):
        if getattr(options, option):
            report.warn("An option is ignored, as of no use for such data:", f"{{{option}}}.")
    return content, name


def side_table(
    source: Any, options: ReadOptions, report: Report, unwrap: Callable[[Any], Any] | None = None
) -> Table:
    """A table beside the data, which may be spelt in another way than that.

    Args:
        unwrap: Gives the records in a JSON document, if they are not the usual ones.
    """
    own = Report(warnings=report.warnings)  # Its notes would pass for the data's.
    if is_frame(source):
        return typed.read_frame(source, own)
    with lacking(_OF_FILES, "Save it as a plain table, with a full header on the first line."):
        plain = ReadOptions(encoding=options.encoding)
        table, _ = _read(_locate(source)[0], plain, own, None, is_alone=False, unwrap=unwrap)
    if not isinstance(table, Table):
        raise InputError("It is no table. Save it as CSV, xlsx, JSON or Parquet.")
    return table


def _read(
    path: Path,
    options: ReadOptions,
    report: Report,
    needed: Collection[str] | None,
    *,
    is_alone: bool,
    unwrap: Callable[[Any], Any] | None = None,
) -> tuple[Any, str]:
    """A file's variables or table, and its format."""
    if path.is_dir():
        return typed.read_parts(path, report), "parquet"
    with formats.opened(path) as (file, kind):
        if kind in formats.ARRAY_FORMATS:
            return read_variables(file, kind), kind
        if kind == "parquet":
            table = typed.read_parquet(file, report)
        elif kind == "xlsx":
            table = read_workbook(file, options, report)
        else:
            text = formats.as_utf8(file, options.encoding_of(path), "" if is_alone else f"{path}=")
            if kind == "json":
                table = json_records.read_json(text.decode(), report, unwrap)
            else:
                named = (*(needed or ()), *options.text, *options.images, *options.categorical)
                table = read_delimited(text, options, named, report)
    table = dataclasses.replace(table, folder=Path() if is_stream(path) else path.parent)
    if needed is not None and kind not in ("text", "xlsx"):
        return table, kind
    if not (kept := table.filled_rows()).any():
        raise InputError(NO_ROWS)
    # Answers must not shift, but spreadsheets pad their files with empty rows at the end.
    return table.only(kept if needed is None else np.maximum.accumulate(kept[::-1])[::-1]), kind


def _locate(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """A file or a folder, and the data's name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own fails on an unknown user.
    try:
        if path.is_file() or path.is_fifo():
            return path, Path(path.name.removesuffix(".gz")).stem
        if idx.find_files(path) or typed.parquet_parts(path):
            return path, path.resolve().name.removesuffix(".parquet")
    except OSError as error:
        raise InputError(f"It cannot be opened: {error.strerror}. Check the path.") from None
    if name := lookup.set_name(source):
        return lookup.locate(name), name
    if path.is_dir():
        raise InputError("It is a folder, but not of Parquet or IDX files. Name a file inside it.")
    if path.suffix or len(path.parts) > 1:
        raise InputError("There is no such file. Check the path.")
    raise InputError(f"There is no such file. {unknown_name('data set', source, lookup.NAMES)}")
