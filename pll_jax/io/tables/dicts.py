"""Rows to predict that come as Python's dicts, as in a service."""

from collections.abc import Mapping
from typing import Any

from pll_jax.data.features import is_sparse
from pll_jax.errors import InputError
from pll_jax.io.layout import Layout


class Records(list[Mapping[Any, Any]]):
    """One dict for each row, from the columns' names to their cells."""


def records_of(rows: Any, layout: Layout) -> Records | None:
    """The rows in a dict, a list of dicts or a dict of columns; None for anything else."""
    if isinstance(rows, Mapping) and not is_sparse(rows):  # SciPy's `dok_array` is a dict.
        rows = _by_row(rows) if _holds_columns(rows, layout) else [rows]
    if not isinstance(rows, list | tuple) or not any(isinstance(row, Mapping) for row in rows):
        return None
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError("Only some of the rows are dicts. Give each row as one.")
    if not layout.columns:
        raise InputError(
            "The model was trained on an array, so it has no names to match a dict's keys with. "
            "Give an array, or train on a frame."
        )
    return Records(rows)


def _holds_columns(given: Mapping[Any, Any], layout: Layout) -> bool:
    """A list under a column's own name cannot be a cell, as an embedding is."""
    named = [given[column.name] for column in layout.columns if column.name in given]
    return bool(named) and all(map(_is_sequence, named)) and all(map(_is_sequence, given.values()))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0


def _by_row(columns: Mapping[Any, Any]) -> list[dict[Any, Any]]:
    if len(lengths := {*map(len, columns.values())}) > 1 or lengths == {0}:
        raise InputError("The dict's columns are empty, or differ in length. Give a cell a row.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
