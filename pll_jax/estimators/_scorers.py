"""Scorers for `scoring=`, which read candidate sets where scikit-learn's own need true labels."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_consistent_length

from pll_jax import metrics
from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.masks import plain
from pll_jax.estimators._said import leaf_sets
from pll_jax.estimators._targets import mask_over


def covering_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The share of predictions inside their sets: an upper bound on accuracy, if none is wrong.

    For plain labels it is accuracy. Rows that allow every class do not count.

    >>> clf = pll_jax.PartialLabelClassifier("loo-linear").fit(np.eye(2), ["cat", "fox"])
    >>> pll_jax.covering_scorer(clf, np.eye(2), [["cat"], ["cat"]])  # (n, d) rows, and any `y`.
    0.5
    """
    number = {plain(name): index for index, name in enumerate(estimator.classes_)}
    predicted = [number[plain(name)] for name in estimator.predict(X)]
    mask = _sets(estimator, y)
    check_consistent_length(predicted, mask)
    weights = ~mask.all(axis=1) * (1 if sample_weight is None else np.asarray(sample_weight))
    is_inside = mask[np.arange(len(mask)), predicted]
    return float(np.average(is_inside, weights=weights)) if weights.any() else 1.0


def likelihood_scorer(estimator: Any, X: Any, y: Any) -> float:
    """The mean of log(0.001 + the probability of the row's set), by which `compare` selects.

    Use it within one method, since methods differ in how sharp their probabilities are.

    >>> clf = pll_jax.PartialLabelClassifier("loo-linear").fit(np.eye(2), ["cat", "fox"])
    >>> pll_jax.likelihood_scorer(clf, np.eye(2), ["cat", "fox"]) < 0  # (n, d) rows, and any `y`.
    True
    """
    probabilities = estimator.predict_proba(X)
    mask = _sets(estimator, y)
    check_consistent_length(probabilities, mask)
    scores = metrics.scores(probabilities, mask, np.full(len(mask), UNKNOWN))
    return scores["likelihood"] or 0.0  # None if every set is full, and so certain.


def _sets(estimator: Any, y: Any) -> np.ndarray:
    inner = getattr(estimator, "best_estimator_", estimator)
    inner = inner.steps[-1][1] if hasattr(inner, "steps") else inner
    y = leaf_sets(y, getattr(inner, "_taxonomy", None), estimator.classes_, refuse_others=False)
    return mask_over(y, estimator.classes_, refuse_others=False)
