"""Telling each class's count of votes from each voter's class, where both are numbers."""

import re
from collections.abc import Sequence

import numpy as np

from pll_jax.data.gaps import spells_gap
from pll_jax.io.tables.table import Table

_AMOUNT = re.compile(r"(?i)((?:[0-9]{1,9}(?:[.,][0-9]*)?|\.[0-9]+)(?:e-[0-9]+|e\+?0*[0-9])?) ?%?")
_LEAST_ROWS = 20
_AGREEING, _UNRELATED = 0.15, 0.02  # In Cohen's kappa, between two columns.


def amount(cell: str) -> float:
    """A count or a share; NaN for a gap, and infinity for anything else."""
    if match := _AMOUNT.fullmatch(cell):
        return float(match[1].replace(",", "."))
    return np.nan if spells_gap(cell) else np.inf


def amounts(table: Table, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([table.cells(name).each(amount) for name in names])


def hold_amounts(table: Table, name: str) -> bool:
    return np.inf not in map(amount, table.distinct(name))


def add_up(numbers: np.ndarray) -> bool:
    """Whether they are shares, percentages, or the counts of a fixed number of votes."""
    totals = _totals(numbers)
    is_fixed = len(totals) > 3 and not np.ptp(totals)
    return bool((numbers % 1 > 0).any() or is_fixed or np.allclose(totals, 100, atol=1))


def are_counts(numbers: np.ndarray) -> bool | None:
    """Whether (items, columns) numbers, with NaN for a gap, are counts; None if it is unclear."""
    if add_up(numbers) or _have_usual_total(numbers):
        return True
    kappa = _kappa(numbers) if len(numbers) >= _LEAST_ROWS else np.nan
    return True if kappa < _UNRELATED else False if kappa > _AGREEING else None


def agree(numbers: np.ndarray) -> bool:
    """Whether the columns clearly agree more often than by chance."""
    return bool(_kappa(numbers) > _AGREEING)


def uncounted_columns(numbers: np.ndarray) -> list[int]:
    """The columns that are unlike the counts beside them, as the time taken is."""
    if numbers.shape[1] < 3 or len(numbers) < _LEAST_ROWS or _have_usual_total(numbers):
        return []
    rests = np.nansum(numbers, axis=1) - np.nan_to_num(numbers).T
    odd = [column for column, rest in enumerate(rests) if _have_usual_total(rest[:, None])]
    is_never_zero = (numbers > 0).all(axis=0)  # No class gets a vote on every item, unless all do.
    is_odd = (~is_never_zero).sum() > 1 and are_counts(numbers[:, ~is_never_zero])
    return odd[:1] or np.flatnonzero(is_never_zero & bool(is_odd)).tolist()


def _totals(numbers: np.ndarray) -> np.ndarray:
    return (totals := np.nansum(numbers, axis=1))[totals > 0]


def _have_usual_total(numbers: np.ndarray) -> bool:
    """Whether nearly all items have one total, but for the rounding of shares."""
    if len(totals := _totals(numbers)) < _LEAST_ROWS:
        return False
    return bool(np.isclose(totals, np.median(totals), rtol=0.025).mean() > 0.95)


def _kappa(numbers: np.ndarray) -> float:
    """Voters agree more often than by chance. Counts do not: one grows as the others fall."""
    rows, columns = np.nonzero(~np.isnan(numbers))
    _, codes, uses = np.unique(numbers[rows, columns], return_inverse=True, return_counts=True)
    alike, filled = np.unique_counts(rows * len(uses) + codes).counts, np.bincount(rows)
    chance = ((uses / uses.sum()) ** 2).sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        return (alike @ (alike - 1) / (filled @ (filled - 1)) - chance) / (1 - chance)
