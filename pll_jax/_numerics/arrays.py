"""Code that takes NumPy's arrays as well as JAX's. With NumPy's, nothing is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pll_jax._jax import jax, jit, jnp
from pll_jax._numerics.blocks import map_blocks

T = TypeVar("T")

_BLOCK_CELLS = 2**22
_CELLS_BEFORE_SCIPY = 2**24  # NumPy is done with so many before SciPy has been imported.


def namespace(*arrays: Any) -> Any:
    """`numpy` if all of `arrays` are its own, and else `jax.numpy`."""
    return np if all(isinstance(array, np.ndarray | np.generic) for array in arrays) else jnp


def is_traced(tree: Any) -> bool:
    """Whether a pytree holds a value that is not known yet."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def on_host(function: Callable[..., Any], shapes: Any, *arrays: Any) -> Any:
    """`function` of NumPy's arrays, whose results have these `shapes`. It has no gradient.

    Only a trace gets a callback, which turns off the compilation cache.
    """

    def with_numpy(*arrays: Any) -> Any:
        return function(*map(np.asarray, arrays))

    if is_traced(arrays):
        return jax.pure_callback(with_numpy, shapes, *arrays, vmap_method="sequential")
    return jax.device_put(with_numpy(*arrays))


def jit_unless_numpy(function: Callable[..., T], **options: Any) -> Callable[..., T]:
    """`jax.jit`, except for a call whose first argument is NumPy's."""
    compiled = jit(function, **options)
    return lambda *args: (function if namespace(args[0]) is np else compiled)(*args)


def with_dtypes_of(before: T, after: T) -> T:
    """A loop's next state. With `jax_enable_x64`, float64 inputs would widen parts of it."""
    return jax.tree.map(lambda old, new: jnp.asarray(new, jnp.result_type(old)), before, after)


def repeat(times: int, function: Callable[[T], T], start: T) -> T:
    """`function` applied so many times."""
    if namespace(start) is jnp:
        return jax.lax.fori_loop(0, times, lambda _, x: with_dtypes_of(x, function(x)), start)
    for _ in range(times):
        start = function(start)
    return start


def with_diagonal(matrix: Any, values: Any) -> Any:
    """A square `matrix` with these `values` on its diagonal. NumPy's is changed in place."""
    if namespace(matrix) is jnp:
        return jnp.where(jnp.eye(len(matrix), dtype=bool), values, matrix)
    np.fill_diagonal(matrix, values)
    return matrix


def city_block(first: Any, second: Any) -> Any:
    """The (n, m) city-block distances from the rows of `first` to those of `second`."""
    if namespace(first, second) is jnp:
        size = max(1, _BLOCK_CELLS // second.size)
        return map_blocks(lambda rows: abs(rows[:, None] - second).sum(axis=-1), first, size=size)
    if len(first) * second.size <= _CELLS_BEFORE_SCIPY:
        return np.array([abs(row - second).sum(axis=1) for row in first], first.dtype)
    from scipy.spatial import distance

    if np.array_equal(first, second):  # Half of the work.
        return distance.squareform(distance.pdist(first, "cityblock").astype(first.dtype))
    return distance.cdist(first, second, "cityblock").astype(first.dtype)
