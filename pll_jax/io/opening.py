"""Opening a path, a named set or a frame, and naming it in what is said of it."""

import contextlib
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

from pll_jax._files import is_stream
from pll_jax.data import Dataset
from pll_jax.errors import InputError, unknown_name, warn
from pll_jax.io import formats
from pll_jax.io.arrays import files as array_files
from pll_jax.io.messages import Report
from pll_jax.io.named import cifar, idx, locating
from pll_jax.io.options import ReadOptions

_FILE_FLAGS = tuple(
    f.name for f in dataclasses.fields(ReadOptions) if f.name not in ("votes", "taxonomy")
)
_TABLE_FLAGS = ("id", "ignore", "categorical", "delimiter", "decimal", "encoding", "header_line")
_CONTENT_FLAGS = ("text", "images", "encoder")
_ARRAY_FLAGS = ("features", "examples_in")


class Reporting:
    """Puts the source's name before a refusal, or else before each warning."""

    def __init__(self, source: Any) -> None:
        if not isinstance(source, str | os.PathLike) and not is_frame(source):
            raise InputError(
                f"Cannot read a {type(source).__name__}. Give a path, a data set's name or a "
                "pandas or polars frame; for arrays, use pll_jax.Dataset(features, candidates)."
            )
        self.title = "The frame" if is_frame(source) else os.fspath(source)
        self.report = Report()

    def __enter__(self) -> Report:
        return self.report

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, MemoryError):
            error = InputError("It does not fit in memory. Use fewer rows or columns.")
        # One file may be read while another is, and a message names only its own.
        if isinstance(error, InputError) and not hasattr(error, "title"):
            titled = InputError(f"{self.title}: {error}")
            vars(titled)["title"] = self.title
            raise titled from None
        for message in self.report.warnings if error is None else ():
            warn(f"{self.title}: {message}")


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or polars `DataFrame`. Neither library is imported."""
    kinds = (getattr(sys.modules.get(name), "DataFrame", ()) for name in ("pandas", "polars"))
    return isinstance(value, tuple(kinds))


def content_of(
    source: Any, options: ReadOptions, report: Report, *, keep_empty_rows: bool = False
) -> tuple[Any, str]:
    """A `Dataset`, a dict of variables or a `Table`, and what the data is called."""

    def pass_over(*fields: str) -> None:
        if flags := options.given(*fields):
            report.warnings.append(f"Ignored, as of no use for such data: {', '.join(flags)}.")

    if is_frame(source):
        from pll_jax.io.tables.typed import read_frame

        pass_over("sheet", *_ARRAY_FLAGS)
        return read_frame(source, report), "data"
    path, name = _locate(source)
    if path and (archives := locating.cifar_files(name, path)):
        pass_over(*_FILE_FLAGS)
        return cifar.read(archives, name), name
    if path is None or (files := idx.find_files(path)):
        pass_over(*_FILE_FLAGS)
        return idx.read_images(files, name) if path and files else locating.load_digits(), name
    with formats.opened(path) as (file, kind):
        if kind in formats.ARRAY_FORMATS:
            pass_over("sheet", *_TABLE_FLAGS, *_CONTENT_FLAGS)
            return array_files.read_variables(file, kind), name
        from pll_jax.io.tables.files import read_table

        pass_over(*_ARRAY_FLAGS, *(["delimiter"] if kind != "text" else []))
        pass_over(*(["sheet"] if kind != "xlsx" else []))
        table = read_table(file, kind, options, report, keep_empty_rows=keep_empty_rows)
    return dataclasses.replace(table, folder=Path() if is_stream(path) else path.parent), name


def _locate(source: str | os.PathLike[str]) -> tuple[Path | None, str]:
    """A file or a folder (None for the digits), and the data's name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own fails on an unknown user.
    try:
        if path.is_file() or path.is_fifo():
            return path, Path(path.name.removesuffix(".gz")).stem
        if idx.find_files(path):
            return path, path.resolve().name
        if formats.parquet_parts(path):
            return path, path.resolve().name.removesuffix(".parquet")
    except OSError as error:
        raise InputError(f"It cannot be opened: {error.strerror}. Check the path.") from None
    if name := locating.set_name(source):
        return None if name == "digits" else locating.locate(name), name
    if path.is_dir():
        raise InputError("It is a folder, but not of Parquet or IDX files. Name a file inside it.")
    if path.suffix or len(path.parts) > 1:
        raise InputError("There is no such file. Check the path.")
    raise InputError(f"There is no such file. {unknown_name('data set', source, locating.NAMES)}")


def is_same(first: Any, second: Any) -> bool:
    with contextlib.suppress(OSError, TypeError):
        return first is second or Path(first).expanduser().samefile(Path(second).expanduser())
    return False


def side_table(source: Any, options: ReadOptions, report: Report) -> Any:
    """A table beside the data, which may be spelt in another way than that."""
    content, _ = content_of(source, ReadOptions(encoding=options.encoding), report)
    if isinstance(content, Dataset | dict):
        raise InputError("It is no table. Save it as CSV, xlsx, JSON or Parquet.")
    report.notes.clear()  # They would pass for notes on the data.
    return content
