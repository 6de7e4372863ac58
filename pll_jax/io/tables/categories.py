"""Columns of categories, and knowing each again whichever program has saved it."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from pll_jax.data.class_names import class_name, spelt_as, usual_spellings
from pll_jax.io import limits
from pll_jax.io.content.images import are_image_paths
from pll_jax.io.content.words import are_prose
from pll_jax.io.layout import Column
from pll_jax.io.messages import Report, counted, listed, quoted, refusal
from pll_jax.io.tables.numbers import MISSING
from pll_jax.io.tables.table import Table

_WITH_UNIT = re.compile(r"[$€£¥]\s*-?\d[\d.,]*|[+-]?\d[\d.,]*\s*[^\d\s.,]{1,6}")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_MANY_SENTENCES = 30  # More than the answers that a survey offers.
_BOOLEANS = {"false": "0", "true": "1"}


def learn_categories(table: Table, name: str, report: Report, *, literally: bool) -> Column:
    """Each in its commonest spelling, unless they are to be taken `literally`."""
    uses = table.cells(name).uses(lambda cell: [_category(cell)])
    if not literally:
        _check(name, sorted({*uses} - {""}), len(table), report)
    categories = sorted(uses if literally else {*usual_spellings(uses).values()})
    unit, cure = f"categories in {quoted(name)}", "Pass the column to {ignore}, {id} or {group}."
    limits.check(len(categories), limits.MAX_CATEGORIES, unit, cure)
    return Column(name, "category", tuple(categories))


def category_finder(column: Column) -> Callable[[str], int]:
    """A function from a cell to its place among the categories, or -1.

    A spreadsheet makes `2134` of `02134` and `0,5` of `0.50`, so a cell that is no category is
    the one that has its value, if just one has.
    """
    uses, respelt = Counter(map(_value, column.parts)), spelt_as(column.parts)
    by_name = {name: place for place, name in enumerate(column.parts)}
    by_value = {_value(name): place for name, place in by_name.items() if uses[_value(name)] == 1}

    def place(cell: str) -> int:
        return by_name.get(name := respelt(_category(cell)), by_value.get(_value(name), -1))

    return place


def apply_categories(table: Table, column: Column, report: Report) -> np.ndarray:
    """Each row's place among the categories, or -1."""
    codes = table.cells(column.name).each(category_finder(column))
    if (unseen := np.flatnonzero(codes < 0)).size:
        report.warnings.append(
            f"{table.where(column.name, unseen[0])} was not seen in training "
            f"({counted(unseen.size, 'such row')} in all). It is none of {listed(column.parts)}."
        )
    return codes


def _check(name: str, values: list[str], rows: int, report: Report) -> None:
    """Refuse text that is unlikely to be meant as categories, and warn of doubtful text."""
    cause = f"The column {quoted(name)} holds {len(values):,} texts, such as {listed(values[:2])}"
    if are_image_paths(values):
        cure = "Pass {images} to learn from the images, or else {ignore}, {id} or {categorical}."
        raise refusal(f"{cause}: likely image files.", cure, name)
    units = {re.sub(r"[\d\s.,+-]", "", each) for each in values[:1000]}
    has_unit = len(units) == 1 and all(map(_WITH_UNIT.fullmatch, values[:1000]))
    cause += ": likely numbers, whose unit must go." if has_unit else ": likely notes or names."
    cure = "Pass {text} to learn from its words, or else {ignore}, {id} or {categorical}."
    if len(values) > rows / 2:
        raise refusal(cause, cure, name)
    if len(values) > (2 if has_unit else _MANY_SENTENCES) and (has_unit or are_prose(values)):
        report.warn(f"{cause} They are read as categories.", cure, name)


def _category(cell: str) -> str:
    lower = cell.lower()
    return "" if lower in MISSING else lower if lower in _BOOLEANS else class_name(cell)


def _value(category: str) -> Decimal | str:
    text = _BOOLEANS.get(category, category)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
