"""Non-negative weights that rebuild each row from its neighbours.

This is the active-set method of Lawson and Hanson, run on a block of rows at once. Gradient
methods, and anything that forms a float32 Gram matrix, stop far from the optimum on unscaled data.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._blocks import map_blocks
from pll_jax.graph.neighbours import Neighbours

_BLOCK_CELLS = 2**17  # A block stays in cache through all its pivots.
_ROUNDING = 5e-7  # Of a unit vector after a few pivots.
_PIVOTS_PER_NEIGHBOUR = 4


class _Tableau(NamedTuple):
    """The least-squares fit of a row on its active neighbours. Place k stands for the row itself.

    `vectors` holds what the active neighbours leave unexplained of each other vector, and for an
    active one its row of their pseudo-inverse. `table[i, a]` is the coefficient of active i in
    the fit of inactive a. A neighbour enters or leaves by one rank-one update of both.
    """

    vectors: jax.Array  # (k + 1, d)
    table: jax.Array  # (k + 1, k + 1), symmetric
    active: jax.Array  # (k + 1,)
    weights: jax.Array  # (k + 1,) the last fit that had no negative weight, or a step beyond it
    moving: jax.Array  # ()


@jax.jit
def reconstruction_weights(
    queries: jax.Array, features: jax.Array, neighbours: Neighbours
) -> jax.Array:
    """The (m, k) weights w >= 0 that minimise |x - sum_a w_a x_a| for each of (m, d) `queries`.

    `neighbours` points into the rows of `features`. Identical neighbours share their weight
    equally, and a place without a neighbour gets 0.
    """

    def block(queries: jax.Array, indices: jax.Array, found: jax.Array) -> jax.Array:
        return _solve(queries, jnp.where(found[..., None], features[indices], 0))

    cells = (neighbours.indices.shape[1] + 1) * features.shape[1]
    size = max(16, _BLOCK_CELLS // cells) if jax.default_backend() == "cpu" else 2**24 // cells + 1
    return map_blocks(block, queries, neighbours.indices, neighbours.found, size=size)


@jax.jit
def unit_rows(rows: jax.Array) -> jax.Array:
    """Each row scaled to length 1; a zero row stays zero."""
    return rows / _lengths(rows)[..., None]


def _lengths(rows: jax.Array) -> jax.Array:
    """Euclidean lengths, with 1 in place of 0."""
    lengths = jnp.sqrt((rows**2).sum(axis=-1))
    return jnp.where(lengths > 0, lengths, 1)


def _solve(targets: jax.Array, bases: jax.Array) -> jax.Array:
    rows, k, _ = bases.shape
    vectors = jnp.concatenate([bases, targets[:, None]], axis=1)
    lengths = _lengths(vectors)
    start = _Tableau(
        vectors=vectors / lengths[..., None],
        table=jnp.zeros((rows, k + 1, k + 1), lengths.dtype),
        active=jnp.zeros((rows, k + 1), bool),
        weights=jnp.zeros_like(lengths),
        moving=jnp.ones(rows, bool),
    )
    _, end = jax.lax.while_loop(
        lambda loop: loop[1].moving.any() & (loop[0] < _PIVOTS_PER_NEIGHBOUR * (k + 1)),
        lambda loop: (loop[0] + 1, jax.vmap(_advance)(loop[1])),
        (0, start),
    )
    weights = (end.weights * lengths[:, k:] / lengths)[:, :k]
    # Only neighbours of the same length can be identical, and few blocks have any.
    alike = jnp.triu(lengths[:, :k, None] == lengths[:, None, :k], 1).any()
    return jax.lax.cond(alike, _shared_by_twins, lambda weights, _: weights, weights, bases)


def _shared_by_twins(weights: jax.Array, bases: jax.Array) -> jax.Array:
    twins = jnp.abs(bases[:, :, None] - bases[:, None]).max(axis=-1) == 0
    return jnp.where(twins, weights[:, None], 0).sum(axis=-1) / jnp.maximum(twins.sum(axis=-1), 1)


def _advance(tableau: _Tableau) -> _Tableau:
    """Drop the first neighbour whose weight would turn negative, or else admit the most useful."""
    vectors, table, active, weights, _ = tableau
    places = jnp.arange(len(active))
    fit = jnp.where(active, table[-1], 0)
    negative = fit < 0
    reach = jnp.where(negative, weights / jnp.where(negative, weights - fit, 1), 1)
    weights = jnp.maximum(weights + reach.min() * (fit - weights), 0)

    slopes = _dots(vectors, vectors[-1])
    residual = jnp.sqrt(slopes[-1])
    useful = ~active & (places < places[-1]) & (slopes > _ROUNDING * residual)
    useful &= residual > _ROUNDING
    merits = jnp.where(negative, 3 - reach, jnp.where(useful, slopes, 0))
    pivot, moving = merits.argmax(), merits.max() > 0
    chosen = (places == pivot) & moving

    products = _dots(vectors, vectors[pivot])
    sign = jnp.where(active[pivot], -1, 1)
    column = jnp.where(active == active[pivot], sign * products, table[pivot])
    inverse = jnp.where(moving, 1 / products[pivot], 0)
    factors = sign * column * inverse
    projected = vectors - jnp.outer(factors, vectors[pivot])
    vectors = jnp.where(chosen[:, None], vectors * inverse, projected)
    table = jnp.where(chosen, (column * inverse)[:, None], table - jnp.outer(factors, column))
    table = jnp.where(chosen[:, None], column * inverse, table)
    return _Tableau(vectors, table, active ^ chosen, jnp.where(chosen, 0, weights), moving)


def _dots(vectors: jax.Array, vector: jax.Array) -> jax.Array:
    return jnp.matmul(vectors, vector, precision="highest")
