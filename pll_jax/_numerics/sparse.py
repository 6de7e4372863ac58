"""A dense matrix times sparse rows, in time that follows the number of their entries.

`jax.experimental.sparse` fixes that number when it compiles, so every batch would pay for the
longest rows there are.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from pll_jax._jax import jax, jnp

_CHUNK = 1024  # Entries in one turn of the loop.


class Entries(NamedTuple):
    """As in CSR, but the rows may be any of those stored, in any order."""

    starts: Any  # (n,)
    counts: Any  # (n,)
    columns: Any
    values: Any

    def of_rows(self, rows: Any) -> Entries:
        return self._replace(starts=self.starts[rows], counts=self.counts[rows])


def product(weights: jax.Array, entries: Entries) -> jax.Array:
    """(k, n) `weights @ rows.T`. It has a gradient in the (k, d) `weights` alone."""
    function = jax.custom_vjp(_forward)
    function.defvjp(lambda *arguments: (_forward(*arguments), arguments), _backward)
    return function(weights, entries)


def _forward(weights: jax.Array, entries: Entries) -> jax.Array:
    by_column = weights.T

    def add(total: jax.Array, rows: jax.Array, columns: jax.Array, values: jax.Array) -> jax.Array:
        return total.at[rows].add(by_column[columns] * values)

    return _summed(add, jnp.zeros((len(entries.starts), len(weights)), weights.dtype), entries).T


def _backward(saved: tuple[jax.Array, Entries], cotangent: jax.Array) -> tuple[jax.Array, None]:
    (weights, entries), by_row = saved, cotangent.T

    def add(total: jax.Array, rows: jax.Array, columns: jax.Array, values: jax.Array) -> jax.Array:
        return total.at[columns].add(by_row[rows] * values)

    return _summed(add, jnp.zeros_like(weights.T), entries).T, None


def _summed(add: Callable[..., jax.Array], zeros: jax.Array, entries: Entries) -> jax.Array:
    starts, counts, columns, values = map(jnp.asarray, entries)
    ends = counts.cumsum()

    def turn(number: jax.Array, total: jax.Array) -> jax.Array:
        places = number * _CHUNK + jnp.arange(_CHUNK)
        rows = jnp.searchsorted(ends[:-1], places, side="right", method="scan_unrolled")
        stored = places + (starts + counts - ends)[rows]
        real = jnp.where(places < ends[-1], values[stored], 0).astype(zeros.dtype)
        return add(total, rows, columns[stored], real[:, None])

    return jax.lax.fori_loop(0, -(-ends[-1] // _CHUNK), turn, zeros)
