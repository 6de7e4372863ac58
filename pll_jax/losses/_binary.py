"""PLL-BC: is the prediction inside the candidate set?

Each side of the set is pooled into one logit, z+ over S and z- over S'. The binary probability is
f1 = sigmoid(z+ - z-), and the loss -log f1 = softplus(z- - z+) is Eq. 6 with binary
cross-entropy, counted once. A full set has no negative side, so its loss is 0.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax._numerics.pooling import pooled_gap
from pll_jax.data.masks import boolean
from pll_jax.errors import unknown_name
from pll_jax.losses import _masked as masked


@jax.jit
def pll_bc(logits: ArrayLike, candidates: ArrayLike, *, temperature: ArrayLike = 1.0) -> jax.Array:
    """BC-WN (Eq. 14 and 15): softplus(sum over S' of w_j z_j - sum over S of w_j z_j).

    Within each side w = softmax(z / temperature), with no gradient through it. A temperature
    near 0 gives BC-Max, and a large one BC-Avg.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> pll_bc(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.1630511, dtype=float32)
    """
    return pooled_loss(logits, candidates, temperature, jax.lax.stop_gradient)


def pooled_loss(
    logits: ArrayLike, candidates: ArrayLike, temperature: ArrayLike, hold: Callable[[Any], Any]
) -> jax.Array:
    """`pll_bc`, given the function that keeps its weights constant."""
    gap, two_sided = pooled_gap(*masked.classes_first(logits, candidates), temperature, hold)
    return jnp.where(two_sided, jax.nn.softplus(gap), 0)


@jax.jit
def pll_bc_avg(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """BC-Avg (Eq. 9): softplus(mean over S' of z_j - mean over S of z_j).

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> pll_bc_avg(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.20141329, dtype=float32)
    """
    z, inside, outside = rows = masked.sides(logits, candidates)
    return rows.if_two_sided(jax.nn.softplus(masked.mean(z, outside) - masked.mean(z, inside)))


@jax.jit
def pll_bc_max(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """BC-Max (Eq. 11): softplus(max over S' of z_j - max over S of z_j).

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> pll_bc_max(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.126928, dtype=float32)
    """
    z, inside, outside = rows = masked.sides(logits, candidates)
    gap = masked.maximum(z, outside) - masked.maximum(z, inside)
    return rows.if_two_sided(jax.nn.softplus(gap))


@functools.partial(jax.jit, static_argnames="pooling")
def binary_probability(
    logits: ArrayLike, candidates: ArrayLike, *, pooling: str = "wn", temperature: ArrayLike = 1.0
) -> jax.Array:
    """f1 = sigmoid(z+ - z-), the estimate that the true label is a candidate.

    1 for a full set and 0 for an empty one.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    Args:
        pooling: "wn" (Eq. 15), "avg" (Eq. 9) or "max" (Eq. 11). It cannot be traced.
        temperature: Of the weights, for "wn".

    >>> binary_probability(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.84954774, dtype=float32)
    """
    variants: dict[str, Callable[..., jax.Array]] = {
        "wn": functools.partial(pll_bc, temperature=temperature),
        "avg": pll_bc_avg,
        "max": pll_bc_max,
    }
    if pooling not in variants:
        raise unknown_name("pooling", pooling, variants)
    loss = variants[pooling](logits, candidates)
    return jnp.where(boolean(candidates).any(axis=-1), jnp.exp(-loss), 0)
