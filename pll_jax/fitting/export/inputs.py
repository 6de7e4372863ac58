"""The graph's inputs, and the nodes that make features of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.fitting.export import spellings
from pll_jax.fitting.export.graph import Graph, Operand, Spec
from pll_jax.fitting.model import Model
from pll_jax.io.layout import Column, Layout

ROWS = "n"
_EXACT_INTEGERS = 2**24  # In float32.


class Input(NamedTuple):
    """A column of a table; or all features of an array, as a column of numbers with a shape."""

    column: Column
    span: slice  # Of the features.
    dtype: Any

    @property
    def is_category(self) -> bool:
        return self.column.kind == "category"

    @property
    def takes_features(self) -> bool:
        """Whether the caller must turn the cells into numbers."""
        return self.column.kind not in ("number", "category")

    @property
    def spec(self) -> Spec:
        cell = self.column.shape or ((self.column.width,) if self.takes_features else ())
        return Spec((ROWS, *cell), self.dtype)

    @property
    def description(self) -> str:
        column = self.column
        if column.encoder:
            return f"each {column.kind}'s embedding by {column.encoder.name}"
        return {
            "number": "numbers, with NaN for a gap",
            "category": 'categories, with "" for a gap',
            "date": f"each date's {', '.join(column.parts)}",
            "text": "each text's counts of the terms in the file's metadata",
            "image": "each image's pixels, from 0 to 255",
        }[column.kind]


def inputs_of(model: Model, layout: Layout) -> list[Input]:
    """Numbers are float32, unless that would round them as it does Unix times."""
    shape = model.members[0].scaler.image_shape or (model.num_features,)
    scalers = [member.scaler for member in model.members]
    usual = [each for scaler in scalers for each in (scaler.shift, scaler.fill) if each.size]
    is_large, inputs, stop = np.abs(usual).max(axis=0) > _EXACT_INTEGERS, [], 0
    for column in layout.columns or [Column("features", shape=shape)]:
        span = slice(stop, stop := stop + column.width)
        number = np.float64 if is_large[span].any() else np.float32
        inputs.append(Input(column, span, object if column.kind == "category" else number))
    return inputs


def joined(graph: Graph, inputs: Sequence[Input]) -> tuple[Operand, Spec]:
    """All inputs as one float64 matrix, and its rows' type. Categories come last, by place."""

    def matrix(each: Input) -> Operand:
        return graph.reshape(each.column.name, [-1, math.prod(each.spec.shape[1:])])

    parts = [graph.cast(matrix(each), np.float64) for each in inputs if not each.is_category]
    if categories := [each for each in inputs if each.is_category]:
        cells = graph("Concat", *map(matrix, categories), axis=1)
        places = spellings.places(graph, [each.column for each in categories], cells)
        parts.append(graph.cast(places, np.float64))
    width = sum(math.prod(each.spec.shape[1:]) for each in inputs)
    return graph("Concat", *parts, axis=1), Spec((width,), np.float64)


def features(inputs: Sequence[Input], row: jax.Array) -> jax.Array:
    """The (d,) features of a row of `joined`."""
    if not any(each.is_category for each in inputs):
        return row
    count, start = inputs[-1].span.stop, 0
    sources, places = np.zeros(count, int), np.full(count, -1)
    for each in sorted(inputs, key=lambda each: each.is_category):
        width = math.prod(each.spec.shape[1:])
        sources[each.span] = np.arange(start, start := start + width)
        if each.is_category:
            places[each.span] = range(each.column.width)
    return jnp.where(places >= 0, row[sources] == places, row[sources])
