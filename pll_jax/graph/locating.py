"""The graph of training rows and of held-out rows, from one compiled program.

Compiling the search and the weights takes longer than running them on a few thousand rows. So the
host hands over the rows in parts of one size, whichever rows they are. A trace has them whole.
"""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._numerics.arrays import is_traced
from pll_jax._numerics.blocks import VECTOR_WIDTH
from pll_jax._numerics.compiler import LIGHTLY_COMPILED_ROWS, jitted, on_cpu
from pll_jax.data.masks import normalise_on
from pll_jax.graph import approximate
from pll_jax.graph.neighbours import Neighbours, other_neighbours
from pll_jax.graph.propagation import Graph, reconstruction_graph
from pll_jax.graph.weights import reconstruction_weights

_CPU_PART, _ACCELERATOR_PART = 640, 8192  # Rows.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Located:
    """Rows with their edges to the training rows, which no setting and no round changes."""

    features: Any
    graph: Graph

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features.shape

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Any) -> Located:
        return jax.tree.map(lambda array: array[rows], self)


def training_graph(features: Any, valid: Any, k: int) -> Graph:
    """The `reconstruction_graph` of each `valid` row from its `training_neighbours`."""
    if is_traced((features, valid)) or np.count_nonzero(valid) > approximate.MOST_EXACT_ROWS:
        neighbours = approximate.training_neighbours(features, valid, k)
        return reconstruction_graph(features, features, neighbours)
    valid = np.asarray(valid)
    indices, weights = _in_parts(features, np.arange(len(valid)), features, valid, k)
    return Graph(np.where(valid[:, None], indices, 0), np.where(valid[:, None], weights, 0))  # type: ignore[arg-type]


def located(queries: Any, features: Any, valid: Any, k: int) -> Located:
    """`queries` with their `reconstruction_graph` from the nearest `valid` rows of `features`."""
    return Located(queries, _in_parts(queries, np.full(len(queries), -1), features, valid, k))


def _in_parts(queries: Any, own: np.ndarray, features: Any, valid: Any, k: int) -> Graph:
    count = -(-len(features) // (_CPU_PART if on_cpu() else _ACCELERATOR_PART))
    size = -(-len(features) // (count * VECTOR_WIDTH)) * VECTOR_WIDTH
    lightly = len(features) <= LIGHTLY_COMPILED_ROWS
    program = jitted(_part, quick_to_compile=False, lightly=lightly, static_argnames="k")
    queries, features, parts = np.asarray(queries), jnp.asarray(features), []
    for first in range(0, len(queries), size):
        rows = np.minimum(first + np.arange(size), len(queries) - 1)
        parts.append(program(queries[rows], own[rows], features, valid, k))
    found, weights = jax.tree.map(lambda *each: np.concatenate(each)[: len(queries)], *parts)
    return Graph(found.indices, normalise_on(weights, found.found))


def _part(
    queries: jax.Array, own: jax.Array, features: jax.Array, valid: jax.Array, k: int
) -> tuple[Neighbours, jax.Array]:
    neighbours = other_neighbours(queries, own, features, valid, k)
    return neighbours, reconstruction_weights(queries, features, neighbours)
