"""pandas and polars frames as `X`: every column is a feature, read by the command's rules."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from pll_jax.data.features import dense
from pll_jax.data.gaps import is_missing
from pll_jax.errors import InputError, cure_without_flags, warn
from pll_jax.io.content.recognising import are_image_paths
from pll_jax.io.layout import CONTENT_FLAGS, Layout
from pll_jax.io.loading import read_for_prediction
from pll_jax.io.messages import Report, listed
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.columns import text_column
from pll_jax.io.tables.features import (
    apply_features,
    feature_matrix,
    learn_features,
    of_kind,
    with_content,
)
from pll_jax.io.tables.leaks import check_giveaways
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Table, make_table
from pll_jax.io.tables.typed import read_frame
from pll_jax.io.tables.vectors import spread_vectors

_CURE = (
    "Drop the column, or give it a numeric, date or categorical dtype. For free text or image "
    "paths, name it in PartialLabelClassifier's `text` or `images`."
)


def needs_encoding(X: Any) -> bool:
    """Whether this is a frame with more than numbers and booleans."""
    return is_frame(X) and not all(map(_is_numeric, X.dtypes))


def cells_of(X: Any) -> list[str] | None:
    """If `X` is a list, a vector or a series of texts or paths, those, with "" for a gap."""
    if not isinstance(X, list | tuple) and len(getattr(X, "shape", ())) != 1:
        return None
    cells = [os.fspath(x) if isinstance(x, os.PathLike) else x for x in X]
    if not all(isinstance(x, str) or is_missing(x) for x in cells):
        return None
    return [x if isinstance(x, str) else "" for x in cells] or None


def learn_cells(cells: list[str], name: Any, options: ReadOptions) -> tuple[Any, Layout]:
    """As `learn_frame`, for a lone column. Unless `options` say, its cells tell its kind."""
    if len(named := options.text + options.images) > 1:
        raise InputError(f"X is one column, but {listed(named)} are named. Give a frame.")
    is_images = options.images or (not options.text and are_image_paths(cells))
    kind = "image" if is_images else "text"
    name = named[0] if named else name if isinstance(name, str) and name else kind
    with _warning() as report:
        table = _table(name, cells, report)
        kinds = dict.fromkeys(table.columns, kind)
        values, layout = with_content(table, {}, Layout(), kinds, options.encoder, report)
    return feature_matrix(values), layout


def learn_frame(frame: Any, mask: np.ndarray, options: ReadOptions) -> tuple[Any, Layout]:
    """The features of a training frame with these candidates, and the layout for new frames."""
    if hasattr(frame, "iloc"):
        frame = frame.reset_index(drop=True)
    kinds = zip(frame.columns, map(str, frame.dtypes), strict=True)
    categorical = [
        str(name) for name, kind in kinds if kind.lower().startswith(("categor", "enum"))
    ]
    with cure_without_flags(_CURE), _warning() as report:
        table = read_frame(frame, report)
    content = Roles.from_options(table, options).content
    with cure_without_flags(_CURE), _warning() as report:
        forced = {name for each in categorical if (name := table.find(each))}
        vectors = [f"{name}[0]" for name in table.columns if name not in content]
        table = spread_vectors(table, options, vectors)
        ordinary = [name for name in table.columns if name not in content]
        values, layout = learn_features(table, ordinary, forced, None, lambda _: False, report)
    if len(table) == len(mask):
        check_leaks(of_kind(values, "number"), of_kind(values, "category", forced), mask)
    with _warning() as report:
        values, layout = with_content(table, values, layout, content, options.encoder, report)
    return feature_matrix(values), layout


def check_leaks(numbers: Any, categories: Any, mask: np.ndarray) -> None:
    cure = "Drop that from X, or if it is known before a row is labelled, make it categorical."
    with cure_without_flags(cure), _warning() as report:
        check_giveaways(numbers, categories, mask, (), report)


def frame_features(frame: Any, layout: Layout) -> Any:
    """The features of new rows, of which none is dropped."""
    cure = "Give the column a numeric or date dtype."
    if any(column.encoder for column in layout.columns):
        cure += " If it is the encoder that fails, check its name or folder, and the network."
    with cure_without_flags(cure):
        options = ReadOptions(missing="median")
        return read_for_prediction(frame, layout, (), options=options).features


def cell_features(cells: list[str], layout: Layout) -> Any:
    """The features of new texts or image paths."""
    names = [column.name for column in layout.columns]
    if len(names) > 1:
        raise InputError(f"X is one column, but the model needs {listed(names)}. Give a frame.")
    with _warning() as report:
        values, _ = apply_features(_table(names[0], cells, report), layout, None, report)
    return feature_matrix(values)


def has_content(layout: Layout | None) -> bool:
    return bool(layout and layout.names_of(*CONTENT_FLAGS))


def array_features(array: Any, layout: Layout) -> Any:
    """The features of an array that holds a frame's columns, of which some are categories."""
    frames = sys.modules.get("pandas") or sys.modules.get("polars")
    columns = zip((column.name for column in layout.columns), dense(array).T, strict=True)
    return frame_features(frames.DataFrame(dict(columns)), layout) if frames else array


def _table(name: str, cells: list[str], report: Report) -> Table:
    return make_table([name], [text_column(cells)], np.arange(len(cells)) + 1, report, unit="row")


@contextlib.contextmanager
def _warning() -> Iterator[Report]:
    """A report whose warnings are issued at the end."""
    yield (report := Report())
    for message in report.warnings:
        warn(message)


def _is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "kind"):
        return dtype.kind in "biufc"
    return dtype.is_integer() or dtype.is_float() or str(dtype) == "Boolean"
