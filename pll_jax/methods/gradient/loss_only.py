"""The gradient-trained methods that are a loss and nothing more.

They share one training recipe, so that a comparison shows the loss alone. DNPL is the exception:
its loss is CC's, and the network and optimiser are the method (Seo and Huh, ICASSP 2021).

- `proden`, `rc` and `cavl` have one loss, and differ in how they update its weights. `cavl`'s code
  can pick a non-candidate, and ours cannot.
- `lws` has `beta` 2, since with 1 it stalls on many classes. It and `abs-mae` saturate, and so are
  weak there. With `noise`, a set gains its likeliest class in `lws`, `lwc`, `idgp` and `dirk`.
- `clpl` is trained by Adam, where its paper solves a convex program. `libra` lacks the factor |S|
  of its authors' code.
- `proden`, `dnpl`, `lws`, `lwc`, `cavl` and `libra` were checked against their authors' code,
  `clpl` against none, and the others against a third party's.
"""

from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import losses
from pll_jax.methods.base import Grid
from pll_jax.methods.beliefs import balanced, posterior, weighed, widened
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.evidence import WithEvidence
from pll_jax.methods.gradient.gradient_method import State
from pll_jax.methods.gradient.loss_method import LossMethod
from pll_jax.methods.settings import balance_setting


class _Relabelling(LossMethod, WithEvidence):
    """A loss on stored weights, which may lie on any class that the evidence allows."""

    def _row_losses(self, logits: jax.Array, batch: Batch, state: State) -> jax.Array:
        return self.loss(logits, jnp.ones_like(batch.candidates), state.per_row)

    def _updated(self, logits: jax.Array, batch: Batch, state: State) -> State:
        logits = weighed(jax.lax.stop_gradient(logits), batch.evidence)
        return State(self.update_state(logits, batch.evidence > 0))


class _Weighted(_Relabelling):
    """Its weights are the row's beliefs."""

    balance: float = balance_setting()

    def _updated(self, logits: jax.Array, batch: Batch, state: State) -> State:
        return State(posterior(logits, batch.evidence))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        return State(balanced(state.per_row, self.balance, candidates))


class _TwoSided(LossMethod, WithEvidence):
    """Its weights are the row's beliefs within the set, and again within the other classes."""

    balance: float = balance_setting()

    def _row_losses(self, logits: jax.Array, batch: Batch, state: State) -> jax.Array:
        sets = widened(batch.candidates, posterior(logits, batch.evidence))
        return self.loss(logits, sets, state.per_row, **self.loss_params)

    def _updated(self, logits: jax.Array, batch: Batch, state: State) -> State:
        sets = widened(batch.candidates, posterior(logits, batch.evidence))
        return State(self.update_state(weighed(logits, batch.evidence), sets))

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        beliefs = balanced(state.per_row * candidates, self.balance, candidates)
        return State(jnp.where(candidates, beliefs, state.per_row))


class _Saturating(_TwoSided):
    """A bounded loss, whose gradient fades. Low rates and strong decay stall a linear model.

    The likelihood would choose just those, for their modest logits, so the grid leaves them out.
    """

    def default_grid(self) -> Grid:
        grid = super().default_grid()
        if (self.model, self.optimizer) != ("linear", "sgd"):
            return grid
        bolder = {"learning_rate": (0.1, 0.5), "weight_decay": (1e-5, 1e-4)}
        return {key: bolder.get(key, axis) for key, axis in grid.items()}


def _method(name: str, loss: Any, kind: Any = LossMethod, **options: Any) -> LossMethod:
    """A `LossMethod` whose settings are defaults, which a grid may tune."""
    return kind(loss, name=name, **options)._replace(pinned=frozenset())


def _equal_weights(candidates: jax.Array) -> jax.Array:
    return jnp.full(candidates.shape, 1 / candidates.shape[-1], jnp.float32)


def _weighted(
    name: str, loss: Any, first: Any, update: Any, kind: Any = _Weighted, **options: Any
) -> LossMethod:
    return _method(name, loss, kind, init_state=first, update_state=update, **options)


NAIVE = _method("naive", losses.naive)
CC = _method("cc", losses.cc)
DNPL = _method(
    "dnpl",
    losses.cc,
    optimizer="yogi",
    learning_rate=1e-3,
    weight_decay=0.0,
    epochs=200,
    halve_every=0,
    hidden=(512, 256),
    activation="elu",
)
ABS_GCE = _method("abs-gce", losses.abs_gce)
ABS_MAE = _method("abs-mae", losses.abs_mae)
MCL_EXP = _method("mcl-exp", losses.mcl_exp)
MCL_LOG = _method("mcl-log", losses.mcl_log)
CLPL = _method("clpl", losses.clpl, optimizer="adam", learning_rate=0.01)
LIBRA = _method("libra", losses.libra)

_UNIFORM = losses.uniform_weights
PRODEN = _weighted("proden", losses.proden, _UNIFORM, losses.proden_weights)
RC = _weighted("rc", losses.rc, _UNIFORM, losses.rc_weights, update_after_step=True)
# Its weights name one candidate, so there is nothing to balance.
CAVL = _weighted(
    "cavl", losses.cavl, _UNIFORM, losses.cavl_weights, _Relabelling, update_after_step=True
)
# With equal weight on both sides, the sigmoid form stalls when there are many classes.
LWS = _weighted(
    "lws",
    losses.lws,
    _equal_weights,
    losses.lws_weights,
    _Saturating,
    update_after_step=True,
    beta=2.0,
    weight_decay=1e-4,
)
LWC = _weighted(
    "lwc", losses.lwc, _equal_weights, losses.lws_weights, _TwoSided, update_after_step=True
)
