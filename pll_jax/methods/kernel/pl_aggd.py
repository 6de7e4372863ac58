"""PL-AGGD (Wang, Li and Zhang, 2019): a graph, confidences and a regression, each in turn."""

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on
from pll_jax.methods.base import Footprint, Grid
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.regression import InRounds, Shared, State
from pll_jax.methods.kernel.simplex import convex_graph, graph_bytes, graph_confidences, smooth
from pll_jax.methods.settings import static, traced


class PLAGGD(InRounds):
    """Minimises |O - F|^2 + ridge |model|^2 + mu |F - WF|^2 + locality |X - WX|^2.

    `locality` and `ridge` are the paper's lambda and gamma. Only the solvers depart from the
    authors' code.
    """

    name: str = "pl-aggd"
    k: int = static(default=10, check=count)
    mu: float = traced(default=1.0, check=non_negative)
    locality: float = traced(default=1.0, check=non_negative)

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        graph = graph_bytes(rows, features, classes, self.k)
        return Footprint(kernel_bytes(rows, features, 4) + graph, graph + 48 * rows * classes)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        return super().prepare(key, data)._replace(start=graph_confidences(data, self.k))

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> State:
        return State(shared.start.confidences)

    def _within_sets(self, state: State, data: TrainingSet, shared: Shared) -> State:
        anchor = shared.regression.outputs(state.targets)
        return State(self._smoothed(state.targets, anchor, 1.0, data, shared))

    def _smoothed(
        self, before: jax.Array, anchor: jax.Array, pull: float, data: TrainingSet, shared: Shared
    ) -> jax.Array:
        """Adapt the graph to the confidences, then the confidences to it and to `anchor`."""
        rows = jnp.hstack([jnp.sqrt(self.locality) * shared.start.rows, jnp.sqrt(self.mu) * before])
        graph = convex_graph(rows, shared.start.neighbours)
        if data.evidence is not None:  # Drawn towards the weights too, or the rounds forget them.
            shares = normalise_on(data.evidence, data.candidates)
            anchor, pull = (pull * anchor + shares) / (pull + 1), pull + 1
        return smooth(graph, data.candidates, before, mu=self.mu, anchor=anchor, pull=pull)
