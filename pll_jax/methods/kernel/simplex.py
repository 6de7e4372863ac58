"""Least squares on simplices: label confidences on their sets, and weights on neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on
from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, search_bytes
from pll_jax.graph.propagation import Graph, neighbour_sum
from pll_jax.graph.weights import reconstruction_weights, unit_rows

_MOST_ITERATIONS = 300
_TOLERANCE = 1e-4  # On the largest move of a confidence in one iteration.


class Smoothed(NamedTuple):
    """A graph of convex weights on rows of unit length, and the confidences that suit it."""

    rows: jax.Array  # (n, d)
    neighbours: Neighbours
    graph: Graph
    confidences: jax.Array  # (n, q)


def project(values: jax.Array, candidates: jax.Array) -> jax.Array:
    """The nearest distribution on each row's candidates; zeros in a padded row.

    Michelot's method: drop what lies under the level at which the rest would sum to 1.
    """
    values = values - values.max(axis=1, keepdims=True, where=candidates, initial=-jnp.inf)
    values = jnp.where(candidates, values, -jnp.inf)

    def raise_level(loop: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        level, _ = loop
        kept = values > level
        excess = values.sum(axis=1, keepdims=True, where=kept) - 1
        raised = jnp.maximum(excess / kept.sum(axis=1, keepdims=True), level)
        return raised, (raised > level).any()

    lowest = jnp.full((len(values), 1), -1, values.dtype)
    level, _ = jax.lax.while_loop(lambda loop: loop[1], raise_level, (lowest, jnp.array(True)))
    return jnp.maximum(values - level, 0)


@jax.jit
def convex_graph(rows: jax.Array, neighbours: Neighbours) -> Graph:
    """The (n, k) weights w >= 0 with sum 1 that minimise |x - sum_a w_a x_a| for each row x.

    They are proportional to the v >= 0 that minimise |sum_a v_a (x_a - x)|^2 + (sum_a v_a - 1)^2.
    """
    found = neighbours.found
    offsets = jnp.where(found[..., None], rows[neighbours.indices] - rows[:, None], 0)
    size = jnp.linalg.norm(offsets, axis=2, keepdims=True).mean(axis=1, keepdims=True)
    lifted = jnp.dstack([offsets / jnp.where(size > 0, size, 1), found]).reshape(found.size, -1)
    apex = jnp.zeros((len(rows), lifted.shape[1]), rows.dtype).at[:, -1].set(1)
    own = neighbours._replace(indices=jnp.arange(found.size).reshape(found.shape))
    return Graph(neighbours.indices, normalise_on(reconstruction_weights(apex, lifted, own), found))


def graph_confidences(data: TrainingSet, k: int) -> Smoothed:
    """The graph W of the features, and the confidences F that minimise |F - W F|.

    Where the data has weights within the sets, F is also drawn towards their shares.
    """
    (rows, shares), pull = _unit_and_shares(data), float(data.evidence is not None)
    neighbours = nearest_neighbours(rows, data.valid, k)
    graph = convex_graph(rows, neighbours)
    confidences = smooth(graph, data.candidates, shares, mu=1.0, anchor=shares, pull=pull)
    return Smoothed(rows, neighbours, graph, confidences)


@jax.jit
def _unit_and_shares(data: TrainingSet) -> tuple[jax.Array, jax.Array]:
    weights = 1.0 if data.evidence is None else data.evidence
    return unit_rows(data.features), normalise_on(weights, data.candidates)


def graph_bytes(rows: int, features: int, classes: int, k: int) -> int:
    """The working memory of `graph_confidences`, and of a later change of weights."""
    return search_bytes(rows, features, k) + 12 * rows * (k + 4) * (features + classes)


@jax.jit
def smooth(
    graph: Graph,
    candidates: jax.Array,
    start: jax.Array,
    *,
    mu: float,
    anchor: jax.Array,
    pull: float,
) -> jax.Array:
    """The confidences F on `candidates` that minimise mu |F - W F|^2 + pull |F - anchor|^2."""

    def scatter(values: jax.Array) -> jax.Array:
        """W.T @ values."""
        shares = graph.weights[..., None] * values[:, None]
        return jnp.zeros_like(values).at[graph.indices].add(shares)

    # A bound on each row's curvature, so that one much-used neighbour does not slow all rows.
    curvature = 2 * mu * (1 + scatter(jnp.ones_like(start[:, :1]))) + pull

    def descend(point: jax.Array) -> jax.Array:
        misfit = point - neighbour_sum(graph, point)
        slope = mu * (misfit - scatter(misfit)) + pull * (point - anchor)
        return project(point - slope / curvature, candidates)

    return accelerate(descend, start, _TOLERANCE, _MOST_ITERATIONS)


def accelerate(
    descend: Callable[[jax.Array], jax.Array], start: jax.Array, tolerance: float, most: int
) -> jax.Array:
    """Repeat a proximal gradient step with Nesterov's momentum, until it hardly moves."""

    def iterate(loop: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        count, current, ahead, _ = loop
        reached = descend(ahead)
        change = jnp.abs(reached - ahead).max()
        return count + 1, reached, reached + count / (count + 3) * (reached - current), change

    zero = jnp.zeros((), start.dtype)
    first: tuple[jax.Array, ...] = (zero, start, start, zero + jnp.inf)
    return jax.lax.while_loop(
        lambda loop: (loop[0] < most) & (loop[3] > tolerance), iterate, first
    )[1]
