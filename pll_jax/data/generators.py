"""Candidate generators: pure functions from a key and true labels to an (n, q) mask.

The true label is always a candidate, until `swap` takes it out. Options may be traced, except
`num_classes` and `p`.
"""

from __future__ import annotations

import math

from pll_jax._jax import ArrayLike, jax, jnp

__all__ = ["binomial", "controlled", "instance", "pair", "uniform"]


def binomial(key: jax.Array, labels: ArrayLike, num_classes: int, rate: ArrayLike) -> jax.Array:
    """PLL-BC's binomial flipping: each wrong label joins with probability `rate`.

    If none joins, one is forced, and a full set is drawn again. So a set holds from 2 to
    q - 1 labels, and three classes are needed.

    >>> binomial(jax.random.key(0), jnp.array([0, 2]), 4, 0.5).astype(int).tolist()  # (n, q)
    [[1, 1, 0, 0], [1, 1, 1, 0]]
    """
    if num_classes < 3:
        raise ValueError("Binomial flipping needs three classes or more; use pair flipping.")
    # Drawing the size from its exact law needs no rejection loop, which rate=1 would never leave.
    rate = jnp.clip(jnp.asarray(rate, jnp.float32), 1e-7, 1 - 1e-7)
    return _with_binomial_sizes(key, labels, num_classes, rate, least=1)


def pair(key: jax.Array, labels: ArrayLike, num_classes: int, rate: ArrayLike) -> jax.Array:
    """Pair flipping: the next class, (y + 1) mod q, joins with probability `rate`.

    >>> pair(jax.random.key(0), jnp.array([0, 2]), 3, 1.0).astype(int).tolist()  # (n, q)
    [[1, 1, 0], [1, 0, 1]]
    """
    labels = jnp.asarray(labels)
    joins = jax.random.uniform(key, (*labels.shape, 1)) < rate
    following = _one_hot((labels + 1) % num_classes, num_classes)
    return _one_hot(labels, num_classes) | (joins & following)


def uniform(key: jax.Array, labels: ArrayLike, num_classes: int) -> jax.Array:
    """Every set that holds the true label is equally likely, the full set excepted.

    >>> uniform(jax.random.key(0), jnp.array([0, 2]), 4).astype(int).tolist()  # (n, q)
    [[1, 0, 0, 0], [1, 1, 1, 0]]
    """
    return _with_binomial_sizes(key, labels, num_classes, jnp.float32(0.5), least=0)


def controlled(
    key: jax.Array, labels: ArrayLike, num_classes: int, p: float, r: ArrayLike | None = None
) -> jax.Array:
    """PP-PLL's controlled sets: floor(p n) rows get `r` wrong labels, the others none.

    Without `r`, each of those rows draws it from {1, 2, 3}.

    >>> controlled(jax.random.key(0), jnp.arange(4), 4, p=0.5, r=2).sum().item()  # (n,) to (n, q)
    8
    """
    labels = jnp.asarray(labels)
    row_key, size_key, label_key = jax.random.split(key, 3)
    partial_rows = math.floor(round(p * len(labels), 6))  # 0.29 * 100 is 28.999...
    chosen = jax.random.permutation(row_key, len(labels)) < partial_rows
    sizes = jax.random.randint(size_key, labels.shape, 1, 4) if r is None else r
    return _with_wrong_labels(label_key, labels, num_classes, jnp.where(chosen, sizes, 0))


def instance(
    key: jax.Array, labels: ArrayLike, probabilities: ArrayLike, rate: ArrayLike
) -> jax.Array:
    """VALEN's instance-dependent sets: the labels a model finds plausible join more often.

    With the true class's probability set to 0, label j joins with probability
    min(1, rate * p_j / mean(p)).

    Args:
        probabilities: (n, q), from a model trained on the true labels.

    >>> instance(jax.random.key(0), jnp.array([0]), jnp.array([[0.6, 0.4, 0]]), 0.4).tolist()
    [[True, True, False]]
    """
    probabilities = jnp.asarray(probabilities)
    truth = _one_hot(jnp.asarray(labels), probabilities.shape[-1])
    wrong = jnp.where(truth, 0, probabilities)
    mean = wrong.mean(axis=-1, keepdims=True)
    chance = rate * wrong / jnp.where(mean > 0, mean, 1)
    return truth | (jax.random.uniform(key, wrong.shape) < chance)


def hierarchy(key: jax.Array, labels: ArrayLike, siblings: ArrayLike, rate: ArrayLike) -> jax.Array:
    """Each other class of a label's parent joins with probability `rate`.

    Args:
        siblings: (q, q) bool, whether two classes have the same parent.
    """
    labels, siblings = jnp.asarray(labels), jnp.asarray(siblings)
    joins = jax.random.uniform(key, (*labels.shape, len(siblings))) < rate
    return _one_hot(labels, len(siblings)) | (joins & siblings[labels])


def swap(key: jax.Array, labels: ArrayLike, candidates: ArrayLike, rate: ArrayLike) -> jax.Array:
    """ALIM's noise: with probability `rate`, a random non-candidate takes the true label's place.

    A set keeps its size. One that is full, or lacks the truth already, is left alone.
    """
    candidates, (row_key, label_key) = jnp.asarray(candidates), jax.random.split(key)
    classes = candidates.shape[-1]
    truth = _one_hot(jnp.asarray(labels), classes)
    priority = jnp.where(candidates, -1, jax.random.uniform(label_key, candidates.shape))
    can_swap = (candidates & truth).any(axis=-1) & ~candidates.all(axis=-1)
    swaps = can_swap & (jax.random.uniform(row_key, can_swap.shape) < rate)
    return candidates ^ (swaps[..., None] & (truth | _one_hot(priority.argmax(axis=-1), classes)))


def _with_binomial_sizes(
    key: jax.Array, labels: ArrayLike, num_classes: int, rate: jax.Array, least: int
) -> jax.Array:
    labels = jnp.asarray(labels)
    size_key, label_key = jax.random.split(key)
    short_of_full = jnp.arange(num_classes - 1)
    law = jax.scipy.stats.binom.logpmf(short_of_full, num_classes - 1, rate)
    sizes = jax.random.categorical(size_key, law, shape=labels.shape)
    return _with_wrong_labels(label_key, labels, num_classes, jnp.maximum(sizes, least))


def _with_wrong_labels(
    key: jax.Array, labels: jax.Array, num_classes: int, sizes: jax.Array
) -> jax.Array:
    truth = _one_hot(labels, num_classes)
    priority = jnp.where(truth, -1.0, jax.random.uniform(key, truth.shape))
    return priority.argsort(axis=-1).argsort(axis=-1) <= sizes[..., None]


def _one_hot(labels: jax.Array, num_classes: int) -> jax.Array:
    return labels[..., None] == jnp.arange(num_classes)
