"""Scores of predictions, against candidate sets and true labels.

A score is None when nothing supports it: no true label, or no set that excludes a class.
"""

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


def _scores(
    predicted: np.ndarray,
    top: np.ndarray,
    on_set: np.ndarray,
    candidates: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
) -> dict[str, float | None]:
    covered = candidates[np.arange(len(labels)), predicted]
    rows = np.ones(len(labels)) if weights is None else weights
    of_sets = {
        "likelihood": _mean(np.log(on_set + _LIKELIHOOD_FLOOR), rows),
        # A row that allows every class is covered by any answer.
        "covering_rate": _mean(covered, rows * ~candidates.all(axis=1)),
        "approx_accuracy": _mean(covered * top / np.where(covered, on_set, 1), rows),
    }
    if candidates.all():
        of_sets = dict.fromkeys(of_sets)
    return of_sets | {"accuracy": accuracy(predicted, labels, weights)}


def _on_set(probabilities: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", probabilities, candidates, dtype=np.float64)


def _mean(values: np.ndarray, weights: np.ndarray) -> float | None:
    return float(np.average(values, weights=weights.astype(float))) if weights.any() else None
