"""Columns of categories, and knowing each again whichever program has saved it."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from pll_jax.data.spellings import spelt_as, usual_spellings
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.content.recognising import are_image_paths, are_prose
from pll_jax.io.labels.cells import class_name
from pll_jax.io.layout import Column
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.tables.numbers import MISSING
from pll_jax.io.tables.table import Table

_WITH_UNIT = re.compile(r"([$€£¥]?)\s*[+-]?\d[\d.,]*\s*([^\d\s.,]{0,6})")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_MANY_SENTENCES = 30  # More than the answers that a survey offers.
_BOOLEANS = {"false": Decimal(0), "true": Decimal(1)}


def learn_categories(table: Table, name: str, *, literally: bool) -> Column:
    """Each in its commonest spelling, unless they are to be taken `literally`."""
    cells, uses = table.cells(name), Counter[str]()
    for value, count in zip(cells.values, np.bincount(cells.codes).tolist(), strict=True):
        uses[_category(value)] += count
    categories = sorted(uses if literally else {*usual_spellings(uses).values()})
    limits.check_categories(name, len(categories))
    return Column(name, "category", tuple(categories))


def apply_categories(table: Table, column: Column, report: Report) -> np.ndarray:
    """Each row's place among the categories, or -1.

    A spreadsheet makes `2134` of `02134` and `0,5` of `0.50`, so a cell that is no category is
    the one that has its value, if just one has.
    """
    places: dict[object, int] = {name: index for index, name in enumerate(column.parts)}
    values = [*map(_value, column.parts)]
    uses = Counter(values)
    places |= {value: index for index, value in enumerate(values) if uses[value] == 1}
    places.pop(None, None)
    cells = table.cells(column.name)
    names = map(spelt_as(column.parts), map(_category, cells.values))
    found = [places.get(name, places.get(_value(name), -1)) for name in names]
    codes = np.array(found)[cells.codes]
    if (unseen := np.flatnonzero(codes < 0)).size:
        report.warnings.append(
            f"{table.where(column.name, unseen[0])} was not seen in training "
            f"({counted(unseen.size, 'such row')} in all). It counts as none of "
            f"{listed(column.parts)}."
        )
    return codes


def check_categories(
    table: Table, name: str, restates_labels: Callable[[str], bool], report: Report
) -> None:
    """Refuse text that is unlikely to be meant as categories, and warn of doubtful text."""
    values, shown = sorted({*map(_category, table.distinct(name))} - {""}), quoted(name)
    if restates_labels(name):
        raise InputError(
            f"The column {shown} holds only class names, so as a feature it would give the answer "
            f"away. Pass --truth {shown} if it holds true labels, --candidates {shown} if it "
            f"holds the candidates, --categorical {shown} if it is a feature, or --ignore {shown}."
        )
    units = {match and match.groups() for match in map(_WITH_UNIT.fullmatch, values[:1000])}
    has_unit = len(units) == 1 and None not in units
    are_paths = are_image_paths(values)
    use = (
        f"--images {shown} to learn from the images"
        if are_paths
        else f"--text {shown} to learn from its words"
    )
    if len(values) > len(table) / 2:
        cure = "If these are numbers, take the unit out of the cells. " * has_unit
        cure += "If these are lists of numbers, give each a column. " * (values[0][0] == "[")
        raise InputError(
            f"The column {shown} holds {len(values):,} different texts in "
            f"{counted(len(table), 'row')}, such as {quoted(values[0])}: likely notes or names. "
            f"{cure}Pass {use}, or else --ignore {shown}, --id {shown} or --categorical {shown}."
        )
    if are_paths:
        raise InputError(
            f"The column {shown} names image files, such as {quoted(values[0])}. Pass {use}, or "
            f"else --ignore {shown}, --id {shown} or --categorical {shown}."
        )
    if len(values) > _MANY_SENTENCES and are_prose(values):
        report.warnings.append(
            f"The column {shown} is read as {len(values):,} categories, such as "
            f"{quoted(values[0])}. Pass {use}, or else --categorical {shown}."
        )
    if has_unit and len(values) > 2:
        report.warnings.append(
            f"The column {shown} is read as categories: {listed(values, 4)}. If these are "
            "numbers, take the unit out of the cells. If not, pass it to --categorical."
        )


def _category(cell: str) -> str:
    lower = cell.lower()
    return "" if lower in MISSING else lower if lower in _BOOLEANS else class_name(cell)


def _value(category: str) -> Decimal | None:
    return (
        Decimal(category.replace(",", "."))
        if _NUMBER.fullmatch(category)
        else _BOOLEANS.get(category)
    )
