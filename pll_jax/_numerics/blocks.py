"""Applying a row-wise function to many rows in bounded memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pll_jax._jax import jax, jnp

VECTOR_WIDTH = 16  # Lengths that are multiples of this fill whole vector registers.
PREDICTION_ROWS = 1024  # The most that are predicted at once.
BATCH_AXIS = "pll_jax_batch"  # Of a mesh whose devices share the rows of each batch.


def map_blocks(function: Callable[..., Any], *arrays: Any, size: int) -> Any:
    """`function(*arrays)`, computed on at most `size` rows at a time, under `jit`.

    The last block is filled up with copies of the last row, whose results are dropped.
    """
    rows = len(arrays[0])
    if rows <= size:
        return function(*arrays)
    count = -(-rows // size)
    size = min(size, -(-rows // (count * VECTOR_WIDTH)) * VECTOR_WIDTH)

    def block(start: jax.Array) -> Any:
        index = jnp.minimum(start + jnp.arange(size), rows - 1)
        return function(*(array[index] for array in jax.tree.map(jnp.asarray, arrays)))

    results = jax.lax.map(block, jnp.arange(count) * size)
    return jax.tree.map(lambda x: x.reshape(count * size, *x.shape[2:])[:rows], results)


def to_whole_vectors(array: jax.Array, axis: int) -> jax.Array:
    """`array` with zeros at the end of `axis`, up to whole vectors, unless it is tiny."""
    length, filling = array.shape[axis], [(0, 0)] * array.ndim
    filling[axis] = (0, -length % VECTOR_WIDTH if length > VECTOR_WIDTH // 4 else 0)
    return jnp.pad(array, filling)


def pad_rows(array: np.ndarray, rows: int, value: Any = 0) -> np.ndarray:
    """`array` lengthened to `rows` with `value`."""
    if len(array) == rows:
        return array
    filler = np.full((rows - len(array), *array.shape[1:]), value, array.dtype)
    return np.concatenate([array, filler])
