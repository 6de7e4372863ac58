"""PL-KNN: a vote of the nearest rows' candidate sets (Huellermeier and Beringer, 2006)."""

import jax
import jax.numpy as jnp

from pll_jax._checks import count
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on
from pll_jax.graph.approximate import training_bytes, training_neighbours
from pll_jax.graph.neighbours import Neighbours, query_neighbours
from pll_jax.graph.propagation import Graph, neighbour_sum
from pll_jax.methods.base import Footprint, Grid, Method, Params, log_probabilities
from pll_jax.methods.settings import static


class PLKNN(Method):
    """The neighbour at distance d_a gives each of its candidates the vote 1 - d_a / sum of d_b.

    A lone neighbour, or neighbours all at distance 0, get equal votes, and a tie goes to the first
    class. A training row is voted on by the others, which also ranks the settings.
    """

    name: str = static(default="pl-knn")
    k: int = static(default=10, check=count)

    model_name = "neighbours"

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "minmax", "unit")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        return Footprint(
            training_bytes(rows, features, self.k), 4 * rows * (features + 4 * classes)
        )

    def prepare(self, key: jax.Array, data: TrainingSet) -> Neighbours:
        return training_neighbours(data.features, data.valid, self.k)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Neighbours) -> jax.Array:
        """The votes that each training row gets from the others."""
        return _votes(shared, data.candidates)

    def _disambiguate(self, state: jax.Array, data: TrainingSet, shared: Neighbours) -> jax.Array:
        return normalise_on(state, data.candidates)

    def _export(self, state: jax.Array, data: TrainingSet, shared: Neighbours) -> Params:
        return {"features": data.features, "candidates": data.candidates}

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        rows = TrainingSet(params["features"], params["candidates"])
        neighbours = query_neighbours(features, rows.features, rows.valid, self.k)
        return log_probabilities(_votes(neighbours, rows.candidates))


def _votes(neighbours: Neighbours, candidates: jax.Array) -> jax.Array:
    found = neighbours.found
    shares = normalise_on(neighbours.distances, found)
    # A lone neighbour has all of the distance, which would leave it no vote.
    lone = found.sum(axis=-1, keepdims=True) == 1
    weights = normalise_on(jnp.where(lone, 1, jnp.maximum(1 - shares, 0)), found)
    return neighbour_sum(Graph(neighbours.indices, weights), candidates)
