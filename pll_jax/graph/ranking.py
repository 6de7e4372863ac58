"""The few largest entries of many columns. On a CPU, `jax.lax.top_k` takes twice as long."""

import jax
import jax.numpy as jnp


def largest(scores: jax.Array, count: int) -> jax.Array:
    """The (count, m) places of the largest of (n, m) `scores`, in order; among equals, the first.

    n must come from `padded_length`.
    """
    (length, columns), group = scores.shape, _group_size(count)
    if _is_short(length, count):
        return largest_in_turn(scores, count)
    # The best scores lie in the groups with the best maxima.
    groups = largest(scores.reshape(-1, group, columns).max(axis=1), count)
    places = (groups[:, None] * group + _places(group)).reshape(-1, columns)
    inside = jnp.take_along_axis(scores, places, axis=0, mode="promise_in_bounds")
    return largest_in_turn(inside, count, places)


def largest_in_turn(scores: jax.Array, count: int, places: jax.Array | None = None) -> jax.Array:
    """As `largest`, by a pass for each place, for any n from `count` on. NaN counts as lowest."""
    names = _places(len(scores)) if places is None else places

    def take_best(left: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        place = jnp.where(left == left.max(axis=0), names, jnp.iinfo(jnp.int32).max).min(axis=0)
        return jnp.where(names == place, -jnp.inf, left), place

    lowest = jnp.finfo(scores.dtype).min  # -inf marks what is taken.
    return jax.lax.scan(take_best, jnp.where(scores > lowest, scores, lowest), length=count)[1]


def padded_length(length: int, count: int) -> int:
    """The least length from `length` on that divides into groups as often as that pays."""
    if _is_short(length, count):
        return max(length, count)
    group = _group_size(count)
    return group * padded_length(-(-length // group), count)


def _group_size(count: int) -> int:
    """The passes within the best groups cost count squared times this."""
    return 16 if count <= 16 else 4


def _is_short(length: int, count: int) -> bool:
    return length <= 2 * count * _group_size(count)


def _places(length: int) -> jax.Array:
    return jnp.arange(length, dtype=jnp.int32)[:, None]
