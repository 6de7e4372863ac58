"""Fitting a model to a user's data, and measuring how far it can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax._defaults import DEFAULT_ACCEPTED_RATE
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.duplicates import count_repeats
from pll_jax.engine.driver import Driver
from pll_jax.errors import InputError
from pll_jax.fitted.calibration import Tempering
from pll_jax.fitted.model import Fit
from pll_jax.review.calibrating import calibrated, calibration_for
from pll_jax.review.confidence import Acceptance
from pll_jax.review.figures import Figure, Share
from pll_jax.review.resolving import blind_beliefs, with_answers
from pll_jax.review.sampling import Checks
from pll_jax.review.voters import Voter, described
from pll_jax.tuning import fitting
from pll_jax.tuning.selection import Selection

_ENOUGH_ROWS, _ENOUGH_OF_A_KIND = 2000, 600
# Folds share their training rows, and have fewer than the final model. So their mean misses its
# accuracy by more than independent rows would: about 1.2 times as much, and this is the square.
_FOLDS_SPREAD = 1.44


class Accuracies(NamedTuple):
    """Of some checked rows."""

    from_features: Figure  # Held out.
    within_sets: Figure  # Of the ambiguous ones, as resolved without their own answers.


class Trust(NamedTuple):
    """A `Figure` of no rows means that nothing supports the figure."""

    covering: Figure
    one_candidate: Figure
    agreement: Figure  # In its place if there are votes: a unanimous vote is no true label.
    checked: Accuracies  # Rows that came with a true label.
    sampled: Accuracies  # The random samples of reviews.
    test: Figure  # The data's own test split.
    doubtful_rows: int  # Checked, but left out of the figures.
    unanswered_rows: int  # Of the random samples. They count as wrong.
    never_chosen: list[int]  # Classes that are candidates, but that no row is given.
    used_truth: bool
    repeated_rows: int  # Whose features an earlier row has too.
    doubts_sets: bool = False  # Whether a set may lack the truth, as with votes or `noise`.
    voters: tuple[Voter, ...] = ()  # The least reliable first.
    acceptance: Acceptance | None = None  # If there is a random sample.
    # Calibrates the held-out probabilities. Rows have had a say in it, so no accuracy rests on it.
    tempering: Tempering = Tempering()


class Assessed(NamedTuple):
    fit: Fit
    held_out: np.ndarray  # (n, q) uncalibrated probabilities; NaN where every model saw the row.
    trust: Trust


def fit_and_assess(
    settings: Sequence[Any],
    data: Dataset,
    checks: Checks,
    rule: Selection,
    driver: Driver,
    *,
    use_truth: bool = False,
    every_row: bool = True,
    accept: float = DEFAULT_ACCEPTED_RATE,
) -> Assessed:
    """`fitting.fit`, then cross-validation of what it chose, of `every_row` or of enough.

    True labels reach training only with `use_truth`, selection only by the rule "accuracy", and
    calibration only from a random sample.
    """
    as_given = data._without_labels()

    def trained(labels: np.ndarray) -> Fit:
        training = with_answers(as_given, labels) if use_truth else as_given
        if rule.metric.needs_truth:
            training = training._with(labels=labels)
        return fitting.fit(settings, training, rule, driver)

    sets = narrowed(data, checks) if use_truth else data.candidates
    fit = trained(checks.labels)
    assert fit.held_out is not None
    rows = math.inf if every_row else _enough_rows(data, checks)
    held_out, like_final = fit.held_out(rows), fit.held_out(rows, chooses_afresh=False)
    if use_truth:
        judged = checks.fair & ((data.candidates.sum(axis=1) > 1) | _doubts_sets(fit, data))
        exact = int((sets.sum(axis=1) == 1).sum())
        blind = blind_beliefs(fit, trained, checks.labels, judged, exact)
        fit = fit._replace(label_distributions=blind)
    resolved = fit.label_distributions.argmax(axis=1)
    fit, acceptance = calibrated(fit, like_final, as_given, checks, use_truth, accept)
    tempering = calibration_for(held_out, as_given, fit.model.noise, checks).tempering
    trust = assess(fit, held_out, resolved, data, checks, use_truth)
    return Assessed(fit, held_out, trust._replace(acceptance=acceptance, tempering=tempering))


def _enough_rows(data: Dataset, checks: Checks) -> float:
    """So many random rows hold enough of each kind that a figure rests on, or else are all."""
    kinds = (checks.known & ~checks.sampled, checks.sampled, data.candidates.sum(axis=1) == 1)
    return max([_ENOUGH_ROWS, *(_ENOUGH_OF_A_KIND / kind.mean() for kind in kinds if kind.any())])


def assess(
    fit: Fit,
    held_out: np.ndarray,
    resolved: np.ndarray,
    data: Dataset,
    checks: Checks,
    used_truth: bool,
) -> Trust:
    """Score held-out probabilities against the sets as given, and against the checked labels.

    Args:
        resolved: Each row's label, as training gave it without the row's own answer.
    """
    sets, sizes = data.candidates, data.candidates.sum(axis=1)
    scored, predicted = ~np.isnan(held_out[:, 0]), held_out.argmax(axis=1)
    labels, truth = fit.label_distributions.argmax(axis=1), _as_mask(checks.labels, data)
    doubts_sets = _doubts_sets(fit, data)

    def unseen(right: np.ndarray, rows: np.ndarray) -> Figure:
        return Figure.of(predicted, right, True, rows & scored, data.groups, _FOLDS_SPREAD)

    def accuracies(rows: np.ndarray) -> Accuracies:
        ambiguous = rows & ((sizes > 1) | doubts_sets)
        return Accuracies(
            unseen(truth, rows), Figure.of(resolved, truth, sets, ambiguous, data.groups)
        )

    named = np.flatnonzero(sets[sizes < data.num_classes].any(axis=0))
    return Trust(
        covering=unseen(sets, sizes < data.num_classes),
        one_candidate=unseen(sets, (sizes == 1) & (data.votes is None)),
        agreement=unseen(sets, (sizes == 1) & (data.votes is not None)),
        checked=accuracies(checks.known & ~checks.sampled & ~checks.doubtful),
        sampled=accuracies(checks.sampled),
        test=_test_accuracy(fit, data.test),
        doubtful_rows=int((checks.doubtful & ~checks.sampled).sum()),
        unanswered_rows=int((checks.sampled & ~checks.known).sum()),
        never_chosen=np.setdiff1d(named, labels).tolist(),
        used_truth=used_truth,
        repeated_rows=count_repeats(data),
        doubts_sets=doubts_sets,
        voters=voters_of(data, fit.label_distributions, checks),
    )


def voters_of(
    data: Dataset, beliefs: np.ndarray, checks: Checks | None = None
) -> tuple[Voter, ...]:
    if data.votes is None:
        return ()
    checks = checks or Checks.of(data)
    return described(data.votes, beliefs, np.where(checks.fair, checks.labels, UNKNOWN))


def _doubts_sets(fit: Fit, data: Dataset) -> bool:
    return bool(data.votes or fit.model.noise)


def narrowed(data: Dataset, checks: Checks) -> np.ndarray:
    """The candidates, with each checked row's set replaced by its true label."""
    if not checks.known.any():
        raise InputError(
            f"--use-truth needs checked rows, and {data.name} has none. Name their column with "
            "--truth, or a filled-in review sheet with --verified."
        )
    return with_answers(data, checks.labels).candidates


def _as_mask(labels: np.ndarray, data: Dataset) -> np.ndarray:
    return labels[:, None] == np.arange(data.num_classes)


def _test_accuracy(fit: Fit, test: Dataset | None) -> Figure:
    if test is None or not test.has_labels:
        return Figure(Share(0, 0), Share(0, 0))
    predicted = fit.model.predict_proba(test.features).argmax(axis=1)
    return Figure.of(
        predicted, _as_mask(test.labels, test), True, test.labels != UNKNOWN, test.groups
    )
