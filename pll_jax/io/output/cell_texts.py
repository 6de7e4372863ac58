"""The cells that some rows' features were made from, as a table again."""

import itertools
import math
from typing import Any

import numpy as np
import pyarrow as pa

from pll_jax.data.features import dense
from pll_jax.io.layout import CONTENT_OPTIONS, Layout
from pll_jax.io.source import Source
from pll_jax.io.tables.dates import date_texts
from pll_jax.io.tables.table import Columns, Table


def table_of(source: Source, most_columns: int | None = None) -> Table:
    """The first feature columns of the kept rows, and all those of texts and of images."""
    data, columns, start = source.data, dict[str, Any](), 0
    paths = {name: [str(x or "") for x in files] for name, files in source.images.items()}
    count = 0 if data.image_shape else data.num_features
    unnamed = (f"feature {each}" for each in range(count)[:most_columns])
    for column in source.layout.columns or Layout.from_names(unnamed).columns:
        span = slice(start, start := start + column.width)
        if cells := (source.texts | paths).get(column.name):
            columns[column.name] = pa.array(itertools.compress(cells, source.kept), pa.string())
        elif len(columns) >= (most_columns or math.inf) or column.kind in CONTENT_OPTIONS:
            continue
        elif column.kind == "category":
            places = data.features[:, span] @ np.arange(column.width)
            columns[column.name] = pa.array(column.parts).take(places.astype(int))
        else:
            block = dense(data.features[:, span])
            texts = date_texts(column, block) if column.kind == "date" else None
            columns[column.name] = pa.array(
                block[:, 0] if texts is None else texts, from_pandas=True
            )
    chunked = Columns({name: pa.chunked_array([cells]) for name, cells in columns.items()})
    return Table(chunked, source.lines[source.kept], "line")
