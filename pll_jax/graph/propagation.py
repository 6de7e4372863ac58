"""Spreading label distributions over a neighbour graph."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax._numerics.blocks import to_whole_vectors
from pll_jax.data.masks import normalise_on
from pll_jax.graph.neighbours import Neighbours
from pll_jax.graph.solvers import fixed_point
from pll_jax.graph.weights import reconstruction_weights

_ERROR = 1e-4  # Of a row of the solution, root mean square.
_ROUNDING = 2e-7
_MOST_SWEEPS = 10_000
_MOST_UNROLLED = 16


class Graph(NamedTuple):
    """A sparse matrix H: row i holds `weights[i]` in the columns `indices[i]`. Both are (m, k).

    >>> pair = Graph(indices=jnp.array([[1], [0]]), weights=jnp.ones((2, 1)))
    """

    indices: jax.Array  # (m, k) int32
    weights: jax.Array  # (m, k)


@jax.jit
def reconstruction_graph(queries: jax.Array, features: jax.Array, neighbours: Neighbours) -> Graph:
    """The (m, k) weights that best rebuild each of (m, d) `queries` from its `neighbours`.

    They minimise |x - sum of w_a x_a|^2 over w >= 0, by Lawson and Hanson's method, and are then
    scaled to sum to 1; where all are 0, they are equal. To `jax.grad`, the graph is a constant.

    >>> x, query = jnp.eye(2), jnp.array([[0.75, 0.25]])
    >>> reconstruction_graph(query, x, query_neighbours(query, x, jnp.ones(2, bool), k=2)).weights
    Array([[0.75, 0.25]], dtype=float32)
    """
    weights = reconstruction_weights(*jax.lax.stop_gradient((queries, features, neighbours)))
    return Graph(neighbours.indices, normalise_on(weights, neighbours.found))


def neighbour_sum(graph: Graph, values: jax.Array) -> jax.Array:
    """H times (n, q) `values`: each row's weighted sum of its neighbours' values."""

    # k gathers that fuse into one pass are several times faster than one (m, k, q) gather.
    def add(total: jax.Array, edges: Graph) -> tuple[jax.Array, None]:
        rows = values.at[edges.indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
        return total + edges.weights[:, None] * rows, None

    start = jnp.zeros((len(graph.indices), values.shape[1]), jnp.result_type(graph.weights, values))
    places = Graph(graph.indices.T, graph.weights.T)
    return jax.lax.scan(add, start, places, unroll=_MOST_UNROLLED)[0]


@jax.jit
def propagate(
    graph: Graph, sources: jax.Array, *, mu: ArrayLike = 1.0, start: jax.Array | None = None
) -> jax.Array:
    """The (n, q) solution F of (1 + mu) F = C + mu H F, where C is `sources`.

    `jax.grad` reaches `sources`, `mu` and the graph's weights, by implicit differentiation. There
    is no forward mode.

    Args:
        graph: H, whose rows are non-negative and sum to at most 1. It need not be symmetric.
        sources: (n, q) label distributions, zero in padded rows.
        mu: The weight of a row's neighbours against its own source. May be traced.
        start: A guess at F, such as the solution for similar sources.

    >>> pair = Graph(jnp.array([[1], [0]]), jnp.ones((2, 1)))
    >>> propagate(pair, jnp.eye(2), mu=1.0)[0]
    Array([0.6666565, 0.3333435], dtype=float32)
    """
    classes, start = sources.shape[1], sources if start is None else start
    sources, start = to_whole_vectors(sources, 1), to_whole_vectors(start, 1)

    # The error left after a sweep is about mu times the change that it made.
    tolerance = jnp.linalg.norm(sources) * jnp.maximum(_ERROR / (1 + mu), _ROUNDING)
    return fixed_point(_sweep, (graph, sources, mu), start, tolerance, _MOST_SWEEPS)[:, :classes]


def _sweep(labels: jax.Array, problem: tuple[Graph, jax.Array, ArrayLike]) -> jax.Array:
    graph, sources, mu = problem
    return (sources + mu * neighbour_sum(graph, labels)) / (1 + mu)
