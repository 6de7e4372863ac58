"""Telling each class's count of votes from each voter's class, where both are whole numbers."""

import numpy as np

_LEAST_ROWS = 20
_AGREEING, _UNRELATED = 0.15, 0.02  # In Cohen's kappa, between two columns.


def add_up(numbers: np.ndarray) -> bool:
    """Whether they are shares, percentages, or the counts of a fixed number of votes."""
    totals = _totals(numbers)
    is_fixed = len(totals) > 3 and not np.ptp(totals)
    return bool((numbers % 1 > 0).any() or is_fixed or np.allclose(totals, 100, atol=1))


def are_counts(numbers: np.ndarray) -> bool | None:
    """Whether (items, columns) numbers, with NaN for a gap, are counts; None if it is unclear."""
    if add_up(numbers) or _have_usual_total(numbers):
        return True
    agreement = _agreement(numbers) if len(numbers) >= _LEAST_ROWS else np.nan
    return True if agreement < _UNRELATED else False if agreement > _AGREEING else None


def agree(numbers: np.ndarray) -> bool:
    """Whether the columns clearly agree more often than by chance."""
    return bool(_agreement(numbers) > _AGREEING)


def uncounted_columns(numbers: np.ndarray) -> list[int]:
    """The columns that are unlike the counts beside them, as the time taken is."""
    width = numbers.shape[1]
    if width < 3 or _have_usual_total(numbers):
        return []
    totals, filled = np.nansum(numbers, axis=1), np.nan_to_num(numbers)
    for column in range(width):
        if _have_usual_total((totals - filled[:, column])[:, None]):
            return [column]
    # No class gets a vote on every item, unless all of them do.
    is_never_zero = (numbers > 0).all(axis=0)
    rest = numbers[:, ~is_never_zero]
    is_odd = len(numbers) >= _LEAST_ROWS and rest.shape[1] > 1 and is_never_zero.any()
    return np.flatnonzero(is_never_zero).tolist() if is_odd and are_counts(rest) else []


def _totals(numbers: np.ndarray) -> np.ndarray:
    totals = np.nansum(numbers, axis=1)
    return totals[totals > 0]


def _have_usual_total(numbers: np.ndarray) -> bool:
    """Whether nearly all items have one total, but for the rounding of shares."""
    totals = _totals(numbers)
    if len(totals) < _LEAST_ROWS:
        return False
    return bool(np.isclose(totals, np.median(totals), rtol=0.025).mean() > 0.95)


def _agreement(numbers: np.ndarray) -> float:
    """Voters agree more often than by chance. Counts do not: one grows as the others fall."""
    rows, columns = np.nonzero(~np.isnan(numbers))
    _, codes, uses = np.unique(numbers[rows, columns], return_inverse=True, return_counts=True)
    alike, filled = np.unique_counts(rows * len(uses) + codes).counts, np.bincount(rows)
    chance = ((uses / uses.sum()) ** 2).sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        return (alike @ (alike - 1) / (filled @ (filled - 1)) - chance) / (1 - chance)
