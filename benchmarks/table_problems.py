"""Real, fully labelled tables, turned into partial-label problems with fresh rows to test on."""

import functools
import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pll_jax

TRAINING_ROWS, MOST_TEST_ROWS, LEAST_CLASS_ROWS = 1500, 3000, 20
AMBIGUOUS_SHARE = 0.7
SETS = ("random", "coarse")


class Table(NamedTuple):
    file: str  # Within PLL_JAX_DATA.
    label: str
    ignore: tuple[str, ...] = ()
    group: str | None = None


# `auto` was designed on the first eight, and on Lost, MSRCv2 and BirdSong.
DESIGN = {
    "diamonds": Table("tables/diamonds.csv", "cut"),
    "diamonds-clarity": Table("tables/diamonds.csv", "clarity"),
    "thyroid": Table("tables/thyroid.csv", "group", ("diagnosis",)),
    "loans": Table("tables/loans.csv.gz", "grade", ("sub_grade",)),
    "ames": Table("tables/ames.csv", "Neighborhood"),
    "ames-exterior": Table("tables/ames.csv", "Exterior.2nd", ("Exterior.1st",)),
    "segment": Table("segment.csv", "class"),
    "ecoli": Table("ecoli.csv", "class"),
}
TABLES = DESIGN | {
    "thyroid-diagnosis": Table("tables/thyroid.csv", "diagnosis", ("group",)),
    "loans-subgrade": Table("tables/loans.csv.gz", "sub_grade", ("grade",)),
    "anuran": Table("taxonomy/anuran.csv.gz", "species", ("family", "genus"), "recording"),
    "letter": Table("letter.csv", "class"),
    "glass": Table("glass.csv", "class"),
}


@functools.cache
def _labelled(table: Table) -> pll_jax.Dataset:
    path = Path(os.environ["PLL_JAX_DATA"], table.file)
    with warnings.catch_warnings(action="ignore"):  # Of thyroid's class `none`, which is one.
        data = pll_jax.load_data(
            path, candidates=table.label, ignore=table.ignore, group=table.group
        )
    sizes = data.candidates.sum(axis=1)
    is_common = data.candidates[sizes == 1].sum(axis=0) >= LEAST_CLASS_ROWS
    data = data.subset((sizes == 1) & data.candidates[:, is_common].any(axis=1))
    mask = data.candidates[:, is_common]
    return pll_jax.Dataset(
        data.features, mask, mask.argmax(axis=1), groups=data.groups, allow_missing=True
    )


def ambiguous_sets(
    labels: np.ndarray, classes: int, sets: str, random: np.random.Generator
) -> np.ndarray:
    """70% of the rows get one or two random further labels, or their fixed group of three."""
    truth = labels[:, None] == np.arange(classes)
    if sets == "coarse":
        further = labels[:, None] // 3 == np.arange(classes) // 3
    else:
        places = (random.random(truth.shape) + truth).argsort(axis=1).argsort(axis=1)
        further = places < random.integers(1, 3, (len(labels), 1))
    return truth | (further & (random.random((len(labels), 1)) < AMBIGUOUS_SHARE))


def problem(name: str, sets: str, seed: int) -> tuple[pll_jax.Dataset, pll_jax.Dataset]:
    """Training rows with candidate sets, and fresh rows. True labels are for scoring alone.

    A small table gives two thirds of its rows, and a group stays on one side.
    """
    data, random = _labelled(TABLES[name]), np.random.default_rng(seed)
    units = np.arange(len(data)) if data.groups is None else data.groups
    order = random.permutation(len(data))
    is_fresh = random.permutation(units.max() + 1)[units[order]] % 3 == 0
    if data.groups is None:
        is_fresh = np.arange(len(data)) >= min(TRAINING_ROWS, 2 * len(data) // 3)
    train, test = data.subset(order[~is_fresh][:TRAINING_ROWS]), order[is_fresh][:MOST_TEST_ROWS]

    mask = ambiguous_sets(train.labels, data.num_classes, sets, random)
    training = pll_jax.Dataset(
        train.features, mask, train.labels, groups=train.groups, allow_missing=True
    )
    return training, data.subset(test)
