"""The losses of methods that see each row in several views. No gradient flows through a target."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.data.masks import boolean
from pll_jax.losses import _masked as masked
from pll_jax.losses._weighted import lwc, proden


@jax.jit
def cross_entropy(logits: ArrayLike, targets: ArrayLike) -> jax.Array:
    """-sum of t_j log p_j, for `targets` t that may have mass on any class.

    From (..., q) to (...).

    >>> cross_entropy(jnp.array([2.0, 1, 0]), jnp.array([0.9, 0.1, 0]))
    Array(0.5076059, dtype=float32)
    """
    return proden(logits, jnp.asarray(targets) > 0, targets)


@jax.jit
def non_candidate(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """-sum over S' of log(1 - p_j): only what the set rules out.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> non_candidate(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array(0.09434429, dtype=float32)
    """
    return lwc(logits, candidates, ~boolean(candidates))


@jax.jit
def crdpll(
    logits: ArrayLike, candidates: ArrayLike, weights: ArrayLike, *, consistency: ArrayLike = 1.0
) -> jax.Array:
    """CRDPLL (Wu et al., ICML 2022), for (views, ..., q) `logits`, the weak view first.

    `non_candidate` of that view + consistency * sum over the views of KL(w || p).

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> crdpll(jnp.zeros((2, 3)), jnp.array([1, 1, 0]), jnp.ones(3) / 2)
    Array(1.2163954, dtype=float32)
    """
    logits, weights = jnp.asarray(logits), jax.lax.stop_gradient(weights * boolean(candidates))
    entropy = -jax.scipy.special.xlogy(weights, weights).sum(axis=-1)
    divergences = proden(logits, candidates, weights) - entropy
    return non_candidate(logits[0], candidates) + consistency * divergences.sum(axis=0)


@jax.jit
def contrastive(
    anchors: ArrayLike,
    pool: ArrayLike,
    weights: ArrayLike,
    visible: ArrayLike = True,
    *,
    temperature: ArrayLike = 0.07,
) -> jax.Array:
    """The loss of PiCO and ABLE: -sum over a of w_a log softmax(anchor . a / temperature).

    Args:
        anchors: (n, k) unit vectors.
        pool: (m, k) unit vectors.
        weights: (n, m), how far each entry is a positive of each anchor.
        visible: (n, m), the entries that the softmax ranges over. Hide an anchor from itself.

    Returns:
        (n,) losses.

    >>> contrastive(jnp.eye(2), jnp.eye(2), jnp.eye(2), temperature=1.0)
    Array([0.31326163, 0.31326163], dtype=float32)
    """
    similarities = jnp.asarray(anchors) @ jnp.asarray(pool).T / temperature
    return cross_entropy(jnp.where(visible, similarities, -jnp.inf), weights)


@jax.jit
def dirk_targets(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """DIRK's (Wu et al., AAAI 2024) targets from a teacher's logits.

    The teacher's ranking stays within S and within S', and every candidate comes first.

    From (..., q) to (..., q). `candidates` is a mask: every positive entry counts in full.

    >>> dirk_targets(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array([0.5873237 , 0.21606433, 0.19661194], dtype=float32)
    """
    rows = masked.sides(jax.lax.stop_gradient(logits), candidates)
    z, inside, outside = rows
    top_outside = masked.maximum(z, outside) - masked.logsumexp(z, outside)
    share = jax.nn.sigmoid(top_outside + masked.maximum(-rows.log_p, inside))
    share = jnp.where(outside.any(axis=0), share, 1)
    targets = share * masked.softmax(z, inside) + (1 - share) * masked.softmax(z, outside)
    return masked.classes_last(targets)
