"""PLL-BC, mixed with the labels that it gave to the nearest training rows. It is our own."""

from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.masks import uniform_on
from pll_jax.data.scalers import Intake
from pll_jax.errors import UnsuitableDataError
from pll_jax.graph.approximate import training_bytes
from pll_jax.graph.propagation import Graph, neighbour_sum
from pll_jax.methods.base import Footprint, Params
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import GradientMethod, State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.neighbours.stored_rows import nearest_stored, stored_rows
from pll_jax.methods.settings import static, traced


class NeighbourMixing(GradientMethod):
    """(1 - mix) x the network's probabilities + mix x the k neighbours' mean distribution."""

    name: str = static(default="pll-bc-knn")
    temperature: float = traced(default=0.7, check=_checks.positive)
    mix: float = traced(default=0.4, check=_checks.fraction)
    k: int = static(default=10, check=_checks.count)

    keeps_rows = True

    @property
    def model_name(self) -> str:
        return f"{super().model_name}+neighbours"

    def intake(self, data: Dataset) -> Intake:
        if self.is_slow_in_loops and isinstance(self.model, str):
            raise UnsuitableDataError(f"{self.name} compares vectors. Use model=mlp, or pll-bc.")
        return Intake()

    def memory_for(self, data: Dataset, rows: int) -> Footprint:
        shared, per_run = super().memory_for(data, rows)
        kept = 4 * rows * (data.num_features + data.num_classes)
        return Footprint(shared + training_bytes(rows, data.num_features, self.k), per_run + kept)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        logits = network(batch.features)
        return losses.pll_bc(logits, batch.candidates, temperature=self.temperature), state

    def _disambiguate(self, state: Any, data: TrainingSet, shared: None) -> jax.Array:
        return self._export(state, data, shared)["labels"]

    def _export(self, state: Any, data: TrainingSet, shared: None) -> Params:
        network = super()._export(state, data, shared)
        labels = self.beliefs(network, data)
        return {"network": network, **stored_rows(data.features, labels, data.valid)}

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        labels, nearest = params["labels"], nearest_stored(params, features, self.k)
        votes = neighbour_sum(Graph(nearest.indices, uniform_on(nearest.found)), labels)
        own = jnp.exp(self.network_log_p(params["network"], features))
        return jnp.log((1 - self.mix) * own + self.mix * votes)
