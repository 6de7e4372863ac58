"""Beliefs: each row's distribution over the classes, in proportion to model x evidence.

A row's evidence is the likelihood of what was said about it under each class, with 1 for the
likeliest. A candidate mask is its 0/1 case. Both are zeros in a padded row. Functions that take
no logits also take NumPy arrays, for which nothing is compiled.
"""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from pll_jax._jax import jax, jnp
from pll_jax._numerics.arrays import namespace
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import normalise_on

Array = TypeVar("Array", np.ndarray, "jax.Array")

_SECOND_CHANCE = 0.01  # Added to every class's output, so that none is ruled out for good.
_ANCHORING_ROWS = 10  # Alone in so many sets, a class gets half of the `balance`.
_USUAL_MISSES = 0.05  # A large class that is so often predicted against a set gets all of it.


def outside_evidence(candidates: Any, noise: Any) -> Any:
    """(..., 1) the evidence for a class outside its row's set, if a share `noise` lacks the truth.

    It is what leaves that share of the belief outside, where the model favours no class.
    """
    inside = candidates.sum(axis=-1, keepdims=True).astype(np.float32)
    outside = (candidates.shape[-1] - inside).clip(min=1)
    return (noise * inside / ((1 - noise) * outside)).clip(max=1)


def evidence_of(candidates: Any, noise: Any, given: Any = None) -> Any:
    """(..., q) the evidence that is `given`, or else the mask, but nowhere less than for noise."""
    trusted = candidates.astype(np.float32) if given is None else given
    outside = outside_evidence(candidates, noise)
    return namespace(trusted, outside).maximum(trusted, outside)


def relabelled(support: Any, evidence: Any) -> Any:
    """The beliefs, given a model's non-negative `support` for each class."""
    return normalise_on(support * evidence, evidence > 0)


def first_beliefs(data: TrainingSet) -> Any:
    """The beliefs before any model."""
    return relabelled(1, evidence_of(data.candidates, 0.0, data.evidence))


def relabelled_by(
    outputs: Any, data: TrainingSet, noise: Any, balance: Any = 0.0, power: int = 1
) -> Any:
    """The beliefs, given the `outputs` of models that did not see their row.

    A regression on vague targets is far less sure than it could be, and wants a `power` of 2.
    """
    support = (outputs.clip(min=0) + _SECOND_CHANCE) ** power
    beliefs = relabelled(support, evidence_of(data.candidates, noise, data.evidence))
    return balanced(beliefs, balance, data.candidates, data.weights, outputs)


def weighed(logits: jax.Array, evidence: jax.Array) -> jax.Array:
    """Logits of model x evidence. Those that the evidence rules out are left as they are."""
    return logits + jnp.log(jnp.where(evidence > 0, evidence, 1))


def posterior(logits: jax.Array, evidence: jax.Array) -> jax.Array:
    """`relabelled` from a model's (n, q) logits, without underflow or gradient."""
    # Classes first, as in the losses, and no logarithm: this is in every step of PRODEN.
    logits, evidence = jax.lax.stop_gradient(logits).astype(jnp.float32).T, evidence.T
    allowed = jnp.where(evidence > 0, logits, jnp.finfo(jnp.float32).min)
    odds = jnp.exp(allowed - allowed.max(axis=0)) * evidence
    return (odds / odds.sum(axis=0).clip(min=jnp.finfo(jnp.float32).tiny)).T


def widened(candidates: jax.Array, beliefs: jax.Array) -> jax.Array:
    """Each set with its row's likeliest class, for a loss that takes all others for wrong."""
    return candidates | (beliefs == beliefs.max(axis=-1, keepdims=True))


def balanced(
    beliefs: Array, balance: Any, candidates: Any, weights: Any = None, outputs: Any = None
) -> Array:
    """(n, q) `beliefs`, each class's times (its aim / its size) to a power, and renormalised.

    Unchecked, a large class swallows the small ones that it often shares a set with. The aim is the
    geometric mean of the usual size and the class's share of the sets, so a class that few sets
    name is given few rows. The power is `balance` for a class that is never alone in a set, and
    fades as rows of its own anchor it. A `balance` of 0 changes no bit.

    Args:
        weights: The rows', with a mean of 1.
        outputs: The model's, before any set. They tell a swallower from a class that is just large.
    """
    xp, counts = namespace(beliefs, candidates), candidates.sum(axis=1, keepdims=True)
    weights = (counts > 0).astype(np.float32) * (1 if weights is None else weights[:, None])
    sizes, named = 1 + (weights * beliefs).sum(axis=0), weights * candidates
    shares = 1 + (named / counts.clip(min=1).astype(np.float32)).sum(axis=0)
    tilts = xp.sqrt(shares * sizes.mean()) / sizes
    powers = balance * _ANCHORING_ROWS / (_ANCHORING_ROWS + (named * (counts == 1)).sum(axis=0))
    if outputs is not None:
        # A class that has swallowed another is also predicted for rows whose sets exclude it.
        won = weights * (outputs.argmax(axis=1)[:, None] == np.arange(outputs.shape[1]))
        missed = (won * ~candidates).sum(axis=0) / won.sum(axis=0).clip(min=1)
        can_miss = (weights * ~candidates).any(axis=0)  # One that is in every set is suspect.
        caught = xp.where(can_miss, missed / _USUAL_MISSES, 2).clip(max=2)
        powers = (powers * xp.where(tilts > 1, 1, caught)).clip(max=1)
    tilted = beliefs * tilts**powers
    totals = tilted.sum(axis=1, keepdims=True)
    return xp.where(balance > 0, tilted / xp.where(totals > 0, totals, 1), beliefs)
