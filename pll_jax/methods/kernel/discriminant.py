"""Reading a regression's outputs as Gaussian classes with one covariance (Fisher's discriminant).

A regression shrinks a small class's output most, so a class that voters seldom name is predicted
more seldom still. A class's mean does not depend on how many of its rows were named.
"""

from __future__ import annotations

from typing import Any

from pll_jax._numerics.arrays import namespace
from pll_jax._numerics.linalg import Inverse, dot

_LEAST_VARIANCE = 1e-3  # Outputs that hardly vary show only that their own row was left out.


def discriminant(outputs: Any, beliefs: Any, weights: Any) -> tuple[Any, Any]:
    """The (q, q) matrix and the (q,) offsets that turn (n, q) held-out `outputs` into logits.

    Args:
        weights: (n,) with 0 for a padded row.
    """
    xp, classes = namespace(outputs, beliefs), beliefs.shape[1]
    weights = weights[:, None]
    count, masses = weights.sum(), weights * beliefs
    centre, sizes = (weights * outputs).sum(axis=0) / count, masses.sum(axis=0) + 1e-6
    centred = outputs - centre
    means = dot(masses.T, centred) / sizes[:, None]
    scatter = dot((weights * centred).T, centred) - dot(means.T * sizes, means)
    # One more row along each axis, since few rows do not give the covariance of many classes.
    spread = scatter.trace() / count + _LEAST_VARIANCE * count
    covariance = (scatter + spread * xp.eye(classes, dtype=scatter.dtype)) / (count + classes)
    slopes = Inverse.of(covariance).times(means.T)
    return slopes, xp.log(sizes / count) - ((centre + means / 2).T * slopes).sum(axis=0)
