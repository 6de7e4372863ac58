"""SoLar (Wang et al., NeurIPS 2022): targets whose class shares match an estimated prior."""

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.beliefs import posterior, weighed
from pll_jax.methods.deep.parts import WithBeliefs, mean_over, mixed_entropy, moving_average, rising
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import traced

_SHARPNESS, _ROUNDS, _LARGEST_FACTOR = 3, 50, 1e15
_QUEUED_BATCHES = 64
_SURE, _FIRST_RELIABLE, _MOST_WEIGHT = 0.99, 0.2, 0.9
# The paper's prior keeps 0.9 in each of 100 epochs, and then 0.99 in each of 1,000.
_PAPER_EPOCHS, _ESTIMATING_SHARE = 1100, 1 / 11


class SoLar(WithBeliefs):
    """Each class's rows of least loss learn those targets; their share rises to `reliable`.

    The targets are cubed beliefs, scaled over the last 64 batches or half the rows. The other rows
    learn as in PRODEN. The authors estimate the prior in a first run. Here one run moves it quickly
    for an eleventh of the epochs and then slowly, by counting the rows' best beliefs.
    """

    reliable: float = traced(default=0.6, check=_checks.fraction)
    mixup: float = traced(default=4.0, check=_checks.non_negative)
    warm_up_share: float = traced(default=0.05, check=_checks.fraction)

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        rows, classes = candidates.shape
        queue = jnp.zeros((min(_QUEUED_BATCHES * self.batch_size, rows // 2), classes))
        return State(losses.uniform_weights(candidates), (jnp.full(classes, 1 / classes), queue))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        (beliefs, (prior, queue)), (view_key, mix_key) = state, jax.random.split(key)
        logits, strong = network(batch.features), network(batch.view(view_key, self.strong))
        scores, allowed = _SHARPNESS * weighed(logits, batch.evidence), batch.evidence > 0
        table = jnp.vstack([losses.proden_weights(scores, allowed), queue])
        targets = losses.proden_weights(scores + jnp.log(matching_factors(table, prior)), allowed)

        ramp, entropy = rising(progress, self.warm_up_share), losses.cross_entropy(logits, targets)
        share = _FIRST_RELIABLE + ramp * (self.reliable - _FIRST_RELIABLE)
        chosen = _least_in_class(entropy, targets.argmax(axis=1), share * prior, batch.counted)
        chosen |= (targets * jax.nn.softmax(logits)).sum(axis=1) > _SURE
        chosen &= batch.counted & (progress > 0)
        # Chosen rows stand in for the others, so that they are mixed among themselves.
        places = jnp.arange(len(chosen))
        rows = jnp.where(chosen, places, jnp.argsort(~chosen)[places % chosen.sum().clip(min=1)])
        mixed = mixed_entropy(network, mix_key, batch.features[rows], targets[rows], self.mixup)

        weight = _MOST_WEIGHT * ramp * (progress > 0)
        taught = entropy + losses.cross_entropy(strong, targets) + mixed
        loss = weight * mean_over(chosen, taught, batch)
        loss += (1 - weight) * mean_over(~chosen, losses.cross_entropy(logits, beliefs), batch)
        return loss, State(posterior(logits, batch.evidence), (prior, table[: len(queue)]))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        (beliefs, (prior, queue)), valid = state, candidates.any(axis=1)
        # One row more in each class, since a class without a share could never win one back.
        sizes = 1 + jnp.bincount(beliefs.argmax(axis=1), valid.astype(int), length=len(prior))
        is_estimating = progress - 1 / self.epochs < _ESTIMATING_SHARE
        keep = jnp.where(is_estimating, 0.9, 0.99) ** (_PAPER_EPOCHS / self.epochs)
        state = State(beliefs, (moving_average(prior, sizes / sizes.sum(), keep), queue))
        return super().after_epoch(state, candidates, progress)


def matching_factors(table: jax.Array, prior: jax.Array) -> jax.Array:
    """(q,) factors after which the rows of `table`, renormalised, average `prior` (Sinkhorn).

    They are bounded, as a class may be too rare for its share. Rows of zeros have no say.
    """
    filled = table.any(axis=1)
    shares = filled / filled.sum().clip(min=1)

    def improve(_: int, by_class: jax.Array) -> jax.Array:
        by_row = shares / jnp.where(filled, table @ by_class, 1)
        return (prior / (by_row @ table)).clip(1 / _LARGEST_FACTOR, _LARGEST_FACTOR)

    return jax.lax.fori_loop(0, _ROUNDS, improve, jnp.ones_like(prior))


def _least_in_class(
    values: jax.Array, labels: jax.Array, shares: jax.Array, counted: jax.Array
) -> jax.Array:
    """(B,) the rows of least value in each class: its share of the batch, and at least one."""
    ranks = values.argsort().argsort()
    ahead = ((labels[:, None] == labels) & (ranks < ranks[:, None]) & counted).sum(axis=1)
    return ahead < jnp.ceil(shares * counted.sum()).clip(min=1)[labels]
