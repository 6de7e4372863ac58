"""CRDPLL (Wu, Wang and Zhang, ICML 2022): all views of a row should agree on its candidates."""

import jax
import jax.numpy as jnp

from pll_jax import _checks
from pll_jax.methods.beliefs import posterior
from pll_jax.methods.deep.parts import WithBeliefs, divergence, rising, ruled_out
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced


class CRDPLL(WithBeliefs):
    """The loss is `losses.crdpll`, whose weight of agreement rises to `consistency` in the warm-up.

    Beliefs are the softmax, within the set, of the views' mean logits. One strong view saves a
    third of the work; the paper's form is `strong=auto` and `strong_views=2`. With `noise`, a class
    outside the set is pushed down in proportion to 1 - its belief.
    """

    strong: str = "cutout"
    strong_views: int = static(default=1, check=_checks.count)
    consistency: float = traced(default=1.0, check=_checks.non_negative)
    warm_up_share: float = traced(default=0.5, check=_checks.fraction)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        strong = [batch.view(k, self.strong) for k in jax.random.split(key, self.strong_views)]
        logits = jnp.stack([network(view) for view in (batch.features, *strong)])
        weight = self.consistency * rising(progress, self.warm_up_share)
        loss = ruled_out(logits[0], batch.candidates, state.per_row)
        loss += weight * divergence(logits, state.per_row).sum(axis=0)
        return loss, State(posterior(logits.mean(axis=0), batch.evidence))
