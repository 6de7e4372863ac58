"""What SURE, PL-AGGD, PL-CL and PL-LEAF share: a kernel regression on confidences."""

import abc
from typing import Any, ClassVar, NamedTuple

import jax

from pll_jax._checks import count, positive
from pll_jax._numerics.branches import only_if
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Method, Metrics, Params, log_probabilities
from pll_jax.methods.beliefs import balanced, evidence_of, relabelled_by
from pll_jax.methods.kernel.kernels import kernel_outputs
from pll_jax.methods.kernel.ridge import KernelRidge, gaussian_ridge
from pll_jax.methods.settings import balance_setting, noise_setting, static, traced


class Shared(NamedTuple):
    regression: KernelRidge
    start: Any = None  # The `graph_confidences`, for a method that has a graph.
    complement: Any = None  # PL-CL's second regression.


class State(NamedTuple):
    targets: jax.Array  # (n, q) what the regression is fitted to: after a round, the confidences.
    doubts: Any = None  # (n, q) the targets of PL-CL's second regression.


class RegressionMethod(Method):
    """Its confidences solve a least-squares problem on the sets."""

    gamma: float = traced(default=0.5, check=positive)
    balance: float = balance_setting()
    noise: float = noise_setting()

    model_name = "kernel"

    def _export(self, state: State, data: TrainingSet, shared: Shared) -> Params:
        return shared.regression.model(state.targets)

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        return log_probabilities(kernel_outputs(params, features))

    def _beliefs(self, ridge: KernelRidge, targets: Any, within: Any, data: TrainingSet) -> Any:
        """Confidences `within` the sets, less the beliefs outside them; and then balanced.

        No product with a likelihood fits in a least-squares problem, so those are added after it.
        Each row is judged by the fit to the others' `targets`: its own would vouch for its set.
        """

        def opened() -> jax.Array:
            beliefs = relabelled_by(ridge.held_out_outputs(targets), data, self.noise, power=2)
            outside = beliefs * ~data.candidates
            return within * (1 - outside.sum(axis=1, keepdims=True)) + outside

        is_open = (evidence_of(data.candidates, self.noise, data.evidence) * ~data.candidates).any()
        return balanced(only_if(is_open, opened, within), self.balance, data.candidates)


class InRounds(RegressionMethod):
    """It alternates between the regression and the confidences."""

    ridge: float = traced(default=0.05, check=positive)
    rounds: int = static(default=10, check=count)

    prepare_reads: ClassVar[tuple[str, ...]] = ("gamma", "ridge")

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        return Shared(gaussian_ridge(data.features, data.valid, self.gamma, self.ridge))

    @abc.abstractmethod
    def _within_sets(self, state: State, data: TrainingSet, shared: Shared) -> State:
        """The paper's round, whose new confidences lie on the candidates."""

    def _step(
        self, key: jax.Array, index: jax.Array, state: State, data: TrainingSet, shared: Shared
    ) -> tuple[State, Metrics]:
        within, doubts = self._within_sets(state, data, shared)
        after = self._beliefs(shared.regression, state.targets, within, data)
        return State(after, doubts), {"change": ((after - state.targets) ** 2).sum()}

    def _disambiguate(self, state: State, data: TrainingSet, shared: Shared) -> jax.Array:
        return state.targets
