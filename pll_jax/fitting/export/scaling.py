"""A `Scaler` in JAX, for one dense row of float64. Sparse rows and images give the same numbers."""

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.data.device_rows import row_factors
from pll_jax.data.scalers import LIMIT, Scaler


def scaled(scaler: Scaler, features: jax.Array) -> jax.Array:
    """What a method is given for these (d,) features: a batch of one row, in float32."""
    row, is_gap = _weighed(scaler, features), jnp.isnan(features)
    if scaler.fill.size:
        row = jnp.where(is_gap, scaler.fill, row)
    if scaler.kind == "root":
        row = jnp.sign(row) * jnp.sqrt(abs(row))
    if scaler.kind == "rank":
        row = _ranks(scaler.knots, row)
    row = (row - scaler.shift) / scaler.scale
    if scaler.flagged.size and scaler.form != "images":
        row = jnp.hstack([row, is_gap[scaler.flagged] * scaler.marks])
    row = (row * row_factors((row**2).sum(), scaler.kind, len(row))).clip(-LIMIT, LIMIT)
    shape = scaler.image_shape if scaler.form == "images" else row.shape
    return row.astype(jnp.float32).reshape(1, *shape)


def _weighed(scaler: Scaler, row: jax.Array) -> jax.Array:
    """As `tf_idf`."""
    for start, stop in scaler.word_spans:
        counts = row[start:stop]
        weights = jnp.where(counts > 1, 1 + jnp.log(counts), counts != 0) * scaler.idf[start:stop]
        weights *= row_factors((weights**2).sum(), "unit", len(weights))
        row = jnp.hstack([part for part in (row[:start], weights, row[stop:]) if len(part)])
    return row


def _ranks(knots: np.ndarray, row: jax.Array) -> jax.Array:
    """Each feature's interpolated rank, by one binary search in all columns at once."""
    columns = [np.unique(each, return_index=True, return_counts=True) for each in knots.T]
    levels = np.concatenate([own for own, _, _ in columns])
    ranks = np.concatenate([(first + ties / 2) / len(knots) for _, first, ties in columns])
    sizes = np.array([len(own) for own, _, _ in columns])
    last = sizes.cumsum() - 1

    def at(values: np.ndarray, places: jax.Array) -> jax.Array:
        cells = jnp.asarray(values).at[places]
        return cells.get(mode="promise_in_bounds", wrap_negative_indices=False)

    below = jnp.asarray(last + 1 - sizes)
    for power in reversed(range(int(sizes.max() - 1).bit_length())):
        tried = jnp.minimum(below + 2**power, last)
        below = jnp.where(at(levels, tried) <= row, tried, below)
    above = jnp.minimum(below + 1, last)
    low, rank = at(levels, below), at(ranks, below)
    width = jnp.where(above > below, at(levels, above) - low, 1)
    return rank + ((row - low) / width).clip(0, 1) * (at(ranks, above) - rank)
