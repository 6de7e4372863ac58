"""IDGP (Qiao et al., ICLR 2023), in the simplified form of the PLENCH benchmark.

A classifier gives p. An auxiliary network gives r = sigmoid(g), the chance that a label is a
false candidate. Two tables are stored: `weights` c, first uniform on S and then
`proden_weights`; and `false_weights` b, first the mask and then r within S.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import xlogy
from jax.typing import ArrayLike

from pll_jax.losses import _masked as masked


@jax.jit
def idgp(
    logits: ArrayLike,
    candidates: ArrayLike,
    weights: ArrayLike,
    auxiliary_logits: ArrayLike,
    *,
    ramp: ArrayLike = 1.0,
) -> jax.Array:
    """The classifier's loss after warm-up: -sum (c_j + v_j) log p_j + ramp * KL(c || p).

    v is a softmax within S of -g, with +g at the class of largest c; no gradient reaches g.
    The warm-up loss is `proden`.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> idgp(jnp.array([2.0, 1, 0]), jnp.array([1, 1, 0]), jnp.ones(3) / 2, jnp.zeros(3))
    Array(2.0296705, dtype=float32)
    """
    rows = masked.sides(logits, candidates)
    c = masked.constant("weights", weights, rows.logits)
    g = masked.constant("auxiliary_logits", auxiliary_logits, rows.logits)
    v = masked.softmax(jnp.where(masked.best(c, rows.inside), g, -g), rows.inside)
    return masked.total(ramp * xlogy(c, c) - ((1 + ramp) * c + v) * rows.log_p, rows.inside)


@jax.jit
def idgp_auxiliary(
    auxiliary_logits: ArrayLike,
    candidates: ArrayLike,
    false_weights: ArrayLike,
    logits: ArrayLike,
    *,
    ramp: ArrayLike = 1.0,
    warm_up: ArrayLike = False,
) -> jax.Array:
    """The auxiliary network's loss: BCE(r, b) in warm-up, and afterwards

    BCE(r, b) + BCE(r, mask) - sum softmax_S(z)_j log(1 - r_j) + ramp * sum b_j log(b_j / r_j),

    with no gradient through z.

    From (..., q) to (...). `candidates` is a mask: every positive entry counts in full.

    >>> idgp_auxiliary(jnp.zeros(3), jnp.array([1, 1, 0]), jnp.ones(3) / 2, jnp.zeros(3))
    Array(4.8520303, dtype=float32)
    """
    rows = masked.sides(auxiliary_logits, candidates)
    b = masked.constant("false_weights", false_weights, rows.logits)
    belief = masked.softmax(masked.constant("logits", logits, rows.logits), rows.inside)
    log_r, log_not_r = jax.nn.log_sigmoid(rows.logits), jax.nn.log_sigmoid(-rows.logits)
    first = -b * log_r - (1 - b) * log_not_r
    later = (
        -jnp.where(rows.inside, log_r, log_not_r)
        - belief * log_not_r
        + ramp * (xlogy(b, b) - b * log_r)
    )
    return masked.total(first + jnp.where(warm_up, 0, later), rows.classes)
