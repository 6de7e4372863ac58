"""Inverting a positive definite matrix with matmuls alone.

On a CPU, `jnp.linalg` calls a BLAS whose own threads spin while they wait. When two splits are
trained at once, that makes a factorisation more than ten times slower.
"""

from itertools import pairwise

import jax
import jax.numpy as jnp

_BLOCK = 64
_BLOCKS_PER_STAGE = 12
_MOST_STAGES = 5


def dot(left: jax.Array, right: jax.Array) -> jax.Array:
    """A matmul in full float32, which is not a GPU's default."""
    return jnp.matmul(left, right, precision="highest")


def inverse(matrix: jax.Array) -> jax.Array:
    """The inverse of a symmetric positive definite matrix; NaN if it is not one."""
    factor = inverse_factor(matrix)
    result = jnp.zeros((0, 0), matrix.dtype)
    for start, stop in _stages(len(matrix)):
        rows = factor[start * _BLOCK : stop * _BLOCK, : stop * _BLOCK]
        result = _enlarged(result, rows.shape[1]) + dot(rows.T, rows)
    return result


def inverse_factor(matrix: jax.Array) -> jax.Array:
    """The inverse W of the Cholesky factor: lower triangular, with W @ matrix @ W.T = I."""
    size = len(matrix)
    if size <= _BLOCK:
        return _eliminate(matrix)
    filled = size + -size % _BLOCK
    matrix = _enlarged(matrix, filled) + jnp.diag(jnp.arange(filled) >= size)

    def add_rows(block: jax.Array, factor: jax.Array) -> jax.Array:
        start = block * _BLOCK
        columns = jax.lax.dynamic_slice(matrix, (0, start), (len(factor), _BLOCK))
        known = dot(factor, columns).T  # These rows of the Cholesky factor, left of the diagonal.
        corner = jax.lax.dynamic_slice_in_dim(columns, start, _BLOCK) - dot(known, known.T)
        identity = start + jnp.arange(_BLOCK)[:, None] == jnp.arange(len(factor))
        rows = dot(_eliminate(corner), identity - dot(known, factor))
        return jax.lax.dynamic_update_slice_in_dim(factor, rows, start, axis=0)

    factor = jnp.zeros((0, 0), matrix.dtype)
    for start, stop in _stages(size):
        factor = jax.lax.fori_loop(start, stop, add_rows, _enlarged(factor, stop * _BLOCK))
    return factor[:size, :size]


def _stages(size: int) -> list[tuple[int, int]]:
    """Ranges of blocks. A loop has one shape, so several skip most of a triangle's zeros."""
    blocks = -(-size // _BLOCK)
    count = min(-(-blocks // _BLOCKS_PER_STAGE), _MOST_STAGES)
    return list(pairwise(blocks * stage // count for stage in range(count + 1)))


def _enlarged(square: jax.Array, size: int) -> jax.Array:
    return jnp.pad(square, (0, size - len(square)))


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
