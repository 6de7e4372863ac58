"""Choosing rows for an expert to check, and keeping track of why each was checked."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset


class Review(NamedTuple):
    """Row numbers. No row is in both."""

    doubtful: np.ndarray
    sample: np.ndarray


class Checks(NamedTuple):
    """The true labels that are known, and how their rows came to be checked."""

    labels: np.ndarray  # (n,) class numbers; -1 where unchecked.
    sampled: np.ndarray  # (n,) True where a review drew the row at random.
    doubtful: np.ndarray  # (n,) True where a review picked it, which would bias an estimate.

    @classmethod
    def of(cls, data: Dataset) -> Checks:
        return cls(data.labels.copy(), np.zeros(len(data), bool), np.zeros(len(data), bool))

    @property
    def known(self) -> np.ndarray:
        return self.labels != UNKNOWN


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
    doubt: np.ndarray, candidates: np.ndarray, checks: Checks, count: int, seed: int
) -> Review:
    """Of the unchecked rows, `count` ambiguous ones at random, and the `count` most doubtful.

    The sample is drawn first: one drawn from what the doubtful rows leave would look too good.
    """
    unchecked = np.flatnonzero(~checks.known)
    ambiguous = unchecked[candidates.sum(axis=1)[unchecked] > 1]
    sample = np.random.default_rng(seed).permutation(ambiguous)[:count]
    others = np.setdiff1d(unchecked, sample)
    return Review(others[np.argsort(-doubt[others], kind="stable")[:count]], sample)
