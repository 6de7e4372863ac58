"""The network as an objective calls it."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import flax.linen as nn
import jax

from pll_jax import networks
from pll_jax.errors import InputError


def dropout_keys(key: jax.Array) -> Iterator[jax.Array]:
    """A network and its copies draw from one of these, so that no two calls share a mask."""
    return map(jax.random.fold_in, itertools.repeat(key), itertools.count())


class Network:
    """The modules in training, by name. Each call moves their batch statistics on.

    Attributes:
        params: All trained parameters, as one pytree.
    """

    def __init__(
        self,
        modules: dict[str, nn.Module],
        params: dict[str, Any],
        statistics: dict[str, Any],
        keys: Iterator[jax.Array],
        classes: int,
    ) -> None:
        self.params, self._statistics = params, dict(statistics)
        self._modules, self._keys, self._classes = modules, keys, classes
        self._is_training = True

    def __call__(self, features: Any) -> jax.Array:
        """The (B, q) logits. Each call draws its own dropout.

        >>> logits = network(batch.features)
        """
        return self._classify("classifier", features)[0]

    def embed(self, features: Any) -> tuple[jax.Array, jax.Array]:
        """The (B, q) logits, and the (B, width) embeddings that the last layer made them from.

        >>> logits, embeddings = network.embed(batch.features)
        """
        logits, embeddings = self._classify("classifier", features)
        return logits, networks.required(embeddings)

    def project(self, features: Any) -> tuple[jax.Array, jax.Array]:
        """The logits, and (B, projection) unit vectors from a head on the embeddings.

        >>> logits, vectors = network.project(batch.features)  # The class has `projection = 128`.
        """
        logits, embeddings = self.embed(features)
        return logits, self._apply("projection", embeddings)

    def twin(self, features: Any) -> jax.Array:
        """The (B, q) logits of a second classifier, which is trained too.

        >>> logits = network.twin(batch.features)  # The class has `has_twin = True`.
        """
        return self._classify("twin", features)[0]

    def with_params(self, params: dict[str, Any], *, differentiable: bool = False) -> Network:
        """A copy with other parameters, whose calls leave the batch statistics as they are.

        Unless it is `differentiable`, it is a teacher: no gradient flows to `params`.

        >>> logits = network.with_params(network.params)(batch.features)
        """
        other = copy.copy(self)
        other.params = params if differentiable else jax.lax.stop_gradient(params)
        other._statistics = jax.lax.stop_gradient(self._statistics)
        return other

    def eval(self) -> Network:
        """A copy that runs as in prediction: without dropout, and on the stored statistics.

        >>> logits = network.eval()(batch.features)
        """
        other = self.with_params(self.params, differentiable=True)
        other._is_training = False
        return other

    def _classify(self, name: str, features: Any) -> tuple[jax.Array, Any]:
        logits, embeddings = networks.logits_and_embeddings(self._apply(name, features))
        if logits.shape != (len(features), self._classes):
            raise InputError(
                f"The model gives outputs of shape {logits.shape}. It must give one logit per "
                f"class, here {(len(features), self._classes)}."
            )
        return logits, embeddings

    def _apply(self, name: str, inputs: Any) -> Any:
        if name not in self._modules:
            cure = "projection = 128" if name == "projection" else "has_twin = True"
            raise InputError(f"The method has no {name}. Give its class the attribute `{cure}`.")
        variables = {"params": self.params[name], **self._statistics[name]}
        if not self._is_training:
            return networks.apply_trained(self._modules[name], variables, inputs)
        outputs, self._statistics[name] = networks.apply_training(
            self._modules[name], variables, inputs, next(self._keys)
        )
        return outputs
