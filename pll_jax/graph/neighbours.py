"""Exact k nearest neighbours, a block of rows at a time."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._numerics.blocks import VECTOR_WIDTH, map_blocks
from pll_jax._numerics.branches import only_if
from pll_jax._numerics.compiler import on_cpu
from pll_jax._numerics.ranking import largest, largest_of_all, padded_length

_BLOCK_CELLS = 2**21  # Distances held at once.
_LEAST_BLOCK = 64  # Fewer queries would starve the matmul.
_CPU_BLOCK = 128  # More would leave the cache.
_SPARE = 3  # Shortlisted beyond k: the row itself, and two that rounding may have misplaced.
_ROUNDING = 5e-7  # Of a squared distance from the matmul, relative to the row's squared length.
_TIE = 1e-4  # Squared distances this close, relative to their size, count as equal.
_FAR = 1e38  # In place of an overflow, since infinity means missing.
_CENTRE_ROWS = 31


class Neighbours(NamedTuple):
    """Each row's k neighbours, nearest first, as (m, k) `indices` and Euclidean `distances`.

    A place that cannot be filled, in a padded row or for want of rows, has index 0 and an
    infinite distance.

    >>> indices, distances = nearest_neighbours(jnp.eye(3), jnp.ones(3, bool), k=1)
    """

    indices: jax.Array  # (m, k) int32
    distances: jax.Array  # (m, k) Euclidean

    @property
    def found(self) -> jax.Array:
        """(m, k) True at the places that hold a neighbour."""
        return self.distances < jnp.inf


@partial(jax.jit, static_argnames="k")
def nearest_neighbours(features: jax.Array, valid: jax.Array, k: int) -> Neighbours:
    """The k nearest other rows of each row of (n, d) `features`; `valid` is False at padding.

    >>> nearest_neighbours(jnp.array([[0.0], [1], [5]]), jnp.ones(3, bool), k=1).indices.tolist()
    [[1], [0], [1]]
    """
    indices, distances = other_neighbours(features, jnp.arange(len(features)), features, valid, k)
    return Neighbours(
        jnp.where(valid[:, None], indices, 0), jnp.where(valid[:, None], distances, jnp.inf)
    )


@partial(jax.jit, static_argnames="k")
def query_neighbours(
    queries: jax.Array, features: jax.Array, valid: jax.Array, k: int
) -> Neighbours:
    """The k nearest `valid` rows of (n, d) `features` to each of (m, d) `queries`.

    >>> query_neighbours(jnp.array([[0, 0.9]]), jnp.eye(2), jnp.ones(2, bool), k=1).indices.tolist()
    [[1]]
    """
    return other_neighbours(queries, jnp.full(len(queries), -1), features, valid, k)


def search_bytes(rows: int, features: int, k: int) -> int:
    """The working memory of a search among `rows` rows, its result included."""
    block = min(rows, _block_size(rows))
    scores = (8 if on_cpu() else 16) * rows
    return block * (scores + 12 * (k + _SPARE) * features) + 8 * rows * (features + 2 * k)


def _block_size(rows: int) -> int:
    size = max(_LEAST_BLOCK, _BLOCK_CELLS // rows // VECTOR_WIDTH * VECTOR_WIDTH)
    return min(size, _CPU_BLOCK) if on_cpu() else size


def other_neighbours(
    queries: jax.Array, excluded: jax.Array, features: jax.Array, valid: jax.Array, k: int
) -> Neighbours:
    """The k nearest `valid` rows to each query, but for its `excluded` one.

    Rows are shortlisted by a matmul, then ranked by their differences, which do not cancel.
    Within a block the queries are the last axis, so that every step runs across whole vectors.
    """
    size = k + _SPARE
    features = features.astype(jnp.result_type(features, jnp.float32))
    filling = padded_length(len(features), size) - len(features)
    features, valid = jnp.pad(features, ((0, filling), (0, 0))), jnp.pad(valid, (0, filling))
    centre = _centre(features, valid)
    points = jnp.where(valid[:, None], features - centre, 0).astype(jnp.float32)
    # As one more feature, the offsets cost no pass of their own over the scores.
    offsets = jnp.where(valid, jnp.minimum((points**2).sum(axis=1) / 2, _FAR / 2), _FAR)
    points = jnp.column_stack([points, -offsets])

    def nearest(squares: jax.Array, rows: jax.Array, excluded: jax.Array) -> Neighbours:
        allowed = valid[rows] & (rows != excluded)
        squares = jnp.where(allowed, jnp.minimum(squares, _FAR), jnp.inf)
        places = largest_of_all(-squares.astype(jnp.float32), k)
        squares, rows = (jnp.take_along_axis(x, places, axis=0).T for x in (squares, rows))
        return Neighbours(jnp.where(squares < jnp.inf, rows, 0), jnp.sqrt(squares))

    def block(queries: jax.Array, excluded: jax.Array) -> Neighbours:
        centred = (queries - centre).astype(jnp.float32)
        extended = jnp.pad(centred, ((0, 0), (0, 1)), constant_values=1)
        shortlist = largest(jnp.matmul(points, extended.T, precision="highest"), size)
        gaps = queries - features[shortlist]
        squares = jnp.einsum("kmd,kmd->km", gaps, gaps, precision="highest")
        neighbours = nearest(squares, shortlist, excluded)

        # Within a tight cluster far from the centre, rounding can leave a neighbour off the list.
        kth = neighbours.distances[:, -1] ** 2
        rounding = _ROUNDING * (centred**2).sum(axis=-1)
        doubtful = (kth > 0) & (rounding > squares.max(axis=0) - kth + _TIE * kth)
        every_row = jnp.arange(len(features), dtype=jnp.int32)[:, None]
        return only_if(
            doubtful.any(),
            lambda: nearest(_all_squares(features, queries), every_row, excluded),
            neighbours,
        )

    return map_blocks(block, queries, excluded, size=_block_size(len(features)))


def _all_squares(features: jax.Array, queries: jax.Array) -> jax.Array:
    """(n, m) squared distances, a feature at a time: slow, but free of cancellation."""

    def add(total: jax.Array, column: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        return total + (column[0][:, None] - column[1]) ** 2, None

    start = jnp.zeros((len(features), len(queries)), jnp.result_type(queries, features))
    return jax.lax.scan(add, start, (features.T, queries.T))[0]


def _centre(features: jax.Array, valid: jax.Array) -> jax.Array:
    """A point amid the rows. A median, because one outlier would drag a mean away from them all."""
    first = jnp.where(valid[:_CENTRE_ROWS, None], features[:_CENTRE_ROWS], jnp.inf)
    middle = jnp.sort(first, axis=0)[valid[:_CENTRE_ROWS].sum() // 2]
    return jnp.where(middle < jnp.inf, middle, 0)
