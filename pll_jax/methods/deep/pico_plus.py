"""PiCO+ (Wang et al., TPAMI 2024): PiCO on the rows near a prototype; the others lose their set."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import balanced
from pll_jax.methods.deep.parts import likeliest, mean_over, mixed_entropy
from pll_jax.methods.deep.pico import PiCO, Pool, Seen, remembered
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced

_RELIABLE_WEIGHT, _GUESS_WEIGHT = 2.0, 0.1
_NEIGHBOURS_FROM = 1 / 8  # Of the run.


class Row(NamedTuple):
    beliefs: jax.Array
    likeness: jax.Array  # To the prototype of its likeliest candidate.
    is_reliable: jax.Array


class PiCOPlus(PiCO):
    """After the warm-up, the share `reliable` of the rows with the highest likeness is trusted.

    Only they move the prototypes. The others learn their likeness to all prototypes, and after an
    eighth of the run attract their `k` nearest entries. The share is of all rows, so a hard class
    can lose its own. `noise` only lets resolved labels leave their sets.
    """

    name: str = static(default="pico-plus")
    reliable: float = traced(default=0.6, check=_checks.fraction)
    k: int = static(default=15, check=_checks.count)
    mixup: float = traced(default=4.0, check=_checks.non_negative)
    warm_up_share: float = 5 / 800

    def noise_in(self, epoch: jax.Array) -> Any:
        return 0.0  # Choosing the reliable rows takes its place, until labels are resolved.

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        beliefs, memory = super().initial_state(network, candidates)
        rows = Row(beliefs, jnp.zeros(len(candidates)), candidates.any(axis=1))
        return State(rows, (memory, jnp.ones(len(memory.keys), bool)))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        (beliefs, _, trusted), (memory, queued) = state
        view_key, mix_key = jax.random.split(key)
        seen, is_warm = self._seen(network, view_key, batch, memory), progress >= self.warm_up_share
        scores, counted = seen.likeness / self.temperature, batch.counted[:, None]
        labels = likeliest(seen.logits, jnp.where(trusted[:, None], batch.evidence, 1)) * counted
        beliefs = self._moved(beliefs, likeliest(scores, batch.evidence), progress, is_warm)
        targets = jnp.where(trusted[:, None], beliefs, jax.nn.softmax(scores))
        pool = Pool.of(seen, labels, memory, is_warm)
        flags = jnp.concatenate([trusted, trusted, queued])

        entropy = losses.cross_entropy(seen.logits, targets)
        contrast = self._contrast(seen, pool, pool.alike)
        loss = (
            mixed_entropy(network, mix_key, batch.features, targets, self.mixup)
            + _RELIABLE_WEIGHT * mean_over(trusted, entropy, batch)
            + _GUESS_WEIGHT * (mean_over(~trusted, entropy, batch) + contrast)
            + self._selective_contrast(seen, pool, flags, progress >= _NEIGHBOURS_FROM)
        )
        likeness = (seen.likeness * likeliest(seen.logits, batch.evidence)).sum(axis=1)
        memory = remembered(memory, seen, pool, labels * trusted[:, None])
        queued = flags[len(labels) :][: len(queued)]
        after = State(Row(beliefs, likeness, trusted), (memory, queued))
        return jnp.where(is_warm, loss, entropy + self.contrast * contrast), after

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        (beliefs, likeness, _), valid = state.per_row, candidates.any(axis=1)
        ranks = jnp.where(valid, -likeness, jnp.inf).argsort().argsort()
        share = jnp.where(progress >= self.warm_up_share, self.reliable, 1)
        trusted = ranks < jnp.round(share * valid.sum())
        rows = Row(balanced(beliefs, self.balance, candidates), likeness, trusted)
        return state._replace(per_row=rows)

    def _selective_contrast(
        self, seen: Seen, pool: Pool, flags: jax.Array, has_neighbours: jax.Array
    ) -> jax.Array:
        """Reliable rows attract those of their label, and the others their `k` nearest entries."""
        trusted = flags[: len(seen.queries)]
        nearness = jnp.where(pool.visible, seen.queries @ pool.vectors.T, -jnp.inf)
        nearest = jax.lax.top_k(jax.lax.stop_gradient(nearness), min(self.k, len(flags)))[0]
        near = has_neighbours & (nearness >= nearest.min(axis=1, keepdims=True))
        positives = pool.own_key | jnp.where(trusted[:, None], pool.alike & flags, near)
        weights = jnp.where(has_neighbours, jnp.where(trusted, self.contrast, _GUESS_WEIGHT), 1)
        return weights * self._contrast(seen, pool, positives)
