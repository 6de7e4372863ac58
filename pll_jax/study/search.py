"""`auto`: try a portfolio on the training rows, and average the members that do well."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data import splits
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.splits import Split
from pll_jax.errors import warn
from pll_jax.methods.auto import Auto
from pll_jax.methods.base import Method
from pll_jax.study import failures, metrics, portfolio, selection
from pll_jax.study.driver import Driver
from pll_jax.study.entries import describe
from pll_jax.study.fitted import Fit, Member, Model
from pll_jax.study.runs import Outcome, Run, Wanted
from pll_jax.study.selection import Selection, Task

_MOST_MEMBERS = 5
_PATIENCE = 2.0  # In standard errors: a member this far behind the best has 0.6 of its weight.
_LEAST_WEIGHT = 0.1  # Relative to the best member's.
_SHOWN_SETTINGS = ("model", "scaling", "kernel", "gamma")


class _Trial(NamedTuple):
    """A setting fitted on all the rows, with its predictions of rows that it had not seen."""

    member: Member
    label_distributions: np.ndarray
    held_out: np.ndarray  # (n, q); zeros in the rows that no fold held out.


def planned_runs(auto: Auto, data: Dataset, rule: Selection, seed: int) -> list[list[Run]]:
    """For each setting of the portfolio, its fit on all of `data` and then those on folds."""
    everything = splits.whole(len(data))
    folds = selection.inner_splits(Task(data, everything, seed), rule)
    alone = Split(everything.train, everything.train)
    # With a row to predict, the full fit shares its compiled program with the folds.
    full = Split(everything.train, everything.train[:1])

    def splits_of(setting: Method) -> list[Split]:
        return [alone] if setting.leaves_one_out and data.groups is None else [full, *folds]

    size = portfolio.Size(len(data), data.num_features, data.num_classes)
    settings = portfolio.portfolio(size, auto.budget, lambda setting: len(splits_of(setting)))
    return [
        [Run(setting, data, split, seed) for split in splits_of(setting)] for setting in settings
    ]


def search(
    auto: Auto, data: Dataset, rule: Selection, seed: int, driver: Driver
) -> tuple[Fit | None, list[Outcome]]:
    """The ensemble for all of `data`, or None if every setting failed; and every outcome."""
    data = data._with(labels=np.full(len(data), UNKNOWN))
    planned = planned_runs(auto, data, rule, seed)
    wanted = Wanted(disambiguation=True, predictions=True, model=True)
    outcomes = driver.execute([run for runs in planned for run in runs], wanted, "auto")

    remaining = iter(outcomes)
    attempts = (_trial(runs, [next(remaining) for _ in runs]) for runs in planned)
    trials = [trial for trial in attempts if trial]
    if not trials:
        return None, outcomes
    if reason := failures.refusal(outcomes):
        warn(f"auto left out a part of its portfolio. {reason}")

    # Members are compared on the rows that all of them predicted.
    rows = np.all([trial.held_out.any(axis=1) for trial in trials], axis=0)
    weights = member_weights([trial.held_out[rows] for trial in trials], data.candidates[rows])
    kept = [(weights[i], trials[i]) for i in np.argsort(-weights, kind="stable") if weights[i]]
    members = tuple(trial.member._replace(weight=float(weight)) for weight, trial in kept)
    distributions = np.sum([weight * trial.label_distributions for weight, trial in kept], axis=0)
    held_out = np.sum([weight * trial.held_out for weight, trial in kept], axis=0)
    complete = all(trial.held_out.any(axis=1).all() for _, trial in kept)
    chosen = [f"{m.weight:.2f} x {describe(m.method, _SHOWN_SETTINGS)}" for m in members]
    fit = Fit(Model(members, data.classes), distributions, chosen, held_out if complete else None)
    return fit, outcomes


def evaluate(run: Run, rule: Selection, driver: Driver) -> Outcome:
    """Search on the run's training rows, and score the ensemble on its test rows."""
    began = time.perf_counter()
    train, test = run.data.subset(run.split.train), run.data.subset(run.split.test)
    fit, trained = search(run.method, train, rule, run.seed, driver)  # type: ignore[arg-type]
    summary = {"runs": len(trained), "failed_runs": sum(not each.finite for each in trained)}
    if fit is None:
        return Outcome(finite=False, refusal=failures.refusal(trained), search=summary)
    scores = metrics.scores(fit.model.predict_proba(test.features), test.candidates, test.labels)
    if not test.candidates.all():
        within = fit.model.predict_proba(test.features, test.candidates).argmax(axis=1)
        scores["accuracy_with_candidates"] = metrics.accuracy(within, test.labels)
    labels = fit.label_distributions.argmax(axis=1)
    scores["disambiguation_accuracy"] = metrics.accuracy(labels, train.labels)
    # With a refusal on record, a result folder does not take this for the final word.
    return Outcome(
        finite=True,
        metrics=scores,
        seconds=time.perf_counter() - began,
        refusal=failures.refusal(trained),
        search=summary | {"members": fit.chosen},
    )


def _trial(runs: list[Run], outcomes: list[Outcome]) -> _Trial | None:
    """None if any of a setting's runs failed."""
    member, distributions = outcomes[0].member, outcomes[0].label_distributions
    if member is None or distributions is None or not all(each.finite for each in outcomes):
        return None
    held_out = np.zeros(distributions.shape, np.float32)
    for run, outcome in zip(runs, outcomes, strict=True):
        if run is not runs[0] or run.leaves_one_out:
            held_out[run.split.test] = outcome.held_out
    return _Trial(member, distributions, held_out)


def member_weights(held_out: Sequence[np.ndarray], candidates: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, from each member's (m, q) held-out probabilities and the sets.

    Members are ranked by covering rate, because across families the likelihood rewards a model
    for learning which labels occur together. A member's weight falls with the number of standard
    errors that it is behind the best, so a clear winner stands alone and a tie is averaged.
    """
    if not len(candidates):
        return np.eye(len(held_out))[0]
    predicted = np.stack([probabilities.argmax(axis=1) for probabilities in held_out])
    covered = candidates[np.arange(len(candidates)), predicted].astype(float)
    order = np.argsort(-covered.mean(axis=1), kind="stable")
    shortfall = covered[order[0]] - covered
    errors = np.maximum(shortfall.std(axis=1) / np.sqrt(len(candidates)), 1e-9)
    weights = np.exp(-0.5 * (shortfall.mean(axis=1) / errors / _PATIENCE) ** 2)
    weights[order[_MOST_MEMBERS:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()
