"""The order of keys, and the largest entries of many columns, in half of a CPU's usual time."""

import jax
import jax.numpy as jnp

from pll_jax._numerics.compiler import on_cpu

_GROUP = 16
_HALF = 16  # Bits of a key.


def ascending_order(keys: jax.Array) -> jax.Array:
    """The stable `argsort` of (n,) `keys`.

    XLA sorts a lone array quickly, so each half of a key is sorted in one word with its place.
    """
    if not on_cpu() or keys.dtype != jnp.uint32 or len(keys) > 2**_HALF:
        return jnp.argsort(keys)
    places = jnp.arange(len(keys), dtype=jnp.uint32)

    def by(halves: jax.Array) -> jax.Array:
        return (jnp.sort(halves << _HALF | places, stable=False) % 2**_HALF).astype(jnp.int32)

    by_low_half = by(keys)
    return by_low_half[by(keys[by_low_half] >> _HALF)]


def largest(scores: jax.Array, count: int) -> jax.Array:
    """The (count, m) places of the largest of (n, m) `scores`, in order; among equals, the first.

    n must come from `padded_length`.
    """
    length, columns = scores.shape
    if not _groups_pay(length, count):
        return largest_of_all(scores, count)
    # The best scores lie in the groups with the best maxima.
    groups = largest(scores.reshape(-1, _GROUP, columns).max(axis=1), count)
    groups = jnp.sort(groups, axis=0)  # top_k settles a tie by position.
    places = (groups[:, None] * _GROUP + _places(_GROUP)).reshape(-1, columns)
    inside = jnp.take_along_axis(scores, places, axis=0, mode="promise_in_bounds")
    return _best(inside, places, count)


def largest_of_all(scores: jax.Array, count: int) -> jax.Array:
    """As `largest`, for any n from `count` on. It is slower if n is large."""
    return _best(scores, _places(len(scores)), count)


def padded_length(length: int, count: int) -> int:
    """The least length from `length` on that divides into groups as often as that pays."""
    if not _groups_pay(length, count):
        return max(length, count)
    return _GROUP * padded_length(-(-length // _GROUP), count)


def _groups_pay(length: int, count: int) -> bool:
    return on_cpu() and length > 2 * count * _GROUP


def _places(length: int) -> jax.Array:
    return jnp.arange(length, dtype=jnp.int32)[:, None]


def _best(scores: jax.Array, places: jax.Array, count: int) -> jax.Array:
    """The `places` of the largest scores. A NaN counts as the lowest."""
    lowest = jnp.finfo(scores.dtype).min
    scores = jnp.where(scores > lowest, scores, lowest)
    # Without the barrier XLA may merge top_k with its consumers into a full sort.
    _, best = jax.lax.optimization_barrier(jax.lax.top_k(scores.T, count))
    return jnp.take_along_axis(places, best.T, axis=0, mode="promise_in_bounds")
