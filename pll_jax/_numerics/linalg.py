"""Inverting a positive definite matrix, on a CPU with matmuls alone.

There `jnp.linalg` calls a BLAS whose own threads spin while they wait. When two splits are
trained at once, that makes a factorisation more than ten times slower.
"""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pll_jax._jax import jax, jnp
from pll_jax._numerics.arrays import namespace
from pll_jax._numerics.compiler import on_cpu

_BLOCK = 64
_BLOCKS_PER_BAND = 8
_MOST_BANDS = 6


def dot(left: jax.Array, right: jax.Array) -> jax.Array:
    """A matmul in full float32, which is not a GPU's default."""
    if namespace(left, right) is np:
        return left @ right
    return jnp.matmul(left, right, precision="highest")


class Inverse(NamedTuple):
    """The inverse W.T @ W of a symmetric positive definite matrix, without forming it.

    W is the inverse of the Cholesky factor, and NaN if the matrix has none. It is lower
    triangular, so it is held as bands of rows, each cut off where only zeros follow.
    """

    bands: list[jax.Array]

    @classmethod
    def of(cls, matrix: jax.Array) -> Inverse:
        if namespace(matrix) is np:
            return cls([_factor_by_lapack(matrix)])
        return cls(_factor_by_matmuls(matrix) if on_cpu() else [_factor_by_library(matrix)])

    def diagonal(self) -> jax.Array:
        return _padded_sum([(band**2).sum(axis=0) for band in self.bands])

    def times(self, columns: jax.Array) -> jax.Array:
        halves = (dot(band, columns[: band.shape[1]]) for band in self.bands)
        return _padded_sum([dot(x.T, band) for x, band in zip(halves, self.bands, strict=True)]).T


def inverse(matrix: jax.Array) -> jax.Array:
    """The inverse of a symmetric positive definite matrix; NaN if it is not one."""
    return _padded_sum([dot(band.T, band) for band in Inverse.of(matrix).bands])


def inverse_factor(matrix: jax.Array) -> jax.Array:
    """The inverse W of the Cholesky factor: lower triangular, with W @ matrix @ W.T = I."""
    bands = Inverse.of(matrix).bands
    return jnp.vstack([_padded(band, (len(band), len(matrix))) for band in bands])


def _factor_by_library(matrix: jax.Array) -> jax.Array:
    lower = jnp.linalg.cholesky(matrix, symmetrize_input=False)
    identity = jnp.eye(len(matrix), dtype=matrix.dtype)
    return jax.scipy.linalg.solve_triangular(lower, identity, lower=True)


def _factor_by_matmuls(matrix: jax.Array) -> list[jax.Array]:
    """The bands of W, each from those above it."""
    (_, first), *others = _bands(len(matrix))
    bands = [_small_factor(matrix[:first, :first])]
    for start, stop in others:
        rows = matrix[start:stop]
        # These rows of the Cholesky factor, left of the diagonal.
        known = [dot(rows[:, : band.shape[1]], band.T) for band in bands]
        corner = _small_factor(rows[:, start:stop] - sum(dot(part, part.T) for part in known))
        left = _padded_sum([dot(part, band) for part, band in zip(known, bands, strict=True)])
        bands.append(jnp.hstack([-dot(corner, left), corner]))
    return bands


def _bands(size: int) -> list[tuple[int, int]]:
    """Ranges of rows. More of them skip more of a triangle's zeros, but take longer to compile."""
    blocks = -(-size // _BLOCK)
    count = min(-(-blocks // _BLOCKS_PER_BAND), _MOST_BANDS)
    return list(pairwise(min(size, blocks * band // count * _BLOCK) for band in range(count + 1)))


def _padded(array: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jnp.pad(array, [(0, goal - size) for goal, size in zip(shape, array.shape, strict=True)])


def _padded_sum(growing: list[jax.Array]) -> jax.Array:
    """The sum of ever larger arrays, each taken as zero beyond its end."""
    return reduce(lambda total, array: _padded(total, array.shape) + array, growing)


def _small_factor(matrix: jax.Array) -> jax.Array:
    """`inverse_factor` in one loop over blocks of rows, which multiplies the zeros too."""
    size = len(matrix)
    if size <= _BLOCK:
        return _eliminate(matrix)
    filled = size + -size % _BLOCK
    matrix = _padded(matrix, (filled, filled)) + jnp.diag(jnp.arange(filled) >= size)

    def add_rows(block: jax.Array, factor: jax.Array) -> jax.Array:
        start = block * _BLOCK
        columns = jax.lax.dynamic_slice_in_dim(matrix, start, _BLOCK, axis=1)
        known = dot(factor, columns).T
        corner = jax.lax.dynamic_slice_in_dim(columns, start, _BLOCK) - dot(known, known.T)
        identity = start + jnp.arange(_BLOCK)[:, None] == jnp.arange(filled)
        rows = dot(_eliminate(corner), identity - dot(known, factor))
        return jax.lax.dynamic_update_slice_in_dim(factor, rows, start, axis=0)

    return jax.lax.fori_loop(0, filled // _BLOCK, add_rows, jnp.zeros_like(matrix))[:size, :size]


def _eliminate(matrix: jax.Array) -> jax.Array:
    """`inverse_factor` of a small matrix: Gaussian elimination turns [A, I] into [L.T, W]."""
    size = len(matrix)
    places = jnp.arange(size)[:, None]

    def clear_column(index: jax.Array, both: jax.Array) -> jax.Array:
        row = both[index] * jax.lax.rsqrt(both[index, index])
        below = jnp.where(places > index, row[:size, None], 0)
        return jnp.where(places == index, row, both - below * row)

    both = jnp.hstack([matrix, jnp.eye(size, dtype=matrix.dtype)])
    return jax.lax.fori_loop(0, size, clear_column, both)[:, size:]


def _factor_by_lapack(matrix: Any) -> Any:
    """`inverse_factor` of a float32 NumPy array, which it overwrites."""
    from scipy.linalg import lapack

    # Transposed, the symmetric matrix is in the order that LAPACK takes without a copy.
    upper, failure = lapack.spotrf(matrix.T, overwrite_a=True)
    return upper * np.nan if failure else lapack.strtri(upper, overwrite_c=True)[0].T
