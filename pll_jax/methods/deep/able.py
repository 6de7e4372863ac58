"""ABLE (Xia et al., IJCAI 2022): each candidate of a row has its own group of positives."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import posterior
from pll_jax.methods.deep.parts import WithBeliefs, likeliest
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced

_BASE_TEMPERATURE = 0.07


class ABLE(WithBeliefs):
    """CE + `contrast` x a contrastive loss, with a group of positives for each candidate.

    A group holds the rows that the classifier gives that class, and weighs as the row's belief in
    it. The authors' code reads the beliefs of the data's first rows, of which a share |S| / q falls
    on the set. We multiply by that share, so that the term has their weight.
    """

    augment: str = "simclr"
    strong: str = "rand"
    contrast: float = traced(default=1.0, check=_checks.non_negative)
    temperature: float = traced(default=0.1, check=_checks.positive)

    projection = 128

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        beliefs, size = state.per_row, len(batch.rows)
        views = jnp.vstack([batch.features, batch.view(key, self.strong)])
        logits, vectors = network.project(views)
        logits = logits[:size]
        labels = likeliest(logits, batch.evidence) * batch.counted[:, None]
        # The authors' code reads an unrelated row's beliefs, of which |S| / q falls on this set.
        shares = beliefs * batch.candidates.mean(axis=1, keepdims=True)
        weights = jnp.tile(shares / labels.sum(axis=0).clip(min=1) @ labels.T, (2, 2))
        visible = ~jnp.eye(2 * size, dtype=bool) & jnp.tile(batch.counted, 2)
        contrast = losses.contrastive(
            vectors, vectors, weights, visible, temperature=self.temperature
        )
        weight = self.contrast * self.temperature / _BASE_TEMPERATURE
        loss = losses.cross_entropy(logits, beliefs)
        loss += weight * contrast.reshape(2, size).mean(axis=0)
        return loss, State(posterior(logits, batch.evidence))
