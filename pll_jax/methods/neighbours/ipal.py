"""IPAL: instance-based partial-label learning (Zhang and Yu, IJCAI 2015)."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._checks import count, fraction
from pll_jax._numerics.blocks import PREDICTION_ROWS
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on, uniform_on
from pll_jax.graph.approximate import training_bytes, training_neighbours
from pll_jax.graph.propagation import Graph, neighbour_sum
from pll_jax.graph.weights import reconstruction_weights, unit_rows
from pll_jax.methods.base import Footprint, Grid, Method, Metrics, Params, log_probabilities
from pll_jax.methods.beliefs import balanced, evidence_of, relabelled
from pll_jax.methods.neighbours.stored_rows import nearest_stored, stored_rows
from pll_jax.methods.settings import balance_setting, noise_setting, static, traced

_SETTLED = 1e-4  # The norm of a round's change.


class State(NamedTuple):
    labels: jax.Array  # (n, q)
    change: jax.Array
    boost: Any = None  # GM-PLL's (n, q) 1 + alpha log2 h.


class IPAL(Method):
    """Propagates the candidate sets, then asks which class's neighbours rebuild a row best.

    Each round sets F to alpha H F + (1 - alpha) F0 within the sets, and at the end each class gets
    back its mass in F0. Rows get length 1, as in the authors' code. The paper has no probabilities;
    ours are in proportion to max(|x|^2 - r^2, 0), for each class's residual r.
    """

    name: str = static(default="ipal")
    k: int = static(default=10, check=count)
    alpha: float = traced(default=0.95, check=fraction)
    rounds: int = static(default=100, check=count)
    balance: float = balance_setting()
    noise: float = noise_setting()

    model_name = "neighbours"
    is_convex: ClassVar[bool] = False  # Whether the weights that rebuild a new row sum to 1.

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "minmax", "unit")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        shared = training_bytes(rows, features, self.k) + 4 * rows * features
        per_run = 4 * rows * (features + 5 * classes) + self._predicting_bytes(rows, classes)
        return Footprint(shared, per_run)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Any:
        rows = unit_rows(data.features)
        neighbours = training_neighbours(rows, data.valid, self.k)
        weights = reconstruction_weights(rows, rows, neighbours)
        return Graph(neighbours.indices, _shares(weights))

    def _init(self, key: jax.Array, data: TrainingSet, shared: Any) -> State:
        return State(uniform_on(data.candidates), jnp.float32(jnp.inf))

    def _step(
        self, key: jax.Array, index: jax.Array, state: State, data: TrainingSet, shared: Any
    ) -> tuple[State, Metrics]:
        evidence = evidence_of(data.candidates, self.noise, data.evidence)
        labels = relabelled(self._support(state, data, shared), evidence)
        labels = balanced(labels, self.balance, data.candidates)
        change = ((labels - state.labels) ** 2).sum()
        return State(labels, change, state.boost), {"change": change}

    def _support(self, state: State, data: TrainingSet, shared: Any) -> jax.Array:
        spread = self.alpha * neighbour_sum(shared, state.labels)
        return spread + (1 - self.alpha) * uniform_on(data.candidates)

    def _settled(self, state: State) -> jax.Array:
        return ~(state.change > _SETTLED**2)

    def _disambiguate(self, state: State, data: TrainingSet, shared: Any) -> jax.Array:
        """The labels, with each class's total mass put back to what it was at the start."""
        prior = uniform_on(data.candidates).sum(axis=0)
        allowed = evidence_of(data.candidates, self.noise, data.evidence) > 0
        return normalise_on(_shares(state.labels.T).T * prior, allowed)

    def _export(self, state: State, data: TrainingSet, shared: Any) -> Params:
        """The training rows at length 1, each with a mask of its likeliest class."""
        labels = self._disambiguate(state, data, shared)
        likeliest = jnp.arange(labels.shape[1]) == labels.argmax(axis=-1, keepdims=True)
        return stored_rows(unit_rows(data.features), likeliest & data.valid[:, None], data.valid)

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        """Log-probabilities in proportion to how much of a row each class's neighbours rebuild.

        That is |x|^2 - |x - sum_a w_a x_a|^2 over the class's neighbours a, so the likeliest class
        is the one with the least residual.
        """
        rows, labels, queries = params["features"], params["labels"], unit_rows(features)
        neighbours = nearest_stored(params, queries, self.k)
        weights = reconstruction_weights(queries, rows, neighbours)
        weights = _shares(weights) if self.is_convex else weights
        parts = weights[..., None] * rows[neighbours.indices]
        classes = labels[neighbours.indices].astype(parts.dtype)
        same_class = jnp.einsum("maq,mbq->mab", classes, classes)
        rebuilt = jnp.einsum("mab,mbd->mad", same_class, parts, precision="highest")
        gains = (parts * (2 * queries[:, None] - rebuilt)).sum(axis=-1)
        return log_probabilities((gains[..., None] * classes).sum(axis=1))

    def _predicting_bytes(self, rows: int, classes: int) -> int:
        """What each setting holds in `predict_from`, for a block of queries."""
        return 4 * min(rows, PREDICTION_ROWS) * self.k * (self.k + classes)


@jax.jit
def _shares(weights: jax.Array) -> jax.Array:
    """Each row divided by its sum; a row of zeros stays so."""
    return normalise_on(weights, weights > 0)
