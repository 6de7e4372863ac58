"""Gradient training on evidence: sets that may lack the truth, and weights in place of a mask."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from pll_jax._numerics.blocks import map_blocks
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Params
from pll_jax.methods.beliefs import evidence_of, weighed
from pll_jax.methods.gradient.batches import Batch, Draw
from pll_jax.methods.gradient.gradient_method import GradientMethod
from pll_jax.methods.settings import noise_setting

_TRUSTING_EPOCHS = 2  # Before that, a network knows too little to overrule a set.


class WithEvidence(GradientMethod):
    """Its batches have `evidence`, and its resolved labels may lie outside their sets.

    `noise` is not `GradientMethod`'s, so that a user's loss or class can have its own.
    """

    noise: float = noise_setting()

    def beliefs(self, params: Params, data: TrainingSet) -> jax.Array:
        def relabel(features: Any, evidence: jax.Array) -> jax.Array:
            logits = weighed(self.network_log_p(params, features), evidence)
            return jax.nn.softmax(logits, where=evidence > 0)

        evidence = evidence_of(data.candidates, self.noise, data.evidence)
        return map_blocks(relabel, data.features, evidence, size=self.prediction_rows)

    def noise_in(self, epoch: jax.Array) -> Any:
        """The `noise` that an epoch's evidence allows for."""
        return jnp.where(epoch < _TRUSTING_EPOCHS, 0, self.noise)

    def _batch(self, key: jax.Array, index: jax.Array, picked: TrainingSet, draw: Draw) -> Batch:
        batch = super()._batch(key, index, picked, draw)
        evidence = evidence_of(batch.candidates, self.noise_in(index), picked.evidence)
        return dataclasses.replace(batch, evidence=evidence)
