"""Scores of predictions, against candidate sets and true labels.

A score is None when nothing supports it: no true label, or no set that excludes a class.
"""

from typing import Any

import numpy as np

from pll_jax.data.dataset import UNKNOWN

# One hopeless row must not decide a selection.
_LIKELIHOOD_FLOOR = 1e-3


def accuracy(
    predicted: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    """The share of rows with a known label that are predicted right."""
    known = labels != UNKNOWN
    return _mean(predicted == labels, known if weights is None else known * weights)


def set_likelihoods(probabilities: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The log-probability of each row's set."""
    return np.log(_on_set(probabilities, candidates) + _LIKELIHOOD_FLOOR)


def scores(
    probabilities: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
) -> dict[str, float | None]:
    """The scores that every run records, for (m, q) probabilities."""
    best = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return _scores(*best, _on_set(probabilities, candidates), candidates, labels, weights)


def score_terms(
    probabilities: np.ndarray, candidates: np.ndarray, labels: np.ndarray, weights: Any
) -> dict[str, np.ndarray]:
    """The (m,) terms that add up to each of the `scores` that is not None."""
    best = probabilities.argmax(axis=1), probabilities.max(axis=1)
    rows = _by_row(*best, _on_set(probabilities, candidates), candidates, labels, weights)
    return {name: x * says / says.sum() for name, (x, says) in rows.items() if says.any()}


def curves(
    predicted: np.ndarray,
    top: np.ndarray,
    on_set: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
) -> dict[str, np.ndarray]:
    """`scores` after each step, from (steps, m) classes, their probabilities and the sets'."""
    parts = zip(predicted, top, on_set, strict=True)
    steps = [_scores(*each, candidates, labels) for each in parts]
    known = [name for step in steps[:1] for name, value in step.items() if value is not None]
    return {name: np.array([step[name] for step in steps]) for name in known}


def _scores(*rows: Any) -> dict[str, float | None]:
    return {name: _mean(*each) for name, each in _by_row(*rows).items()}


def _by_row(
    predicted: np.ndarray,
    top: np.ndarray,
    on_set: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each score, the rows' values and their weights in its mean."""
    covered = candidates[np.arange(len(labels)), predicted]
    rows = np.ones(len(labels)) if weights is None else weights
    with_sets = rows * ~candidates.all()
    return {
        "likelihood": (np.log(on_set + _LIKELIHOOD_FLOOR), with_sets),
        # A row that allows every class is covered by any answer.
        "covering_rate": (covered, rows * ~candidates.all(axis=1)),
        "approx_accuracy": (covered * top / np.where(covered, on_set, 1), with_sets),
        "accuracy": (predicted == labels, rows * (labels != UNKNOWN)),
    }


def _on_set(probabilities: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", probabilities, candidates, dtype=np.float64)


def _mean(values: np.ndarray, weights: np.ndarray) -> float | None:
    return float(np.average(values, weights=weights.astype(float))) if weights.any() else None
