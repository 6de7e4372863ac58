"""Scoring a run. This is where its true labels are read, after all training."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pll_jax import metrics
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.metrics.predictions import score_terms

_PARTS = 20


def scored(
    run: Run, wanted: Wanted, predict: Callable[..., np.ndarray], beliefs: np.ndarray
) -> Outcome:
    """The outcome of a model whose `predict(features, candidates=None)` gives probabilities."""
    data, test = run.data, run.split.test
    held_out = predict(data.features[test]).astype(np.float32) if len(test) else None
    within = None
    if len(test) and wanted.disambiguation and data.has_labels:
        within = predict(data.features[test], data.candidates[test]).argmax(axis=1)
    resolved = beliefs.argmax(axis=1) if wanted.disambiguation else None
    scores = run_scores(run, held_out, within, resolved)
    kept = held_out if wanted.predictions else None
    return Outcome(True, scores, held_out=kept, parts=score_parts(run, held_out))


def score_parts(run: Run, held_out: np.ndarray | None) -> dict[str, list[float]]:
    """`Outcome.parts`. The rows of a group are in one part."""
    if held_out is None:
        return {}
    data, test = run.data, run.split.test
    part = (np.arange(len(test)) if data.groups is None else data.groups[test]) % _PARTS
    weights = None if data.weights is None else data.weights[test]
    terms = score_terms(held_out, data.candidates[test], data.labels[test], weights)
    return {name: np.bincount(part, each, _PARTS).round(6).tolist() for name, each in terms.items()}


def run_scores(
    run: Run, held_out: np.ndarray | None, within: np.ndarray | None, resolved: np.ndarray | None
) -> dict[str, float | None]:
    """The metrics of whichever of these the run gave.

    Args:
        held_out: The test rows' probabilities.
        within: The test rows' classes, chosen among their candidates.
        resolved: The classes that the training rows were given.
    """
    data, (train, test, _) = run.data, run.split
    labels, candidates = data.labels[test], data.candidates[test]
    weights = None if data.weights is None else data.weights[test]
    scores = {} if held_out is None else metrics.scores(held_out, candidates, labels, weights)
    # Full sets would repeat the plain accuracy, and exact labels would give the answer away.
    if within is not None and not candidates.all() and candidates.sum(axis=1).max() > 1:
        scores["accuracy_with_candidates"] = metrics.accuracy(within, labels, weights)
    if resolved is not None:
        weights = None if data.weights is None else data.weights[train]
        scores["disambiguation_accuracy"] = metrics.accuracy(resolved, data.labels[train], weights)
    return scores
