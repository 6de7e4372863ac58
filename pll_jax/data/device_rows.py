"""Scaled rows that stay small on the device: sparse ones, and images that are scaled late.

Like an array, each has a length and a shape, and is indexed by row numbers.
"""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from pll_jax._jax import jax, pytree
from pll_jax._numerics.arrays import namespace
from pll_jax._numerics.blocks import pad_rows
from pll_jax._numerics.sparse import Entries, product

CELLS_AT_ONCE = 2**23  # That a call is fed from the host, unless one batch has more.
_STATIC = {"static": True}


def row_factors(squared_lengths: Any, kind: str, width: int) -> Any:
    """What gives each row the length that the scaling `kind` asks for."""
    xp = namespace(squared_lengths)
    if kind not in ("unit", "sphere"):
        return xp.ones_like(squared_lengths)
    target = width if kind == "sphere" else 1
    return xp.sqrt(target / xp.where(squared_lengths > 0, squared_lengths, target))


@pytree
@dataclasses.dataclass(frozen=True)
class SparseRows:
    """Row i is `factors[i] * (offset + its entries)`, so centring does not fill it in."""

    entries: Entries
    offset: Any  # (d,)
    factors: Any  # (n,)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.factors), len(self.offset)

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, rows: Any) -> SparseRows:
        return SparseRows(self.entries.of_rows(rows), self.offset, self.factors[rows])

    def weighted_sums(self, weights: jax.Array) -> jax.Array:
        """`weights @ rows.T`, for (k, d) `weights`."""
        return (product(weights, self.entries) + (weights @ self.offset)[:, None]) * self.factors

    def as_csr(self) -> Any:
        """For other libraries. The rows must be in their first order."""
        from scipy import sparse

        starts, counts, columns, values = self.entries
        stored = sparse.csr_array((values, columns, np.append(starts, counts.sum())), self.shape)
        offsets = sparse.csr_array(np.ones((len(self), 1))) @ sparse.csr_array(self.offset[None])
        rows = (sparse.diags_array(self.factors) @ (stored + offsets)).tocsr().sorted_indices()
        places = (each.astype(np.int32) for each in (rows.indices, rows.indptr))  # As trees want.
        return sparse.csr_array((rows.data.astype(np.float32), *places), self.shape)


@pytree
@dataclasses.dataclass(frozen=True)
class Images:
    """Pixels as they came, so that a view can be drawn from them before they are scaled."""

    pixels: Any  # (n, height, width, channels), uint8 or float32
    shift: Any  # (height, width, channels)
    scale: Any
    kind: str = dataclasses.field(metadata=_STATIC)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: Any) -> Images:
        return dataclasses.replace(self, pixels=self.pixels[rows])

    def scaled(self) -> jax.Array:
        images = (self.pixels - self.shift) / self.scale
        squares = (images**2).sum(axis=(1, 2, 3), keepdims=True)
        return images * row_factors(squares, self.kind, self.shift.size)


@pytree
@dataclasses.dataclass(frozen=True)
class FirstRows:
    """Stands for `count` rows that stay on the host. A network is initialised on the first two."""

    first: Any  # Scaled: an array, or `Images`.
    count: int = dataclasses.field(metadata=_STATIC)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.count, *self.first.shape[1:]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Any) -> Any:
        return self.first[rows]

    def holding(self, values: Any) -> Any:
        """Other scaled rows of this form, from their `values_of`."""
        is_images = isinstance(self.first, Images)
        return dataclasses.replace(self.first, pixels=values) if is_images else values


def values_of(rows: Any) -> Any:
    """The array of dense scaled rows or of `Images` that has an entry for each row."""
    return rows.pixels if isinstance(rows, Images) else rows


def padded(rows: Any, length: int) -> Any:
    """Scaled `rows` of any form, lengthened with blank ones."""
    pad = functools.partial(pad_rows, rows=length)
    if isinstance(rows, Images):
        return dataclasses.replace(rows, pixels=pad(rows.pixels))
    if not isinstance(rows, SparseRows):
        return pad(rows)
    starts, counts, *stored = rows.entries
    room = 2 ** len(stored[0]).bit_length()  # Few sizes, so that few programs compile.
    entries = Entries(pad(starts), pad(counts), *(pad_rows(each, room) for each in stored))
    return SparseRows(entries, rows.offset, pad(rows.factors))
