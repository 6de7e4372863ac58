"""IDGP (Qiao et al., ICLR 2023): a classifier, and a second network for the false candidates."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import balanced, posterior, widened
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import balance_setting, static

_RAMP_SHARE = 0.2  # The regularisers reach full weight after this share of the epochs.


class IDGP(WithEvidence):
    """The simplified form of the PLENCH benchmark; `losses.idgp` has the formulas.

    Each row keeps its beliefs, and how likely each candidate is to be a false one. It lacks the
    paper's augmentations, temperatures and priors, and was checked against PLENCH only, whose
    regularisers ramp up by step and not by epoch.
    """

    warm_up: int = static(default=10, check=_checks.whole(0))
    balance: float = balance_setting()

    has_twin = features_untouched = True

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State((losses.uniform_weights(candidates), candidates.astype(jnp.float32)))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        beliefs, falseness = state.per_row
        sets = widened(batch.candidates, beliefs)
        logits, auxiliary = network(batch.features), network.twin(batch.features)
        warming = jnp.round(progress * self.epochs) < self.warm_up
        ramp = jnp.minimum(1, progress / _RAMP_SHARE)
        loss = jnp.where(
            warming,
            losses.proden(logits, sets, beliefs),
            losses.idgp(logits, sets, beliefs, auxiliary, ramp=ramp),
        )
        loss += losses.idgp_auxiliary(
            auxiliary, sets, falseness, logits, ramp=ramp, warm_up=warming
        )
        return loss, State((posterior(logits, batch.evidence), sets * jax.nn.sigmoid(auxiliary)))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        beliefs, falseness = state.per_row
        return State((balanced(beliefs, self.balance, candidates), falseness))
