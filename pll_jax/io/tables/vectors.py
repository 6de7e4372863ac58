"""A column of numeric lists of one length, such as embeddings, is so many features."""

import dataclasses
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.io import limits
from pll_jax.io.tables.cells import as_floats, is_numeric, matches
from pll_jax.io.tables.table import Columns, Table


def spread_vectors(table: Table, names: Collection[str]) -> Table:
    """The table with `v[0]`, `v[1]`, ... in place of each of these columns that holds vectors."""
    columns = Columns()
    for name in table.columns:
        is_free = name in names and f"{name}[0]" not in table.columns
        if (vectors := vectors_in(table.stored(name)) if is_free else None) is None:
            columns[name] = table.stored(name)
            continue
        for position, values in enumerate(vectors.T):
            columns[f"{name}[{position}]"] = pa.chunked_array([pa.array(values, from_pandas=True)])
    return dataclasses.replace(table, columns=columns)


def vectors_in(column: pa.ChunkedArray) -> np.ndarray | None:
    """(rows, length), with NaN for an empty cell; None if the cells are anything else."""
    if column.type == pa.string():
        if not all(matches(each, r"^(\[[^][]+\])?$").all() for each in (column[:100], column)):
            return None
        items = pc.utf8_trim(pc.if_else(pc.equal(column, ""), None, column), '[]" \r\n')
        column = pc.split_pattern_regex(items, r'"?\s*,\s*"?|\s+')
    lengths = [] if is_numeric(column.type) else pc.list_value_length(column).drop_null().unique()
    if len(lengths) != 1 or not (length := lengths[0].as_py()):
        return None
    limits.check_cells(len(column), length)
    vectors = np.full((len(column), length), np.nan, order="F")
    try:
        values = as_floats(pc.list_flatten(column))
    except pa.ArrowInvalid:
        return None
    vectors[np.asarray(column.is_valid())] = values.reshape(-1, length)
    return vectors
