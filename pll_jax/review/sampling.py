"""Choosing rows for an expert to check, and keeping track of why each was checked."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.host.probe import compared_rows

_POOL = 3  # For each row to be chosen, so many are sorted into kinds.
_MOST_KINDS = 1000  # A longer sheet is varied anyway.


class Review(NamedTuple):
    """Row numbers. No row is in both."""

    doubtful: np.ndarray
    sample: np.ndarray


class Checks(NamedTuple):
    """The true labels that are known, and how their rows came to be checked."""

    labels: np.ndarray  # (n,) class numbers; -1 where unchecked.
    sampled: np.ndarray  # (n,) True where a review drew the row at random, answered or not.
    doubtful: np.ndarray  # (n,) True where a review picked it, which would bias an estimate.

    @classmethod
    def of(cls, data: Dataset) -> Checks:
        return cls(data.labels.copy(), np.zeros(len(data), bool), np.zeros(len(data), bool))

    @property
    def known(self) -> np.ndarray:
        return self.labels != UNKNOWN

    @property
    def fair(self) -> np.ndarray:
        """The checked rows, without those that were picked for being doubtful."""
        return self.known & (self.sampled | ~self.doubtful)


def whole_sample(checks: Checks, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and labels of the random sample, completed so that it speaks for the whole table.

    Nobody is asked to check a row with one candidate, so those are added at the sample's rate.
    """
    rows, is_single = np.flatnonzero(checks.sampled), candidates.sum(axis=1) == 1
    if not rows.size or is_single[rows].any():
        return rows, checks.labels[rows]
    count = round(is_single.sum() * len(rows) / (~is_single).sum())
    added = np.random.default_rng(0).permutation(np.flatnonzero(is_single))[:count]
    return np.append(rows, added), np.append(checks.labels[rows], candidates[added].argmax(axis=1))


def doubts(distributions: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """For each row, 1 less the mean of its label's confidence and held-out probability.

    Training makes a model sure of its own labels; one that never saw the row is a second opinion.
    """
    rows, labels = np.arange(len(distributions)), distributions.argmax(axis=1)
    return 1 - np.nanmean([distributions[rows, labels], held_out[rows, labels]], axis=0)


def choose(
    beliefs: np.ndarray, data: Dataset, checks: Checks, count: int, seed: int, doubts_sets: bool
) -> Review:
    """Of the unchecked rows, `count` ambiguous ones at random, and `count` that would teach most.

    The sample is drawn first: one drawn from what the doubtful rows leave would look too good.

    Args:
        doubts_sets: Whether a row with one candidate may be wrong, and so is ambiguous too.
    """
    unchecked = np.flatnonzero(~checks.known)
    ambiguous = unchecked[(data.candidates.sum(axis=1)[unchecked] > 1) | doubts_sets]
    sample = np.random.default_rng(seed).permutation(ambiguous)[:count]
    return Review(instructive(beliefs, data, np.setdiff1d(ambiguous, sample), count), sample)


def instructive(beliefs: np.ndarray, data: Dataset, rows: np.ndarray, count: int) -> np.ndarray:
    """Those of `rows` whose true label is expected to move their beliefs most, one of each kind."""
    from scipy import sparse
    from sklearn.cluster import KMeans

    gains = 1 - (beliefs.astype(float) ** 2).sum(axis=1) + 1e-9  # The expected squared change.
    pool = rows[np.argsort(-gains[rows], kind="stable")[: _POOL * count]]
    if len(pool) <= count or count > _MOST_KINDS:
        return pool[:count]
    features = compared_rows(data.subset(pool))
    features = features / np.sqrt((features**2).sum() / len(pool) or 1)
    stack = sparse.hstack if sparse.issparse(features) else np.hstack
    with warnings.catch_warnings(action="ignore"):  # Of repeats, which leave some kinds empty.
        clusters = KMeans(count, n_init=1, max_iter=20, random_state=0)
        kinds = clusters.fit_predict(stack([features, beliefs[pool]]), sample_weight=gains[pool])
    is_first = np.isin(np.arange(len(pool)), np.unique(kinds, return_index=True)[1])
    return pool[np.argsort(~is_first, kind="stable")[:count]]
