"""The rows whose true label is known, and why each was checked."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset

RANDOM, DOUBTFUL = "random", "doubtful"


class Checks(NamedTuple):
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

    def whole_sample(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and labels of the random sample, completed so that it speaks for the table.

        Nobody is asked to check a row with one candidate, so those are added at the sample's rate.
        """
        rows, is_single = np.flatnonzero(self.sampled), candidates.sum(axis=1) == 1
        if not rows.size or is_single[rows].any():
            return rows, self.labels[rows]
        count = round(is_single.sum() * len(rows) / (~is_single).sum())
        added = np.random.default_rng(0).permutation(np.flatnonzero(is_single))[:count]
        return np.r_[rows, added], np.r_[self.labels[rows], candidates[added].argmax(axis=1)]

    def to_review(
        self, beliefs: np.ndarray, is_open: np.ndarray, count: int, seed: int
    ) -> np.ndarray:
        """(n,) marks: of the open, unchecked rows `count` at random, and the `count` least settled.

        The sample is drawn first: one drawn from what the doubtful rows leave would look too good.
        """
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(is_open & ~self.known))
        # The true label is expected to move these beliefs most.
        least_settled = np.argsort((beliefs[rows[count:]] ** 2).sum(axis=1), kind="stable")[:count]
        marks = np.full(len(beliefs), "", object)
        marks[rows[:count]], marks[rows[count:][least_settled]] = RANDOM, DOUBTFUL
        return marks


def with_answers(data: Dataset, labels: np.ndarray) -> Dataset:
    """`data` with each row's set replaced by its true label, where `labels` has one."""
    truth = labels[:, None] == np.arange(data.num_classes)
    return data.replace(
        candidates=np.where((labels != UNKNOWN)[:, None], truth, data.candidates),
        votes=data.votes and dataclasses.replace(data.votes, certain=labels),
    )
