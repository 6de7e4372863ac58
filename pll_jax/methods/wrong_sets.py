"""Estimating the share of sets that lack the truth.

A weak model misses a set where it is unsure, and then its runner-up tends to be inside. A wrong set
is missed however sure the model is. The likelihood of the sets tells the two apart.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.duplicates import independent_units
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.host import Context, trained_on_host
from pll_jax.methods.kernel.loo_kernel import self_trained
from pll_jax.methods.kernel.probe import Probe, compared_rows
from pll_jax.methods.temperature import likeliest_noise
from pll_jax.methods.trees.boost import PLBoost

_LEAST_ROWS, _MOST_ROWS, _LEAST_UNITS = 50, 2000, 30
_ROUNDS, _PASSES, _TREE_ROUNDS = 8, 3, 40
_GAMMA, _RIDGE = 0.5, 0.2
_LEAST_SHARE, _MOST_SHARE = 0.04, 0.6
_CLEAR = 2.6  # In standard errors of the gain in likelihood.
_MOST_MISSES = 0.6  # As a share of those in the surer two thirds of the rows.
_LEAST_COVERED = 0.3  # A model that is inside fewer sets cannot vouch for any.


def wrong_share(data: Dataset) -> float:
    """The share to two digits, or 0 unless the sets clearly fit better with it than without."""
    told = np.flatnonzero(~data.candidates.all(axis=1))
    if len(told) < _LEAST_ROWS:
        return 0.0
    data = data.subset(np.random.default_rng(0).permutation(told)[:_MOST_ROWS])
    # Rows of one unit may share a wrong set, so they neither vouch for each other nor count twice.
    shared = independent_units(data)
    lots = np.arange(len(data)) if shared is None else shared
    _, units, sizes = np.unique(lots, return_inverse=True, return_counts=True)
    if len(sizes) < _LEAST_UNITS:
        return 0.0
    data = data.replace(groups=units, weights=1 / sizes[units].astype(np.float32))
    probe = Probe(compared_rows(data), _GAMMA, _RIDGE / data.weights)
    held_out = probe.held_out if shared is None else probe.without_own_unit(units)
    sets, share = data.candidates, 0.0
    # A model that believed every set has learnt some of the errors, and so hides them at first.
    for done in range(_PASSES):
        outputs = held_out(self_trained(held_out, TrainingSet(None, sets), _ROUNDS, 0.0, share))
        share, with_it = likeliest_noise(outputs, sets, _MOST_SHARE)
        if done:
            continue
        is_covered = sets[np.arange(len(sets)), outputs.argmax(axis=1)]
        if share < _LEAST_SHARE or is_covered.mean() < _LEAST_COVERED:
            return 0.0
        gains = np.bincount(units, with_it - likeliest_noise(outputs, sets, 0.0)[1])
        fits_better = gains.sum() >= _CLEAR * gains.std() * np.sqrt(len(gains))
        # Where classes lie far apart the model is never unsure, and a timid one fits as well.
        missed = 1 - is_covered[np.argsort(outputs.max(axis=1))[len(sets) // 3 :]].mean()
        is_skilled = missed < (1 - sets.mean(axis=0).max()) / 2
        if not fits_better and not (is_skilled and share >= _MOST_MISSES * missed):
            return 0.0
    # Wrong sets fool every model, so trees that are seldom fooled show that it was the kernel.
    return round(share, 2) if _missed_by_sure_trees(data) >= share / 2 else 0.0


def _missed_by_sure_trees(data: Dataset) -> float:
    """The share of sets missed by the surest third of boosted trees' held-out predictions."""
    units: Any = data.groups
    is_new = np.random.default_rng(0).permutation(units.max() + 1)[units] % 3 == 0
    try:
        method, context = PLBoost(rounds=_TREE_ROUNDS), Context(groups=units[~is_new])
        trees, _ = trained_on_host(method, data.subset(~is_new), context)
    except UnsuitableDataError:
        return 1.0
    p, sets = trees.probabilities(data.features[is_new]), data.candidates[is_new]
    surest = np.argsort(-p.max(axis=1))[: len(p) // 3]
    return float(1 - sets[surest, p[surest].argmax(axis=1)].mean())
