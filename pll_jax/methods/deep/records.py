"""RECORDS (Hong et al., ICLR 2023): relabel and predict without the network's mean preference."""

from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Params
from pll_jax.methods.beliefs import posterior
from pll_jax.methods.deep.parts import WithBeliefs, divergence, moving_average, ruled_out
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State, Training
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced

_KEEP = 0.9


class RECORDS(WithBeliefs):
    """`rebalance` times the running mean of the logits is taken off them, except in the loss.

    The loss is `crdpll`'s on both views, with no ramp. The authors average embeddings, and we
    logits, which works for any network; their mixup is left out. It aims at a balanced test set,
    and can lower plain accuracy where new rows are as skewed as the training rows.
    """

    augment: str = "simclr"
    strong: str = "rand"
    rebalance: float = traced(default=1.0, check=_checks.non_negative)

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State(losses.uniform_weights(candidates), jnp.zeros(candidates.shape[1]))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        views = jnp.vstack([batch.features, batch.view(key, self.strong)])
        logits, (beliefs, mean) = network(views).reshape(2, *batch.candidates.shape), state
        loss = ruled_out(logits, batch.candidates, beliefs) + divergence(logits, beliefs)
        mean = moving_average(mean, logits.mean(axis=(0, 1)), _KEEP)
        guess = posterior(logits.mean(axis=0) - self.rebalance * mean, batch.evidence)
        return loss.sum(axis=0), State(jnp.where(progress > 0, guess, beliefs), mean)

    def _export(self, state: Training, data: TrainingSet, shared: None) -> Params:
        offsets = self.rebalance * state.own.overall
        return super()._export(state, data, shared) | {"offsets": offsets}

    def network_log_p(self, params: Params, features: Any) -> jax.Array:
        variables = {name: each for name, each in params.items() if name != "offsets"}
        return jax.nn.log_softmax(super().network_log_p(variables, features) - params["offsets"])
