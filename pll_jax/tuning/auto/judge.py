"""How `auto` scores held-out predictions, with no true label."""

from __future__ import annotations

import numpy as np

from pll_jax.data.dataset import Dataset

# With none, predicting a label that is in every set would win. More would favour rare classes.
_CHANCE_DISCOUNT = 0.25
_MOST_MEMBERS = 5
_LEAST_WEIGHT = 0.1  # Relative to the best member's.
# These two are in standard errors.
_PATIENCE = 2.0  # A member this far behind the best has 0.6 of its weight.
_HOPELESS = 2.5  # An entrant this far behind leaves the race.


class Judge:
    """A prediction earns its evidence, 1 for a candidate, less a little if it is in many sets.

    The likelihood would not do: across families it rewards learning which labels occur together.
    Each method takes (settings, m, q) probabilities, and the m rows' numbers.
    """

    def __init__(self, data: Dataset, units: np.ndarray | None) -> None:
        self._data, self._units = data, units
        self._evidence = data.candidates if data.evidence is None else data.evidence
        self._discounts = _CHANCE_DISCOUNT * self._evidence.mean(axis=0)

    def weights(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Weights that sum to 1. A clear winner stands alone, and a tie is averaged."""
        if not rows.size:
            return np.eye(len(probabilities))[0]
        behind = _behind(self._credits(probabilities.argmax(axis=2), rows))
        weights = np.exp(-0.5 * (behind / _PATIENCE) ** 2)
        weights[np.argsort(-weights, kind="stable")[_MOST_MEMBERS:]] = 0
        weights[weights < _LEAST_WEIGHT] = 0
        return weights / weights.sum()

    def hopeful(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which settings may still win."""
        return _behind(self._credits(probabilities.argmax(axis=2), rows)) <= _HOPELESS

    def merits(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What each setting earns on average."""
        return self._credits(probabilities.argmax(axis=2), rows).mean(axis=1)

    def _credits(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._by_unit(self._evidence[rows, labels] - self._discounts[labels], rows)

    def _by_unit(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(settings, m) values, weighted, as one mean for each unit: its rows are one witness."""
        if (weights := self._data.weights) is not None:
            values = values * (weights[rows] / weights.mean())
        if self._units is None:
            return values
        _, units, sizes = np.unique(self._units[rows], return_inverse=True, return_counts=True)
        return np.array([np.bincount(units, each) / sizes for each in values])


def _behind(credits: np.ndarray) -> np.ndarray:
    """By how many standard errors each of (settings, units) `credits` trails the best."""
    shortfall = credits[credits.mean(axis=1).argmax()] - credits
    # One disagreement is assumed, so that a handful of units cannot be sure.
    return shortfall.sum(axis=1) / np.sqrt(1 + shortfall.shape[1] * shortfall.var(axis=1))
