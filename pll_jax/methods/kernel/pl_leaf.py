"""PL-LEAF (Zhang, Zhou and Liu, 2016): graph confidences, then support vector regression."""

import jax
import jax.numpy as jnp

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import uniform_on
from pll_jax.methods.base import Footprint, Grid, log_probabilities
from pll_jax.methods.beliefs import evidence_of
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.regression import RegressionMethod, Shared, State
from pll_jax.methods.kernel.ridge import gaussian_ridge
from pll_jax.methods.kernel.simplex import accelerate, graph_bytes, graph_confidences
from pll_jax.methods.settings import static, traced

_MOST_ITERATIONS = 100
_TOLERANCE = 1e-3


class PLLEAF(RegressionMethod):
    """F minimises |F - WF|^2, and then O = KB + b minimises

        tr(B'KB) / 2 + c sum max(0, |F_i - O_i| - epsilon)^2
                     - contrast sum (mean of O_i on S - mean of O_i on S')

    `c` and `contrast` are the paper's C1 and C2. We repeat one regression on shifted targets, where
    the paper factorises in every iteration. It was checked against the authors' regression.
    """

    name: str = static(default="pl-leaf")
    k: int = static(default=10, check=count)
    c: float = traced(default=10.0, check=positive)
    contrast: float = traced(default=1.0, check=non_negative)
    epsilon: float = traced(default=0.1, check=non_negative)

    prepare_reads = ("gamma", "c")

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "minmax")}

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        shared = kernel_bytes(rows, features, 4) + graph_bytes(rows, features, classes, self.k)
        return Footprint(shared, per_run=48 * rows * classes + 4 * rows * features)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        regression = gaussian_ridge(data.features, data.valid, self.gamma, 1 / (2 * self.c))
        return Shared(regression, graph_confidences(data, self.k))

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> State:
        """The targets whose ridge regression is the support vector regression.

        The loss is the squared error less the best `forgiven` part within epsilon. Alternating
        between that part and the regression needs no further factorisation.
        """
        regression, within = shared.regression, shared.start.confidences
        confidences = self._beliefs(regression, within, within, data)
        lead = uniform_on(data.candidates) - uniform_on(~data.candidates & data.valid[:, None])
        targets = confidences + regression.ridge * self.contrast * lead

        def forgive(forgiven: jax.Array) -> jax.Array:
            errors = confidences - regression.outputs(targets - forgiven)
            lengths = jnp.linalg.norm(errors, axis=1, keepdims=True)
            return errors * jnp.where(lengths > self.epsilon, self.epsilon / lengths, 1)

        forgiven = accelerate(forgive, jnp.zeros_like(targets), _TOLERANCE, _MOST_ITERATIONS)
        return State(targets - forgiven)

    def _disambiguate(self, state: State, data: TrainingSet, shared: Shared) -> jax.Array:
        allowed = evidence_of(data.candidates, self.noise, data.evidence) > 0
        outputs = shared.regression.outputs(state.targets)
        return jax.nn.softmax(log_probabilities(outputs), where=allowed)
