"""How far held-out rows bear out a model's choices within candidate sets.

Calibration cannot tell. A model that always knows a row's set explains the sets perfectly, even
if what it prefers within them is noise, and training on its own guesses makes it sure of that.
"""

import numpy as np

_MOST_ROWS, _MOST_SETS, _MOST_TRIALS = 2000, 200, 10_000
_SHARES = (np.arange(100) + 0.5) / 100


def supported(
    beliefs: np.ndarray,
    evidence: np.ndarray,
    sets: np.ndarray,
    unseen: np.ndarray,
    told: np.ndarray,
    noise: float = 0.0,
) -> np.ndarray:
    """`beliefs`, mixed with the rows' `evidence` alone as far as they are guesses.

    Args:
        unseen: (n, q) calibrated probabilities from models that never saw the row, or NaN.
        told: The `sets`, narrowed by any checked labels that training had.
        noise: The share of wrong sets, which even a model that knows cannot find again.
    """
    scored = np.flatnonzero(~np.isnan(unseen[:, 0]))
    rows = scored[np.argsort(told[scored].sum(axis=1), kind="stable")[:_MOST_ROWS]]
    sizes, shares = sets.sum(axis=1), np.ones((len(sets), 1))
    # Size by size, or the ease of telling families apart would vouch for the species in them.
    for size in np.unique(sizes[sizes > 1]):
        shares[sizes == size] = _known_share(unseen[rows], told[rows], sets[sizes == size], noise)
    return shares * beliefs + (1 - shares) * evidence / evidence.sum(axis=1, keepdims=True)


def _known_share(unseen: np.ndarray, own_sets: np.ndarray, sets: np.ndarray, noise: float) -> float:
    """The share of choices within `sets` in which the model knows; in the others it guesses.

    In a trial, one of `sets` widens a held-out row's own, and the model must find that again.
    Beforehand every share is as likely, so a few trials cannot show a share near 1.
    """
    from scipy import special

    random = np.random.default_rng(0)
    lent = sets[random.permutation(len(sets))[:_MOST_SETS]].T.astype(np.float32)
    added = ~own_sets @ lent
    is_trial = (own_sets @ lent > 0) & (added > 0)
    rows, lenders = random.permutation(np.argwhere(is_trial))[:_MOST_TRIALS].T
    inside = (unseen * own_sets).sum(axis=1)[rows] + 1e-9
    by_model = inside / (inside + ((unseen * ~own_sets) @ lent)[rows, lenders] + 1e-9)
    own_sizes = own_sets.sum(axis=1)[rows]
    by_chance = own_sizes / (own_sizes + added[rows, lenders])
    chances = by_chance + np.outer((1 - noise) * _SHARES, by_model - by_chance)
    weights = 1 / np.bincount(rows)[rows]  # A row is one witness, however many trials it has.
    return float(special.softmax(np.log(chances) @ weights) @ _SHARES)
