"""Rows of totals and means, which their empty candidate cells would turn into examples."""

import itertools
import re
from collections.abc import Collection, Sequence

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io.tables.cells import as_text, matches
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Table

_WORDS = (
    r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert"
    r"|std|stdd?ev|(std|standard) dev(iation)?|variance|minimum|maximum)[.:]?$"
)
_LEAST_ROWS, _LAST_ROWS = 10, 12
_CURE = "Remove that row, and any like it."


def refuse_marked(roles: Roles, is_blank: np.ndarray, classes: Collection[str]) -> None:
    """Refuse the last row, or one without a label, if only such rows have a word like `Total`."""
    table, is_suspect = roles.table, np.append(is_blank[:-1], True)
    for name in dict.fromkeys([next(iter(table.columns)), *roles.id, *roles.candidates]):
        cells = as_text(table.stored(name).filter(is_suspect))
        # Below rows whose ids all have digits, any word in place of an id is such a mark.
        is_word = matches(cells, _WORDS)
        if name in roles.id and (end := _footer(is_blank).start) > 0:
            are_digits = matches(table.columns[name][:end], r"\d").all()
            is_word |= are_digits & matches(cells, r"^\D*\pL\D*$")
        for word in cells.filter(is_word).unique().to_pylist():
            has_word = matches(table.columns[name], f"^{re.escape(word)}$")
            if word not in classes and is_suspect[has_word].all():
                raise InputError(f"{table.where(name, has_word.argmax())} marks a summary. {_CURE}")


def _footer(is_blank: np.ndarray) -> range:
    """The rows below the last label, if they are few and the others are not."""
    start, end = len(is_blank) - int(is_blank[::-1].argmin()), len(is_blank)
    return range(start, end) if end > start >= max(_LEAST_ROWS, end - _LAST_ROWS) else range(0)


def refuse_computed(table: Table, numbers: Sequence[np.ndarray], is_blank: np.ndarray) -> None:
    """Refuse a row below the last label that holds the sums or the means of the rows above."""
    start = (footer := _footer(is_blank)).start
    for row, statistic in itertools.product(footer, (np.sum, np.mean)):
        pairs = [(x[:start][~np.isnan(x[:start])], x[row]) for x in numbers if not np.isnan(x[row])]
        fits = all(len(x) and abs(statistic(x) - own) <= x.std() / 100 for x, own in pairs)
        if fits and sum(own not in above for above, own in pairs) > 1:
            raise InputError(f"The values on {table.place(row)} sum up the rows above. {_CURE}")
