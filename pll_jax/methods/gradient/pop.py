"""POP (Xu et al., ICML 2023): PRODEN with candidate sets that shrink."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax._numerics.arrays import with_dtypes_of
from pll_jax.data.masks import normalise_on
from pll_jax.methods.beliefs import balanced, evidence_of, posterior
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import balance_setting, static, traced

_WINDOW = 5  # Epochs between purifications, whose beliefs are averaged.
_LARGEST_THRESHOLD = 0.4
_FEW_REMOVED = 1e-4  # As a share of rows x classes.


class Row(NamedTuple):
    beliefs: jax.Array
    remaining: jax.Array  # The shrunken candidate set.
    window_sum: jax.Array


class POP(WithEvidence):
    """Drop a candidate for good once its mean belief is below `threshold` times its row's best.

    After `warm_up` epochs, that is done every fifth epoch, by the mean of the last five. If it
    removes almost nothing, the threshold grows by the share `growth`, up to 0.4, as in the authors'
    code. With `noise`, every class remains until it is dropped.
    """

    threshold: float = traced(default=1e-3, check=_checks.fraction)
    growth: float = traced(default=1e-3, check=_checks.non_negative)
    warm_up: int = static(default=20, check=_checks.whole(0))
    balance: float = balance_setting()

    features_untouched = True

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        beliefs = losses.uniform_weights(candidates)
        allowed = evidence_of(candidates, self.noise) > 0
        return State(Row(beliefs, allowed, jnp.zeros_like(beliefs)), jnp.float32(self.threshold))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        logits, row = network(batch.features), state.per_row
        after = row._replace(beliefs=posterior(logits, batch.evidence * row.remaining))
        return losses.proden(logits, row.remaining, row.beliefs), state._replace(per_row=after)

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        (beliefs, remaining, summed), threshold = state
        beliefs = balanced(beliefs, self.balance, candidates)
        state = State(Row(beliefs, remaining, summed + beliefs), threshold)
        ended = jnp.round(progress * self.epochs)
        window_ends = ended % _WINDOW == 0
        is_due = window_ends & (ended >= self.warm_up)
        rows, threshold = jax.lax.cond(is_due, self.purify, lambda same: same, state)
        summed = jnp.where(window_ends, 0, rows.window_sum)
        return State(rows._replace(window_sum=summed), threshold)

    def purify(self, state: State) -> State:
        """Shrink the sets by the beliefs summed over the window."""
        (_, before, summed), threshold = state
        remaining = before & (summed >= threshold * summed.max(axis=1, keepdims=True))
        entries = before.any(axis=1).sum(dtype=jnp.float32) * before.shape[1]
        stalled = (before & ~remaining).sum() < _FEW_REMOVED * entries
        threshold *= jnp.where(stalled & (threshold < _LARGEST_THRESHOLD), 1 + self.growth, 1)
        rows = Row(normalise_on(summed, remaining), remaining, summed)
        return with_dtypes_of(state, State(rows, jnp.minimum(threshold, 1)))
