"""SURE (Feng and An, 2019): kernel ridge regression on confidences that favour their own best."""

import jax
import jax.numpy as jnp

from pll_jax._checks import non_negative
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Footprint, Grid
from pll_jax.methods.beliefs import evidence_of
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.regression import InRounds, Shared, State
from pll_jax.methods.kernel.simplex import project
from pll_jax.methods.settings import traced


class SURE(InRounds):
    """Minimises |O - F|^2 + ridge |model|^2 - guidance x the sum of each row's largest F.

    `guidance` and `ridge` are the paper's lambda and beta. Its QP is solved in closed form; the
    rest was checked against the authors' code.
    """

    name: str = "sure"
    rounds: int = 50
    guidance: float = traced(default=0.3, check=non_negative)

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere"), "guidance": (0.05, 0.3)}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        return Footprint(kernel_bytes(rows, features, 4), 32 * rows * classes + 4 * rows * features)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> State:
        return State(evidence_of(data.candidates, 0.0, data.evidence))

    def _within_sets(self, state: State, data: TrainingSet, shared: Shared) -> State:
        outputs = shared.regression.outputs(state.targets)
        best = jnp.where(data.candidates, outputs, -jnp.inf).argmax(axis=1)
        is_best = jax.nn.one_hot(best, outputs.shape[1], dtype=state.targets.dtype)
        return State(project(outputs + self.guidance / 2 * is_best, data.candidates))
