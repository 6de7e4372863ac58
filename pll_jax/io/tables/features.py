"""From a table's columns to a matrix of features."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.data.features import is_sparse
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.layout import CONTENT_FLAGS, Column, Layout
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.tables.categories import apply_categories, check_categories, learn_categories
from pll_jax.io.tables.content import apply_content, learn_content
from pll_jax.io.tables.dates import apply_dates, learn_dates
from pll_jax.io.tables.numbers import (
    Notation,
    Numbers,
    find_notation,
    parse_numbers,
    reads_otherwise,
)
from pll_jax.io.tables.table import Table

# For each column, (n,) numbers, (n,) places among its categories or (n, parts) for dates; for
# texts and images, what `apply_content` gives.
Values = dict[Column, Any]

_MOST_DENSE_CATEGORIES = 100
_FEW_NUMBERS = 0.1
_LARGEST = float(np.finfo(np.float32).max)


def learn_features(
    table: Table,
    names: Sequence[str],
    forced: Collection[str],
    decimal: str | None,
    restates_labels: Callable[[str], bool],
    report: Report,
) -> tuple[Values, Layout]:
    """The values of a training table's ordinary columns, and the layout that reads new rows alike.

    Args:
        forced: The columns that are categorical whatever they hold.
        decimal: The decimal mark, if the user gave it.
        restates_labels: Whether the column of this name seems to hold its rows' classes.
    """
    notation = find_notation(table, [n for n in names if n not in forced], decimal, None, report)
    values: Values = {}
    for name in names:
        if name not in forced:
            numbers = parse_numbers(table.stored(name), notation)
            if _has_numbers(table, name, numbers):
                values[Column(name)] = _checked(table, name, numbers)
                continue
            if not numbers.is_text.any():
                report.notes.append(f"The column {quoted(name)} is empty, and is left out.")
                continue
            if dates := learn_dates(table, name):
                values[dates[0]] = dates[1]
                continue
            if (numeric := reads_otherwise(table.columns[name])).mean() > 0.5:
                raise _other_notation(table, name, int(numeric.argmax()))
            check_categories(table, name, restates_labels, report)
        column = learn_categories(table, name, literally=name in forced)
        values[column] = apply_categories(table, column, report)
    layout = Layout(tuple(values), decimal=notation.mark)
    if any(
        _has(table, c.name, "," if notation.mark == "." else ".")
        for c in values
        if c.kind == "number"
    ):
        layout = dataclasses.replace(layout, thousands_in=table.delimiter or ",")
    return values, layout


def with_content(
    table: Table,
    values: Values,
    layout: Layout,
    kinds: Mapping[str, str],
    encoders: Sequence[str],
    report: Report,
) -> tuple[Values, Layout]:
    """What `learn_features` gave, with the columns of texts and images that `kinds` names."""
    values |= learn_content(table, kinds, encoders, [column.name for column in values], report)
    if not values:
        raise InputError(
            f"No column is left for features among {listed(table.columns)}. Add one, or check "
            "--delimiter and --ignore."
        )
    places = {name: place for place, name in enumerate(table.columns)}
    columns = tuple(sorted(values, key=lambda column: places[column.name]))
    in_order = {column: values.pop(column) for column in columns}
    return in_order, dataclasses.replace(layout, columns=columns)


def apply_features(
    table: Table, layout: Layout, decimal: str | None, report: Report
) -> tuple[Values, str]:
    """The values of new rows, and their decimal mark. `layout` has this table's column names."""
    numeric = layout.names_of("number")
    if not decimal and layout.thousands_in == (table.delimiter or ","):
        usual = Notation(layout.decimal or ".", is_given=True)
        if not any(parse_numbers(table.stored(name), usual).is_text.any() for name in numeric):
            decimal = layout.decimal
    notation = find_notation(table, numeric, decimal, layout.decimal, report)
    values: Values = {}
    for column in layout.columns:
        if column.kind == "number":
            values[column] = _known_numbers(table, column.name, notation)
        elif column.kind == "date":
            values[column] = apply_dates(table, column)
        elif column.kind in CONTENT_FLAGS:
            values[column] = apply_content(table, column, report)
        else:
            values[column] = apply_categories(table, column, report)
    return values, notation.mark


