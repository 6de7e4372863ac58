"""ILL (Chen et al., NeurIPS 2024) for candidate sets: EM, whose E-step sees the weak view."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.deep.parts import TwoViews
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static


class ILL(TwoViews):
    """Every view learns the weak one's probabilities within the set. Nothing is stored.

    The weak view also has `losses.non_candidate`. This is the form of the authors' later framework,
    without its optional term for even class shares.
    """

    strong_views: int = static(default=2, check=_checks.count)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        strong = [batch.view(k, self.strong) for k in jax.random.split(key, self.strong_views)]
        logits = network(jnp.vstack([batch.features, *strong])).reshape(-1, *batch.candidates.shape)
        targets = losses.proden_weights(logits[0], batch.candidates)
        agreement = losses.cross_entropy(logits, targets).mean(axis=0)
        return losses.non_candidate(logits[0], batch.candidates) + agreement, state
