"""Weighing votes. It starts from majority vote, and leaves it only as far as the votes bear out."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import is_sparse
from pll_jax.data.masks import distinct_columns, uniform_on
from pll_jax.data.rules import are_rules, have_one_answer
from pll_jax.data.votes import Votes
from pll_jax.methods.beliefs import relabelled
from pll_jax.methods.kernel.probe import Probe, compared_rows
from pll_jax.methods.names import read_names
from pll_jax.methods.temperature import likeliest_sharpness, log_likelihoods
from pll_jax.methods.votes.skills import FIRST_SKILL, Choosers, Triggers

_ROUNDS, _MATCHING_STEPS = 12, 3
_CLEAR = 1.0  # In standard errors of the gain in likelihood.
_LEAST_GAIN = 1.5  # In log-likelihood, for the features to count. Noise gains more once in 24.
_MAJORITY_SAY = 2 / 3  # In the beliefs that voters' confusions are counted by.
_PULLS = (30.0, 10.0)  # On a voter's confusions; see `Choosers.log_likelihood`.
_MOST_PROBED_ROWS = 3500
_KERNEL, _KERNEL_FOR_WORDS = (1.0, 0.5), (0.1, 0.2)  # Gamma and ridge. The second is near linear.
_HEDGE = 0.5
_PLAUSIBLE = 0.1  # A class's belief, over the likeliest's.


class Weighing(NamedTuple):
    """Two independent (n, q) accounts of each row."""

    likelihood: np.ndarray  # Of its votes under each class, with 1 for the likeliest.
    expected: np.ndarray  # The classes' probabilities by their sizes, its features and other rows.
    doubt: float = 0.0  # The chance that both mislead together, as a rule's keyword can.

    @property
    def beliefs(self) -> np.ndarray:
        trusting = relabelled(self.expected, self.likelihood)
        doubting = uniform_on(self.likelihood > 0)
        return ((1 - self.doubt) * trusting + self.doubt * doubting).astype(np.float32)

    def with_opinion(self, unseen: np.ndarray) -> Weighing:
        """With a model's held-out probabilities, or NaN, as far as they explain the votes."""
        other = np.where(np.isnan(unseen), self.expected, unseen)
        first, second = ((each * self.likelihood).sum(axis=1) for each in (self.expected, other))
        share = optimize.minimize_scalar(
            lambda share: -np.log(first + share * (second - first) + 1e-12).sum(), bounds=(0, 1)
        ).x
        return self._replace(expected=self.expected + share * (other - self.expected))

    def for_training(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A method's evidence, and the mask for a method that cannot use weights.

        The evidence keeps some of the votes' plain `shares`, since beliefs are too sure at times.
        """
        beliefs = relabelled(self.expected, self.likelihood)
        hedged = beliefs + _HEDGE * shares * (self.likelihood > 0)
        evidence = (hedged / hedged.max(axis=1, keepdims=True)).astype(np.float32)
        return evidence, beliefs >= _PLAUSIBLE * beliefs.max(axis=1, keepdims=True)


def weigh(data: Dataset) -> Weighing:
    """The weighing with one skill for each voter, unless a richer one explains more."""
    votes, named = data.votes, read_names(data).logits + np.zeros(data.candidates.shape)
    assert votes is not None
    # Classes that nothing tells apart are weighed as one, or each would get a part of its support.
    given = votes.answers[votes.tally.sum(axis=0) > 0]  # A split also lists other rows' ballots.
    kept, places = distinct_columns(np.vstack([given, votes.ruled_out, named]))
    if len(kept) == 1:
        return Weighing(np.ones(named.shape), np.full(named.shape, 1 / len(places)))
    crowd = _Crowd(data, votes.of_classes(kept), named[:, kept])
    best, best_fits = crowd.learnt(np.inf)
    for pull in _PULLS if crowd.has_choosers else ():
        richer, fits = crowd.learnt(pull)
        gains = fits - best_fits
        if gains.sum() > _CLEAR * gains.std() * np.sqrt(len(gains)):
            best, best_fits = richer, fits
    cast = votes.tally.sum(axis=0)
    by_rules = cast[are_rules(votes)[votes.voters]].sum() / max(cast.sum(), 1)
    likelihood, expected, _ = best()
    shared = (expected / np.bincount(places))[:, places]
    return Weighing(likelihood[:, places], shared, float((1 - FIRST_SKILL) * by_rules))


class _Crowd:
    """What all weighings of one set of votes share."""

    def __init__(self, data: Dataset, votes: Votes, named: np.ndarray) -> None:
        is_cast, is_trigger = votes.tally.sum(axis=0) > 0, have_one_answer(votes)[votes.voters]
        self._chosen = votes.of_ballots(is_cast & ~is_trigger)
        self._fired = votes.of_ballots(is_cast & is_trigger)
        self.has_choosers = bool(len(self._chosen.voters))
        is_checked = votes.ruled_out.any(axis=1)
        self._log_checks = np.where(votes.ruled_out, -np.inf, 0)
        self._is_witnessed = is_checked | (self._chosen.tally.sum(axis=1) > 0)
        is_voted = is_checked | (votes.tally.sum(axis=1) > 0)
        # A row that nobody was asked about teaches nothing, but one on which rules are silent does.
        self._teaches = is_voted | bool(len(self._fired.voters)) | (not is_voted.any())
        self._features = _Features(data, is_voted, self._teaches)
        probed, choosers = self._features.probed, Choosers(self._chosen)
        said = self._log_checks + choosers.log_likelihood()
        said = said + Triggers(self._fired, self._is_witnessed).log_likelihood
        self._majority = first = special.softmax(said + named, axis=1)
        # Asked before the rounds, in which useless features would learn to echo a row's own votes.
        outputs = self._features.held_out(first)
        self._are_telling = _tell(outputs[probed], first[self._teaches], said[probed])

    def learnt(self, pull: float) -> tuple[Callable[[], Weighing], np.ndarray]:
        """EM over the voters, the classes' sizes and how much the features count.

        First comes a function that gives the weighing of all rows. Second comes each probed row's
        log-likelihood, by voters and features that were learnt without it.
        """
        choosers, triggers = Choosers(self._chosen), Triggers(self._fired, self._is_witnessed)
        features, probed, teaches = self._features, self._features.probed, self._teaches
        beliefs = self._majority
        log_prior, sharpness = np.zeros(beliefs.shape[1]), 0.0
        for _ in range(_ROUNDS):
            # Judged by their own verdict alone, voters who share a bias would vouch for each other.
            choosers.learn(beliefs, beliefs + _MAJORITY_SAY * (self._majority - beliefs))
            triggers.learn(beliefs)
            said = self._log_checks + choosers.log_likelihood(pull) + triggers.log_likelihood
            outputs = features.held_out(beliefs)
            log_prior = _matched(log_prior, sharpness * outputs[teaches], beliefs[teaches])
            if self._are_telling:
                sharpness = likeliest_sharpness(log_prior, outputs[probed], said[probed])
            beliefs = special.softmax(log_prior + sharpness * outputs + said, axis=1)

        def of_all_rows() -> Weighing:
            expected = special.softmax(log_prior + sharpness * features.everywhere(beliefs), axis=1)
            return Weighing(np.exp(said - said.max(axis=1, keepdims=True)), expected)

        logits = log_prior + sharpness * features.held_out(beliefs)
        return of_all_rows, log_likelihoods(logits[probed], said[probed])


class _Features:
    """What a row's features say of it, by a regression on other rows' beliefs.

    The beliefs are centred, so the outputs hold no word on the classes' sizes. Silent rows are
    centred apart: a class that they were given for want of votes must not spread to look-alikes.
    """

    def __init__(self, data: Dataset, is_voted: np.ndarray, teaches: np.ndarray) -> None:
        kinds = [np.flatnonzero(teaches & each) for each in (is_voted, ~is_voted)]
        places = np.full(len(data), np.inf)
        for rows in kinds:  # The two kinds take turns, so that a rare one is in the sample.
            places[rows] = np.random.default_rng(0).permutation(len(rows))
        self.probed = np.sort(np.argsort(places)[: min(teaches.sum(), _MOST_PROBED_ROWS)])
        self._rows, self._is_voted = compared_rows(data), is_voted[self.probed]
        kernel = _KERNEL_FOR_WORDS if is_sparse(self._rows) else _KERNEL
        self._probe = Probe(self._rows[self.probed], *kernel)

    def held_out(self, beliefs: np.ndarray) -> np.ndarray:
        """(n, q) outputs for the `probed` rows, and zeros for the others."""
        outputs = np.zeros(beliefs.shape)
        outputs[self.probed] = self._probe.held_out(self._targets(beliefs))
        return outputs

    def everywhere(self, beliefs: np.ndarray) -> np.ndarray:
        outputs, others = self.held_out(beliefs), np.setdiff1d(range(len(beliefs)), self.probed)
        outputs[others] = self._probe.outputs(self._targets(beliefs), self._rows[others])
        return outputs

    def _targets(self, beliefs: np.ndarray) -> np.ndarray:
        targets = beliefs[self.probed]
        for kind in np.unique(self._is_voted):
            targets[self._is_voted == kind] -= targets[self._is_voted == kind].mean(axis=0)
        return targets


def _tell(outputs: np.ndarray, beliefs: np.ndarray, said: np.ndarray) -> bool:
    """Whether held-out `outputs` explain what was `said` better than the classes' sizes do."""
    log_prior = np.log(beliefs.mean(axis=0, keepdims=True) + 1e-9)
    logits = log_prior + likeliest_sharpness(log_prior, outputs, said) * outputs
    return (log_likelihoods(logits, said) - log_likelihoods(log_prior, said)).sum() > _LEAST_GAIN


def _matched(log_prior: np.ndarray, logits: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """The prior with which `logits` expect each class as often as it is believed.

    The plain sizes would count twice, since a regression favours large classes by itself. A class
    would then swallow its smaller neighbour, a little more in each round.
    """
    for _ in range(_MATCHING_STEPS):
        expected = special.softmax(log_prior + logits, axis=1)
        log_prior = log_prior + np.log((1 + beliefs.sum(axis=0)) / (1 + expected.sum(axis=0)))
    return log_prior
