"""Shares of rows, with their intervals."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np


class Share(NamedTuple):
    hits: int
    rows: int
    spread: float = 1.0  # The share's variance, over that of so many independent rows.
    unsure: int = 0  # Of the misses, those in unsettled rows that may be right after all.

    @property
    def value(self) -> float:
        return self.hits / self.rows

    def to_dict(self) -> dict[str, float] | None:
        if not self.rows:
            return None
        low, high = self.interval()
        return {"value": self.value, "low": low, "high": high, "rows": self.rows}

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sensible for few rows and for shares near 1."""
        from scipy import stats

        rows = math.ceil(self.rows / self.spread)
        least, most = (
            stats.binomtest(round(rows * (hits / self.rows)), rows).proportion_ci(method="wilson")
            for hits in (self.hits, self.hits + self.unsure)
        )
        return float(least.low), float(most.high)

    @classmethod
    def of(cls, is_hit: np.ndarray, groups: np.ndarray | None, spread: float) -> Share:
        """Rows of one group that are right or wrong together count as fewer."""
        if groups is not None and is_hit.any() and not is_hit.all():
            errors = is_hit - is_hit.mean()
            spread *= max(1, (np.bincount(groups, errors) ** 2).sum() / (errors**2).sum())
        return cls(int(is_hit.sum()), len(is_hit), spread)


class Answers(NamedTuple):
    """A model's class for each of n rows, or -1."""

    classes: np.ndarray
    probabilities: np.ndarray  # (n, q)
    groups: np.ndarray | None
    allowed: Any = True  # The classes that it could choose among.
    spread: float = 1.0  # As in `Share`.


class Figure(NamedTuple):
    """How the model does on m rows, beside a rule that never looks at the features."""

    key: str  # In `fit --json`.
    name: str
    model: Share
    majority: Share
    predicted: np.ndarray  # (m,) classes.
    confidence: np.ndarray  # (m,) in them.
    right: np.ndarray  # (m, q) the answers that count as right.
    rows: np.ndarray  # (m,) their places.

    @classmethod
    def of(
        cls,
        key: str,
        name: str,
        answers: Answers,
        right: np.ndarray,
        rows: np.ndarray,
        unsure: np.ndarray | None = None,
    ) -> Figure:
        """Score the `answers` in a mask of `rows`, against the (n, q) mask of the `right` ones.

        The rule takes the class that is right most often, among those that a row allows. In
        rows that have no right answer, the (n, q) mask `unsure` has those that may be.
        """
        rows = np.flatnonzero(rows & (answers.classes >= 0))
        right, predicted = right[rows], answers.classes[rows]
        popularity = np.where(answers.allowed, 1 + right.sum(axis=0, dtype=np.int32), 0)
        guesses = np.broadcast_to(popularity.argmax(axis=-1), len(answers.classes))[rows]
        groups = None if answers.groups is None else answers.groups[rows]
        hits = (right[np.arange(len(rows)), each] for each in (predicted, guesses))
        model, majority = (Share.of(each, groups, answers.spread) for each in hits)
        model = model._replace(unsure=0 if unsure is None else int(unsure[rows, predicted].sum()))
        return cls(
            key,
            name,
            model,
            majority,
            predicted,
            answers.probabilities[rows, predicted],
            right,
            rows,
        )

    @property
    def is_hit(self) -> np.ndarray:
        return self.right[np.arange(len(self.right)), self.predicted]

    @property
    def shows_skill(self) -> bool:
        """Whether the model's whole interval lies above the rule."""
        return self.model.rows > 0 and self.model.interval()[0] > self.majority.value
