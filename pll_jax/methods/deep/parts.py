"""What several of these methods are built from."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import augment, losses
from pll_jax.encoders.transformer import unit
from pll_jax.methods.beliefs import balanced, weighed
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import GradientMethod, State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.gradient.views import view_setting
from pll_jax.methods.settings import balance_setting, static


class TwoViews(GradientMethod):
    """A method that sees each row in the weak view `augment`, and in the view `strong`."""

    augment: Any = "crop"
    strong: Any = static(default="auto", check=view_setting)


class WithBeliefs(TwoViews, WithEvidence):
    """A method whose per-row state is the row's beliefs, uniform on its set at first."""

    balance: float = balance_setting()

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State(losses.uniform_weights(candidates))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        return state._replace(per_row=balanced(state.per_row, self.balance, candidates))

    def falling(self, progress: jax.Array, first: float, last: float) -> jax.Array:
        """A share to keep: 0.99 in the first epoch, then from `first` down towards `last`."""
        return jnp.where(progress > 0, first + (last - first) * (progress - 1 / self.epochs), 0.99)


def rising(progress: jax.Array, share: Any) -> jax.Array:
    """From 0 to 1 over the first `share` of the run."""
    return jnp.where(progress < share, progress / share, 1)


def likeliest(logits: jax.Array, evidence: jax.Array) -> jax.Array:
    """(B, q) with a 1 where model x evidence is highest in each row."""
    scores = jnp.where(evidence > 0, weighed(logits, evidence), -jnp.inf)
    return jax.nn.one_hot(scores.argmax(axis=1), scores.shape[1])


def ruled_out(logits: jax.Array, candidates: jax.Array, beliefs: jax.Array) -> jax.Array:
    """`losses.non_candidate`, where each class counts as far as it is believed to be wrong."""
    return losses.lwc(logits, candidates, ~candidates * (1 - beliefs))


def divergence(logits: jax.Array, beliefs: jax.Array) -> jax.Array:
    """KL(beliefs || softmax(logits))."""
    own = jax.scipy.special.xlogy(beliefs, beliefs).sum(axis=-1)
    return losses.cross_entropy(logits, beliefs) + own


def mean_over(chosen: jax.Array, row_losses: jax.Array, batch: Batch) -> jax.Array:
    """Losses whose mean over the batch is that of `row_losses` over the `chosen` rows."""
    factor = batch.counted.sum() / (chosen & batch.counted).sum().clip(min=1)
    return jnp.where(chosen, factor * row_losses, 0)


def mixed_entropy(
    network: Callable[..., jax.Array],
    key: jax.Array,
    features: jax.Array,
    targets: jax.Array,
    alpha: Any,
) -> jax.Array:
    """The cross-entropy of rows that are mixed with others, but stay mostly themselves."""
    mixed, targets = augment.mixup(key, features, targets, alpha, fold=True)
    return losses.cross_entropy(network(mixed), targets)


def moving_average(old: Any, new: Any, keep: Any) -> Any:
    return jax.tree.map(lambda before, now: keep * before + (1 - keep) * now, old, new)


def moved_prototypes(
    prototypes: jax.Array, vectors: jax.Array, labels: jax.Array, keep: Any
) -> jax.Array:
    """A `moving_average` with each of the vectors in turn, by their one-hot `labels`."""
    later = labels.sum(axis=0) - labels.cumsum(axis=0)  # Rows of the class that follow.
    added = (1 - keep) * (labels * keep**later).T @ vectors
    return unit(keep ** labels.sum(axis=0)[:, None] * prototypes + added)
