"""Telling labelling rules from people, by their votes."""

import re

import numpy as np

from pll_jax.data.votes import Votes

_NARROW = 0.7  # Of the variety that a person's answers would have.
_MOSTLY, _MANY_VOTES = 0.9, 30
_RULE_NAME = re.compile(r"(rule|lf)(?![a-z])", re.I)
_BY_CHANCE = 1e-3


def are_rules(votes: Votes) -> np.ndarray:
    """Whose agreement with the resolved labels proves nothing.

    A classifier that reads a rule's keyword agrees with the rule, right or not, and rules err
    together. A rule shows by giving fewer different answers than a person would in so many votes.
    """
    cast = votes.tally.sum(axis=0)
    counts = np.bincount(votes.voters, cast, len(votes.names))
    popularity = cast @ (votes.answers / votes.answers.sum(axis=1, keepdims=True))
    popularity /= popularity.sum() or 1
    # Both count the answers beyond the first, so a single vote tells nothing.
    expected = ((1 - (1 - popularity) ** counts[:, None]).sum(axis=1) - 1).clip(min=0)
    variety = (np.bincount(votes.voters, cast > 0, len(counts)) - 1).clip(min=0)
    is_named = np.array([bool(_RULE_NAME.match(name)) for name in votes.names])
    if variety.sum() < _NARROW * expected.sum() - 1e-6:
        return np.ones(len(counts), bool)

    # In a crowd, somebody with one answer for everything is judged by the others like anyone.
    is_narrow = (variety < _NARROW * expected) & (counts >= _MANY_VOTES)
    by_people = votes.tally @ ~(is_narrow | is_named)[votes.voters] > 0
    witnessed = np.bincount(votes.voters, votes.tally.T @ by_people, len(counts))
    return is_named | (is_narrow & (witnessed < _MOSTLY * counts))


def have_one_answer(votes: Votes) -> np.ndarray:
    """Which voters always say the same, so that all they know is in when they speak.

    A person with few votes may do so by chance, and is not counted.
    """
    cast = votes.tally.sum(axis=0)
    _, answers = np.unique(np.packbits(votes.answers, 1), axis=0, return_inverse=True)
    popularity = np.bincount(answers, cast)[answers] / max(cast.sum(), 1)
    variety, beyond_chance = (
        np.bincount(votes.voters, each, len(votes.names))
        for each in (cast > 0, popularity**cast < _BY_CHANCE)
    )
    return (variety == 1) & (beyond_chance == 1)
