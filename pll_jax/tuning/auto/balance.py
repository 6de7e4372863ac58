"""Whether `balance` helps, told without true labels.

It helps where a large class swallows small ones that keep it company in the sets. Anywhere else it
hands rows to small classes without cause. Whether a prediction is a candidate hardly shows either.
"""

from __future__ import annotations

import numpy as np

from pll_jax.data.masks import uniform_on
from pll_jax.tuning.auto.judge import Judge

_SELDOM, _MANY_CLASSES = 0.1, 0.25  # As shares of a class's rows, and of the classes.
_UNEVEN = 5.0  # In chi-square for each class, of which chance gives 1.
_MOST_LOST = 0.02  # Of a row's mean earnings.
_ENOUGH_SINGLES = 60
_MOST_CHANGED = 0.35  # Of the predictions. More is no correction, but another model.


def hides_class_sizes(sets: np.ndarray) -> bool:
    """Rows with one candidate show how large a class is. Are many classes short of them?"""
    alone = sets[sets.sum(axis=1) == 1].sum(axis=0)
    return bool((alone < _SELDOM * uniform_on(sets).sum(axis=0)).mean() >= _MANY_CLASSES)


def has_uneven_distractors(probabilities: np.ndarray, sets: np.ndarray) -> bool:
    """Are some classes wrong candidates far more often than others, by a model's (m, q) guesses?

    If not, the likelihood of the sets is the right objective as it stands.
    """
    resolved = np.where(sets, probabilities, -1).argmax(axis=1)
    sizes = np.bincount(resolved, minlength=sets.shape[1])
    wrong, chances = sets.sum(axis=0) - sizes, len(sets) - sizes
    rate = wrong.sum() / chances.sum()
    return bool(
        ((wrong - rate * chances) ** 2 / (1 + rate * (1 - rate) * chances)).mean() > _UNEVEN
    )


def balance_helps(
    plain: np.ndarray, balanced: np.ndarray, rows: np.ndarray, sets: np.ndarray, judge: Judge
) -> bool:
    """From the (2, m, q) held-out probabilities of two kernels without balance, and with it."""
    gain, is_clear = judge.pair_gain(plain, balanced, rows)
    is_outrun = not judge.hopeful(np.stack([plain, balanced]).mean(axis=1), rows)[0]
    if is_clear or (is_outrun and gain > 0):
        return True
    # The score cannot tell. Where balance has a cause, it is then trusted with a small change, or
    # if it gets more of the rows with one candidate right.
    changed = (plain[0].argmax(axis=1) != balanced[0].argmax(axis=1)).mean()
    is_harmless = gain >= -_MOST_LOST and changed < _MOST_CHANGED
    is_borne_out = _gains_on_single_rows(plain, balanced, sets[rows])
    return bool((is_harmless or is_borne_out) and has_uneven_distractors(plain[0], sets[rows]))


def _gains_on_single_rows(plain: np.ndarray, balanced: np.ndarray, sets: np.ndarray) -> bool:
    singles = np.flatnonzero(sets.sum(axis=1) == 1)
    before, after = (sets[singles, x[:, singles].argmax(axis=2)].sum() for x in (plain, balanced))
    return bool(len(singles) >= _ENOUGH_SINGLES and after > before)
