"""Distances, kernels and kernel ridge regression. Padded rows take no part in any of them.

All that `loo-kernel` calls also takes NumPy's arrays.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._numerics.arrays import city_block, jit_unless_numpy, namespace, on_host, with_diagonal
from pll_jax._numerics.linalg import dot, inverse
from pll_jax.methods.base import Params

_FARTHEST = 1e12  # In units of the training rows' extent; its square stays inside float32.


class Basis(NamedTuple):
    """The rows that a kernel compares with, centred and shrunk so that no distance overflows."""

    rows: jax.Array  # (m, d), within [-1, 1]
    centre: jax.Array  # (d,)
    extent: jax.Array  # ()

    @classmethod
    def of(cls, features: jax.Array, valid: jax.Array) -> "Basis":
        # Measured from a row, a constant column has a mean of exactly 0.
        xp, origin = namespace(features), features[valid.argmax()]
        centre = origin + (features - origin).mean(axis=0, where=valid[:, None])
        rows = xp.where(valid[:, None], features - centre, 0)
        extent = _or_one(abs(rows).max())
        return cls(rows / extent, centre, extent)

    def place(self, features: jax.Array) -> jax.Array:
        """`features` in the coordinates of `rows`."""
        return ((features - self.centre) / self.extent).clip(-_FARTHEST, _FARTHEST)

    def distances(self, features: jax.Array, kernel: str) -> jax.Array:
        """(n, m) squared Euclidean distances for `rbf`, city-block distances for `laplace`."""
        placed = self.place(features)
        if kernel == "rbf":
            lengths = (placed**2).sum(axis=1, keepdims=True) + (self.rows**2).sum(axis=1)
            return (lengths - dot(2 * placed, self.rows.T)).clip(min=0)
        return city_block(placed, self.rows)


@partial(jit_unless_numpy, static_argnames="kernel")
def pairwise_distances(
    features: jax.Array, valid: jax.Array, kernel: str
) -> tuple[Basis, jax.Array]:
    """The training rows as a basis, and the (n, n) distances among them."""
    basis = Basis.of(features, valid)
    return basis, with_diagonal(basis.distances(features, kernel), 0)


def mean_over_pairs(distances: jax.Array, valid: jax.Array) -> jax.Array:
    """The mean of (n, n) distances between different rows; 1 if all rows are the same."""
    weights = valid.astype(distances.dtype)
    count = weights.sum()
    return _or_one(dot(weights, dot(distances, weights)) / (count * (count - 1)).clip(min=1))


def ridged_kernel(
    distances: jax.Array, valid: jax.Array, rate: jax.Array, ridge: jax.Array | float
) -> jax.Array:
    """exp(-rate distances) + ridge I. Padded rows are linked to no other."""
    similarities = namespace(distances).exp(-rate * distances) * (valid & valid[:, None])
    return with_diagonal(similarities, 1 + ridge)


def kernel_bytes(rows: int, features: int, matrices: int) -> int:
    """The memory of so many n x n matrices, each rounded up as `inverse` does, and of a basis."""
    return 4 * matrices * (rows + 64) ** 2 + 8 * rows * features


def kernel_model(basis: Basis, rate: jax.Array, coefficients: jax.Array, bias: jax.Array) -> Params:
    """What `kernel_outputs` needs."""
    return {"basis": basis._asdict(), "rate": rate, "coefficients": coefficients, "bias": bias}


def kernel_outputs(params: Params, features: jax.Array, kernel: str = "rbf") -> jax.Array:
    """K(features, basis) @ coefficients + bias."""
    distances = Basis(**params["basis"]).distances(features, kernel)
    similarities = namespace(distances).exp(-params["rate"] * distances)
    return dot(similarities, params["coefficients"]) + params["bias"]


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
    ) -> "KernelRidge":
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
        return targets - self.coefficients(targets) / _or_one(diagonal)[:, None]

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
    def of(cls, features: jax.Array, valid: jax.Array) -> "LinearRidge":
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


@jax.jit
def gaussian_ridge(
    features: jax.Array, valid: jax.Array, gamma: float, ridge: float
) -> KernelRidge:
    """The regression on K = exp(-gamma |x - x'|^2 / sigma^2), sigma being the mean distance."""
    basis, distances = pairwise_distances(features, valid, "rbf")
    rate = gamma / mean_over_pairs(jnp.sqrt(distances), valid) ** 2
    return KernelRidge.of(basis, distances, valid, rate, ridge)


def _or_one(scale: jax.Array) -> jax.Array:
    return namespace(scale).where(scale > 0, scale, 1)
