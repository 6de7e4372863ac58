"""A column of numeric lists of one length, such as embeddings, is so many features."""

import dataclasses
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import counted, quoted
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.columns import as_floats, is_numeric, stored_form
from pll_jax.io.tables.roles import Roles, suggests_role
from pll_jax.io.tables.table import Columns, Table, column_key

_SAMPLE_ROWS = 1000


def spread_vectors(table: Table, options: ReadOptions, wanted: Collection[str]) -> Table:
    """The table with `v[0]`, `v[1]`, ... in place of each column `v` of vectors.

    Args:
        wanted: A model's columns, which settle what is a vector. Empty in training.
    """
    keys = {*map(column_key, wanted)}
    given = (*options.candidates, *options.id, *options.ignore, *options.categorical)
    given += (*options.text, *options.images)
    claimed = {table.find(name) for name in (*given, options.truth, options.group) if name}
    columns = Columns()
    for name in table.columns:
        if f"{name}[0]" in table.columns:
            is_free = False
        elif wanted:
            is_free = column_key(f"{name}[0]") in keys
        else:
            is_free = name not in claimed and not suggests_role(name)
        vectors = _vectors(table.stored(name)) if is_free else None
        if vectors is None or not (wanted or _are_features(table, name, vectors, options)):
            columns[name] = table.stored(name)
            continue
        for position, values in enumerate(vectors.T):
            columns[f"{name}[{position}]"] = stored_form(pa.chunked_array([values]))
    return dataclasses.replace(table, columns=columns)


def _vectors(column: pa.ChunkedArray) -> np.ndarray | None:
    """(rows, length), with NaN for an empty cell; None if the cells are anything else."""
    if is_numeric(column.type):
        return None
    if column.type == pa.string():
        if not pc.any(pc.starts_with(column, "[")).as_py():
            return None
        if not pc.all(pc.match_substring_regex(column, r"^(\[[^][]+\])?$")).as_py():
            return None
        items = pc.utf8_trim(pc.if_else(pc.equal(column, ""), None, column), '[]" \r\n')
        column = pc.split_pattern_regex(items, r'"?\s*,\s*"?|\s+')
    lengths = pc.unique(pc.list_value_length(column)).drop_null().to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return None
    limits.check_cells(len(column), lengths[0])
    try:
        values = np.asarray(as_floats(pc.list_flatten(column)))
    except pa.ArrowInvalid:
        return None
    vectors = np.full((len(column), lengths[0]), np.nan, order="F")
    vectors[np.asarray(column.is_valid())] = values.reshape(-1, lengths[0])
    return vectors


def _are_features(table: Table, name: str, vectors: np.ndarray, options: ReadOptions) -> bool:
    """Whole numbers may be labels or a mask: they are features only beside other candidates."""
    sample = np.sort(vectors[~np.isnan(vectors).all(axis=1)][:_SAMPLE_ROWS])
    if options.candidates or (sample > np.floor(sample)).any():
        return True
    aside = (*options.ignore, *options.text, *options.images)
    roles = Roles.from_options(table, ReadOptions(ignore=aside, truth=options.truth))
    if roles.named_candidates():
        return True
    if not (labels := roles.label_columns()):
        return False
    repeats = (np.diff(sample) == 0) & (sample[:, 1:] >= 0)  # -1 may pad a list of labels.
    names = table.distinct(labels[0])
    most = 2 * len(names)  # Some classes may be no row's label.
    is_mask = np.isin(sample, (-1, 0, 1)).all() and vectors.shape[1] <= most
    are_labels = sample.max() <= most or {f"{x:g}" for x in np.unique(sample)} <= {*names, "-1"}
    if is_mask or (are_labels and not repeats.any()):
        raise InputError(
            f"The column {quoted(name)} may hold the candidates, or "
            f"{counted(vectors.shape[1], 'feature')}. If it holds the candidates, pass "
            f"--candidates {quoted(name)}; if not, --candidates {quoted(labels[0])}."
        )
    return True
