"""What makes a model's probabilities mean what they say, and its sets hold the truth."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.masks import distinct_columns
from pll_jax.errors import InputError
from pll_jax.fitting.checks import Checks
from pll_jax.methods.beliefs import evidence_of
from pll_jax.methods.temperature import Tempering, likeliest_tempering

# What the probabilities were calibrated on, with the words for it.
KINDS = {
    "none": "not calibrated",
    "sets": "calibrated on the candidate sets of held-out rows",
    "singles": "calibrated on held-out rows with one candidate, which may be easier than the rest",
    "votes": "calibrated on the votes for held-out rows",
    "checked": "calibrated on a random sample of checked rows",
}

LEAST_ROWS, ENOUGH_ROWS = 30, 600  # To fit a tempering to.
_USEFUL_SAMPLE, _MOST_SCORES = 150, 2000
_RELATED = 0.15  # Of the way from chance to always; see `_relatedness`.
_KEPT = 1e-3  # Of the differences between twins, so that their order stays.

Twins = tuple[tuple[int, ...], ...]  # Groups of classes that no training row tells apart.


class Calibration(NamedTuple):
    kind: str = "none"
    tempering: Tempering = Tempering()
    # Sets are cut from these probabilities. No checked row has shaped them, so the guarantee holds.
    scoring: Tempering = Tempering()
    # For each calibration row, the true label's probability; unchecked, the least candidate's.
    scores: np.ndarray = np.zeros(0)
    twins: Twins = ()
    kept: float = 0.0  # Of the differences between twins: the skill of names that tell them apart.

    def evened(self, probabilities: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        """With each group of `twins` sharing its probability equally, among the `candidates`.

        A network picks one of them by chance, and then grows sure of it.
        """
        evened = probabilities.copy() if self.twins else probabilities
        kept = max(self.kept, _KEPT)
        for twins in map(list, self.twins):
            own = probabilities[:, twins]
            allowed = np.ones_like(own) if candidates is None else candidates[:, twins]
            shares = allowed / allowed.sum(axis=1, keepdims=True).clip(min=1)
            evened[:, twins] = kept * own + (1 - kept) * shares * own.sum(axis=1, keepdims=True)
        return evened

    def with_sample(self, unseen: np.ndarray, possible: np.ndarray) -> Calibration:
        """By a random sample's uncalibrated probabilities, and the mask of its true labels."""
        scores = np.sort(np.where(possible, self.scoring(unseen), 1).min(axis=1))
        guess = self.scoring if self.scoring.floor else None
        tempering = likeliest_tempering(unseen, possible, guess)
        return self._replace(kind="checked", tempering=tempering, scores=scores)

    def least_probability(self, coverage: float) -> float:
        """What a class needs to be in a set that holds the truth with the chance `coverage`."""
        spared = math.floor(round((len(self.scores) + 1) * (1 - coverage), 9))
        if spared:
            return float(np.sort(self.scores)[spared - 1])
        needed = math.ceil(round(coverage / (1 - coverage), 9))
        have = len(self.scores) if self.kind == "checked" else 0
        raise InputError(
            f"Sets with a coverage of {coverage:g} need at least {needed:,} checked rows, and the "
            f"model has {have:,}; {max(2 * needed, _USEFUL_SAMPLE):,} give steadier ones. Give a "
            "checked random sample to `calibrate`, or one from `pll-jax disambiguate --review N` "
            "to `pll-jax fit --verified`."
        )


def calibration_of(
    out_of_fold: np.ndarray,
    data: Dataset,
    checks: Checks,
    noise: float,
    weighing: Any,
    twins: Twins = (),
) -> Calibration:
    """From (n, q) probabilities or NaN: by what was said of the rows, then by any random sample."""
    kind, tempering = tempering_by_sets(out_of_fold, data.candidates, noise, weighing, twins)
    # Where a set may lack the truth, it vouches for no label and rules out none.
    may_err, scored = bool(noise or weighing), ~np.isnan(out_of_fold[:, 0])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(scored & (not may_err)))[
        :_MOST_SCORES
    ]
    least = np.where(data.candidates[rows], tempering(out_of_fold[rows]), 1).min(axis=1)
    calibration, sets = (
        Calibration(kind, tempering, tempering, np.sort(least), twins),
        data.candidates | may_err,
    )
    rows, labels = checks.whole_sample(sets)
    rows, labels = rows[scored[rows]], labels[scored[rows], None]
    left = checks.narrowed(sets)[rows]
    possible = np.where(labels == UNKNOWN, left, labels == np.arange(data.num_classes))
    return calibration.with_sample(out_of_fold[rows], possible) if rows.size else calibration


def tempering_by_sets(
    out_of_fold: np.ndarray, candidates: np.ndarray, noise: float, weighing: Any, twins: Twins = ()
) -> tuple[str, Tempering]:
    """The kind of calibration that the sets or the `weighing` of votes allow, and its tempering.

    The sets' likelihood is the labels' own only if wrong candidates are unrelated to the features.
    Otherwise it rewards a model for being sure of a label that merely keeps the true one company.
    `twins` cannot mislead so, since they will share their probability.
    """
    said = weighing.likelihood if weighing else candidates
    told = ~np.isnan(out_of_fold[:, 0]) & (said.min(axis=1) < 1)
    p, sets = out_of_fold[told], candidates[told]
    evidence, is_single = evidence_of(sets, noise, said[told]), sets.sum(axis=1) == 1
    if len(p) < LEAST_ROWS:
        return "none", Tempering()
    if weighing:
        return "votes", likeliest_tempering(p, evidence, doubt=weighing.doubt)
    is_related = _relatedness(p, sets) >= _RELATED
    if is_related and is_single.sum() >= LEAST_ROWS:
        return "singles", likeliest_tempering(p[is_single], evidence[is_single])
    tempering = likeliest_tempering(p, evidence)
    is_related = is_related and _relatedness(*(_merged(x, twins) for x in (p, sets))) >= _RELATED
    flatters = is_related and tempering(p).max(axis=1).mean() > p.max(axis=1).mean()
    return ("none", Tempering()) if flatters else ("sets", tempering)


def twins_in(data: Dataset) -> Twins:
    """The groups of classes that no set, vote or check tells apart."""
    said = data.candidates
    if data.votes:
        said = np.vstack([data.votes.answers, data.votes.ruled_out])
    _, places = distinct_columns(said)
    shared = np.flatnonzero(np.bincount(places) > 1)
    return tuple(tuple(np.flatnonzero(places == place).tolist()) for place in shared)


def _merged(table: np.ndarray, twins: Twins) -> np.ndarray:
    """(n, q) probabilities or sets, with one column for each group of `twins`."""
    sums = [table[:, list(each)].sum(axis=1, dtype=table.dtype) for each in twins]
    return np.column_stack([np.delete(table, [*itertools.chain(*twins)], axis=1), *sums])


def _relatedness(probabilities: np.ndarray, sets: np.ndarray) -> float:
    """How often the likeliest class besides a row's label is in its set: 0 by chance, 1 always."""
    ambiguous = sets.sum(axis=1) > 1
    if not ambiguous.any():
        return 0.0
    sets = sets[ambiguous]
    others = probabilities[ambiguous] + 1e-12 * np.random.default_rng(0).random(sets.shape)
    rows = np.arange(len(sets))
    others[rows, np.where(sets, others, -1).argmax(axis=1)] = -1
    chance = ((sets.sum(axis=1) - 1) / (sets.shape[1] - 1)).mean()
    return float((sets[rows, others.argmax(axis=1)].mean() - chance) / (1 - chance))
