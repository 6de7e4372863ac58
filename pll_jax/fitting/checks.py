"""The rows whose true label is known, and why each was checked."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset

RANDOM, DOUBTFUL = "random", "doubtful"


class Checks(NamedTuple):
    labels: np.ndarray  # (n,) class numbers; -1 where unchecked.
    sampled: np.ndarray  # (n,) True where a review drew the row at random, answered or not.
    doubtful: np.ndarray  # (n,) True where a review picked it, which would bias an estimate.
    # For each row whose answer is no single class, the (q,) classes that it leaves possible.
    vague: Mapping[int, np.ndarray] = MappingProxyType({})

    @classmethod
    def of(cls, data: Dataset) -> Checks:
        return cls(data.labels.copy(), np.zeros(len(data), bool), np.zeros(len(data), bool), {})

    @property
    def known(self) -> np.ndarray:
        return self.labels != UNKNOWN

    @property
    def fair(self) -> np.ndarray:
        """The checked rows, without those that were picked for being doubtful."""
        return self.known & (self.sampled | ~self.doubtful)

    def allowed(self, count: int) -> np.ndarray:
        """(n, q) which of so many classes each row's answer leaves possible."""
        allowed = (self.labels[:, None] == np.arange(count)) | ~self.known[:, None]
        for row, classes in self.vague.items():
            allowed[row] = classes
        return allowed

    def narrowed(self, sets: np.ndarray) -> np.ndarray:
        """What the answers leave of the `sets`. One that leaves nothing takes its set's place."""
        both = sets & (allowed := self.allowed(sets.shape[1]))
        return np.where(both.any(axis=1, keepdims=True), both, allowed)

    def applied_to(self, data: Dataset) -> Dataset:
        """`data` as training is given it with the answers."""
        ruled_out = ~self.allowed(data.num_classes)
        votes = data.votes and dataclasses.replace(data.votes, ruled_out=ruled_out)
        return data.replace(candidates=self.narrowed(data.candidates), votes=votes)

    def without(self, hidden: np.ndarray) -> Checks:
        """As if the rows in this mask had no answer."""
        vague = {row: classes for row, classes in self.vague.items() if not hidden[row]}
        return self._replace(labels=np.where(hidden, UNKNOWN, self.labels), vague=vague)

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
        unasked = np.setdiff1d(np.flatnonzero(is_open & ~self.known), [*self.vague])
        rows = np.random.default_rng(seed).permutation(unasked)
        # The true label is expected to move these beliefs most.
        least_settled = np.argsort((beliefs[rows[count:]] ** 2).sum(axis=1), kind="stable")[:count]
        marks = np.full(len(beliefs), "", object)
        marks[rows[:count]], marks[rows[count:][least_settled]] = RANDOM, DOUBTFUL
        return marks
