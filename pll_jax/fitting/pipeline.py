"""`fit`: weigh, race, refit, calibrate and assess. The command and the estimators call it."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax import _checks
from pll_jax._defaults import DEFAULT_ACCEPTED_RATE, DEFAULT_METHOD
from pll_jax.data.dataset import Dataset
from pll_jax.data.splits import Split
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome
from pll_jax.errors import InputError, Option, advice
from pll_jax.fitting import fine_tuning
from pll_jax.fitting.calibration import Calibration, calibration_of, twins_in
from pll_jax.fitting.changes import changes_since
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.confidence import confident_beliefs, reconsidered
from pll_jax.fitting.entries import entries
from pll_jax.fitting.fitted import Fit
from pll_jax.fitting.refit import Earlier, folds_with_new_rows_first
from pll_jax.fitting.search import Found, search
from pll_jax.fitting.selection import Selection
from pll_jax.fitting.sheet import read_checks
from pll_jax.io.content.descriptions import with_name_vectors
from pll_jax.io.loading import load_data
from pll_jax.io.options import ReadOptions
from pll_jax.methods.auto import Auto
from pll_jax.methods.beliefs import evidence_of
from pll_jax.methods.names import Naming, named_only
from pll_jax.reporting.description import warn_of_separation

_ENOUGH_ROWS, _ENOUGH_OF_A_KIND = 2000, 600  # For the figures.
_ROWS_OF_A_REFIT = 150  # To hold out; checked ones, if there are any.


def fit(
    data: Any,
    method: Any = None,
    *,
    like: Any = None,
    descriptions: Any = None,
    fine_tune: bool = False,
    grid: Any = None,
    draws: int | None = None,
    select: Any = "likelihood",
    race: bool = True,
    verified: Any = (),
    use_truth: bool = False,
    accept: float | None = None,
    every_row: bool = False,
    seed: int = 0,
    memory: int | str | None = None,
    progress: Any = None,
) -> Fit:
    """Tune a method on held-out rows, refit it on all, calibrate it, and measure how good it is.

    True labels reach training only with `use_truth`, selection only by a rule that needs them, and
    calibration only from a random sample.

    Args:
        data: A `Dataset`; or a path, a set's name or a frame, for `load_data`.
        method: A name, a `pll_jax.method(...)`, a `LossMethod` or a scikit-learn classifier.
            By default it is "auto".
        like: The path of an earlier model, to compare with. Its reading options are used, and
            unless a `method` is named, its members are trained again without a race.
        descriptions: Words for a text encoder to read in place of the classes' names: a dict, or
            a file with a line for each class.
        fine_tune: Also train the encoder, and keep the result if held-out rows prefer it.
        grid: With `draws`, `select` and `race`, as in `compare`.
        verified: The path of a filled-in sheet from `Fit.review`, or several.
        use_truth: Train on the checked labels too.
        accept: Mark the resolved labels that the random sample shows to be right at this rate.
        every_row: Predict every row out of fold, and not only enough for the figures.
        memory: The budget for each device, such as "4GB".
        progress: As in `compare`.

    >>> pll_jax.fit("leaves.csv", "loo-linear").label_distributions.shape  # (n, q)
    (120, 4)
    """
    rule = Selection.checked(select, None, seed, race=race)
    earlier = None if like is None else Earlier.of(like)
    if method is not None or not earlier:
        named = DEFAULT_METHOD if method is None else method
        settings = entries([named], grid, None, draws, rule.seed)[0].settings
    elif grid:
        raise InputError(*advice("{like} keeps the old settings. For {grid}, name a {method} too."))
    else:
        settings = [earlier.method()]
    rate = accept and _checks.convert("accept", accept, _checks.proper_fraction)
    if not isinstance(data, Dataset):
        data = earlier.read(data, ReadOptions()).dataset if earlier else load_data(data)
    checks = read_checks([verified] if isinstance(verified, str | os.PathLike) else verified, data)
    if rate and not checks.sampled.any():
        raise InputError(
            Option("accept"),
            " needs a checked random sample. Fill in a review sheet, and pass it as ",
            Option("verified"),
            ".",
        )
    if use_truth and not (checks.known.any() or checks.vague):
        raise InputError(
            Option("use_truth"),
            f" needs checked rows, and {data.name} has none. Name their column with ",
            *(Option("truth"), ", or a filled-in review sheet with ", Option("verified"), "."),
        )
    data = with_name_vectors(data, descriptions)
    warn_of_separation(checks.applied_to(data) if use_truth else data)
    driver, rows = Driver(memory=memory, progress=progress), math.inf if every_row else None
    if not earlier:
        return fit_settings(settings, data, rule, driver, rows, checks, use_truth, rate, fine_tune)
    unseen, folds = earlier.unseen(data), []
    fine_tune = fine_tune or (method is None and earlier.layout.is_fine_tuned)
    # Each fold costs as much as the model. But a random sample must calibrate it whole.
    if method is None and not every_row and not checks.sampled.any():
        rows = _ROWS_OF_A_REFIT / (checks.known.mean() or 1)
        folds = folds_with_new_rows_first(data, unseen, rule.seed)
    rows = rows or _enough_rows(data, checks, unseen)
    result = fit_settings(
        settings, data, rule, driver, rows, checks, use_truth, rate, fine_tune, folds
    )
    return dataclasses.replace(result, like=changes_since(earlier, result, unseen))


def fit_settings(
    settings: Sequence[Any],
    data: Dataset,
    rule: Selection,
    driver: Driver,
    held_out_rows: float | None = None,
    checks: Checks | None = None,
    use_truth: bool = False,
    accept: float | None = None,
    fine_tune: bool = False,
    folds: Sequence[Split] = (),
) -> Fit:
    """`fit`, once its arguments are checked. With no `held_out_rows`, nothing is calibrated."""
    data = with_name_vectors(data) if data.name_vectors is None else data
    checks, given = checks or Checks.of(data), data.without_labels()
    rows = _enough_rows(data, checks) if held_out_rows is None else held_out_rows

    def searched(checks: Checks, rows: float) -> tuple[Dataset, Found]:
        told = checks.applied_to(given) if use_truth else given
        if rule.metric.needs_truth:
            told = told.replace(labels=checks.labels)
        return told, search(settings, told, rule, driver, rows, folds)

    column, trial = fine_tuning.column_to_tune(given, settings) if fine_tune else None, None
    told, found = searched(checks, rows)
    encoded, found = fine_tuning.with_plain_head(found, told)
    if column:
        encoded, found, trial = fine_tuning.fine_tuned(
            found, settings[0], told, column, rule, driver, folds
        )
    if encoded is not told:
        kept = ("features", "source", "image_shape", "word_spans", "name_vectors")
        data = data.replace(**{name: getattr(encoded, name) for name in kept})
    failures.warn_of(settings[0].name, found.outcomes, [x for x in found.outcomes if x.member])
    noise, weighing, calibration = found.model.noise, driver.weighings.of(given), Calibration()
    naming = driver.weighings.naming(told) or Naming()
    if rows:
        calibration = calibration_of(
            found.out_of_fold, given, checks, noise, weighing, twins_in(told)
        )
        calibration = calibration._replace(kept=naming.skill)

    def beliefs_of(told: Dataset, found: Found) -> np.ndarray:
        """A method has learnt the weighed votes, and its own would count the features twice."""
        if not told.votes:
            return found.beliefs
        return (
            driver.weighings.of(told).with_opinion(calibration.scoring(found.out_of_fold)).beliefs
        )

    beliefs, acceptance = beliefs_of(told, found), None
    is_open = (data.candidates.sum(axis=1) > 1) | bool(noise or weighing)
    for hidden in _blind_parts((checks.fair | checks.sampled) & is_open & use_truth, told):
        blind = checks.without(hidden)
        beliefs[hidden] = beliefs_of(*searched(blind, rows if weighing else 0))[hidden]
    if rows and noise and not weighing:
        unseen = calibration.scoring(found.out_of_fold)
        beliefs = reconsidered(beliefs, unseen, evidence_of(given.candidates, noise))
    resolved_blind = beliefs.argmax(axis=1)
    if rows:
        beliefs, acceptance = confident_beliefs(
            *(beliefs, found.out_of_fold, given, checks, calibration),
            noise=noise,
            weighing=weighing,
            used_truth=use_truth,
            rate=accept or DEFAULT_ACCEPTED_RATE,
        )
    return Fit(
        data,
        checks,
        dataclasses.replace(found.model, calibration=calibration),
        beliefs,
        calibration.evened(calibration.tempering(found.out_of_fold)),
        found.predicted,
        resolved_blind,
        found.chosen,
        acceptance,
        use_truth,
        rule.seed,
        [Outcome(each.finite, refusal=each.refusal) for each in found.outcomes],
        names=naming.verdict,
        named_only=named_only(told) if naming.verdict == "used" else (),
        fine_tuning=trial,
        marks_accepted=bool(accept),
        budget=settings[0].budget if isinstance(settings[0], Auto) else None,
    )


def _enough_rows(data: Dataset, checks: Checks, unseen: np.ndarray | None = None) -> float:
    """So many random rows hold enough of each kind that a figure rests on, or else are all."""
    kinds = [checks.known & ~checks.sampled, checks.sampled, data.candidates.sum(axis=1) == 1]
    kinds += [] if unseen is None else [unseen]
    return max([_ENOUGH_ROWS, *(_ENOUGH_OF_A_KIND / kind.mean() for kind in kinds if kind.any())])


def _blind_parts(judged: np.ndarray, told: Dataset) -> list[np.ndarray]:
    """Masks of the checked rows whose answers one refit does without. Half the exact rows stay.

    A held-out model would not do: it lacks the row and its group, which the unchecked rows'
    labels had the benefit of.
    """
    count = 1 if 2 * judged.sum() <= (told.candidates.sum(axis=1) == 1).sum() else 2
    parts = np.array_split(np.random.default_rng(0).permutation(np.flatnonzero(judged)), count)
    return [np.isin(np.arange(len(judged)), part) for part in parts if part.size]
