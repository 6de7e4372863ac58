"""Fitting one model to all of a data set."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data import splits
from pll_jax.data.dataset import Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.evidence import weighing_of
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.fitted.model import Fit
from pll_jax.tuning import grids, selection
from pll_jax.tuning.calibrating import ENOUGH_ROWS
from pll_jax.tuning.entries import describe
from pll_jax.tuning.held_out import held_out_probabilities
from pll_jax.tuning.selection import Selection, Task


def fit(settings: Sequence[Any], data: Dataset, rule: Selection, driver: Driver) -> Fit:
    """Choose among one method's `settings` on held-out rows, and refit the best on all rows.

    With one setting, nothing is held out until `Fit.held_out` is called. `rule.seed` also seeds
    the training.
    """
    name, task = settings[0].name, Task(data, splits.whole(len(data)), rule.seed)
    wanted = Wanted(disambiguation=True, model=True)
    tuned = selection.tune(driver, settings, [task], rule, wanted, name)
    (winner,), (outcome,) = tuned.winners, tuned.outcomes
    if winner is None or outcome.fit is None:
        raise failures.total_failure(name, tuned.trained)
    failures.warn_of(name, tuned.trained, final=[outcome])
    found = outcome.fit
    if data.votes:  # The method has learnt these. Its own would count the features twice.
        found = found._replace(label_distributions=_voted_beliefs(found, data))
    if found.held_out and len(settings) == 1:
        return found  # It made a choice of its own, and knows how to allow for it.

    def best(probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        judges = splits.Split(task.split.train, rows)
        first = np.argmax([rule.merit(each, data, judges) or 0 for each in probabilities])
        return np.eye(len(probabilities))[first]

    kept: dict[Any, Outcome] = {}

    def held_out(least_rows: float = math.inf, **options: Any) -> np.ndarray:
        units = independent_units(data)
        folds = splits.at_most_folds(task.split, selection.INNER_FOLDS, rule.seed, units)
        runs = [Run(winner, data, fold, rule.seed) for fold in folds]
        shape = data.candidates.shape
        return held_out_probabilities(
            [(1, runs)], tuned.contest, best, units, driver, shape, least_rows, kept=kept, **options
        )

    differing = grids.differences([setting.plain_settings for setting in settings])
    return found._replace(chosen=(describe(winner, differing),), held_out=held_out)


def _voted_beliefs(found: Fit, data: Dataset) -> np.ndarray:
    """The weighing's, with the opinion of a model that has held rows out anyway."""
    weighing = weighing_of(data)
    if found.held_out:
        unseen = found.held_out(ENOUGH_ROWS, chooses_afresh=False)
        weighing = weighing.with_opinion(found.model.calibration.scoring(unseen))
    return weighing.beliefs
