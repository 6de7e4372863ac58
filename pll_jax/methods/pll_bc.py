"""PLL-BC: partial-label learning as binary classification (IJCAI 2022).

It never guesses which candidate is right. It asks only whether the network's prediction lies in
the set, where the answer is known to be yes. `binary_loss` is the paper's formula, and
`GradientMethod` has its recipe: SGD with momentum, at a rate that halves every 50 epochs.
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
