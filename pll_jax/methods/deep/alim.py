"""ALIM (Xu et al., NeurIPS 2023): PiCO, with an evidence outside the sets that is learnt."""

from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import balanced, posterior, weighed
from pll_jax.methods.deep.parts import likeliest, mixed_entropy
from pll_jax.methods.deep.pico import PiCO, Pool, remembered
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced


class ALIM(PiCO):
    """After the warm-up, that evidence is what makes a share `noise` of the rows leave their sets.

    So give it `noise`: at 0, none leaves. Beliefs move to the best class of likeness x evidence, or
    with `targets=scale` to that distribution. Mixed rows' partners come from the same batch. Each
    row also keeps the log of the least evidence at which it would leave.
    """

    targets: str = static(default="onehot", check=_checks.one_of("targets", ("onehot", "scale")))
    mixup: float = traced(default=4.0, check=_checks.non_negative)
    warm_up_share: float = 0.08

    def noise_in(self, epoch: jax.Array) -> Any:
        return 0.0  # The learnt evidence takes its place.

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        beliefs, memory = super().initial_state(network, candidates)
        return State((beliefs, jnp.zeros(len(candidates))), (memory, jnp.float32(0)))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        ((beliefs, _), (memory, outside)), (view_key, mix_key) = state, jax.random.split(key)
        seen = self._seen(network, view_key, batch, memory)
        evidence, scores = jnp.maximum(batch.evidence, outside), seen.likeness / self.temperature
        labels = likeliest(seen.logits, evidence) * batch.counted[:, None]
        targets = (likeliest if self.targets == "onehot" else posterior)(scores, evidence)
        beliefs = self._moved(beliefs, targets, progress, is_warm=True)
        pool = Pool.of(seen, labels, memory, is_warm=True)

        loss = losses.cross_entropy(seen.logits, beliefs)
        loss += self.contrast * self._contrast(seen, pool, pool.alike)
        loss += mixed_entropy(network, mix_key, batch.features, beliefs, self.mixup)
        best_in = jnp.where(batch.candidates, weighed(scores, batch.evidence), -jnp.inf).max(axis=1)
        best_out = jnp.where(batch.candidates, -jnp.inf, scores).max(axis=1)
        leads = jnp.minimum(best_in - best_out, 0)  # No evidence is above 1.
        return loss, State((beliefs, leads), (remembered(memory, seen, pool, labels), outside))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        ((beliefs, leads), (memory, _)), valid = state, candidates.any(axis=1)
        place = jnp.floor(self.noise * valid.sum()).astype(int)
        lead = jnp.sort(jnp.where(valid, leads, 0))[place]
        outside = jnp.where((progress >= self.warm_up_share) & (place > 0), jnp.exp(lead), 0)
        return State((balanced(beliefs, self.balance, candidates), leads), (memory, outside))
