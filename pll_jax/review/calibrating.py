"""Calibrating a fit: its model's probabilities, and the confidence of its resolved labels."""

from __future__ import annotations

import dataclasses

import numpy as np

from pll_jax._defaults import DEFAULT_ACCEPTED_RATE
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.engine.evidence import training_rows, weighing_of
from pll_jax.fitted.calibration import Calibration
from pll_jax.fitted.model import Fit
from pll_jax.methods.beliefs import evidence_of, relabelled
from pll_jax.review import confidence
from pll_jax.review.confidence import Acceptance, Witnesses
from pll_jax.review.resolving import with_answers
from pll_jax.review.sampling import Checks, whole_sample
from pll_jax.review.support import supported
from pll_jax.tuning.calibrating import from_checked, from_sets, twins_in


def calibrated(
    fit: Fit,
    held_out: np.ndarray,
    data: Dataset,
    checks: Checks,
    used_truth: bool = False,
    rate: float = DEFAULT_ACCEPTED_RATE,
) -> tuple[Fit, Acceptance | None]:
    """`fit` calibrated by its uncalibrated `held_out` predictions, and by any random sample.

    Args:
        used_truth: Whether training saw the checked labels. `data` then has its sets as they were
            given, and `fit` the `blind_beliefs` of the sample.
        rate: At which the labels that are accepted unseen should be right.
    """
    weighed, noise = training_rows(data), fit.model.noise
    calibration, scored = calibration_for(held_out, data, noise, checks), ~np.isnan(held_out[:, 0])
    evidence = evidence_of(weighed.candidates, noise, weighed.evidence)
    in_doubt = np.count_nonzero(evidence, axis=1) > 1
    told = weighed.candidates
    if used_truth:
        answered = with_answers(weighed, checks.labels)
        told, calibration = answered.candidates, calibration._replace(twins=twins_in(answered))
    model = dataclasses.replace(fit.model, calibration=calibration)

    # The sample must not shape what it is a witness of, so this is by `scoring`.
    unseen, beliefs = calibration.scoring(held_out), fit.label_distributions
    labels, possible, second = beliefs.argmax(axis=1), evidence > 0, relabelled(unseen, evidence)
    if data.votes:  # Their `evidence` has the features in it already.
        second = weighing_of(data)._replace(expected=unseen).beliefs
    second[~scored] = np.nan
    sure = confidence.second_guessed(beliefs, second)
    beliefs = confidence.with_confidence(beliefs, labels, sure, possible)
    beliefs = calibration.evened(supported(beliefs, evidence, weighed.candidates, unseen, told))
    sure = beliefs[np.arange(len(labels)), labels]

    witnessed = checks.sampled & in_doubt
    is_right = (labels == checks.labels)[witnessed]  # Not so in a row that has no answer.
    if witnessed.any():
        sure = confidence.corrected(sure, Witnesses(sure[witnessed], is_right))
    beliefs = confidence.with_confidence(beliefs, labels, sure, possible)

    sure, acceptance = beliefs.max(axis=1), None
    if used_truth:  # Not even a method that doubts the sets may overrule these.
        beliefs[checks.known] = checks.labels[checks.known, None] == np.arange(data.num_classes)
        in_doubt &= ~checks.known
    if witnessed.any():
        witnesses = Witnesses(sure[witnessed], is_right)
        found = confidence.acceptance(rate, sure, in_doubt, witnesses)
        acceptance = found._replace(settled=float(found.accepts(beliefs, checks.labels).mean()))
    return fit._replace(model=model, label_distributions=beliefs), acceptance


def calibration_for(
    held_out: np.ndarray, data: Dataset, noise: float, checks: Checks
) -> Calibration:
    """By the sets, and then by any random sample."""
    calibration = from_sets(held_out, data, noise)
    # Where a set may lack the truth, it vouches for no label and rules out none.
    sure_sets = data.candidates | bool(noise or data.votes)
    rows, labels = whole_sample(checks, sure_sets)
    scored = ~np.isnan(held_out[rows, 0])
    if not scored.any():
        return calibration
    rows, labels = rows[scored], labels[scored, None]
    possible = np.where(labels == UNKNOWN, sure_sets[rows], labels == np.arange(data.num_classes))
    return from_checked(calibration, held_out[rows], possible)
