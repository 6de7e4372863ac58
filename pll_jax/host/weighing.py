"""Weighing votes: voters and a classifier are learnt together, and each corrects the other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pll_jax.data.dataset import Dataset
from pll_jax.data.votes import Confusions
from pll_jax.host.probe import probe

_ROUNDS = 12
_MOST_PROBED_ROWS = 3500  # With more, the votes themselves show who is reliable.
_PLAUSIBLE = 0.1  # A class's evidence, where the likeliest has 1.
_LOG_SHARPNESS = (-3.0, 4.0)


class Weighing(NamedTuple):
    evidence: np.ndarray  # (n, q), with 1 for the likeliest class.
    plausible: np.ndarray  # (n, q) the mask for a method that cannot use weights.


def weigh(data: Dataset) -> Weighing:
    """The evidence of `data.votes`. Each round learns confusions, then beliefs from them."""
    votes = data.votes
    assert votes is not None
    voted = np.flatnonzero((np.diff(votes.tally.indptr) > 0) | (votes.certain >= 0))
    probed = voted[:: 1 + len(voted) // (_MOST_PROBED_ROWS + 1)]
    held_out = probe(data.subset(probed)) if len(probed) > 1 else np.zeros_like
    certain = votes.certain[:, None]
    is_ruled_out = (certain >= 0) & (certain != np.arange(data.num_classes))

    confusions, beliefs = Confusions(votes), votes.shares
    sizes = 1 + beliefs[voted].sum(axis=0)
    for _ in range(_ROUNDS):
        confusions.learn(beliefs)
        log_evidence = np.where(is_ruled_out, -np.inf, confusions.log_evidence())
        logits = np.tile(np.log(sizes), (len(data), 1))
        own = _tempered(held_out(beliefs[probed]), log_evidence[probed])
        # Or a class that voters neglect would shrink with every round. To force the votes' shares
        # on the classifier would be worse: erratic voters give a rare class too many.
        shifts = np.log(sizes / sizes.sum() / special.softmax(own, axis=1).mean(axis=0))
        logits[probed] = own + shifts
        beliefs = special.softmax(logits + log_evidence, axis=1)
    log_evidence[voted] += shifts
    evidence = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True)).astype(np.float32)
    return Weighing(evidence, evidence >= _PLAUSIBLE)


def _tempered(outputs: np.ndarray, log_evidence: np.ndarray) -> np.ndarray:
    """`outputs` as logits, at the sharpness that makes the votes likeliest."""

    def misfit(log_sharpness: float) -> float:
        logits = np.exp(log_sharpness) * outputs
        return np.sum(special.logsumexp(logits, 1) - special.logsumexp(logits + log_evidence, 1))

    best = optimize.minimize_scalar(misfit, bounds=_LOG_SHARPNESS, options={"xatol": 0.03})
    return np.exp(best.x) * outputs
