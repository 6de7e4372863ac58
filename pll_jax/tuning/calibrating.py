"""Calibrating a model on predictions for rows that it did not see."""

from __future__ import annotations

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.engine.evidence import weighing_of
from pll_jax.fitted.calibration import Calibration, Tempering
from pll_jax.methods.beliefs import evidence_of

ENOUGH_ROWS = 600  # For two numbers.
LEAST_ROWS, _MOST_SCORES, _MOST_CELLS = 30, 2000, 300_000
_RELATED = 0.15  # Of the way from chance to always; see `_relatedness`.
_FIRST_GUESS = Tempering(1.0, 0.02)
_BOUNDS = np.log([(0.05, 20), (1e-6, 3)])
_SPREADS = np.array([1, 3])  # Of the two logarithms, in the pull towards a guess.


def from_sets(held_out: np.ndarray, data: Dataset, noise: float) -> Calibration:
    """From (n, q) probabilities, NaN where there are none, and what was said of those rows.

    The sets' likelihood is the labels' own only if wrong candidates are unrelated to the features.
    Otherwise it rewards a model for being sure of a label that merely keeps the true one company.
    """
    scored = ~np.isnan(held_out[:, 0])
    if data.votes:
        return _from_votes(held_out, scored, data, noise)
    told = np.flatnonzero(scored & ~data.candidates.all(axis=1))
    p, sets = held_out[told], data.candidates[told]
    evidence = evidence_of(sets, noise)
    singles = np.flatnonzero(sets.sum(axis=1) == 1)
    if len(told) < LEAST_ROWS:
        kind, tempering = "none", Tempering()
    elif _relatedness(p, sets) < _RELATED:
        kind, tempering = "sets", likeliest(p, evidence)
    elif len(singles) >= LEAST_ROWS:
        kind, tempering = "singles", likeliest(p[singles], evidence[singles])
    else:  # The sets would then only flatter, so they may lower confidence but not raise it.
        kind, tempering = "sets", likeliest(p, evidence)
        if tempering(p).max(axis=1).mean() > p.max(axis=1).mean():
            kind, tempering = "none", Tempering()

    twins = twins_in(data)
    if noise:  # Then not even a whole set is sure to hold the truth.
        return Calibration(kind, tempering, tempering, twins=twins)
    rows = _some(np.flatnonzero(scored), _MOST_SCORES)
    least = np.where(data.candidates[rows], tempering(held_out[rows]), 1).min(axis=1)
    return Calibration(kind, tempering, tempering, np.sort(least), twins)


def _from_votes(
    held_out: np.ndarray, scored: np.ndarray, data: Dataset, noise: float
) -> Calibration:
    likelihood, _, doubt = weighing_of(data)
    told = np.flatnonzero(scored & (likelihood.min(axis=1) < 1))
    if len(told) < LEAST_ROWS:
        return Calibration(twins=twins_in(data))
    evidence = evidence_of(data.candidates[told], noise, likelihood[told])
    tempering = likeliest(held_out[told], evidence, doubt=doubt)
    return Calibration("votes", tempering, tempering, twins=twins_in(data))


def twins_in(data: Dataset) -> tuple[tuple[int, ...], ...]:
    """The groups of classes that no set, vote or check tells apart."""
    said = data.candidates
    if data.votes:
        checked = np.unique(data.votes.certain)[:, None] == np.arange(data.num_classes)
        said = np.vstack([data.votes.answers, checked])
    kinds: dict[bytes, list[int]] = {}
    for number, column in enumerate(said.T):
        kinds.setdefault(column.tobytes(), []).append(number)
    return tuple(tuple(each) for each in kinds.values() if len(each) > 1)


def from_checked(before: Calibration, unseen: np.ndarray, labels: np.ndarray) -> Calibration:
    """From the uncalibrated probabilities of a random sample of rows, and their true labels.

    In place of labels, an (m, q) mask may give the classes that each row can still have.
    """
    possible = labels if labels.ndim == 2 else labels[:, None] == np.arange(unseen.shape[1])
    guess = before.scoring if before.scoring.floor else None
    scores = np.sort(np.where(possible, before.scoring(unseen), 1).min(axis=1))
    tempering = likeliest(unseen, possible, guess)
    return before._replace(kind="checked", tempering=tempering, scores=scores)


def likeliest(
    probabilities: np.ndarray,
    evidence: np.ndarray,
    guess: Tempering | None = None,
    doubt: float = 0.0,
) -> Tempering:
    """The tempering that explains the `evidence` best. It leaves a `guess` only with cause.

    Args:
        doubt: The share of rows that are taken to be of any class, whatever their evidence.
    """
    from scipy import optimize

    rows = _some(np.arange(len(evidence)), max(LEAST_ROWS, _MOST_CELLS // evidence.shape[1]))
    probabilities, evidence = probabilities[rows], evidence[rows]
    start, firmness = (np.log(guess), 400) if guess else (np.log(_FIRST_GUESS), 10)

    def misfit(logs: np.ndarray) -> float:
        tempered = Tempering(*np.exp(logs))(probabilities)
        fit = (1 - doubt) * np.log((tempered * evidence).sum(axis=1) + 1e-6).sum()
        fit += doubt and doubt * np.log(tempered + 1e-12).mean(axis=1).sum()
        # A pull with heavy tails, which lets go of a guess that the rows refute.
        pull = 2 * np.log1p(firmness * (((logs - start) / _SPREADS) ** 2).sum())
        return (pull - fit) / len(rows)

    best = optimize.minimize(misfit, start, bounds=_BOUNDS, options={"ftol": 1e-6})
    return Tempering(*np.exp(best.x).tolist())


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


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else np.random.default_rng(0).permutation(rows)[:most]
