"""PL-SVM (Nguyen and Caruana, 2008): a margin between the best candidate and the best other."""

from typing import Any

import jax
import jax.numpy as jnp

from pll_jax._checks import count, positive
from pll_jax._numerics.linalg import dot
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Grid, Method, Params
from pll_jax.methods.settings import static, traced

_DOUBT = 0.02  # The chance given to a set being wrong, which keeps separable data from certainty.


class PLSVM(Method):
    """A linear model without bias, trained by full-batch Pegasos.

    It minimises ridge / 2 |W|^2 + the mean of max(0, 1 - (max of z on S - max of z on S')), with no
    early stop and nothing n x n. That is not convex, so seeds differ. The paper has no
    probabilities; ours are softmax(t z), with t fitted to the training sets. It was checked against
    two third-party implementations.
    """

    name: str = static(default="pl-svm")
    ridge: float = traced(default=0.01, check=positive)
    rounds: int = static(default=1000, check=count)

    def default_grid(self) -> Grid:
        return {"scaling": ("standard", "sphere"), "ridge": (0.001, 0.01, 0.1, 1.0)}

    def _init(self, key: jax.Array, data: TrainingSet, shared: Any) -> jax.Array:
        # A round takes microseconds, too little for a step of its own.
        start = jax.random.uniform(key, (data.candidates.shape[1], data.features.shape[1]))
        weights = pegasos(start, data, self.ridge, self.rounds)
        return weights * _sharpness(dot(data.features, weights.T), data)

    def _disambiguate(self, state: jax.Array, data: TrainingSet, shared: Any) -> jax.Array:
        return jax.nn.softmax(dot(data.features, state.T), where=data.candidates)

    def _export(self, state: jax.Array, data: TrainingSet, shared: Any) -> Params:
        return {"weights": state}

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        return jax.nn.log_softmax(dot(features, params["weights"].T))


def pegasos(start: jax.Array, data: TrainingSet, ridge: float, rounds: int) -> jax.Array:
    """The (q, d) weights after `rounds` projected subgradient steps from `start`."""
    # Classes come first, so that a maximum over them runs along whole rows of memory.
    inside, columns = data.candidates.T, data.features.T
    has_margin = data.valid & ~inside.all(axis=0)
    classes = jnp.arange(len(inside), dtype=start.dtype)[:, None]
    rows = data.valid.sum()

    def best(scores: jax.Array, among: jax.Array) -> tuple[jax.Array, jax.Array]:
        masked = jnp.where(among, scores, -jnp.inf)
        top = masked.max(axis=0)
        return top, jnp.where(masked == top, classes, jnp.inf).min(axis=0)

    def into_ball(weights: jax.Array) -> jax.Array:
        return weights / jnp.maximum(1, jnp.sqrt(ridge) * jnp.linalg.norm(weights))

    def descend(time: jax.Array, weights: jax.Array) -> jax.Array:
        scores = dot(weights, columns)
        (high, candidate), (low, other) = best(scores, inside), best(scores, ~inside)
        pull = (classes == candidate).astype(scores.dtype) - (classes == other)
        pull = jnp.where(has_margin & (high - low < 1), pull, 0)
        return into_ball((1 - 1 / time) * weights + dot(pull, data.features) / rows / ridge / time)

    return jax.lax.fori_loop(1, rounds + 1, descend, into_ball(start))


def _sharpness(scores: jax.Array, data: TrainingSet) -> jax.Array:
    """The factor on the scores under which the training sets are most likely.

    The ridge sets the size of the scores, and would otherwise decide how likely a model looks.
    """
    size = jnp.abs(scores).mean(where=data.valid[:, None])
    factors = jnp.geomspace(0.05, 50, 31) / jnp.where(size > 0, size, 1)
    informative = data.valid & ~data.candidates.all(axis=1)

    def likelihood(factor: jax.Array) -> jax.Array:
        logs = jax.nn.log_softmax(factor * scores)
        inside = jax.nn.logsumexp(logs, axis=1, where=data.candidates)
        outside = jax.nn.logsumexp(logs, axis=1, where=~data.candidates)
        return ((1 - _DOUBT) * inside + _DOUBT * outside).sum(where=informative)

    return factors[jax.lax.map(likelihood, factors).argmax()]
