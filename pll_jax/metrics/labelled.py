"""Scores that need true labels. Each takes the labelled rows only."""

import numpy as np

_BINS = 10
_LEAST_PROBABILITY = 1e-12


def balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes that occur."""
    rows = np.bincount(labels)
    return float(np.mean(np.bincount(labels, predicted == labels)[rows > 0] / rows[rows > 0]))


def macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    both = np.bincount(np.concatenate([labels, predicted]))
    hits = np.bincount(labels, predicted == labels, len(both))
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def ece(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected calibration error: how far confidence is from accuracy, in equal bins."""
    right, confidence = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    bins = np.array_split(np.argsort(confidence, kind="stable"), min(_BINS, len(right)))
    gaps = [abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]
    return float(np.average(gaps, weights=[len(rows) for rows in bins]))


def nll(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean negative log-probability of the true labels."""
    of_truth = probabilities[np.arange(len(labels)), labels].astype(float)
    return float(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).mean())


def shot_accuracy(
    third: int, labels: np.ndarray, predicted: np.ndarray, class_sizes: np.ndarray
) -> float | None:
    """Accuracy on the first, second or last `third` of the classes, the largest classes first."""
    rows = np.isin(labels, np.array_split(np.argsort(-class_sizes, kind="stable"), 3)[third])
    return float((predicted == labels)[rows].mean()) if rows.any() else None
