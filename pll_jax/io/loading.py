"""Reading data from a path, by name or from a frame."""

import dataclasses
import inspect
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax._files import is_stream
from pll_jax.data import Dataset
from pll_jax.errors import InputError, unknown_name, warn
from pll_jax.io import formats
from pll_jax.io.arrays import files as array_files
from pll_jax.io.arrays import reading as arrays
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report
from pll_jax.io.named import cifar, idx, locating
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import NewRows, Source

_FLAGS = tuple(field.name for field in dataclasses.fields(ReadOptions))
_TABLE_FLAGS = ("id", "ignore", "categorical", "delimiter", "decimal", "encoding", "header_line")
_CONTENT_FLAGS = ("text", "images", "encoder")
_ARRAY_FLAGS = ("features", "examples_in")


def load_data(source: Any, **options: Any) -> Dataset:
    """Read a file, else the data set of that name, or a pandas or polars frame.

    Args:
        source: A path (CSV, TSV, JSON Lines, xlsx, Parquet, npz, MATLAB, or a folder of Parquet
            or IDX files), a name such as `"lost"` or `"digits"`, or a frame.
        options: The command's reading flags as keywords: `--header-line 4` is `header_line=4`.
            docs/reading.md describes each, and how whatever is left unsaid is detected.

    Raises:
        InputError: The file is damaged or ambiguous. The message names the place and the cure.
    """
    return read(source, ReadOptions(**options)).data


load_data.__signature__ = inspect.signature(load_data).replace(  # type: ignore[attr-defined]
    parameters=[
        inspect.Parameter("source", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _FLAGS),
    ]
)


def read(source: Any, options: ReadOptions | None = None) -> Source:
    """Read data to train on, with all that output and a model file need to know of its rows."""
    options = options or ReadOptions()
    with _Reporting(source) as report:
        content, name = _content(source, options, report)
        if isinstance(content, Dataset):
            rows = np.arange(1, len(content) + 1)
            return Source(content, {}, np.ones(len(content), bool), rows, report.notes)
        if isinstance(content, dict):
            return arrays.read_source(content, name, options, report)
        from pll_jax.io.tables import reading as tables
        from pll_jax.io.tables.vectors import spread_vectors

        table = spread_vectors(content, options, (), report)
        return tables.read_source(table, name, options, report)


def read_for_prediction(
    source: Any,
    layout: Layout | None,
    classes: Sequence[Any],
    *,
    use_candidates: bool = False,
    options: ReadOptions | None = None,
) -> NewRows:
    """Read rows for a model to predict, as its training table was read.

    Args:
        source: As for `load_data`. Labels are not needed.
        layout: The training data's. Without one, or without column names, features are matched
            by position, and the caller checks their number.
        classes: The model's classes.
        use_candidates: Also read each row's candidates, as a mask over `classes`.
        options: These beat what `layout` remembers.
    """
    layout, given = layout or Layout(), options or ReadOptions()
    options = dataclasses.replace(
        given,
        separator=given.separator or layout.separator,
        unknown=layout.unknown + given.unknown,
        missing=given.missing or layout.missing,
    )
    names = tuple(map(str, classes)) if use_candidates else None
    with _Reporting(source) as report:
        content, _ = _content(source, given, report, keep_empty_rows=True)
        if isinstance(content, Dataset):
            content = array_files.variables_of(content)
        if isinstance(content, dict):
            return arrays.read_new_rows(content, layout, names, options, report)
        from pll_jax.io.tables import reading as tables
        from pll_jax.io.tables.vectors import spread_vectors

        table = spread_vectors(content, given, [column.name for column in layout.columns], report)
        return tables.read_new_rows(table, layout, names, options, report)


def read_like(source: Any, training: Source, options: ReadOptions | None = None) -> Dataset:
    """Read more rows of a training table: its columns by name, and its classes and categories."""
    own, classes = read(source, options), training.data.classes
    if not (training.layout.columns and own.layout.columns):
        return own.data
    rows = read_for_prediction(
        source, training.layout, classes, use_candidates=True, options=options
    )
    names = np.full(len(own.kept), None, object)
    names[own.kept] = np.array([*own.data.classes, None], object)[own.data.labels]
    data = Dataset(
        rows.features, rows.candidates, names[rows.kept], classes=classes, allow_missing=True
    )
    return data._with(word_spans=training.data.word_spans)


class _Reporting:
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
        if isinstance(error, InputError):
            raise InputError(f"{self.title}: {error}") from None
        for message in self.report.warnings if error is None else ():
            warn(f"{self.title}: {message}")


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or polars `DataFrame`. Neither library is imported."""
    kinds = (getattr(sys.modules.get(name), "DataFrame", ()) for name in ("pandas", "polars"))
    return isinstance(value, tuple(kinds))


def _content(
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
        pass_over(*_FLAGS)
        return cifar.read(archives, name), name
    if path is None or (files := idx.find_files(path)):
        pass_over(*_FLAGS)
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
