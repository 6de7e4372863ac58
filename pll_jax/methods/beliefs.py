"""Beliefs: each row's distribution over the classes, in proportion to model x evidence.

A row's evidence is the likelihood of what was said about it under each class, with 1 for the
likeliest. A candidate mask is its 0/1 case. Both are zeros in a padded row. These functions take
NumPy arrays, for which nothing is compiled, or JAX arrays.
"""

from typing import Any, TypeVar

import jax
import numpy as np

from pll_jax._numerics.arrays import namespace
from pll_jax.data.masks import normalise_on

Array = TypeVar("Array", np.ndarray, jax.Array)


def outside_evidence(candidates: Any, noise: Any) -> Any:
    """(..., 1) the evidence for a class outside its row's set, if a share `noise` lacks the truth.

    It is what leaves that share of the belief outside, where the model favours no class.
    """
    inside = candidates.sum(axis=-1, keepdims=True).astype(np.float32)
    outside = (candidates.shape[-1] - inside).clip(min=1)
    return (noise * inside / ((1 - noise) * outside)).clip(max=1)


def evidence_of(candidates: Any, noise: Any, given: Any = None) -> Any:
    """(..., q) the evidence that is `given`, or else the mask, but nowhere less than for noise."""
    trusted = candidates.astype(np.float32) if given is None else given
    return namespace(trusted).maximum(trusted, outside_evidence(candidates, noise))


def relabelled(support: Any, evidence: Any) -> Any:
    """The beliefs, given a model's non-negative `support` for each class."""
    return normalise_on(support * evidence, evidence > 0)


def class_factors(beliefs: Array, balance: Any, weights: Array | None = None) -> Array:
    """(q,) one over each class's size under (n, q) `beliefs`, to the power `balance`.

    Unchecked, a large class swallows the small ones that it often shares a set with. A class of
    the mean size gets 1. `weights` are the rows', with a mean of 1.
    """
    sizes = 1 + (beliefs if weights is None else weights[:, None] * beliefs).sum(axis=0)
    return (sizes.mean() / sizes) ** balance


def balanced(beliefs: Array, balance: Any, weights: Array | None = None) -> Array:
    """`beliefs` times the `class_factors`, renormalised. A `balance` of 0 changes no bit."""
    where = beliefs.__array_namespace__().where
    tilted = beliefs * class_factors(beliefs, balance, weights)
    totals = tilted.sum(axis=1, keepdims=True)
    return where(balance > 0, tilted / where(totals > 0, totals, 1), beliefs)
