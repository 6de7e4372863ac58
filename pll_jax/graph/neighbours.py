"""Exact k nearest neighbours, a block of rows at a time."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._blocks import map_blocks

_BLOCK_CELLS = 2**21  # Distances held at once.
_LEAST_BLOCK = 32  # Fewer rows would starve the matmul.
_SPARE = 3  # Shortlisted beyond k: the row itself, and two that rounding may have misplaced.
_ROUNDING = 5e-7  # Of a squared distance from the matmul, relative to the row's squared length.
_TIE = 1e-4  # Squared distances this close, relative to their size, count as equal.
_FAR = 1e38  # In place of an overflow, since infinity means missing.
_GROUP = 32
_CENTRE_ROWS = 31


class Neighbours(NamedTuple):
    """Each row's k neighbours, nearest first.

    A place that cannot be filled, in a padded row or for want of rows, has index 0 and an
    infinite distance.
    """

    indices: jax.Array  # (m, k) int32
    distances: jax.Array  # (m, k) Euclidean

    @property
    def found(self) -> jax.Array:
        """(m, k) True at the places that hold a neighbour."""
        return self.distances < jnp.inf


@partial(jax.jit, static_argnames="k")
def nearest_neighbours(features: jax.Array, valid: jax.Array, k: int) -> Neighbours:
    """The k nearest other rows of each row of (n, d) `features`; `valid` is False at padding."""
    indices, distances = _search(features, jnp.arange(len(features)), features, valid, k)
    return Neighbours(
        jnp.where(valid[:, None], indices, 0), jnp.where(valid[:, None], distances, jnp.inf)
    )


@partial(jax.jit, static_argnames="k")
def query_neighbours(
    queries: jax.Array, features: jax.Array, valid: jax.Array, k: int
) -> Neighbours:
    """The k nearest `valid` rows of (n, d) `features` to each of (m, d) `queries`."""
    return _search(queries, jnp.full(len(queries), -1), features, valid, k)


def search_bytes(rows: int, features: int, k: int) -> int:
    """The working memory of a search among `rows` rows, its result included."""
    block = min(rows, _block_size(rows))
    return 12 * block * (rows + (k + _SPARE) * features) + 8 * rows * (features + 2 * k)


def _block_size(rows: int) -> int:
    return max(_LEAST_BLOCK, _BLOCK_CELLS // rows)


def _search(
    queries: jax.Array, excluded: jax.Array, features: jax.Array, valid: jax.Array, k: int
) -> Neighbours:
    """Shortlist rows by a matmul, then rank them by their differences, which do not cancel."""
    size = k + _SPARE
    features = features.astype(jnp.result_type(features, jnp.float32))
    filling = max(size - len(features), -len(features) % _GROUP)
    features, valid = jnp.pad(features, ((0, filling), (0, 0))), jnp.pad(valid, (0, filling))
    centre = _centre(features, valid)
    # float32 even for float64 rows, whose top_k is slow on a CPU.
    columns = jnp.where(valid, (features - centre).T, 0).astype(jnp.float32)
    # As one more feature, the offsets cost no pass of their own over the scores.
    offsets = jnp.where(valid, jnp.minimum((columns**2).sum(axis=0) / 2, _FAR / 2), _FAR)
    columns = jnp.vstack([columns, -offsets])

    def nearest(squares: jax.Array, rows: jax.Array, excluded: jax.Array) -> Neighbours:
        allowed = valid[rows] & (rows != excluded[:, None])
        squares = jnp.where(allowed, jnp.minimum(squares, _FAR), jnp.inf)
        places = _top_places(-squares.astype(jnp.float32), k)
        squares, rows = (jnp.take_along_axis(x, places, axis=1) for x in (squares, rows))
        return Neighbours(jnp.where(squares < jnp.inf, rows, 0), jnp.sqrt(squares))

    def block(queries: jax.Array, excluded: jax.Array) -> Neighbours:
        centred = (queries - centre).astype(jnp.float32)
        extended = jnp.pad(centred, ((0, 0), (0, 1)), constant_values=1)
        shortlist = _largest(jnp.matmul(extended, columns, precision="highest"), size)
        squares = ((queries[:, None] - features[shortlist]) ** 2).sum(axis=-1)
        neighbours = nearest(squares, shortlist, excluded)

        # Within a tight cluster far from the centre, rounding can leave a neighbour off the list.
        kth = neighbours.distances[:, -1] ** 2
        rounding = _ROUNDING * (centred**2).sum(axis=-1)
        doubtful = (kth > 0) & (rounding > squares.max(axis=1) - kth + _TIE * kth)
        every_row = jnp.arange(len(features), dtype=jnp.int32)[None]
        return jax.lax.cond(
            doubtful.any(),
            lambda: nearest(_all_squares(queries, features), every_row, excluded),
            lambda: neighbours,
        )

    return map_blocks(block, queries, excluded, size=_block_size(len(features)))


def _all_squares(queries: jax.Array, features: jax.Array) -> jax.Array:
    """(m, n) squared distances, a feature at a time: slow, but free of cancellation."""

    def add(total: jax.Array, column: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        return total + (column[0][:, None] - column[1]) ** 2, None

    start = jnp.zeros((len(queries), len(features)), jnp.result_type(queries, features))
    return jax.lax.scan(add, start, (queries.T, features.T))[0]


def _centre(features: jax.Array, valid: jax.Array) -> jax.Array:
    """A point amid the rows. A median, because one outlier would drag a mean away from them all."""
    first = jnp.where(valid[:_CENTRE_ROWS, None], features[:_CENTRE_ROWS], jnp.inf)
    middle = jnp.sort(first, axis=0)[valid[:_CENTRE_ROWS].sum() // 2]
    return jnp.where(middle < jnp.inf, middle, 0)


def _largest(scores: jax.Array, count: int) -> jax.Array:
    """The columns of each row's `count` largest scores; among equals, the first."""
    rows, width = scores.shape
    group = _GROUP if width >= 16 * count * _GROUP else _GROUP // 2
    if width < 8 * count * group:
        return _top_places(scores, count)
    # The best scores lie in the groups with the best maxima, and a maximum is cheaper than top_k.
    grouped = scores.reshape(rows, -1, group)
    groups = jnp.sort(_top_places(grouped.max(axis=-1), count), axis=1)
    inside = jnp.take_along_axis(grouped, groups[..., None], axis=1).reshape(rows, -1)
    places = _top_places(inside, count)
    return jnp.take_along_axis(groups, places // group, axis=1) * group + places % group


def _top_places(scores: jax.Array, count: int) -> jax.Array:
    # Without the barrier XLA may merge top_k with its consumers into a full sort.
    return jax.lax.optimization_barrier(jax.lax.top_k(scores, count))[1]
