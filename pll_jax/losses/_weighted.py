"""Losses with a stored weight per row and class, and the updates of those weights.

The caller keeps an (n, q) table, passes a batch's rows of it to the loss, and overwrites them
with the update. No gradient flows through the weights.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.data.masks import boolean, uniform_on
from pll_jax.losses import _masked as masked


@jax.jit
def uniform_weights(candidates: ArrayLike) -> jax.Array:
    """The first weights of PRODEN, RC and CAVL: 1 / |S| on each candidate.

    From (..., q) to (..., q). `candidates` is a mask: every positive entry counts in full.

    >>> uniform_weights(jnp.array([1, 1, 0]))
    Array([0.5, 0.5, 0. ], dtype=float32)
    """
    return uniform_on(boolean(candidates))


@jax.jit
def proden(logits: ArrayLike, candidates: ArrayLike, weights: ArrayLike) -> jax.Array:
    """Weighted cross-entropy: -sum over S of w_j log p_j.

    The loss of PRODEN (Lv et al., ICML 2020), of RC (Feng et al., NeurIPS 2020, without their
    factor 1/2) and of CAVL (Zhang et al., ICLR 2022). They differ in how w is updated.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> proden(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]), jnp.ones(3) / 2)
    Array(0.9076059, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    weights = masked.constant("weights", weights, rows.logits)
    return -masked.total(weights * rows.log_p, rows.inside)


@jax.jit
def proden_weights(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """The next weights of PRODEN and RC: softmax(z) within S, and 0 outside.

    PRODEN takes the logits that gave the loss; RC takes new ones, after the parameter update.

    From (..., q) to (..., q). `candidates` is a mask: every positive entry counts in full.

    >>> proden_weights(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array([0.7310586 , 0.26894143, 0.        ], dtype=float32)
    """
    rows = masked.sides(jax.lax.stop_gradient(logits), candidates)
    return masked.classes_last(masked.softmax(rows.logits, rows.inside))


rc = cavl = proden
rc_weights = proden_weights


@jax.jit
def cavl_weights(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """CAVL's next weights: 1 on the candidate with the largest z_j |1 - z_j|.

    Takes the logits after the parameter update.

    From (..., q) to (..., q). `candidates` is a mask: every positive entry counts in full.

    >>> cavl_weights(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array([1., 0., 0.], dtype=float32)
    """
    z, inside, _ = masked.sides(logits, candidates)
    return masked.classes_last(masked.best(z * jnp.abs(1 - z), inside).astype(z.dtype))


@jax.jit
def lws(
    logits: ArrayLike, candidates: ArrayLike, weights: ArrayLike, *, beta: ArrayLike = 1.0
) -> jax.Array:
    """The leveraged weighted loss in its sigmoid form (Wen et al., ICML 2021).

    sum over S of w_j sigmoid(-z_j) + beta * sum over S' of w_j sigmoid(z_j). The weights start
    at 1 / q.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> lws(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]), jnp.ones(3) / 2)
    Array(0.4440722, dtype=float32)
    """
    z, inside, outside = masked.sides(logits, candidates)
    terms = masked.constant("weights", weights, z) * jax.nn.sigmoid(jnp.where(inside, -z, z))
    return masked.total(terms, inside) + beta * masked.total(terms, outside)


@jax.jit
def lwc(
    logits: ArrayLike, candidates: ArrayLike, weights: ArrayLike, *, beta: ArrayLike = 1.0
) -> jax.Array:
    """The leveraged weighted loss in its cross-entropy form (Wen et al., ICML 2021).

    -sum over S of w_j log p_j - beta * sum over S' of w_j log(1 - p_j).

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> lwc(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]), jnp.ones(3) / 2)
    Array(0.954778, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    weights, log_p = masked.constant("weights", weights, rows.logits), rows.log_p
    # Only the top class can have 1 - p underflow; for it, add up the other classes instead.
    top = masked.best(rows.logits, rows.classes)
    rest = rows.classes & ~top
    log_not_p = jnp.where(
        top,
        masked.logsumexp(log_p, rest),
        jnp.log1p(-jnp.where(rest, jnp.exp(log_p), 0)),
    )
    return -masked.total(weights * log_p, rows.inside) - beta * masked.total(
        weights * log_not_p, rows.outside
    )


@jax.jit
def lws_weights(logits: ArrayLike, candidates: ArrayLike) -> jax.Array:
    """The next weights of LWS and LWC: softmax(z) within S plus softmax(z) within S'.

    Takes the logits after the parameter update.

    From (..., q) to (..., q). `candidates` is a mask: every positive entry counts in full.

    >>> lws_weights(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]))
    Array([0.7310586 , 0.26894143, 1.        ], dtype=float32)
    """
    z, inside, outside = masked.sides(jax.lax.stop_gradient(logits), candidates)
    return masked.classes_last(masked.softmax(z, inside) + masked.softmax(z, outside))
