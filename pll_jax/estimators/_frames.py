"""pandas and polars frames as `X`: every column is a feature, read by the command's rules."""

import os
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from pll_jax.data.features import dense
from pll_jax.data.gaps import is_missing
from pll_jax.errors import InputError
from pll_jax.io.content.content_columns import content_cells
from pll_jax.io.content.images import are_image_paths
from pll_jax.io.layout import CONTENT_OPTIONS, Column, Layout
from pll_jax.io.loading import read_for_prediction
from pll_jax.io.messages import Report, Reporting, lacking, listed
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import Source
from pll_jax.io.tables.cells import text_column
from pll_jax.io.tables.feature_columns import apply_features, learn_features
from pll_jax.io.tables.leaks import check_giveaways
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Table, make_table
from pll_jax.io.tables.typed import read_frame

_LACKING = ("id", "ignore", "categorical", "decimal", "delimiter")
_CURE = (
    "Drop that from X, or give it a numeric, date or categorical dtype. For free text or image "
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
    options = ReadOptions(encoder=options.encoder, **{CONTENT_OPTIONS[kind]: [name]})  # type: ignore[arg-type]
    with Reporting() as report:
        return learn_features(Roles.of(_table(name, cells, report), options), options, id, report)  # type: ignore[arg-type]


def learn_frame(frame: Any, mask: np.ndarray, options: ReadOptions) -> tuple[Any, Layout]:
    """The features of a training frame with these candidates, and the layout for new frames."""
    frame = frame.reset_index(drop=True) if hasattr(frame, "iloc") else frame
    kinds = zip(frame.columns, map(str, frame.dtypes), strict=True)
    forced = [str(name) for name, kind in kinds if kind.lower().startswith(("categor", "enum"))]
    with Reporting() as report, lacking(_LACKING, _CURE, report):
        roles = Roles.of(table := read_frame(frame, report), options)
        roles.id, roles.categorical = [], [*filter(None, map(table.find, forced))]

        def check(values: Any) -> None:
            check_giveaways(values if len(table) == len(mask) else {}, forced, mask, report)

        return learn_features(roles, options, check, report)


def with_content(source: Source, X: Any) -> Source:
    """With the cells of a lone column of texts or images, for an encoder to train on."""
    columns = source.layout.columns
    if len(columns) != 1 or (column := columns[0]).kind not in CONTENT_OPTIONS:
        return source
    report, cells = Report(), cells_of(X)
    table = _table(column.name, cells, report) if cells else read_frame(X, report)
    field = "texts" if column.kind == "text" else "images"
    return replace(source, **{field: {column.name: content_cells(table, column.name, column.kind)}})  # type: ignore[arg-type]


def check_leaks(numbers: dict[str, np.ndarray], mask: np.ndarray) -> None:
    with Reporting() as report, lacking(_LACKING, _CURE, report):
        check_giveaways({Column(name): each for name, each in numbers.items()}, (), mask, report)


def frame_features(frame: Any, layout: Layout) -> Any:
    """The features of new rows, of which none is dropped."""
    with lacking(_LACKING, "Give the column a numeric or date dtype."):
        options = ReadOptions(missing="median")
        return read_for_prediction(frame, layout, (), options=options).features


def cell_features(cells: list[str], layout: Layout) -> Any:
    """The features of new texts or image paths."""
    names = [column.name for column in layout.columns]
    if len(names) > 1:
        raise InputError(f"X is one column, but the model needs {listed(names)}. Give a frame.")
    with Reporting() as report:
        return apply_features(_table(names[0], cells, report), layout, None, report)[0]


def has_content(layout: Layout | None) -> bool:
    return bool(layout and layout.names_of(*CONTENT_OPTIONS))


def array_features(array: Any, layout: Layout) -> Any:
    """The features of an array that holds a frame's columns, of which some are categories."""
    frames = sys.modules.get("pandas") or sys.modules.get("polars")
    columns = zip((column.name for column in layout.columns), dense(array).T, strict=True)
    return frame_features(frames.DataFrame(dict(columns)), layout) if frames else array


def _table(name: str, cells: list[str], report: Report) -> Table:
    return make_table([name], [text_column(cells)], np.arange(len(cells)) + 1, report)


def _is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "kind"):
        return dtype.kind in "biufc"
    return dtype.is_integer() or dtype.is_float() or str(dtype) == "Boolean"
