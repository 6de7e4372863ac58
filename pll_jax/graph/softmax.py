"""Softmax regression on label distributions: the theta step of PP-PLL."""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.graph.solvers import Descent, descend, start_descent

_CURVATURE = 0.1  # A typical p (1 - p).
_LEAST_EIGENVALUE = 1e-6  # Anything smaller is rounding, in a matrix with a unit diagonal.
_TOLERANCE = 1e-6
_LEAST_LOGIT = -40  # Lower odds change no sum, and their products underflow, which is slow.
_TILE = 4  # A CPU's thin matmul takes so many classes at a time, and is slow on a remainder.
_FEW_CLASSES = 32

_matmul = partial(jnp.matmul, precision="highest")


class Whitened(NamedTuple):
    """Features in coordinates where the loss is about equally curved in every direction.

    Without this, L-BFGS stalls unnoticed on columns of unlike scale or far from zero. A point in
    these coordinates is (d, q). Logits are (q, n), so that reductions over classes vectorise.
    """

    features: jax.Array  # (d, n)
    basis: jax.Array  # (d, d): theta = basis @ point
    stiffness: jax.Array  # (d, d): the penalty's gradient is stiffness @ point

    def logits(self, point: jax.Array) -> jax.Array:
        # The barrier keeps the transpose out of the product, which a CPU would do more slowly.
        return _matmul(jax.lax.optimization_barrier(point.T), self.features)

    def theta(self, point: jax.Array) -> jax.Array:
        return _matmul(self.basis, point)


@partial(jax.jit, static_argnames="steps")
def fit_softmax(
    features: jax.Array, targets: jax.Array, *, ridge: ArrayLike = 0.005, steps: int = 500
) -> jax.Array:
    """The (d, q) theta that minimises -sum F log softmax(X theta) + ridge / 2 |theta|^2.

    `jax.grad` reaches `features`, `targets` and `ridge`, by implicit differentiation. There is no
    forward mode.

    Args:
        features: X, (n, d), zero in padded rows.
        targets: F, (n, q) label distributions, zero in padded rows.
        ridge: Above 0. May be traced.
        steps: The most steps of L-BFGS.

    >>> fit_softmax(jnp.eye(2), jnp.eye(2), ridge=0.1).argmax(axis=1)
    Array([0, 1], dtype=int32)
    """
    whitened = whiten(features, ridge)
    start = start_descent(jnp.zeros((features.shape[1], targets.shape[1]), whitened.basis.dtype))
    return whitened.theta(improve(start, whitened, targets.T, steps).point)


def whiten(features: jax.Array, ridge: ArrayLike) -> Whitened:
    """Multiply (n, d) features by an inverse square root of 0.1 X'X + ridge I.

    Any basis gives the same theta, so this one is a constant to a gradient.
    """
    scales = jax.lax.stop_gradient(jnp.sqrt(_CURVATURE * (features**2).sum(axis=0) + ridge))
    scaled = features / scales
    hessian = _CURVATURE * _matmul(scaled.T, scaled) + jnp.diag(ridge / scales**2)
    values, vectors = jnp.linalg.eigh(jax.lax.stop_gradient(hessian))
    rotation = vectors / jnp.sqrt(jnp.maximum(values, _LEAST_EIGENVALUE))
    basis = rotation / scales[:, None]
    return Whitened(_matmul(rotation.T, scaled.T), basis, _matmul(basis.T, basis) * ridge)


def improve(descent: Descent, whitened: Whitened, targets: jax.Array, steps: int) -> Descent:
    """At most `steps` further steps towards the best fit of (q, n) `targets`."""
    problem = (whitened, targets, targets.sum(axis=0))
    return descend(_objective, problem, descent, _TOLERANCE, steps)


@jax.jit  # The solver asks for it twice, and it is traced once.
def _objective(
    point: jax.Array, problem: tuple[Whitened, jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """That of `fit_softmax`, and its gradient X' (softmax(X theta) - F) + ridge theta."""
    whitened, targets, mass = problem
    logits, shrinkage = whitened.logits(point), _matmul(whitened.stiffness, point)
    # Neither `where` changes a result. Each stops XLA from merging a product with the
    # reduction after it, which makes both several times slower on a CPU.
    shifted = logits - jnp.where(mass > 0, logits.max(axis=0), 0)
    odds = jnp.exp(jnp.maximum(shifted, _LEAST_LOGIT))
    total = _sum_classes(odds)
    agreement = _sum_classes(jnp.where(targets != 0, targets * shifted, 0))
    loss = (mass * jnp.log(total) - agreement).sum()
    filling = jnp.zeros((-len(targets) % _TILE, len(mass)), targets.dtype)
    misfit = jnp.vstack([odds * (mass / total) - targets, filling])
    slope = _matmul(whitened.features, misfit.T)[:, : len(targets)]
    return loss + (point * shrinkage).sum() / 2, slope + shrinkage


def _sum_classes(terms: jax.Array) -> jax.Array:
    """The sums of (q, n) `terms`. Written out, they join the pass that computes the terms."""
    return reduce(jnp.add, terms) if len(terms) <= _FEW_CLASSES else terms.sum(axis=0)
