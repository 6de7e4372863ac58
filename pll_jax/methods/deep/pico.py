"""PiCO (Wang et al., ICLR 2022): the classifier labels prototypes, and they label the rows."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.data.masks import normalise_on
from pll_jax.methods.deep.parts import WithBeliefs, likeliest, moved_prototypes, moving_average
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced

_PROTOTYPE_KEEP, _KEY_KEEP = 0.99, 0.999


class Memory(NamedTuple):
    prototypes: jax.Array  # (q, k)
    key_params: Any
    keys: jax.Array  # (queue, k), the newest first.
    key_labels: jax.Array  # (queue, q) one-hot; zeros in a place that is not filled yet.


class Seen(NamedTuple):
    """A batch through the network, and its strong view through the key network."""

    logits: jax.Array
    queries: jax.Array
    keys: jax.Array
    key_params: Any
    likeness: jax.Array  # (B, q) of the queries to the prototypes, without gradient.


class Pool(NamedTuple):
    """What a query is contrasted with: the batch's queries, their keys, then the queue."""

    vectors: jax.Array  # (m, k)
    labels: jax.Array  # (m, q)
    visible: jax.Array  # (B, m)
    own_key: jax.Array  # (B, m)
    alike: jax.Array  # (B, m) the positives.

    @classmethod
    def of(cls, seen: Seen, labels: jax.Array, memory: Memory, is_warm: Any) -> "Pool":
        vectors = jnp.concatenate([seen.queries, seen.keys, memory.keys])
        pooled = jnp.concatenate([labels, labels, memory.key_labels])
        size, place = len(labels), jnp.arange(len(vectors))
        itself, own_key = (place == start + place[:size, None] for start in (0, size))
        visible = jnp.where(is_warm, ~itself, own_key | (place >= 2 * size)) & pooled.any(axis=1)
        alike = jnp.where(is_warm, labels @ pooled.T > 0, own_key)
        return cls(vectors, pooled, visible, own_key, alike)


class PiCO(WithBeliefs):
    """CE + `contrast` x a contrastive loss, whose positives have the same predicted label.

    Beliefs move to the nearest candidate's prototype. During the warm-up they stay, and a row's one
    positive is its key. The `queue` holds at most half the rows, and we hide its unfilled places,
    where the authors' code has noise.
    """

    augment: str = "simclr"
    strong: str = "rand"
    contrast: float = traced(default=0.5, check=_checks.non_negative)
    temperature: float = traced(default=0.07, check=_checks.positive)
    queue: int = static(default=8192, check=_checks.count)
    warm_up_share: float = traced(default=1 / 800, check=_checks.fraction)

    projection = 128

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        # In a longer queue, a row would meet its own old keys as negatives.
        length, classes = min(self.queue, len(candidates) // 2), candidates.shape[1]
        prototypes, keys = (jnp.zeros((rows, self.projection)) for rows in (classes, length))
        memory = Memory(prototypes, network.params, keys, jnp.zeros((length, classes)))
        return State(losses.uniform_weights(candidates), memory)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        (beliefs, memory), is_warm = state, progress >= self.warm_up_share
        seen = self._seen(network, key, batch, memory)
        labels = likeliest(seen.logits, batch.evidence) * batch.counted[:, None]
        nearest = likeliest(seen.likeness / self.temperature, batch.evidence)
        beliefs = self._moved(beliefs, nearest, progress, is_warm)
        pool = Pool.of(seen, labels, memory, is_warm)
        loss = losses.cross_entropy(seen.logits, beliefs)
        loss += self.contrast * self._contrast(seen, pool, pool.alike)
        return loss, State(beliefs, remembered(memory, seen, pool, labels))

    def _seen(self, network: Network, key: jax.Array, batch: Batch, memory: Memory) -> Seen:
        logits, queries = network.project(batch.features)
        key_params = moving_average(memory.key_params, network.params, _KEY_KEEP)
        _, keys = network.with_params(key_params).project(batch.view(key, self.strong))
        likeness = jax.lax.stop_gradient(queries @ memory.prototypes.T)
        return Seen(logits, queries, keys, key_params, likeness)

    def _moved(
        self, beliefs: jax.Array, targets: jax.Array, progress: jax.Array, is_warm: Any
    ) -> jax.Array:
        keep = jnp.where(is_warm, self.falling(progress, 0.95, 0.8), 1)
        return moving_average(beliefs, targets, keep)

    def _contrast(self, seen: Seen, pool: Pool, positives: jax.Array) -> jax.Array:
        weights = normalise_on(1.0, positives & pool.visible)
        return losses.contrastive(
            seen.queries, pool.vectors, weights, pool.visible, temperature=self.temperature
        )


def remembered(memory: Memory, seen: Seen, pool: Pool, labels: jax.Array) -> Memory:
    """The memory with the batch's keys in the queue, and the prototypes moved by `labels`."""
    queued = (each[len(labels) :][: len(memory.keys)] for each in (pool.vectors, pool.labels))
    prototypes = moved_prototypes(memory.prototypes, seen.queries, labels, _PROTOTYPE_KEEP)
    return Memory(prototypes, seen.key_params, *queued)
