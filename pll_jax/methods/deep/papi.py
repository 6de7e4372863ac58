"""PaPi (Xia et al., CVPR 2023): the classifier teaches mixed rows' likeness to prototypes."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, augment, losses
from pll_jax.methods.beliefs import posterior
from pll_jax.methods.deep.parts import (
    WithBeliefs,
    likeliest,
    moved_prototypes,
    moving_average,
    rising,
)
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced


class PaPi(WithBeliefs):
    """CE + the CE of mixed rows' likeness to the prototypes, which rises during the warm-up.

    Beliefs are a moving average of the softmax within the set.
    """

    temperature: float = traced(default=0.3, check=_checks.positive)
    mixup: float = traced(default=8.0, check=_checks.non_negative)
    warm_up_share: float = traced(default=0.02, check=_checks.fraction)

    projection = 128

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        prototypes = jnp.zeros((candidates.shape[1], self.projection))
        return State(losses.uniform_weights(candidates), prototypes)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        (beliefs, prototypes), (view_key, mix_key) = state, jax.random.split(key)
        views = batch.features, batch.view(view_key, self.strong)
        logits, vectors = zip(*map(network.project, views), strict=True)
        guess = posterior(logits[0], batch.evidence)
        beliefs = moving_average(beliefs, guess, self.falling(progress, 0.95, 0.8))

        def alignment(view: jax.Array) -> jax.Array:
            mixed, targets = augment.mixup(mix_key, view, beliefs, self.mixup)
            likeness = network.project(mixed)[1] @ prototypes.T / self.temperature
            return losses.cross_entropy(likeness, targets)

        weight = rising(progress, self.warm_up_share)
        loss = losses.cross_entropy(logits[0], beliefs) + weight * sum(map(alignment, views))
        labels = [likeliest(each, batch.evidence) * batch.counted[:, None] for each in logits]
        keep = self.falling(progress, 0.9, 0.5)
        moved = moved_prototypes(prototypes, jnp.vstack(vectors), jnp.vstack(labels), keep)
        return loss, State(beliefs, moved)
