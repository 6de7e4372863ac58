"""Mixup, the one change that works on a whole batch."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.errors import InputError


@jax.jit
def mixup(
    key: jax.Array, images: jax.Array, targets: Any, alpha: ArrayLike, fold: ArrayLike = False
) -> tuple[jax.Array, Any]:
    """Replace each row by lambda times itself plus 1 - lambda times a random partner.

    One lambda ~ Beta(alpha, alpha) and one permutation serve all rows, images and targets alike.

    Args:
        key: Fixes lambda and the permutation, so two views mixed with one key stay in step.
        images: A batch, of shape (n, ...). It keeps its dtype, so uint8 is rounded.
        targets: Any pytree of arrays of n rows, such as weights or masks, but not class numbers.
            Booleans and integers come back as floats.
        alpha: At 0 or below, nothing is mixed.
        fold: Use the larger of lambda and 1 - lambda, so that a row stays mostly itself.

    Returns:
        The mixed images and the mixed targets.

    >>> images, targets = mixup(jax.random.key(0), jnp.ones((4, 8, 8)), jnp.eye(4), alpha=4.0)
    >>> targets.sum(axis=1)
    Array([1., 1., 1., 1.], dtype=float32)
    """
    shapes = [leaf.shape for leaf in jax.tree.leaves((images, targets))]
    if any(not shape or shape[0] != shapes[0][0] for shape in shapes):
        raise InputError(f"The images and every target need equally many rows; got {shapes}.")
    share_key, partner_key = jax.random.split(key)
    mixes = jnp.asarray(alpha) > 0
    concentration = jnp.where(mixes, alpha, 1.0)
    share = jnp.where(mixes, jax.random.beta(share_key, concentration, concentration), 1)
    share = jnp.where(fold, jnp.maximum(share, 1 - share), share)
    partners = jax.random.permutation(partner_key, len(images))

    def mix(rows: jax.Array) -> jax.Array:
        mixed = share * rows + (1 - share) * rows[partners]
        return mixed.astype(rows.dtype) if jnp.issubdtype(rows.dtype, jnp.floating) else mixed

    mixed = mix(images)
    if not jnp.issubdtype(images.dtype, jnp.floating):
        mixed = jnp.round(mixed).astype(images.dtype)
    return mixed, jax.tree.map(mix, targets)
