"""PL-AGGD (Wang, Li and Zhang, 2019): a graph, confidences and a regression, each in turn."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on
from pll_jax.methods.base import Footprint, Grid, Metrics, Params
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.regression import RegressionMethod
from pll_jax.methods.kernel.ridge import KernelRidge, gaussian_ridge
from pll_jax.methods.kernel.simplex import (
    Smoothed,
    convex_graph,
    graph_bytes,
    graph_confidences,
    smooth,
)
from pll_jax.methods.settings import static, traced


class Shared(NamedTuple):
    start: Smoothed
    regression: KernelRidge
    complement: KernelRidge | None = None  # PL-CL's second regression.


class PLAGGD(RegressionMethod):
    """The graph rebuilds the confidences with weight `mu`, and the features with `locality`."""

    name: str = static(default="pl-aggd")
    k: int = static(default=10, check=count)
    ridge: float = traced(default=0.05, check=positive)
    mu: float = traced(default=1.0, check=non_negative)
    locality: float = traced(default=1.0, check=non_negative)
    rounds: int = static(default=10, check=count)

    prepare_reads: ClassVar[tuple[str, ...]] = ("gamma", "ridge")

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        graph = graph_bytes(rows, features, classes, self.k)
        return Footprint(kernel_bytes(rows, features, 4) + graph, graph + 48 * rows * classes)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        regression = gaussian_ridge(data.features, data.valid, self.gamma, self.ridge)
        return Shared(graph_confidences(data, self.k), regression)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> dict[str, jax.Array]:
        return {"confidences": shared.start.confidences}

    def _step(
        self,
        key: jax.Array,
        index: jax.Array,
        state: dict[str, jax.Array],
        data: TrainingSet,
        shared: Shared,
    ) -> tuple[dict[str, jax.Array], Metrics]:
        before = state["confidences"]
        return self._smoothed(before, shared.regression.outputs(before), 1.0, data, shared)

    def _smoothed(
        self, before: jax.Array, anchor: jax.Array, pull: float, data: TrainingSet, shared: Shared
    ) -> tuple[dict[str, jax.Array], Metrics]:
        """Adapt the graph to the confidences, then the confidences to it and to `anchor`."""
        rows = jnp.hstack([jnp.sqrt(self.locality) * shared.start.rows, jnp.sqrt(self.mu) * before])
        graph = convex_graph(rows, shared.start.neighbours)
        if data.evidence is not None:  # Drawn towards the weights too, or the rounds forget them.
            shares = normalise_on(data.evidence, data.candidates)
            anchor, pull = (pull * anchor + shares) / (pull + 1), pull + 1
        after = smooth(graph, data.candidates, before, mu=self.mu, anchor=anchor, pull=pull)
        after = self._beliefs(shared.regression, before, after, data)
        return {"confidences": after}, {"change": ((after - before) ** 2).sum()}

    def _disambiguate(
        self, state: dict[str, jax.Array], data: TrainingSet, shared: Shared
    ) -> jax.Array:
        return state["confidences"]

    def _export(self, state: dict[str, jax.Array], data: TrainingSet, shared: Shared) -> Params:
        return shared.regression.model(state["confidences"])
