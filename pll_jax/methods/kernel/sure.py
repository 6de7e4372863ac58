"""SURE (Feng and An, 2019): kernel ridge regression on confidences that favour their own best."""

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Footprint, Grid, Metrics, Params
from pll_jax.methods.beliefs import evidence_of
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.regression import RegressionMethod
from pll_jax.methods.kernel.ridge import KernelRidge, gaussian_ridge
from pll_jax.methods.kernel.simplex import project
from pll_jax.methods.settings import static, traced


class SURE(RegressionMethod):
    """`guidance` rewards each row's largest confidence. The state is the confidences."""

    name: str = static(default="sure")
    ridge: float = traced(default=0.05, check=positive)
    guidance: float = traced(default=0.3, check=non_negative)
    rounds: int = static(default=50, check=count)

    prepare_reads = ("gamma", "ridge")

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere"), "guidance": (0.05, 0.3)}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        return Footprint(kernel_bytes(rows, features, 4), 32 * rows * classes + 4 * rows * features)

    def prepare(self, key: jax.Array, data: TrainingSet) -> KernelRidge:
        return gaussian_ridge(data.features, data.valid, self.gamma, self.ridge)

    def _init(self, key: jax.Array, data: TrainingSet, shared: KernelRidge) -> jax.Array:
        return evidence_of(data.candidates, 0.0, data.evidence)

    def _step(
        self,
        key: jax.Array,
        index: jax.Array,
        state: jax.Array,
        data: TrainingSet,
        shared: KernelRidge,
    ) -> tuple[jax.Array, Metrics]:
        outputs = shared.outputs(state)
        best = jnp.where(data.candidates, outputs, -jnp.inf).argmax(axis=1)
        reward = self.guidance / 2 * jax.nn.one_hot(best, state.shape[1], dtype=state.dtype)
        within = project(outputs + reward, data.candidates)
        confidences = self._beliefs(shared, state, within, data)
        return confidences, {"change": ((confidences - state) ** 2).sum()}

    def _disambiguate(self, state: jax.Array, data: TrainingSet, shared: KernelRidge) -> jax.Array:
        return state

    def _export(self, state: jax.Array, data: TrainingSet, shared: KernelRidge) -> Params:
        return shared.model(state)
