"""What checked rows would have been labelled, had training not been told their answers."""

import dataclasses
from collections.abc import Callable

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.fitted.model import Fit


def with_answers(data: Dataset, labels: np.ndarray) -> Dataset:
    """`data` with each row's set replaced by its true label, where `labels` has one."""
    truth = labels[:, None] == np.arange(data.num_classes)
    return data._with(
        candidates=np.where((labels != UNKNOWN)[:, None], truth, data.candidates),
        votes=data.votes and dataclasses.replace(data.votes, certain=labels),
    )


def blind_beliefs(
    fit: Fit, refit: Callable[[np.ndarray], Fit], labels: np.ndarray, rows: np.ndarray, exact: int
) -> np.ndarray:
    """The beliefs of `fit`, with those of `rows` from refits that had their sets but not `labels`.

    A held-out model would not do: it lacks the row and its group, which the unchecked rows'
    labels had the benefit of.

    Args:
        refit: Trains as `fit` was trained, but with the true labels that it is given.
        exact: How many rows of `fit` had one candidate. A refit keeps half of them or more.
    """
    beliefs, hidden = fit.label_distributions.copy(), np.flatnonzero(rows)
    halves = np.array_split(np.random.default_rng(0).permutation(hidden), 2)
    for part in filter(len, [hidden] if 2 * len(hidden) <= exact else halves):
        others = labels.copy()
        others[part] = UNKNOWN
        beliefs[part] = refit(others).label_distributions[part]
    return beliefs
