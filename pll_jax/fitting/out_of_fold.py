"""Out-of-fold probabilities, and the pure functions that weigh and mix settings by them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data import splits
from pll_jax.data.splits import Split
from pll_jax.methods.temperature import Tempering

_CHANCE_DISCOUNT = 0.25
_PATIENCE = 2.0  # A setting so many standard errors behind has 0.6 of the best one's weight.
_LEAST_WEIGHT = 0.1  # Relative to the best one's.
_PARTS = 5


class OutOfFold(NamedTuple):
    """What some settings predict for rows that they were not trained on."""

    settings: np.ndarray  # (k,) their places in the race.
    rows: np.ndarray  # (m,)
    probabilities: np.ndarray  # (k, m, q)

    def of_rows(self, places: np.ndarray) -> OutOfFold:
        return OutOfFold(self.settings, self.rows[places], self.probabilities[:, places])


Judge = Callable[[OutOfFold], np.ndarray]  # Gives how far each setting is behind the best.


def behind_in_credit(
    evidence: np.ndarray, weights: np.ndarray | None, units: np.ndarray | None, found: OutOfFold
) -> np.ndarray:
    """How `auto` judges, in standard errors: a predicted class earns its evidence.

    The likelihood would not do: across families it rewards learning which labels occur together.
    A class earns less for being in many sets, or one that is in every set would win.
    """
    labels = found.probabilities.argmax(axis=2)
    chances = evidence[found.rows].mean(axis=0)
    credits = evidence[found.rows, labels] - _CHANCE_DISCOUNT * chances[labels]
    if weights is not None:
        credits = credits * (weights[found.rows] / weights.mean())
    if units is not None:  # The rows of a unit are one witness.
        _, own, sizes = np.unique(units[found.rows], return_inverse=True, return_counts=True)
        credits = np.array([np.bincount(own, each) / sizes for each in credits])
    shortfall = credits[credits.mean(axis=1).argmax()] - credits
    # One disagreement is assumed, so that a handful of units cannot be sure.
    return shortfall.sum(axis=1) / np.sqrt(1 + shortfall.shape[1] * shortfall.var(axis=1))


def weights_of(behind: np.ndarray, members: int) -> np.ndarray:
    """Weights that sum to 1, for at most so many `members`. A clear winner stands alone."""
    weights = np.exp(-0.5 * (behind / _PATIENCE) ** 2)
    weights[np.argsort(behind, kind="stable")[members:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def unflattering_weights(
    fold: OutOfFold, judge: Judge, members: int, units: np.ndarray | None
) -> np.ndarray:
    """(k, m) for each fifth of the rows, the weights that the other fifths give.

    The rows that chose a setting would flatter it.
    """
    weights, everything = np.ones(fold.probabilities.shape[:2]), splits.whole(len(fold.rows))
    parts: list[Split] = splits.at_most_folds(
        everything, _PARTS, 0, None if units is None else units[fold.rows]
    )
    for judges, judged, _ in parts if len(weights) > 1 else ():
        weights[:, judged] = weights_of(judge(fold.of_rows(judges)), members)[:, None]
    return weights


def mixed(
    folds: Sequence[OutOfFold],
    weights: Sequence[np.ndarray],
    tempering_of: Callable[[int], Tempering],
    shape: tuple[int, ...],
) -> np.ndarray:
    """(n, q) tempered probabilities, averaged by each fold's (k,) or (k, m) `weights`; or NaN."""
    total = np.zeros(shape, np.float32)
    for fold, its_weights in zip(folds, weights, strict=True):
        for setting, own, weight in zip(
            fold.settings, fold.probabilities, its_weights, strict=True
        ):
            if weight.any():
                total[fold.rows] += weight[..., None] * tempering_of(setting)(own)
    with np.errstate(invalid="ignore"):
        return total / total.sum(axis=1, keepdims=True)
