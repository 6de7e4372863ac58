"""From a table's columns to a matrix of features."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.content.content_columns import apply_content, learn_content
from pll_jax.io.layout import CONTENT_OPTIONS, Column, Layout
from pll_jax.io.messages import Report, counted, listed, quoted, refusal, refuse_all
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables import numbers
from pll_jax.io.tables.categories import apply_categories, learn_categories
from pll_jax.io.tables.dates import apply_dates, learn_dates
from pll_jax.io.tables.numbers import Notation, find_notation, parse_numbers
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Table
from pll_jax.io.tables.vectors import spread_vectors

# For each column, (n,) numbers, (n,) places among its categories or (n, parts) for dates; for
# texts and images, what `apply_content` gives.
Values = dict[Column, Any]

_MOST_DENSE_CATEGORIES = 100
_FEW_NUMBERS = 0.1


def learn_features(
    roles: Roles, options: ReadOptions, check: Callable[[Values], None], report: Report
) -> tuple[Any, Layout]:
    """A training table's features, and the layout that reads new rows alike.

    Args:
        check: Is shown the ordinary columns, before any time is spent on texts and images.
    """
    table, forced = spread_vectors(roles.table, roles.free), roles.categorical
    names = dataclasses.replace(roles, table=table).features
    notation = find_notation(
        table, [x for x in names if x not in forced], options.decimal, None, report
    )
    values, errors = dict[Column, Any](), []
    for name in names:
        try:
            values |= _learnt(table, name, None if name in forced else notation, report)
        except InputError as error:
            errors.append(error)
    refuse_all(errors)
    check(values)
    values |= learn_content(table, roles.content, options.encoder, [x.name for x in values], report)
    if not values:
        cause = f"No column is left for features among {listed(table.columns)}."
        raise refusal(cause, "Add one, or check {delimiter} and {ignore}.")
    places = {name: place for place, name in enumerate(table.columns)}
    layout = Layout(tuple(sorted(values, key=lambda x: places[x.name])), decimal=notation.mark)
    other = numbers.OTHER_MARK[notation.mark]
    if any(numbers.has_mark(table.stored(name), other) for name in layout.names_of("number")):
        layout = dataclasses.replace(layout, thousands_in=table.delimiter or ",")
    return _matrix({column: values.pop(column) for column in layout.columns}), layout


def apply_features(
    table: Table, layout: Layout, decimal: str | None, report: Report
) -> tuple[Any, str]:
    """The features of new rows, and their decimal mark. `layout` has this table's column names."""
    numeric = layout.names_of("number")
    if not decimal and layout.thousands_in == (table.delimiter or ","):
        usual = Notation(layout.decimal or ".", is_given=True)
        if not any(parse_numbers(table.stored(name), usual)[1].any() for name in numeric):
            decimal = layout.decimal
    notation, values = find_notation(table, numeric, decimal, layout.decimal, report), {}
    for column in layout.columns:
        if column.kind == "number":
            values[column] = _known_numbers(table, column.name, notation)
        elif column.kind == "date":
            values[column] = apply_dates(table, column)
        elif column.kind in CONTENT_OPTIONS:
            values[column] = apply_content(table, column, report)
        else:
            values[column] = apply_categories(table, column, report)
    return _matrix(values), notation.mark


def _learnt(table: Table, name: str, notation: Notation | None, report: Report) -> Values:
    """Numbers, dates or categories; without a `notation`, categories."""
    if notation:
        values, is_text = parse_numbers(table.stored(name), notation)
        found = values[~np.isnan(values)]
        # A few among many names are names too, as a section `2` is.
        if len(found) > _FEW_NUMBERS * is_text.sum() or (
            len(found) and len(np.unique(found)) > _FEW_NUMBERS * len(table.distinct(name))
        ):
            return {Column(name): _checked(table, name, values, is_text)}
        if not is_text.any():
            report.notes.append(f"The column {quoted(name)} is empty, and is left out.")
            return {}
        if dates := learn_dates(table, name):
            return dict([dates])
        if (is_number := numbers.are_numbers(table.columns[name])).mean() > 0.5:
            _checked(table, name, values, is_number)
    column = learn_categories(table, name, report, literally=not notation)
    return {column: apply_categories(table, column, report)}


def _known_numbers(table: Table, name: str, notation: Notation) -> np.ndarray:
    """A column that was numeric in training, where a frame's booleans count as 0 and 1."""
    values, is_text = parse_numbers(table.stored(name), notation)
    if is_text.any():
        cells = pc.replace_substring_regex(table.columns[name], "(?i)^true$", "1")
        values, is_text = parse_numbers(
            pc.replace_substring_regex(cells, "(?i)^false$", "0"), notation
        )
    if (is_text & ~numbers.are_numbers(table.columns[name]) if is_text.any() else is_text).any():
        raise InputError(
            f"{table.where(name, is_text.argmax())} is no number. Correct or empty it."
        )
    return _checked(table, name, values, is_text)


def _checked(table: Table, name: str, values: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """The values of a column that should hold nothing but numbers."""
    if (infinite := np.abs(values) > np.finfo(np.float32).max).any():
        cause = f"{table.where(name, infinite.argmax())} is infinite or above 3e38."
        raise refusal(cause, "Correct it, rescale the column, or pass {ignore}.", name)
    if not is_text.any():
        return values
    row, is_number = int(is_text.argmax()), ~np.isnan(values)
    if numbers.are_numbers(table.columns[name][row : row + 1])[0]:
        cure = "Use one mark throughout, and pass {decimal:.} or {decimal:,} if the other groups "
        cure += "thousands." if table.delimiter else "thousands; but take out points that do."
        raise refusal(f"{table.where(name, row)} lacks the table's decimal mark.", cure)
    cause = f"{table.where(name, row)} is text among numbers"
    if is_number.sum() < is_text.sum():
        cause = f"{table.where(name, is_number.argmax())} is a number among text"
    cure = "Correct it, or pass the column to {categorical}, {id} or {ignore}."
    cure += " If this row names the columns, pass {header_line}." * (row == 0)
    raise refusal(f"{cause} ({counted(is_text.sum(), 'text cell')} in all).", cure)


def _matrix(values: Values) -> Any:
    """(n, d) float64, as a CSR array with words or many categories. `values` is used up."""
    if len(values) == 1 and next(iter(values)).shape:  # Embeddings or pixels stay as they are.
        return values.popitem()[1]
    rows, start = next(iter(values.values())).shape[0], 0
    if any(each.counts_words or len(each.parts) > _MOST_DENSE_CATEGORIES for each in values):
        from scipy import sparse

        for column in [each for each in values if each.kind == "category"]:
            marks = sparse.eye_array(column.width + 1, column.width, format="csr")
            values[column] = marks[values[column]]  # The place -1 takes the last row: zeros.
        blocks = [sparse.csr_array(each.reshape(rows, -1)) for each in values.values()]
        return sparse.hstack(blocks, format="csr")
    limits.check_cells(rows, width := sum(column.width for column in values))
    # Filled column by column, it takes up memory only as `values` gives it back.
    matrix = np.zeros((rows, width), order="F")
    for column in [*values]:
        block = values.pop(column).reshape(rows, -1)
        block = block == np.arange(column.width) if column.kind == "category" else block
        matrix[:, start : (start := start + column.width)] = block
    return matrix
