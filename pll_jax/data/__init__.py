"""The data type that every method reads, and what is done to it before training."""

from pll_jax.data import generators
from pll_jax.data.ambiguity import ambiguity_degree, error_bounds
from pll_jax.data.dataset import Dataset
from pll_jax.data.masks import (
    indices_from_mask,
    lists_from_mask,
    mask_from_indices,
    mask_from_lists,
)

__all__ = [
    "Dataset",
    "ambiguity_degree",
    "error_bounds",
    "generators",
    "indices_from_mask",
    "lists_from_mask",
    "mask_from_indices",
    "mask_from_lists",
]
