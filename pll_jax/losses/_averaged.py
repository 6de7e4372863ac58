"""Losses that treat every candidate alike."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.losses import _masked as masked


@jax.jit
def abs_mae(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """ABS-MAE (Lv et al., TPAMI 2024): the mean over S of 2 (1 - p_j).

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> abs_mae(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(1.0900304, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    return masked.mean(-2 * jnp.expm1(rows.log_p), rows.inside)


@jax.jit
def abs_gce(logits: ArrayLike, candidates: ArrayLike, *, power: ArrayLike = 0.7) -> jax.Array:
    """ABS-GCE (Lv et al., TPAMI 2024): the mean over S of (1 - p_j^power) / power.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> abs_gce(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.62493664, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    return masked.mean(-jnp.expm1(power * rows.log_p) / power, rows.inside)


@jax.jit
def clpl(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """CLPL (Cour et al., JMLR 2011): psi(mean over S of z_j) + sum over S' of psi(-z_j).

    psi(t) = max(0, 1 - t)^2, on raw scores.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> clpl(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(1., dtype=float32)
    """
    z, inside, outside = masked.sides(logits, candidates)
    shortfall = jnp.where(inside.any(axis=0), jax.nn.relu(1 - masked.mean(z, inside)), 0)
    return shortfall**2 + masked.total(jax.nn.relu(1 + z) ** 2, outside)


@jax.jit
def libra(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """The Libra loss (Zombori et al., JMLR 2024), which keeps the ratios among candidates.

    (1 - P(S)) * (log(1 - P(S)) - mean over S of log p_j), with no gradient through the first
    factor. It can be negative, and is 0 for a full set.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> libra(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(-0.13504598, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    odds = masked.logsumexp(rows.logits, rows.outside) - masked.mean(rows.logits, rows.inside)
    return rows.if_two_sided(-jax.lax.stop_gradient(jnp.expm1(rows.log_set_probability)) * odds)
