"""Leave-one-out kernel self-training: each row is relabelled by all the other rows alone."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pll_jax._checks import count, one_of, positive, whole
from pll_jax._jax import jax, jit, jnp
from pll_jax._numerics.arrays import namespace, repeat
from pll_jax._numerics.linalg import dot, inverse_factor
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.methods.base import Footprint, Grid, Method, Params, log_probabilities
from pll_jax.methods.beliefs import first_beliefs, relabelled_by
from pll_jax.methods.host import Context
from pll_jax.methods.kernel.discriminant import discriminant
from pll_jax.methods.kernel.kernels import (
    Basis,
    kernel_bytes,
    kernel_model,
    kernel_outputs,
    mean_over_pairs,
    pairwise_distances,
    ridged_kernel,
)
from pll_jax.methods.kernel.ridge import Linear, leave_one_out, leave_one_out_whitened, row_ridges
from pll_jax.methods.settings import balance_setting, noise_setting, static, traced

_OPERATIONS_A_SECOND = 3e10  # Of one core, in large matrix products.
_EXACT_ROWS_PER_LANDMARK = 3  # Up to here the exact form costs little more.
_JITTER = 1e-3  # Keeps the landmarks' kernel positive definite in float32.
_READOUTS = ("outputs", "discriminant")


class _Shared(NamedTuple):
    basis: Basis
    distances: jax.Array  # (n, m) from the training rows to the basis.
    landmarks: jax.Array | None  # (m,) the rows in the basis; None if it holds all.


class _State(NamedTuple):
    confidences: jax.Array
    model: Params


class LooKernel(Method):
    """This project's own, as far as we know. With G = (K + ridge I)^-1, each round sets

        O = F - GF / diag(G),    F = (max(O, 0) + 0.01)^2 within each set, normalised

    K is exp(-gamma D / mean(D)), where D is the squared distance for the `kernel` "rbf" and the
    city-block distance for "laplace". Past 3 x `landmarks` rows it is Nystrom's approximation,
    whose cost is linear in the rows and whose model holds only the landmarks. The `readout`
    "discriminant" predicts by a linear discriminant of the outputs, fitted to the last O and F.
    """

    name: str = static(default="loo-kernel")
    kernel: str = static(default="rbf", check=one_of("loo-kernel kernel", ("rbf", "laplace")))
    gamma: float = traced(default=0.5, check=positive)
    ridge: float = traced(default=0.1, check=positive)
    rounds: int = static(default=15, check=whole(0))
    landmarks: int = static(default=2000, check=count)
    balance: float = balance_setting()
    noise: float = noise_setting()
    readout: str = static(default="outputs", check=one_of("loo-kernel readout", _READOUTS))
    on_host: bool = static(default=False)  # type: ignore[misc]

    model_name = "kernel"
    numpy_rows = 2048
    takes_weights = True

    def default_grid(self) -> Grid:
        return {
            "scaling": ("none", "root", "rank"),
            "kernel": ("rbf", "laplace"),
            "gamma": (0.5, 2.0),
        }

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        tables = 32 * rows * classes
        if self.is_exact(rows):
            return Footprint(
                kernel_bytes(rows, features, 2), tables + kernel_bytes(rows, features, 4)
            )
        tall = 4 * rows * self.landmarks
        return Footprint(
            2 * tall + 8 * rows * features,
            tables + 3 * tall + kernel_bytes(self.landmarks, features, 4),
        )

    def is_exact(self, rows: float) -> bool:
        return rows <= _EXACT_ROWS_PER_LANDMARK * self.landmarks

    def rows_within(self, seconds: float, data: Dataset) -> float:
        cells = affordable_cells(seconds, data.num_features, data.num_classes, self.rounds)
        return cells**0.5 if self.is_exact(cells**0.5) else cells / self.landmarks / 2

    def for_one_core(self, rows: int) -> LooKernel:
        """On a few thousand rows, NumPy is done before XLA has compiled."""
        return self._replace(on_host=self.is_exact(rows))

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, Any]:
        """The exact form on the host. It draws nothing, and so needs no key."""
        key: Any = None
        state = self._init(key, rows, self.prepare(key, rows))
        return state.model, state.confidences

    def prepare(self, key: jax.Array, data: TrainingSet) -> _Shared:
        valid = data.valid
        if self.is_exact(len(valid)):
            return _Shared(*pairwise_distances(data.features, valid, self.kernel), None)
        order = jnp.where(valid, jax.random.uniform(key, valid.shape), jnp.inf).argsort()
        return _landmark_distances(data, order[: self.landmarks], self.kernel)

    def _init(self, key: jax.Array, data: TrainingSet, shared: _Shared) -> _State:
        # All rounds run here, so that the factorisation of each setting is not kept in a state.
        regression, xp = _exact if shared.landmarks is None else _low_rank, namespace(data.features)
        rate, held_out, coefficients = regression(shared, data, self.gamma, self.ridge)
        confidences = self_trained(held_out, data, self.rounds, self.balance, self.noise)
        solved, bias = coefficients(confidences), xp.zeros((), xp.float32)
        if self.readout == "discriminant":
            weights = data.valid.astype(xp.float32) * (1 if data.weights is None else data.weights)
            slopes, bias = discriminant(held_out(confidences), confidences, weights)
            solved = dot(solved, slopes)
        return _State(confidences, kernel_model(shared.basis, rate, solved, bias))

    def _disambiguate(self, state: _State, data: TrainingSet, shared: _Shared) -> jax.Array:
        return state.confidences

    def _export(self, state: _State, data: TrainingSet, shared: _Shared) -> Params:
        return state.model

    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        if isinstance(features, np.ndarray):  # Or BLAS would round a row by its neighbours' count.
            features = features.astype(float)
        outputs = kernel_outputs(params, features, self.kernel)
        if self.readout == "outputs":
            return log_probabilities(outputs)
        xp, logits = namespace(outputs), outputs - outputs.max(axis=-1, keepdims=True)
        return logits - xp.log(xp.exp(logits).sum(axis=-1, keepdims=True))


def affordable_cells(seconds: float, features: int, classes: int, rounds: int) -> float:
    """The entries of a kernel that one core computes, factorises and multiplies by in this time."""
    return _OPERATIONS_A_SECOND * seconds / (3000 + 2 * features + 4 * classes * (rounds + 1))


def self_trained(
    held_out: Linear, data: TrainingSet, rounds: int, balance: float, noise: float
) -> jax.Array:
    """The beliefs after so many rounds, each of which relabels the rows by `held_out`."""
    return repeat(
        rounds,
        lambda beliefs: relabelled_by(held_out(beliefs), data, noise, balance, power=2),
        first_beliefs(data),
    )


@partial(jit, static_argnames="kernel")
def _landmark_distances(data: TrainingSet, landmarks: jax.Array, kernel: str) -> _Shared:
    basis = Basis.of(data.features[landmarks], data.valid[landmarks])
    distances = basis.distances(data.features, kernel)
    return _Shared(basis, distances.at[landmarks, jnp.arange(len(landmarks))].set(0), landmarks)


def _exact(
    shared: _Shared, data: TrainingSet, gamma: float, ridge: float
) -> tuple[jax.Array, Linear, Linear]:
    rate = gamma / mean_over_pairs(shared.distances, data.valid)
    ridges = row_ridges(ridge, data.weights)
    return rate, *leave_one_out(ridged_kernel(shared.distances, data.valid, rate, ridges))


def _low_rank(
    shared: _Shared, data: TrainingSet, gamma: float, ridge: float
) -> tuple[jax.Array, Linear, Linear]:
    """Ridge regression on Nystrom features. Its hat matrix is `whitened @ whitened.T`, weighted."""
    valid, weights = data.valid, 1 if data.weights is None else data.weights[:, None]
    among, used = shared.distances[shared.landmarks], valid[shared.landmarks]
    rate = gamma / mean_over_pairs(among, used)
    embed = inverse_factor(ridged_kernel(among, used, rate, _JITTER)).T
    embedded = dot(jnp.where(valid[:, None] & used, jnp.exp(-rate * shared.distances), 0), embed)
    whiten = inverse_factor(dot(embedded.T, weights * embedded) + ridge * jnp.eye(len(used))).T
    held_out, solve = leave_one_out_whitened(
        dot(embedded, whiten), weights, weights / (weights + ridge)
    )
    return rate, held_out, lambda targets: dot(embed, dot(whiten, solve(targets)))
