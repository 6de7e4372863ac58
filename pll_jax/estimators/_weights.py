"""Fitting rows that differ in weight."""

from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.errors import InputError

_MOST_GROWTH = 3  # Of the rows, where weights become repeats.


def checked_weights(weights: Any, rows: int) -> np.ndarray:
    array = np.asarray(weights, float)
    array = np.full(rows, array) if array.ndim == 0 else array
    if array.shape != (rows,):
        raise InputError(
            f"sample_weight has shape {array.shape}. Give one for each of {rows} rows."
        )
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(
            "sample_weight holds a negative or missing value. Give numbers, 0 or more."
        )
    if not array.any():
        raise InputError("Every sample_weight is zero. Give some rows a weight.")
    return array


def weighted(data: Dataset, weights: np.ndarray, takes_weights: bool) -> tuple[Dataset, np.ndarray]:
    """The rows to fit, and their numbers. For a learner that cannot weigh, rows are repeated."""
    rows = np.flatnonzero(weights)
    kept = weights[rows]
    if takes_weights and (kept != kept[0]).any():
        return data.subset(rows).replace(weights=(kept / kept.mean()).astype(np.float32)), rows
    # The lightest row occurs once, if there is room. Rounding errors are carried forward.
    shares = kept / max(kept.min(), kept.mean() / _MOST_GROWTH)
    rows = np.repeat(rows, np.diff(np.rint(shares.cumsum()).astype(int), prepend=0))
    return data.subset(rows), rows
