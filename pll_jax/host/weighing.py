"""Weighing votes. It starts from majority vote, and leaves it only as far as the votes bear out."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import is_sparse
from pll_jax.data.masks import uniform_on
from pll_jax.data.rules import are_rules, have_one_answer
from pll_jax.host.probe import Probe, compared_rows
from pll_jax.host.voters import FIRST_SKILL, Choosers, Triggers
from pll_jax.methods.beliefs import relabelled

_ROUNDS = 12
_PULLS = (np.inf, 30.0, 10.0, 3.0)  # On a voter's confusions; see `Choosers.log_likelihood`.
_MOST_PROBED_ROWS = 3500
_KERNEL, _KERNEL_FOR_WORDS = (1.0, 0.5), (0.1, 0.2)  # Gamma and ridge. The second is near linear.
_SHARPEST = 60.0
_PLAUSIBLE = 0.1  # A class's belief, over the likeliest's.


class Weighing(NamedTuple):
    """Two independent (n, q) accounts of each row."""

    likelihood: np.ndarray  # Of its votes under each class, with 1 for the likeliest.
    expected: np.ndarray  # The classes' probabilities by their sizes, its features and other rows.
    doubt: float  # The chance that votes and features mislead together, as a rule's keyword can.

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

    @property
    def for_training(self) -> tuple[np.ndarray, np.ndarray]:
        """A method's evidence, and the mask for a method that cannot use weights."""
        both = self.likelihood * self.expected
        evidence = (both / both.max(axis=1, keepdims=True)).astype(np.float32)
        return evidence, evidence >= _PLAUSIBLE


def weigh(data: Dataset) -> Weighing:
    """EM over the voters, the classes' sizes, and how much the features count."""
    votes = data.votes
    assert votes is not None
    cast, is_trigger = votes.tally.sum(axis=0), have_one_answer(votes)[votes.voters]
    chosen, fired = (votes.of_ballots((cast > 0) & each) for each in (~is_trigger, is_trigger))
    is_checked = votes.certain >= 0
    is_ruled_out = is_checked[:, None] & (votes.certain[:, None] != np.arange(data.num_classes))
    choosers, triggers = Choosers(chosen), Triggers(fired, is_checked | (chosen.tally.sum(1) > 0))
    is_voted = is_checked | (votes.tally.sum(axis=1) > 0)
    # A row that nobody was asked about teaches nothing, but one on which rules are silent does.
    teaches = is_voted | bool(len(fired.voters)) | (not is_voted.any())
    features = _Features(data, is_voted, teaches)

    def log_likelihood(pull: float) -> np.ndarray:
        both = choosers.log_likelihood(pull) + triggers.log_likelihood
        return np.where(is_ruled_out, -np.inf, both)

    said, sharpness = log_likelihood(np.inf), 0.0
    beliefs = special.softmax(said, axis=1)
    for _ in range(_ROUNDS):
        choosers.learn(beliefs)
        triggers.learn(beliefs)
        sizes = 1 + beliefs[teaches].sum(axis=0)
        log_prior, outputs = np.log(sizes / sizes.sum()), features.held_out(beliefs)
        logits = log_prior + sharpness * outputs
        said = max(map(log_likelihood, _PULLS), key=functools.partial(_fit, logits))
        sharpness = _likeliest_sharpness(log_prior, outputs[features.probed], said[features.probed])
        beliefs = special.softmax(log_prior + sharpness * outputs + said, axis=1)
    expected = special.softmax(log_prior + sharpness * features.everywhere(beliefs), axis=1)
    doubt = (1 - FIRST_SKILL) * cast[are_rules(votes)[votes.voters]].sum() / max(cast.sum(), 1)
    return Weighing(np.exp(said - said.max(axis=1, keepdims=True)), expected, float(doubt))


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


def _fit(logits: np.ndarray, said: np.ndarray) -> float:
    """The log-likelihood of all votes, given the classes' `logits`."""
    return np.sum(special.logsumexp(logits + said, 1) - special.logsumexp(logits, 1))


def _likeliest_sharpness(log_prior: np.ndarray, outputs: np.ndarray, said: np.ndarray) -> float:
    """From 0 up, so that features which predict nothing change nothing."""
    return optimize.minimize_scalar(
        lambda sharpness: -_fit(log_prior + sharpness * outputs, said),
        bounds=(0, _SHARPEST),
        options={"xatol": 0.05},
    ).x
