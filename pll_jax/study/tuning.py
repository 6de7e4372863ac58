"""Choosing a setting inside each training split, and refitting the winner on all of it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data import splits
from pll_jax.data.dataset import Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.data.splits import Split
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.engine.scoring import scored
from pll_jax.errors import InputError
from pll_jax.fitting import search
from pll_jax.fitting.calibration import ENOUGH_ROWS
from pll_jax.fitting.pipeline import fit_settings
from pll_jax.fitting.race import FULL, Race, run_together
from pll_jax.fitting.selection import (
    INNER_FOLDS,
    JUDGED_ROWS,
    Selection,
    behind_the_best,
    folds_for,
)
from pll_jax.methods.auto import Auto


class Task(NamedTuple):
    """One model to deliver: trained on `split.train`, scored on `split.test`."""

    data: Dataset
    split: Split
    seed: int


class Tuned(NamedTuple):
    winners: list[Any]  # For each task its setting; None where every one failed.
    outcomes: list[Outcome]  # For each task, of the refitted winner.
    trained: list[Outcome]  # Of every run, those for selection included.


def count_runs(settings: Sequence[Any], tasks: Sequence[Task], rule: Selection) -> int:
    """The most models that `tune` trains if none fails. A race may need fewer."""
    if isinstance(settings[0], Auto):
        return len(tasks) * search.count_runs(settings, tasks[0].data)
    return sum(1 + len(settings) * len(_inner_splits(settings, task, rule)) for task in tasks)


def tune(
    driver: Driver,
    settings: Sequence[Any],
    tasks: Sequence[Task],
    rule: Selection,
    wanted: Wanted,
    title: str,
) -> Tuned:
    """For each task, rank `settings` on its training rows and refit the best on all of them."""
    if isinstance(settings[0], Auto):
        named = (
            settings[0]._replace(name=" or ".join(map(repr, settings))) if settings[1:] else None
        )
        runs = [Run(named or settings[0], *task) for task in tasks]
        outcome_of = functools.partial(_outcome_of_auto, settings, driver, wanted)
        outcomes = driver.remembered(runs, wanted, outcome_of)
        return Tuned(
            [settings[0] if each.finite else None for each in outcomes], outcomes, outcomes
        )
    races = []
    for task in tasks:
        inner = _inner_splits(settings, task, rule)
        entrants = [
            [Run(x, task.data, s, task.seed) for s in (*inner, task.split)] for x in settings
        ]
        judge = rule.judge(functools.partial(_behind, rule))
        races.append(Race(entrants, rule.stages(inner), judge))
    on_folds = Wanted(curves=_chooses_epoch(settings[0], rule), predictions=rule.keeps_predictions)
    run_together(driver, races, on_folds, wanted, title)
    best = [next(iter(race.winners), None) for race in races]
    return Tuned(
        [
            None if i is None else race.runs[i][FULL].method
            for race, i in zip(races, best, strict=True)
        ],
        [race.outcomes.get((i, FULL), Outcome(False)) for race, i in zip(races, best, strict=True)],  # type: ignore[arg-type]
        [outcome for race in races for outcome in race.outcomes.values()],
    )


def _outcome_of_auto(settings: Sequence[Any], driver: Driver, wanted: Wanted, run: Run) -> Outcome:
    rows = run.data.subset(run.split.train).without_labels()
    try:
        fit = fit_settings(settings, rows, Selection(seed=run.seed), driver, ENOUGH_ROWS)
    except InputError as error:
        return Outcome(finite=False, refusal=str(error))
    effort = {"runs": len(fit.outcomes), "failed_runs": sum(not x.finite for x in fit.outcomes)}
    return dataclasses.replace(
        scored(run, wanted, fit.model.predict_proba, fit.label_distributions),
        search=effort | {"members": list(fit.chosen), "noise": fit.model.noise},
        # With one on record, a result folder does not take this as final.
        refusal=failures.refusal(fit.outcomes),
    )


def _inner_splits(settings: Sequence[Any], task: Task, rule: Selection) -> list[Split]:
    """The splits of a task's training rows that its settings are ranked on."""
    if len(settings) == 1 and not _chooses_epoch(settings[0], rule):
        return []
    if rule.validation_rows:
        own = len(task.data) + np.arange(-rule.validation_rows, 0)
        rule.require_labels(task.data, own, "validation")
        return [Split(task.split.train, own, (*task.split.path, 0))]
    rule.require_labels(task.data, task.split.train, "training")
    units = independent_units(task.data)
    folds = splits.at_most_folds(task.split, INNER_FOLDS, rule.seed, units)
    if folds and rule.validation is not None:
        return splits.holdouts(task.split, 1, rule.validation, rule.seed, units)
    return folds[: folds_for(JUDGED_ROWS, folds)]


def _chooses_epoch(setting: Any, rule: Selection) -> bool:
    return rule.chooses_epoch and "stop_after" in setting.settings


def _behind(rule: Selection, race: Race, running: list[int], folds: int) -> np.ndarray:
    """By the scores that runs record, so that a result folder need hold no probabilities.

    Where the epoch is chosen too, each entrant's refit is made to stop at its best.
    """
    name, merits = rule.metric.name, []
    for entrant in running:
        runs = race.runs[entrant]
        outcomes: list[Any] = [race.outcomes[entrant, fold] for fold in range(folds)]
        curves = [each.history[name] for each in outcomes if name in each.history]
        scores: list[Any] = [
            rule.merit(each.held_out, run.data, run.split)
            if rule.metric.function
            else each.metrics[name]
            for run, each in zip(runs, outcomes, strict=False)
        ]
        if curves and _chooses_epoch(runs[FULL].method, rule):
            means = np.mean(curves, axis=0)
            epochs = len(means) - int(means[::-1].argmax())  # The last of equals.
            runs[FULL] = runs[FULL]._replace(method=runs[0].method.with_settings(stop_after=epochs))
            scores = [means.max()]
        merits.append(float(np.mean([each for each in scores if each is not None] or [0])))
    return behind_the_best(merits)
