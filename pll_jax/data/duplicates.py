"""Finding the rows that must not vouch for each other."""

from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense, is_sparse, row_blocks
from pll_jax.data.id_groups import linked


def independent_units(data: Dataset) -> np.ndarray | None:
    """A number for each row, shared by rows of one group or with the same features.

    None if every row stands alone.
    """
    _, units = np.unique(row_hashes(data.features), return_inverse=True)
    if units.max() + 1 == len(units):
        return data.groups
    return units if data.groups is None else linked(units, data.groups)


def count_repeats(data: Dataset) -> int:
    """How many rows have the features of an earlier one."""
    return len(data) - len(np.unique(row_hashes(data.features)))


def row_hashes(features: Any) -> np.ndarray:
    """64 bits for each row, the same for equal rows however they are stored."""
    width = np.prod(features.shape[1:])
    salts = np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64) * 2 + 1
    if is_sparse(features):
        terms = _scrambled(features.data, salts[features.indices])
        return np.diff(np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])[features.indptr])
    blocks = (dense(features[rows]) for rows in row_blocks(features))
    return np.concatenate([_scrambled(block, salts).sum(axis=1) for block in blocks])


def _scrambled(values: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Each value mixed with its column's salt. Zero stays zero, and all gaps are alike."""
    bits = np.where(np.isnan(values), np.inf, values + np.float64(0)).view(np.uint64)
    bits = (bits ^ (bits >> 32)) * salts
    return bits ^ (bits >> 29)
