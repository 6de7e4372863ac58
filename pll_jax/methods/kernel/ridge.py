"""Ridge regression, and each row's output from the regression on all the other rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pll_jax._jax import jax, jit, jnp
from pll_jax._numerics.arrays import on_host
from pll_jax._numerics.linalg import Inverse, dot, inverse
from pll_jax.methods.base import Params
from pll_jax.methods.kernel.kernels import (
    Basis,
    kernel_model,
    mean_over_pairs,
    or_one,
    pairwise_distances,
    ridged_kernel,
)

Linear = Callable[[Any], Any]  # From (n, q) targets to outputs or coefficients.

_LEAST_WEIGHT = 1e-6


def row_ridges(ridge: float, weights: Any) -> Any:
    """A row that weighs twice as much is fitted twice as tightly."""
    return ridge if weights is None else ridge / weights.clip(min=_LEAST_WEIGHT)


def leave_one_out(ridged: Any) -> tuple[Linear, Linear]:
    """The left-out outputs and the coefficients of the regression on this (n, n) kernel."""
    inverted = Inverse.of(ridged)
    diagonal = inverted.diagonal()[:, None]
    return lambda targets: targets - inverted.times(targets) / diagonal, inverted.times


def leave_one_out_whitened(
    whitened: Any, weights: Any, most_leverage: Any
) -> tuple[Linear, Linear]:
    """The same for (n, k) features whose weighted Gram matrix, with the ridge, is the identity."""
    leverage = (weights * (whitened**2).sum(axis=1, keepdims=True)).clip(max=most_leverage)

    def solve(targets: Any) -> Any:
        return dot((weights * targets).T, whitened).T

    return lambda t: (dot(whitened, solve(t)) - leverage * t) / (1 - leverage), solve


class KernelRidge(NamedTuple):
    """Ridge regression with an RBF kernel and a free bias, ready for any targets."""

    basis: Basis
    rate: jax.Array  # ()
    ridge: jax.Array  # ()
    inverse: jax.Array  # (n, n)
    valid: jax.Array  # (n,)
    bias_weights: jax.Array  # (n,) The bias is this weighted mean of the targets.

    @classmethod
    def of(
        cls,
        basis: Basis,
        distances: jax.Array,
        valid: jax.Array,
        rate: jax.Array,
        ridge: jax.Array | float,
    ) -> KernelRidge:
        inverted = inverse(ridged_kernel(distances, valid, rate, ridge))
        sums = dot(inverted, valid.astype(inverted.dtype))
        return cls(basis, rate, jnp.asarray(ridge), inverted, valid, sums / sums.sum())

    def coefficients(self, targets: jax.Array) -> jax.Array:
        """The (n, q) weights of the training rows; each column sums to 0."""
        centred = jnp.where(self.valid[:, None], targets - dot(self.bias_weights, targets), 0)
        solved = dot(self.inverse, centred)
        # What rounding leaves of the sum would shift every output by as much.
        return solved - self.bias_weights[:, None] * solved.sum(axis=0)

    def outputs(self, targets: jax.Array) -> jax.Array:
        """The fit at the training rows."""
        return targets - self.ridge * self.coefficients(targets)

    def held_out_outputs(self, targets: jax.Array) -> jax.Array:
        """At each training row, the fit to all the others."""
        sums = dot(self.inverse, self.valid.astype(self.inverse.dtype))
        diagonal = jnp.diagonal(self.inverse) - sums * self.bias_weights
        return targets - self.coefficients(targets) / or_one(diagonal)[:, None]

    def model(self, targets: jax.Array) -> Params:
        """The fit, for `kernel_outputs`."""
        bias = dot(self.bias_weights, targets)
        return kernel_model(self.basis, self.rate, self.coefficients(targets), bias)


class LinearRidge(NamedTuple):
    """`KernelRidge` for the linear kernel, from singular vectors: nothing is n x n."""

    centre: jax.Array  # (d,)
    left: jax.Array  # (n, r)
    values: jax.Array  # (r, 1)
    right: jax.Array  # (r, d)
    ridge: jax.Array | float
    valid: jax.Array  # (n,)

    @classmethod
    def of(cls, features: jax.Array, valid: jax.Array) -> LinearRidge:
        """Columns of very different sizes need NumPy's float64."""
        (n, d), rank, dtype = features.shape, min(features.shape), features.dtype

        def decompose(rows: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
            centre = rows.mean(axis=0, dtype=np.float64, where=kept)
            left, values, right = np.linalg.svd((rows - centre) * kept, full_matrices=False)
            return [array.astype(dtype) for array in (centre, left * kept, values[:, None], right)]

        shapes = [jax.ShapeDtypeStruct(x, dtype) for x in ((d,), (n, rank), (rank, 1), (rank, d))]
        return cls._make([*on_host(decompose, shapes, features, valid[:, None]), 1.0, valid])

    def outputs(self, targets: jax.Array) -> jax.Array:
        bias, components = self._solve(targets)
        return dot(self.left, self.values * components) + bias

    def model(self, targets: jax.Array) -> Params:
        bias, components = self._solve(targets)
        return {"centre": self.centre, "weights": dot(self.right.T, components), "bias": bias}

    def _solve(self, targets: jax.Array) -> tuple[jax.Array, jax.Array]:
        bias = targets.mean(axis=0, where=self.valid[:, None])
        return bias, dot(self.left.T, targets - bias) * self.values / (self.values**2 + self.ridge)


@jit
def gaussian_ridge(
    features: jax.Array, valid: jax.Array, gamma: float, ridge: float
) -> KernelRidge:
    """The regression on K = exp(-gamma |x - x'|^2 / sigma^2), sigma being the mean distance."""
    basis, distances = pairwise_distances(features, valid, "rbf")
    rate = gamma / mean_over_pairs(jnp.sqrt(distances), valid) ** 2
    return KernelRidge.of(basis, distances, valid, rate, ridge)
