"""What each voter or labelling rule covers, and how often it is right where that can be known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.rules import are_rules
from pll_jax.data.votes import Votes
from pll_jax.reporting.description import text_table

_MOST_SHOWN = 8
LEAST_JUDGED = 30  # With fewer, a share may be off by 20 points.


class Voter(NamedTuple):
    name: str  # Empty for the votes that name no voter.
    votes: int
    reliability: float | None  # The share of them that are right; None if nothing can show it.
    # These three are shares of all rows: those that it votes on; those of them with another vote;
    # and those with a vote that has no class in common with its own.
    coverage: float
    overlaps: float
    conflicts: float
    is_rule: bool  # If so, only checked rows judge it. Otherwise the resolved labels do.


def described(votes: Votes, beliefs: np.ndarray, truth: np.ndarray) -> tuple[Voter, ...]:
    """Each voter that has voted, the least reliable first and those without a figure last.

    Args:
        truth: (n,) the true labels of rows that were not picked for being doubtful, else -1.
    """
    counts, agreement = votes.reliability(beliefs)
    checked, precision = votes.reliability(truth[:, None] == np.arange(beliefs.shape[1]))
    ballots = votes.tally.tocoo()
    rows, voters = ballots.row, votes.voters[ballots.col]
    totals = votes.tally.sum(axis=1)[rows]

    def share_of_rows(chosen: Any) -> np.ndarray:
        pairs = np.unique(voters[chosen].astype(np.int64) * len(beliefs) + rows[chosen])
        return np.bincount(pairs // len(beliefs), minlength=len(counts)) / len(beliefs)

    is_contested = _agreeing(votes, rows, ballots.col) < totals - 1e-6
    shares = [share_of_rows(chosen) for chosen in (slice(None), totals > 1, is_contested)]
    is_rule = are_rules(votes)
    judged = np.where(is_rule, np.where(checked >= LEAST_JUDGED, precision, np.nan), agreement)
    found = (
        Voter(
            votes.names[at],
            round(counts[at]),
            None if np.isnan(judged[at]) else float(judged[at]),
            float(shares[0][at]),
            float(shares[1][at]),
            float(shares[2][at]),
            bool(is_rule[at]),
        )
        for at in np.flatnonzero(counts)
    )
    return tuple(sorted(found, key=lambda v: 2 if v.reliability is None else v.reliability))


def by_harm(voters: Sequence[Voter]) -> list[Voter]:
    """By wrong votes beyond the usual; those without a reliability follow, by their conflicts."""
    usual = _usual_reliability(voters)

    def place(voter: Voter) -> tuple[bool, float]:
        if voter.reliability is None:
            return True, -voter.conflicts
        return False, voter.votes * (voter.reliability - usual)

    return sorted(voters, key=place)


def summary(voters: Sequence[Voter]) -> list[str]:
    """A sentence or two on what the reliabilities rest on."""
    people, lines = [each for each in voters if not each.is_rule], []
    if people:
        lines.append(
            f"By the resolved labels, {_usual_reliability(people):.0%} of the "
            f"{sum(each.votes for each in people):,} votes"
            f"{' of people' * (len(people) < len(voters))} are right."
        )
    if len(people) < len(voters):
        lines.append(
            "The resolved labels follow a rule whether it is right or not, so its reliability is "
            f"measured on checked rows, once it has voted on {LEAST_JUDGED}."
        )
    return lines


def voter_lines(voters: Sequence[Voter]) -> list[str]:
    """The `summary`, and a table of those who may do the most harm."""
    if not any(each.name for each in voters):
        return summary(voters)
    worst = by_harm(voters)[:_MOST_SHOWN]
    rows = [
        (
            name or "(no name)",
            votes,
            *(f"{x:.1%}" for x in shares),
            "-" if r is None else f"{r:.0%}",
        )
        for name, votes, r, *shares, _ in voters
        if name in (each.name for each in worst)
    ]
    header = ("voter", "votes", "coverage", "overlaps", "conflicts", "reliability")
    more = [f"These may do the most harm. `fit --json` lists all {len(voters):,} voters."]
    return summary(voters) + text_table(header, rows) + more * (len(voters) > _MOST_SHOWN)


def _usual_reliability(voters: Sequence[Voter]) -> float:
    judged = [(each.votes, each.reliability) for each in voters if each.reliability is not None]
    return sum(votes * share for votes, share in judged) / (sum(votes for votes, _ in judged) or 1)


def _agreeing(votes: Votes, rows: np.ndarray, ballots: np.ndarray) -> np.ndarray:
    """For each ballot that was cast, the votes on its row that share a class with it."""
    from scipy import sparse

    if not rows.size:
        return np.zeros(0)
    distinct, kinds = np.unique(votes.answers, axis=0, return_inverse=True)
    answers = sparse.csr_array(distinct)
    of_kind = sparse.eye_array(len(distinct), format="csr")[kinds.ravel()]
    return (votes.tally @ of_kind @ (answers @ answers.T))[rows, kinds.ravel()[ballots]]
