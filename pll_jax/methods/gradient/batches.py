"""An epoch's shuffled mini-batches, in which padding has no say."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._numerics.ranking import ascending_order
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.gradient.views import drawn_view


class Draw(NamedTuple):
    """The rows of one batch."""

    number: jax.Array
    rows: jax.Array
    counted: jax.Array  # Which of them add to the loss.
    masks: jax.Array  # (classes, rows)
    features: Any = None  # Given with the batch, if the training rows are not on the device.


@dataclasses.dataclass(frozen=True)
class Batch:
    """What an objective sees of the data.

    Attributes:
        features: The scaled rows, in the view that the `augment` setting names.
        candidates: (B, q) bool.
        rows: (B,) their numbers among the training rows.
        counted: (B,) False where a short batch is filled up with repeats, whose losses are dropped.
        evidence: (B, q) for a method with `noise`, and else None; see `methods.beliefs`.
    """

    features: Any
    candidates: jax.Array
    rows: jax.Array
    counted: jax.Array
    _stored: Any
    evidence: Any = None

    def view(self, key: jax.Array, name: Any) -> jax.Array:
        """Another (B, ...) scaled view: a name in `augment.VIEWS`, or a function like those.

        >>> batch.view(key, "cutout").shape == batch.features.shape
        True
        """
        return drawn_view(key, self._stored, name)


def shuffled_draws(key: jax.Array, data: TrainingSet, size: int, multiple: int = 1) -> Draw:
    """The batches of one epoch, stacked. Batches of padding bring their number to a `multiple`.

    Spare places repeat real rows, so batch norm needs no mask and never sees a batch of one.
    """
    valid = data.valid
    places = jnp.arange(-(-len(valid) // (size * multiple)) * size * multiple).reshape(-1, size)
    # A row's lot does not depend on how many follow it, so padding leaves the order alone.
    lots = jnp.where(valid, jax.random.bits(key, valid.shape) >> 1, jnp.uint32(2**31))
    rows = ascending_order(lots)[places % valid.sum()]
    # The losses want classes first. Within a step, XLA would repeat that transpose in each of
    # their operations, and none of them would vectorise.
    masks = gathered(jnp.asarray(data.candidates), rows).mT
    return Draw(jnp.arange(len(rows)), rows, places < valid.sum(), masks)


def whole_draw(data: TrainingSet) -> Draw:
    """All the rows as one batch. As in an epoch, real rows take the places of padding."""
    places, count = jnp.arange(len(data.candidates)), data.valid.sum()
    rows = jnp.argsort(~data.valid)[places % count.clip(min=1)]
    return Draw(jnp.int32(0), rows, places < count, data.candidates[rows].T)


def picked_rows(data: TrainingSet, draw: Draw) -> TrainingSet:
    """The rows of one batch."""
    stored, _, *others = jax.tree.map(jnp.asarray, data)
    if draw.features is not None:
        stored = draw.features
    else:
        stored = gathered(stored, draw.rows) if isinstance(stored, jax.Array) else stored[draw.rows]
    return TrainingSet(stored, draw.masks.T, *gathered(others, draw.rows))


def gathered(tree: Any, rows: jax.Array) -> Any:
    return jax.tree.map(lambda array: array.at[rows].get(mode="promise_in_bounds"), tree)


def written_back(whole: Any, draw: Draw, before: Any, after: Any) -> Any:
    """Per-row state with the entries of a batch changed from `before` to `after`."""

    def write(table: jax.Array, old: jax.Array, new: jax.Array) -> jax.Array:
        # Unless the write depends on the read, XLA copies the whole table in every step.
        new = jax.vmap(jnp.where)(draw.counted, new.astype(table.dtype), old)
        # Rows that do not count are written past the end, and so dropped.
        return table.at[jnp.where(draw.counted, draw.rows, len(table))].set(new, mode="drop")

    return jax.tree.map(write, whole, before, after)
