"""What voters said of each row."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

_MOST_VOTES_IN_SHARES, _USUAL_VOTES = 20, 10


@dataclasses.dataclass(frozen=True, eq=False)
class Votes:
    """A ballot is one voter's answer: a class, or a set that holds the class they would pick."""

    tally: Any  # (n, b) CSR: how often each ballot was cast for each row.
    voters: np.ndarray  # (b,) each ballot's, among `names`.
    answers: np.ndarray  # (b, q) bool.
    names: tuple[str, ...]  # Votes without a voter count as those of one, named "".
    ruled_out: np.ndarray  # (n, q) the classes that a check of the row has excluded.

    @classmethod
    def of(
        cls,
        count: int,
        rows: np.ndarray,
        voters: np.ndarray,
        answers: np.ndarray,
        names: tuple[str, ...],
        times: Any = 1.0,
    ) -> Votes:
        """From the row, the voter and the (q,) answer of each vote on `count` rows."""
        from scipy import sparse

        times = np.broadcast_to(times, len(rows))
        told = np.flatnonzero(answers.any(axis=1) & ~answers.all(axis=1) & (times > 0))
        keys = np.hstack([voters.astype(">u4")[:, None].view(np.uint8), np.packbits(answers, 1)])
        keys = np.ascontiguousarray(keys[told]).view(f"V{keys.shape[1]}").ravel()
        _, first, ballots = np.unique(keys, return_index=True, return_inverse=True)
        tally = sparse.csr_array((times[told], (rows[told], ballots)), (count, len(first)), float)
        ruled_out = np.zeros((count, answers.shape[1]), bool)
        return cls(tally, voters[told[first]], answers[told[first]], names, ruled_out)

    @classmethod
    def of_counts(cls, amounts: np.ndarray) -> Votes:
        """From (n, q) counts or shares, without voters."""
        rows, picks = np.nonzero(counts := whole_votes(amounts))
        answers = picks[:, None] == np.arange(counts.shape[1])
        return cls.of(len(counts), rows, 0 * rows, answers, ("",), counts[rows, picks])

    def subset(self, rows: Any) -> Votes:
        return dataclasses.replace(self, tally=self.tally[rows], ruled_out=self.ruled_out[rows])

    def of_classes(self, kept: np.ndarray) -> Votes:
        return dataclasses.replace(
            self, answers=self.answers[:, kept], ruled_out=self.ruled_out[:, kept]
        )

    def lengthened(self, count: int) -> Votes:
        """With rows that have no vote, up to `count` in all."""
        tally = self.tally.copy()
        tally.resize(count, tally.shape[1])
        ruled_out = np.pad(self.ruled_out, ((0, count - len(self.ruled_out)), (0, 0)))
        return dataclasses.replace(self, tally=tally, ruled_out=ruled_out)

    @property
    def shares(self) -> np.ndarray:
        """(n, q) of each row's votes; equal shares where it has none."""
        votes = self.tally @ (self.answers / self.answers.sum(axis=1, keepdims=True))
        votes[~votes.any(axis=1)] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    @property
    def union(self) -> np.ndarray:
        """(n, q) the classes that got a vote, or all of them."""
        return self.shares > 0

    def of_ballots(self, kept: np.ndarray) -> Votes:
        return dataclasses.replace(
            self, tally=self.tally[:, kept], voters=self.voters[kept], answers=self.answers[kept]
        )

    def reliability(self, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each voter, the number of votes, and the share that these `beliefs` call right."""
        mass = self.tally.T @ beliefs
        votes, right = (
            np.bincount(self.voters, each.sum(axis=1), len(self.names))
            for each in (mass, mass * self.answers)
        )
        return votes, right / np.maximum(votes, 1e-30)


def whole_votes(amounts: np.ndarray) -> np.ndarray:
    """Counts as they are. Shares are of the fewest votes that give them all, or else of ten."""
    totals = amounts.sum(axis=1, keepdims=True)
    if not (amounts % 1).any() and not np.isin(totals, (0, 99, 100, 101)).all():
        return amounts
    shares = amounts / np.where(totals > 0, totals, 1)
    for votes in range(1, _MOST_VOTES_IN_SHARES + 1):
        if (abs(shares - (shares * votes).round() / votes) < 0.007).all():
            return (shares * votes).round()
    return shares * _USUAL_VOTES
