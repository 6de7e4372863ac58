"""Losses on the probability of the candidate set, or of its best member."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.losses import _masked as masked


@jax.jit
def naive(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """Cross-entropy towards the candidate with the largest logit: -max over S of log p_j.

    The "Naive" baseline of PLL-BC's Section 4.5 and Fig. 2; it has no equation number there.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> naive(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.40760595, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    return -masked.total(rows.log_p, masked.best(rows.logits, rows.inside))


@jax.jit
def cc(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """The classifier-consistent loss, -log P(S), which is also DNPL's.

    Feng et al. (NeurIPS 2020), without their constant log(2^(q-1) - 1). It is cross-entropy for
    a single candidate and 0 for a full set.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> cc(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.09434438, dtype=float32)
    """
    return -masked.sides(logits, candidates).log_set_probability


@jax.jit
def mcl_log(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """MCL-LOG: -(q - 1) / |S'| * log P(S), and 0 for a full set.

    Feng et al. (ICML 2020), without their factor 2, which only rescales the learning rate.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> mcl_log(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.18868876, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    return -_complement_weight(rows) * rows.log_set_probability


@jax.jit
def mcl_exp(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """MCL-EXP: (q - 1) / |S'| * exp(-P(S)), and 0 for a full set. See `mcl_log`.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> mcl_exp(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.80507314, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    return _complement_weight(rows) * jnp.exp(-jnp.exp(rows.log_set_probability))


def _complement_weight(rows: masked.Sides) -> jax.Array:
    excluded = jnp.maximum(rows.outside.sum(axis=0), 1)
    return rows.if_two_sided((rows.classes.sum(axis=0) - 1) / excluded).astype(rows.logits.dtype)
