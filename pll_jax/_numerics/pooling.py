"""Pooling the two sides of each candidate set, in few passes over the logits.

This is the hot loop of most studies. `methods.pll_bc.binary_loss` says the same, plainly.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import zero_from_primal
from jax.typing import ArrayLike


def pooled_gap(
    logits: jax.Array, inside: jax.Array, temperature: ArrayLike, hold: Callable[[Any], Any]
) -> tuple[jax.Array, jax.Array]:
    """The weighted mean of (q, ...) `logits` outside less that `inside`, and where both exist.

    Within each side the weights are softmax(logits / temperature), which `hold` keeps constant.
    A logit of -inf is on neither side.
    """
    (z, temperature), sides = hold((logits, temperature)), (inside, ~inside)
    top_in, top_out = (jnp.where(side, z, -jnp.inf).max(axis=0) for side in sides)
    # One exponential serves both sides, since each logit is shifted by its own side's maximum.
    shift_in, shift_out = (jnp.where(top == -jnp.inf, 0, top) for top in (top_in, top_out))
    shift = jnp.where(inside, shift_in, shift_out)
    odds = jnp.exp((z - shift) * (1 / temperature))
    sums = (jnp.where(side, odds, 0).sum(axis=0) for side in sides)
    # XLA's library for reductions takes over the arithmetic next to them, up to a `where`, and is
    # slow at it. So a `where` comes directly after these sums, and directly before the last.
    sum_in, sum_out = (jnp.where(each == 0, 1, each) for each in sums)
    terms = logits * odds * jnp.where(inside, -1 / sum_in, 1 / sum_out)
    gap = jnp.where(odds != 0, terms, 0).sum(axis=0)
    return gap, (top_in != -jnp.inf) & (top_out != -jnp.inf)


@jax.custom_jvp
def held_once(values: Any) -> Any:
    """`stop_gradient`, but for the first derivative only.

    Training then takes the paper's steps, and a gradient through training sees all that they
    depend on.
    """
    return values


held_once.defjvp(lambda args, _: (args[0], zero_from_primal(args[0], True)), symbolic_zeros=True)
