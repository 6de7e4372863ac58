"""Calibration, prediction sets and reviews of `auto`, on real tables.

python -m benchmarks.confidence [TABLE ...] [--review] [--seed N] [--keep FILE]
                                [--shuffled | --store]

It needs PLL_JAX_DATA. True labels stand in for the expert who checks 150 rows; each figure that
uses them is the mean over 20 random samples. `--review` also trains on checked rows, twice.
"""

import dataclasses
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import pll_jax
from benchmarks import _figures
from benchmarks.table_problems import SETS, TABLES, problem
from pll_jax.engine.driver import Driver
from pll_jax.fitting.calibration import calibration_of, twins_in
from pll_jax.fitting.checks import DOUBTFUL, RANDOM, Checks
from pll_jax.fitting.confidence import confident_beliefs
from pll_jax.fitting.model import Model
from pll_jax.fitting.search import Found, search
from pll_jax.fitting.selection import Selection
from pll_jax.metrics.labelled import ece

CHECKED, SAMPLES, COVERAGE, SURE, RATE = 150, 20, 0.9, 0.9, 0.95
NAMED = ("lost", "msrcv2", "birdsong")
Dataset = pll_jax.Dataset


def rows_of(name: str, sets: str, seed: int) -> tuple[Dataset, Dataset]:
    if name in TABLES:
        return problem(name, sets, seed)
    data = pll_jax.load_data(name)
    order = np.random.default_rng(seed).permutation(len(data))
    return data.subset(order[len(data) // 4 :]), data.subset(order[: len(data) // 4])


def searched(data: Dataset, seed: int, rows: float = math.inf) -> Found:
    auto, driver = pll_jax.method("auto", noise=0), Driver(progress=False)
    return search([auto], data.without_labels(), Selection(seed=seed), driver, rows)


def calibrated(found: Found, data: Dataset, rows: Any) -> tuple[Model, np.ndarray, Any]:
    """The last steps of `fit` with these rows as its random sample, so that it trains once."""
    sampled = np.isin(np.arange(len(data)), rows)
    checks = Checks(np.where(sampled, data.labels, -1), sampled, np.zeros_like(sampled))
    calibration = calibration_of(found.out_of_fold, data, checks, 0.0, None, twins_in(data))
    resolved = confident_beliefs(
        found.beliefs, found.out_of_fold, data, checks, calibration, rate=RATE
    )
    return dataclasses.replace(found.model, calibration=calibration), *resolved


def with_sample(found: Found, data: Dataset, fresh: Dataset, seed: int) -> dict:
    random, unseen = np.random.default_rng(seed), found.model.uncalibrated(fresh.features)
    ambiguous, held_out = data.candidates.sum(axis=1) > 1, found.out_of_fold
    sample = random.permutation(np.flatnonzero(ambiguous))[:CHECKED]
    model, beliefs, accepted = calibrated(found, data, sample)
    sets = model.predict_set(fresh.features, COVERAGE)

    # Plain split conformal, from as many rows of the whole table as we end up with.
    rows = random.permutation(len(data))[: len(model.calibration.scores)]
    scores = np.sort(1 - held_out[rows, data.labels[rows]])
    plain = 1 - unseen <= scores[math.ceil((len(rows) + 1) * COVERAGE) - 1]

    sure = beliefs.max(axis=1)[ambiguous]
    is_right = (beliefs.argmax(axis=1) == data.labels)[ambiguous]
    limit = 2 if accepted.confidence is None else accepted.confidence
    return {
        "ECE, checked": 100 * ece(fresh.labels, model.predict_proba(fresh.features)),
        "coverage": 100 * sets[np.arange(len(fresh)), fresh.labels].mean(),
        "size": sets.sum(axis=1).mean(),
        "plain size": plain.sum(axis=1).mean(),
        "right above 0.9": 100 * is_right[sure > SURE].mean(),
        "right if accepted": 100 * is_right[sure >= limit].mean(),
        "settled": 100 * accepted.settled,
    }


def review_gain(beliefs: np.ndarray, data: Dataset, fresh: Dataset, seed: int) -> float:
    """Accuracy after relabelling a review's doubtful rows, less that after its random ones."""
    checks, accuracies = Checks.of(data.without_labels()), []
    marks = checks.to_review(beliefs, data.candidates.sum(axis=1) > 1, CHECKED, seed)
    if (marks == DOUBTFUL).sum() < CHECKED:
        return np.nan
    for rows in (marks == DOUBTFUL, marks == RANDOM):
        sets = data.candidates.copy()
        sets[rows] = data.labels[rows, None] == np.arange(data.num_classes)
        model = searched(data.replace(candidates=sets), seed, 0).model
        accuracies.append(np.mean(model.predict_proba(fresh.features).argmax(1) == fresh.labels))
    return 100 * (accuracies[0] - accuracies[1])


def measure(name: str, sets: str, seed: int, shuffled: bool, review: bool) -> dict[str, float]:
    data, fresh = rows_of(name, sets, seed)
    if shuffled:
        data = data.replace(features=np.random.default_rng(seed).permutation(data.features))
    found = searched(data, seed)
    model, beliefs, _ = calibrated(found, data, [])
    predicted = model.predict_proba(fresh.features)
    samples = [with_sample(found, data, fresh, each) for each in range(SAMPLES)]
    return {
        "accuracy": 100 * np.mean(predicted.argmax(axis=1) == fresh.labels),
        "ECE": 100 * ece(fresh.labels, predicted),
        **{key: np.nanmean([sample[key] for sample in samples]) for key in samples[0]},
        "review": review_gain(beliefs, data, fresh, seed) if review else np.nan,
    }


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the rows' features")
    parser.add_argument("tables", nargs="*", default=[*TABLES, *NAMED], metavar="TABLE")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--review", action="store_true", help="measure what relabelling gains")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="add problems here as they end")
    args = parser.parse_args()
    figures, kept = _figures.Figures("confidence", args.store), _figures.Kept(args.keep, measure)
    tables = []
    for name, sets in ((n, s) for n in args.tables for s in (SETS if n in TABLES else ["real"])):
        with warnings.catch_warnings(action="ignore"):  # Of means over no rows.
            row = kept(name, sets, args.seed, args.shuffled, args.review)
        figures.add(f"{name}, {sets}", row)
        tables += [list(row.values())] if name in TABLES else []
    if tables:
        means = np.ma.masked_invalid(tables).mean(axis=0).filled(np.nan)
        totals = _figures.Figures("confidence", store=False)
        totals.add("mean of the tables", dict(zip(row, means, strict=True)))


if __name__ == "__main__":
    main()
