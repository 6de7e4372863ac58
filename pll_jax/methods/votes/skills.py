"""How likely each voter is to say what they said, under each class. It is learnt from beliefs."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse, special

from pll_jax.data.votes import Votes

FIRST_SKILL = 0.8  # The share of right answers that a voter is given before anything is known.
_PSEUDO_VOTES, _MOST_PSEUDO_VOTES = 5.0, 100.0  # Pull a voter's skill to everybody's.
_PSEUDO_ROWS = 30.0  # Votes that pull everybody's skill at one class to that at all.
_PSEUDO_ERRORS = 3.0  # For each pair of classes. They pull everybody's errors to an even spread.
_MOST_FIRING = 0.9  # The chance that a rule fires on a row of its class: silence rules none out.


class Choosers:
    """Voters who choose among answers. Each has one skill, and errs where and as everybody does.

    Only the picks that a voter has made are held, so memory does not grow as voters x classes^2.
    """

    def __init__(self, votes: Votes) -> None:
        ballots, picks = np.nonzero(votes.answers)
        classes = votes.answers.shape[1]
        pairs, places = np.unique(votes.voters[ballots] * classes + picks, return_inverse=True)
        self._votes, (self._voters, self._picks) = votes, np.divmod(pairs, classes)
        self._of_ballot = _links(ballots, places, (len(votes.voters), len(pairs)))
        self._of_voter = _links(self._voters, np.arange(len(pairs)), (len(votes.names), len(pairs)))
        self._of_pick = _links(self._picks, np.arange(len(pairs)), (classes, len(pairs)))
        self._is_right = self._picks[:, None] == np.arange(classes)
        self._chances = np.where(self._is_right, FIRST_SKILL, (1 - FIRST_SKILL) / (classes - 1))

    def learn(self, beliefs: np.ndarray, cautious: np.ndarray) -> None:
        """One step of EM. The skills come from `beliefs`, and all else from the `cautious` ones."""
        classes, counts = beliefs.shape[1], self._counted(cautious)
        everybody = self._of_pick @ counts
        odds = self._edges(self._counted(beliefs))[self._voters, None]
        # No less than chance, or two classes could trade names.
        skill = special.expit(odds + special.logit(_recalls(everybody))).clip(min=1 / classes)
        errors = (everybody + _PSEUDO_ERRORS) * (1 - np.eye(classes))
        errors /= errors.sum(axis=0)
        self._chances = np.where(self._is_right, skill, (1 - skill) * errors[self._picks])
        self._beliefs, self._counts, self._totals = cautious, counts, self._of_voter @ counts

    def _counted(self, beliefs: np.ndarray) -> np.ndarray:
        """Each pick's rows in each class. A set is shared out by how likely each pick is."""
        mass = self._votes.tally.T @ beliefs
        return self._chances * (self._of_ballot.T @ (mass / (self._of_ballot @ self._chances)))

    def _edges(self, counts: np.ndarray) -> np.ndarray:
        """How far each voter's skill is above everybody's, in log-odds."""
        everybody = self._of_pick @ counts
        sizes, usual = everybody.sum(axis=0) + _PSEUDO_ROWS, _recalls(everybody).mean()
        # Classes count alike, or always naming the largest would pass for skill.
        weighed = counts * sizes.mean() / sizes
        right, cast = (self._of_voter @ x for x in (weighed[self._is_right], weighed.sum(axis=1)))
        extra = _pseudo_votes(right, cast)
        skills = (right + extra * usual) / (cast + extra)
        return special.logit(skills) - special.logit(usual)

    def log_likelihood(self, pull: float = np.inf) -> np.ndarray:
        """(n, q) of each row's votes under each class.

        Args:
            pull: So many pseudo-votes hold each voter's confusion matrix to their skill. The matrix
                is counted without the vote in question, which would otherwise vouch for itself.
        """
        tally, by_skill = self._votes.tally, self._of_ballot @ self._chances
        if pull == np.inf:
            return tally @ np.log(by_skill)
        cast = tally.tocoo()
        own = cast.data[:, None] * self._beliefs[cast.row]
        alike = (self._of_ballot @ self._counts + pull * by_skill)[cast.col] - own
        chances = alike / (self._totals[self._votes.voters[cast.col]] + pull - own)
        of_row = sparse.csr_array(
            (cast.data, (cast.row, range(cast.nnz))), (cast.shape[0], cast.nnz)
        )
        return of_row @ np.log(chances.clip(min=1e-12))


class Triggers:
    """Voters with one answer. Each fires at one rate on its classes, and at a lower one elsewhere.

    So its silence counts against the classes that it names.

    Args:
        is_witnessed: For each row, whether it was checked, or has a vote of the `Choosers`.
    """

    def __init__(self, votes: Votes, is_witnessed: np.ndarray) -> None:
        self._tally, self._answers = votes.tally, votes.answers
        self._firings = votes.tally.sum(axis=0)
        # The features and the other rules may agree with a rule just because they read its keyword.
        self._pseudo_votes = _PSEUDO_VOTES + votes.tally.T @ ~is_witnessed
        self._odds = FIRST_SKILL / (1 - FIRST_SKILL) * (votes.answers.shape[1] - 1)
        self.log_likelihood = self._tally @ (np.log(self._odds) * self._answers)

    def learn(self, beliefs: np.ndarray) -> None:
        """One step of EM, with each rule's precision pulled to that of the first skill."""
        named = (self._answers @ beliefs.mean(axis=0)).clip(1e-6, 1 - 1e-6)
        assumed = named * self._odds / (named * self._odds + 1 - named)
        right = ((self._tally.T @ beliefs) * self._answers).sum(axis=1)
        precision = (right + self._pseudo_votes * assumed) / (self._firings + self._pseudo_votes)
        coverage = (self._firings / len(beliefs)).clip(max=_MOST_FIRING)
        rightly = (coverage * precision / named).clip(coverage, _MOST_FIRING)
        wrongly = ((coverage - rightly * named) / (1 - named)).clip(min=1e-9)
        rates = np.where(self._answers, rightly[:, None], wrongly[:, None])
        silent = np.log1p(-rates)
        self.log_likelihood = self._tally @ (np.log(rates) - silent) + silent.sum(axis=0)


def _pseudo_votes(right: np.ndarray, cast: np.ndarray) -> float:
    """They are many if the voters differ little more than chance would have it."""
    usual = (right.sum() + FIRST_SKILL) / (cast.sum() + 1)
    chi_square = ((right - usual * cast) ** 2 / (cast + 1e-9)).sum() / (usual * (1 - usual))
    spread = (chi_square - (cast > 0).sum() + 1) / (cast.sum() + 1)
    return 1 / np.clip(spread, 1 / _MOST_PSEUDO_VOTES, 1 / _PSEUDO_VOTES)


def _recalls(confusions: np.ndarray) -> np.ndarray:
    """Each class's. If only rarity explained that one is seldom named, a hard one would vanish."""
    usual = (confusions.trace() + FIRST_SKILL) / (confusions.sum() + 1)
    return (confusions.diagonal() + _PSEUDO_ROWS * usual) / (confusions.sum(axis=0) + _PSEUDO_ROWS)


def _links(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
