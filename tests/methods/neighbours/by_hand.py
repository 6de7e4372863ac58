"""The neighbour methods' test problem, run without the driver. One shape, so little compiles."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from pll_jax.data.dataset import TrainingSet

ROWS, FEATURES, CLASSES, K = 64, 8, 4, 5
TRAINING_ROWS = 58  # The rest is padding.


class Problem(NamedTuple):
    features: np.ndarray
    candidates: np.ndarray
    queries: np.ndarray
    query_candidates: np.ndarray


class Fit(NamedTuple):
    params: Any
    labels: np.ndarray
    changes: list[float]
    settled: bool


def problem():
    rng, rows = np.random.default_rng(0), TRAINING_ROWS + ROWS
    labels = rng.integers(CLASSES, size=rows)
    features = rng.normal(size=(CLASSES, FEATURES))[labels] + rng.normal(size=(rows, FEATURES))
    features = features.astype(np.float32)
    candidates = np.eye(CLASSES, dtype=bool)[labels] | (rng.random((rows, CLASSES)) < 0.4)
    train, test = slice(TRAINING_ROWS), slice(TRAINING_ROWS, None)
    return Problem(features[train], candidates[train], features[test], candidates[test])


@partial(jax.jit, static_argnames="name")
def call(method, name, *arguments):
    return getattr(method, name)(*arguments)


def padded(features, candidates):
    filling = ((0, ROWS - len(features)), (0, 0))
    return TrainingSet(np.pad(features, filling), np.pad(candidates, filling))


def fit(method, features, candidates):
    key, data = jax.random.key(0), padded(features, candidates)
    state, changes = method.init(key, *data[:2], prepared=method.prepare(key, data)), []
    while len(changes) < method.steps and not method.settled(state):
        state, metrics = method.step(key, state, *data[:2])
        changes.append(float(metrics["change"]))
    labels = np.asarray(method.disambiguate(state, *data[:2]))
    assert not labels[~data.candidates].any()
    params = call(method, "export", state)
    return Fit(params, labels[: len(features)], changes, bool(method.settled(state)))


def nearest(queries, features, *, leave_out=False):
    """Indices and distances of the K nearest rows."""
    distances = cdist(queries, features)
    if leave_out:
        np.fill_diagonal(distances, np.inf)
    indices = distances.argsort(axis=1)[:, :K]
    return indices, np.take_along_axis(distances, indices, axis=1)


def unit(rows):
    return rows / np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)


def residuals(queries, features, labels, *, convex):
    """(m, q) how far each class's neighbours are from rebuilding each query."""
    queries, features = unit(queries), unit(features)
    result = np.zeros((len(queries), CLASSES))
    for row, query, near in zip(result, queries, nearest(queries, features)[0], strict=True):
        weights = nnls(features[near].T, query)[0]
        weights /= weights.sum() if convex else 1
        for label in range(CLASSES):
            row[label] = np.linalg.norm(
                query - (weights * (labels[near] == label)) @ features[near]
            )
    return result
