"""UMiP (Wu et al., ECCV 2026) on PRODEN: a row mixed with another keeps its own candidate set."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import GradientMethod, State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced


class UMiP(GradientMethod):
    """Each row stays mostly itself, by a share of its own from Beta(`mixup`, `mixup`).

    It adds the mixed rows' CE to RC's loss. It has one view, and so suits tables too.
    """

    mixup: float = traced(default=1.0, check=_checks.positive)

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State(losses.uniform_weights(candidates))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        (share_key, partner_key), beliefs = jax.random.split(key), state.per_row
        shares = jax.random.beta(share_key, self.mixup, self.mixup, (len(beliefs),))
        shares = jnp.maximum(shares, 1 - shares)
        partners = jax.random.permutation(partner_key, len(beliefs))

        def mixed(rows: jax.Array) -> jax.Array:
            return jax.vmap(lambda s, a, b: s * a + (1 - s) * b)(shares, rows, rows[partners])

        targets = mixed(beliefs) * batch.candidates
        targets /= targets.sum(axis=1, keepdims=True)
        loss = losses.cross_entropy(network(batch.features), beliefs)
        return loss + losses.cross_entropy(network(mixed(batch.features)), targets), state

    def after_step(self, network: Network, batch: Batch, state: State) -> State:
        return State(losses.proden_weights(network(batch.features), batch.candidates))
