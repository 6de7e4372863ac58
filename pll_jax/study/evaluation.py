"""One row of a comparison: a method tuned and tested on every split, and the summary of it."""

from __future__ import annotations

import collections
import functools
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Wanted
from pll_jax.errors import InputError
from pll_jax.fitting import grids
from pll_jax.fitting.entries import Entry
from pll_jax.fitting.selection import Selection
from pll_jax.metrics import registry
from pll_jax.metrics.registry import Metric
from pll_jax.study.sweep import padded_histories
from pll_jax.study.tuning import Task, tune

METRICS = ("accuracy", "accuracy_with_candidates", "disambiguation_accuracy", "covering_rate")
_UNSHOWN = ("likelihood", "approx_accuracy")  # Curves that serve only to choose the epoch.
_TAKEN = METRICS + tuple(
    "dataset flip method vary label model settings protocol select validation seed seeds "  # noqa: SIM905
    "labelled_rows test_rows test_to_train pairing digests metrics evaluations runs failed_runs "
    "wrong_sets seconds error chosen scores history race against test verdict p_value".split()
)


def further_metrics(given: Iterable[Any]) -> list[Metric]:
    """Those that a study asks for, beyond the usual scores."""
    listed = [registry.metric(each) for each in given]
    listed = [each for each in listed if each.function or each.name not in METRICS]
    for name, times in collections.Counter(each.name for each in listed).items():
        if times > 1 or name.removesuffix("_std") in _TAKEN:
            raise InputError(f"The name {name!r} is taken. Give that metric another.")
    return listed


def evaluate(
    driver: Driver,
    entry: Entry,
    tasks: Sequence[Task],
    rule: Selection,
    wanted: Wanted,
    metrics: Sequence[Metric],
    problem: str,
) -> tuple[dict[str, Any], list[Path | None]]:
    """The measured part of a row, as in docs/results-format.md; and each task's model file."""
    # Training rows are large and may be private, so no model that holds them is kept.
    if getattr(entry.settings[0], "keeps_rows", True):
        wanted = wanted._replace(model_file=False)
    title = f"{problem}, {entry.label}"
    winners, outcomes, trained = tune(driver, entry.settings, tasks, rule, wanted, title)
    usable = [outcome for outcome in outcomes if outcome.finite]
    if any(winners):
        failures.warn_of(entry.label, trained, final=usable)
    scores = {
        metric.name: _by_split(tasks, outcomes, metric)
        for metric in (*map(Metric, METRICS), *metrics)
    }
    summary: dict[str, Any] = {}
    for name, values in scores.items():
        known = [value for value in values if value is not None]
        summary[name] = float(np.mean(known)) if known else None
        summary[f"{name}_std"] = float(np.std(known, ddof=1)) if len(known) > 1 else None
    efforts = [each.search or {"runs": 1, "failed_runs": not each.finite} for each in trained]
    summary |= {
        "metrics": [metric.name for metric in metrics],
        "evaluations": len(usable),
        "runs": sum(effort["runs"] for effort in efforts),
        "failed_runs": sum(effort["failed_runs"] for effort in efforts),
        "seconds": sum(outcome.seconds for outcome in trained),
        "error": None if any(winners) else str(failures.total_failure(entry.label, trained)),
        "chosen": _chosen(entry, rule, winners, outcomes),
        **({"wrong_sets": True} if any((x.search or {}).get("noise") for x in usable) else {}),
        "scores": scores,
        "history": _over_runs(np.nanmean, usable),
        "history_std": _over_runs(functools.partial(np.nanstd, ddof=1), usable),
    }
    return summary, [outcome.model_file for outcome in outcomes]


def _chosen(
    entry: Entry, rule: Selection, winners: list[Any], outcomes: list[Outcome]
) -> list[dict[str, Any] | None]:
    """Each winner's values of the settings that were tuned."""
    tuned = grids.differences([setting.plain_settings for setting in entry.settings])
    if rule.chooses_epoch and "stop_after" in entry.settings[0].settings:
        tuned.append("stop_after")

    def chosen(winner: Any, outcome: Outcome) -> dict[str, Any]:
        members = {"members": outcome.search["members"]} if outcome.search else {}
        return {key: winner.plain_settings[key] for key in tuned} | members

    return [w and chosen(w, outcome) for w, outcome in zip(winners, outcomes, strict=True)]


def _by_split(tasks: Sequence[Task], outcomes: list[Outcome], metric: Metric) -> list[float | None]:
    """A score per split, its seeds averaged; with one split, a score per seed."""
    one_split = len({task.split.path for task in tasks}) == 1
    values: dict[Any, list[Any]] = collections.defaultdict(list)
    for task, outcome in zip(tasks, outcomes, strict=True):
        value = None if metric.function else outcome.metrics.get(metric.name)
        if metric.function and outcome.held_out is not None:
            value = metric.of(outcome.held_out, task.data, task.split)
        values[task.seed if one_split else task.split.path].append(value)
    known = ([value for value in group if value is not None] for group in values.values())
    return [float(np.mean(group)) if group else None for group in known]


def _over_runs(statistic: Any, outcomes: list[Outcome]) -> dict[str, list[float | None]]:
    """A statistic of each curve, over the runs that took that step."""
    tables = padded_histories(outcomes)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        curves = {name: statistic(t, axis=0) for name, t in tables.items() if name not in _UNSHOWN}
    return {
        name: [float(f"{value:.6g}") if np.isfinite(value) else None for value in curve]
        for name, curve in curves.items()
    }