def of_kind(values: Values, kind: str, but: Collection[str] = ()) -> dict[str, np.ndarray]:
    """By name, the columns of numbers or of categories, with NaN for every gap."""
    return {
        column.name: np.where(each == 0, np.nan, each) if column.parts[:1] == ("",) else each
        for column, each in values.items()
        if column.kind == kind and column.name not in but
    }


def feature_matrix(values: Values) -> Any:
    """(n, d) float64, as a CSR array with words or many categories. `values` is used up.

    A column of embeddings or of pixels that stands alone stays as it is.
    """
    if len(values) == 1 and next(iter(values)).shape:
        return values.popitem()[1]
    if any(each.counts_words or len(each.parts) > _MOST_DENSE_CATEGORIES for each in values):
        return _sparse_matrix(values)
    rows, width = len(next(iter(values.values()))), sum(column.width for column in values)
    limits.check_cells(rows, width)
    # Filled column by column, it takes up memory only as `values` gives it back.
    matrix, start = np.zeros((rows, width), order="F"), 0
    for column in [*values]:
        block = values.pop(column).reshape(rows, -1)
        if column.kind == "category":
            block = block == np.arange(len(column.parts))
        matrix[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return matrix


def _sparse_matrix(values: Values) -> Any:
    from scipy import sparse

    blocks = []
    for column in [*values]:
        each = values.pop(column)
        if column.kind == "category":  # The place -1 takes the last row, which is empty.
            count = len(column.parts)
            blocks.append(sparse.eye_array(count + 1, count, format="csr")[each])
        else:
            blocks.append(
                each if is_sparse(each) else sparse.csr_array(each.reshape(len(each), -1))
            )
    return sparse.hstack(blocks, format="csr")


def _has(table: Table, name: str, mark: str) -> bool:
    cells = table.stored(name)
    return cells.type == pa.string() and bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _known_numbers(table: Table, name: str, notation: Notation) -> np.ndarray:
    """A column that was numeric in training, where a frame's booleans count as 0 and 1."""
    numbers = parse_numbers(table.stored(name), notation)
    if numbers.is_text.any():
        cells = pc.replace_substring_regex(table.columns[name], "(?i)^true$", "1")
        numbers = parse_numbers(pc.replace_substring_regex(cells, "(?i)^false$", "0"), notation)
    return _checked(table, name, numbers, is_known=True)


def _has_numbers(table: Table, name: str, numbers: Numbers) -> bool:
    """Whether some cells are numbers, other than a few among many names, as a section `2` is."""
    is_number = ~np.isnan(numbers.values)
    if not is_number.any() or is_number.sum() > _FEW_NUMBERS * numbers.is_text.sum():
        return bool(is_number.any())
    kinds = len(np.unique(numbers.values[is_number]))
    return kinds > _FEW_NUMBERS * len(table.distinct(name))


def _checked(table: Table, name: str, numbers: Numbers, is_known: bool = False) -> np.ndarray:
    """The values of a numeric column."""
    if numbers.is_text.any():
        row = int(numbers.is_text.argmax())
        is_number = ~np.isnan(numbers.values)
        if reads_otherwise(table.columns[name][row : row + 1])[0]:
            raise _other_notation(table, name, row)
        if is_known:
            raise InputError(f"{table.where(name, row)} is no number. Correct it, or empty it.")
        cause = f"{table.where(name, row)} is text among numbers"
        if is_number.sum() < numbers.is_text.sum():
            cause = f"{table.where(name, int(is_number.argmax()))} is a number among text"
        header = " If this row names the columns, pass --header-line." * (row == 0)
        raise InputError(
            f"{cause} ({counted(numbers.is_text.sum(), 'text cell')} in all). Correct it, or pass "
            f"the column to --categorical, --id or --ignore.{header}"
        )
    if (infinite := np.abs(numbers.values) > _LARGEST).any():
        raise InputError(
            f"{table.where(name, int(infinite.argmax()))} is infinite or above 3e38. Correct it, "
            "rescale the column, or leave it out with --ignore."
        )
    return numbers.values


def _other_notation(table: Table, name: str, row: int) -> InputError:
    cure = "and name it with --decimal . or --decimal , (the other then groups thousands)"
    if table.delimiter is None:  # Where points cannot be declared to group: see `find_notation`.
        cure = "and take out points that group thousands (if commas do, pass --decimal .)"
    return InputError(
        f"{table.where(name, row)} does not have the decimal mark that the table is read with. "
        f"Use one mark throughout {cure}, or pass the column to --categorical."
    )
