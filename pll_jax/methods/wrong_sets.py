"""Estimating the share of sets that lack the truth.

A weak model misses a set where it is unsure, and then its runner-up tends to be inside. A wrong set
is missed however sure the model is. The likelihood of the sets tells the two apart. The test is
that the estimate, less two standard errors, exceeds what is negligible or the model's own fault.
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

_MOST_ROWS, _LEAST_UNITS = 2000, 30
_ROUNDS, _PASSES, _TREE_ROUNDS, _TREE_FOLDS = 8, 3, 40, 3
_GAMMA, _RIDGE = 0.5, 0.2
_NEGLIGIBLE = 0.03
_CONFIRMED = 0.8  # Of the share, which trees must miss too. The rest is left to chance.


def wrong_share(data: Dataset) -> float:
    """The share to two digits, or 0 unless it is clear."""
    told = np.flatnonzero(~data.candidates.all(axis=1))
    if len(told) < _LEAST_UNITS:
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
        share, influences = likeliest_noise(outputs, sets)
        least = share - 2 * np.linalg.norm(np.bincount(units, influences))
        if not done and least <= _NEGLIGIBLE + _own_fault(outputs, sets):
            return 0.0
    # Wrong sets fool every model, so trees that are fooled less show that it was the kernel.
    return round(share, 2) if _missed_by_sure_trees(data) >= _CONFIRMED * share else 0.0


def _own_fault(outputs: np.ndarray, sets: np.ndarray) -> float:
    """The misses that may be the model's: all if it does no better than the commonest class."""
    missed = _missed_by_the_surest(outputs, sets)
    return missed * (missed / max(1 - sets.mean(axis=0).max(), 1e-9)) ** 2


def _missed_by_the_surest(outputs: np.ndarray, sets: np.ndarray) -> float:
    """The share of sets missed by the surest third of the predictions."""
    surest = np.argsort(-outputs.max(axis=1))[: len(sets) // 3]
    return float(1 - sets[surest, outputs[surest].argmax(axis=1)].mean())


def _missed_by_sure_trees(data: Dataset) -> float:
    units: Any = data.groups
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _TREE_FOLDS
    held_out = np.zeros(data.candidates.shape)
    for is_new in (folds == fold for fold in range(_TREE_FOLDS)):
        try:
            method, context = PLBoost(rounds=_TREE_ROUNDS), Context(groups=units[~is_new])
            trees, _ = trained_on_host(method, data.subset(~is_new), context)
        except UnsuitableDataError:
            return 1.0
        held_out[is_new] = trees.probabilities(data.features[is_new])
    return _missed_by_the_surest(held_out, data.candidates)
