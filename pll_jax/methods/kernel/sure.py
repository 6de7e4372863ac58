"""SURE (Feng and An, 2019): kernel ridge regression on confidences that favour their own best."""

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Footprint, Grid, Method, Metrics, Params, log_probabilities
from pll_jax.methods.beliefs import balanced, evidence_of
from pll_jax.methods.kernel.kernels import kernel_bytes, kernel_outputs
from pll_jax.methods.kernel.outside_sets import opened_by
from pll_jax.methods.kernel.ridge import KernelRidge, gaussian_ridge
from pll_jax.methods.kernel.simplex import project
from pll_jax.methods.settings import balance_setting, noise_setting, static, traced


class SURE(Method):
    """`guidance` rewards each row's largest confidence. The state is the confidences."""

    name: str = static(default="sure")
    gamma: float = traced(default=0.5, check=positive)
    ridge: float = traced(default=0.05, check=positive)
    guidance: float = traced(default=0.3, check=non_negative)
    rounds: int = static(default=50, check=count)
    balance: float = balance_setting()
    noise: float = noise_setting()

    prepare_reads = ("gamma", "ridge")

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere"), "guidance": (0.05, 0.3)}

    @property
    def model_name(self) -> str:
        return "kernel"

    @property
    def steps(self) -> int:
        return self.rounds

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
        confidences = balanced(
            opened_by(shared, state, within, data, self.noise), self.balance, data.candidates
        )
        return confidences, {"change": ((confidences - state) ** 2).sum()}

    def _disambiguate(self, state: jax.Array, data: TrainingSet, shared: KernelRidge) -> jax.Array:
        return state

    def _export(self, state: jax.Array, data: TrainingSet, shared: KernelRidge) -> Params:
        return shared.model(state)

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        return log_probabilities(kernel_outputs(params, features))
