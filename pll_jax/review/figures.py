"""Shares of rows, with their intervals."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np


class Share(NamedTuple):
    hits: int
    rows: int
    spread: float = 1.0  # The share's variance, over that of so many independent rows.

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sensible for few rows and for shares near 1."""
        from scipy import stats

        rows = math.ceil(self.rows / self.spread)
        test = stats.binomtest(round(rows * self.hits / self.rows), rows)
        return tuple(map(float, test.proportion_ci(method="wilson")))  # type: ignore[return-value]

    @classmethod
    def of(cls, is_hit: np.ndarray, groups: np.ndarray | None, spread: float) -> Share:
        """Rows of one group that are right or wrong together count as fewer."""
        if groups is not None and is_hit.any() and not is_hit.all():
            errors = is_hit - is_hit.mean()
            spread *= max(1, (np.bincount(groups, errors) ** 2).sum() / (errors**2).sum())
        return cls(int(is_hit.sum()), len(is_hit), spread)


class Figure(NamedTuple):
    """How the model does on some rows, beside a rule that never looks at the features."""

    model: Share
    majority: Share

    @classmethod
    def of(
        cls,
        predicted: np.ndarray,
        right: np.ndarray,
        allowed: Any,
        rows: np.ndarray,
        groups: np.ndarray | None,
        spread: float = 1.0,
    ) -> Figure:
        """Score `predicted` classes in `rows`, against a mask of the `right` ones.

        The rule takes the class that is right most often, among those `allowed` in a row.
        """
        right, count = right[rows], int(rows.sum())
        popularity = np.where(allowed, 1 + right.sum(axis=0, dtype=np.int32), 0)
        guesses = np.broadcast_to(popularity.argmax(axis=-1), len(rows))
        hits = (right[np.arange(count), each[rows]] for each in (predicted, guesses))
        groups = None if groups is None else groups[rows]
        return cls(*(Share.of(each, groups, spread) for each in hits))

    @property
    def shows_skill(self) -> bool:
        """Whether the model's whole interval lies above the rule."""
        hits, rows, _ = self.majority
        return rows > 0 and self.model.interval()[0] > hits / rows
