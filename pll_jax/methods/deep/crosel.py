"""CroSel (Tian et al., CVPR 2024): each of two networks learns the labels that the other trusts."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pll_jax import _checks, losses
from pll_jax.methods.deep.parts import TwoViews, mean_over, mixed_entropy
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import static, traced


class History(NamedTuple):
    """Each network's predictions in the latest epochs, newest last: (rows, 2, `window`)."""

    labels: jax.Array
    confidences: jax.Array


class CroSel(TwoViews):
    """A label is trusted if it is a candidate, and was predicted `window` times in a row.

    Its mean probability must exceed `threshold`. The overall state is the share that is trusted.

    The warm-up uses CC's loss. The two views also learn each other's probabilities within the set,
    sharpened at `temperature` and mixed, with the weight `consistency` x the share not trusted.
    Trusted rows come from the same batch, and the first network predicts alone. In the released
    code both networks are one object and the sharpening is lost; we build what it describes.
    """

    window: int = static(default=3, check=_checks.count)
    threshold: float = traced(default=0.9, check=_checks.fraction)
    consistency: float = traced(default=4.0, check=_checks.non_negative)
    temperature: float = traced(default=0.5, check=_checks.positive)
    mixup: float = traced(default=0.75, check=_checks.non_negative)
    warm_up_share: float = traced(default=0.05, check=_checks.fraction)

    has_twin = True

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        shape = (len(candidates), 2, self.window)
        return State(History(jnp.zeros(shape, int), jnp.zeros(shape)), 0.0)

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State, dict[str, jax.Array]]:
        (history, trusted_share), (view_key, *mix_keys) = state, jax.random.split(key, 3)
        views = jnp.vstack([batch.features, batch.view(view_key, self.strong)])
        sets = batch.candidates
        trusted = self._trusted(history, sets)

        def loss_of(learner: Callable[[jax.Array], jax.Array], other: int) -> jax.Array:
            logits = learner(views).reshape(2, *sets.shape)
            labels = jax.nn.one_hot(history.labels[:, other, -1], sets.shape[1])
            taught = mean_over(trusted[:, other], losses.cross_entropy(logits[0], labels), batch)
            swapped = jnp.vstack(losses.proden_weights(logits[::-1] / self.temperature, sets))
            mixed = mixed_entropy(learner, mix_keys[other], views, swapped, self.mixup)
            weight = (1 - trusted_share) * self.consistency
            loss = taught + weight * mixed.reshape(2, -1).mean(axis=0)
            return jnp.where(progress < self.warm_up_share, losses.cc(logits[0], sets), loss)

        judge, plain = network.eval(), batch.view(key, "none")
        p = jax.nn.softmax(jnp.stack([judge(plain), judge.twin(plain)], axis=1))
        newest = History(p.argmax(axis=-1), p.max(axis=-1))
        after = jax.tree.map(lambda old, new: jnp.dstack([old[..., 1:], new]), history, newest)
        loss = loss_of(network, 1) + loss_of(network.twin, 0)
        return loss, State(after, trusted_share), {"trusted": trusted}

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        trusted = self._trusted(state.per_row, candidates)
        return state._replace(overall=trusted.mean(where=candidates.any(axis=1, keepdims=True)))

    def _trusted(self, history: History, candidates: jax.Array) -> jax.Array:
        """(rows, 2) whether each network trusts its newest label."""
        newest = history.labels[..., -1]
        is_steady = (history.labels == newest[..., None]).all(axis=-1)
        is_sure = history.confidences.mean(axis=-1) > self.threshold
        return is_steady & is_sure & jnp.take_along_axis(candidates, newest, axis=1)
