"""PLL-BC: partial-label learning as binary classification (Luo et al., IJCAI 2022).

It never guesses which candidate is right. It asks only whether the network's prediction lies in the
set, where the answer is known to be yes. The loss is softplus(z- - z+), where z+ pools the logits
in S and z- those in S'. `binary_loss` is that formula as plain code.

- Eq. 6 has two equal terms under cross-entropy, and we count one. The weights come from the same
  forward pass, with no gradient and nothing stored. The paper names no scaling, so we tune it.
- It was checked against the authors' code, with three departures: a full set has loss 0, large
  logit gaps give no NaN, and BC-Max does not floor its maxima at 0.
- With `noise`, the loss -log f1 becomes -log(f1 + e (1 - f1)), which is bounded. Weights within a
  set count only when labels are resolved.
"""

import jax
import jax.numpy as jnp

from pll_jax import losses
from pll_jax._checks import positive
from pll_jax._numerics.pooling import held_once
from pll_jax.losses._binary import pooled_loss
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.loss_method import LossMethod
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced


def binary_loss(logits: jax.Array, candidates: jax.Array, temperature: float) -> jax.Array:
    """BC-WN for one row, whose boolean set is neither empty nor full.

    Training and `losses.pll_bc` call `pooled_loss`, which is tested to give this value and
    gradient, in fewer passes over the logits.
    """

    def pooled(side: jax.Array) -> jax.Array:
        weights = jax.nn.softmax(jax.lax.stop_gradient(logits / temperature), where=side)  # Eq. 14
        return (weights * logits).sum()

    log_f1 = jax.nn.log_sigmoid(pooled(candidates) - pooled(~candidates))  # Eq. 15
    return -log_f1  # Eq. 6, under binary cross-entropy


class PLLBC(WithEvidence):
    """A low `temperature` pools each side of a set by its maximum, and a high one by its mean."""

    name: str = static(default="pll-bc")
    temperature: float = traced(default=0.7, check=positive)

    features_untouched = True

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        logits = network(batch.features)
        loss = pooled_loss(logits, batch.candidates, self.temperature, hold=held_once)
        return _allowing_for_noise(loss, batch), state


def _allowing_for_noise(loss: jax.Array, batch: Batch) -> jax.Array:
    """Not in the paper: -log(f1 + e (1 - f1)), for the evidence e outside the set.

    That is bounded, so a set that the network firmly contradicts stops pulling. At e = 0 it is
    the paper's loss.
    """
    outside = jnp.where(batch.candidates, 0, batch.evidence).max(axis=1)
    safe = jnp.where(outside > 0, outside, 1)
    return jnp.where(outside > 0, -jnp.log(safe + (1 - safe) * jnp.exp(-loss)), loss)


BC_AVG = LossMethod(losses.pll_bc_avg, name="pll-bc-avg")  # Eq. 9
BC_MAX = LossMethod(losses.pll_bc_max, name="pll-bc-max")  # Eq. 11
