"""What SURE, PL-AGGD, PL-CL and PL-LEAF share: a kernel regression on confidences."""

from typing import Any

import jax

from pll_jax._checks import positive
from pll_jax._numerics.branches import only_if
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Method, Params, log_probabilities
from pll_jax.methods.beliefs import balanced, evidence_of, relabelled_by
from pll_jax.methods.kernel.kernels import kernel_outputs
from pll_jax.methods.kernel.ridge import KernelRidge
from pll_jax.methods.settings import balance_setting, noise_setting, traced


class RegressionMethod(Method):
    """Its confidences solve a least-squares problem on the sets."""

    gamma: float = traced(default=0.5, check=positive)
    balance: float = balance_setting()
    noise: float = noise_setting()

    model_name = "kernel"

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
