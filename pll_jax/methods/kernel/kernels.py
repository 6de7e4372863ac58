"""Distances and kernels, on JAX's arrays or NumPy's. Padded rows take no part in them."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from pll_jax._jax import jax
from pll_jax._numerics.arrays import city_block, jit_unless_numpy, namespace, with_diagonal
from pll_jax._numerics.linalg import dot
from pll_jax.methods.base import Params

_FARTHEST = 1e12  # In units of the training rows' extent; its square stays inside float32.


class Basis(NamedTuple):
    """The rows that a kernel compares with, centred and shrunk so that no distance overflows."""

    rows: jax.Array  # (m, d), within [-1, 1]
    centre: jax.Array  # (d,)
    extent: jax.Array  # ()

    @classmethod
    def of(cls, features: jax.Array, valid: jax.Array) -> Basis:
        # Measured from a row, a constant column has a mean of exactly 0.
        xp, origin = namespace(features), features[valid.argmax()]
        centre = origin + (features - origin).mean(axis=0, where=valid[:, None])
        rows = xp.where(valid[:, None], features - centre, 0)
        extent = or_one(abs(rows).max())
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
    return or_one(dot(weights, dot(distances, weights)) / (count * (count - 1)).clip(min=1))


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


def or_one(scale: jax.Array) -> jax.Array:
    return namespace(scale).where(scale > 0, scale, 1)
