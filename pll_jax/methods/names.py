"""Class names as evidence: a text is likelier to be of the class whose name it resembles."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense
from pll_jax.data.masks import uniform_on
from pll_jax.methods.beliefs import relabelled
from pll_jax.methods.kernel.rounds import MOST_PROBED_ROWS, Rounds
from pll_jax.methods.temperature import likeliest_sharpness

_BEYOND_CHANCE = 6.0  # In standard deviations, had the names been drawn at random.
_LEAST_TRUST = 0.2
_PULL = 2.0  # On the trust in one class's name, towards that in all; in exact rows.
_PARTS = 3  # Of the exact rows, hidden in turn.


class Naming(NamedTuple):
    """What the names say of n rows."""

    verdict: str | None = None  # "used", "meaningless", or "overruled" by the exact rows.
    logits: Any = 0.0  # (n, q) from the names alone.
    skill: float = 0.0  # How often they point into a row's set: 0 by chance, 1 always.
    expected: np.ndarray | None = None  # (n, q) from them and from the other rows.


def read_names(data: Dataset) -> Naming:
    """The names' own opinion, if they fit what the sets or votes do say."""
    if data.name_vectors is None:
        return Naming()
    said = data.votes.shares if data.votes else uniform_on(data.candidates)
    sets, names = said > 0, data.name_vectors[:, _columns(data)]
    is_told = sets.any(axis=1) & ~sets.all(axis=1)
    if not is_told.any():
        return Naming("meaningless")
    texts, names = _texts(data), names - names.mean(axis=0)
    texts = texts - texts.mean(axis=0)
    names /= np.linalg.norm(names, axis=1, keepdims=True).clip(min=1e-12)
    centres = said[is_told].T @ (texts[is_told] - texts[is_told].mean(axis=0))
    by_chance = np.linalg.norm(centres) / np.sqrt(names.shape[1] or 1)
    if (centres * names).sum() <= _BEYOND_CHANCE * by_chance:
        return Naming("meaningless")
    likeness = texts @ names.T
    likeness /= 10 * likeness.std()  # Encoders differ in how far their cosines spread.
    told = np.random.default_rng(0).permutation(np.flatnonzero(is_told))[:MOST_PROBED_ROWS]
    within = np.where(sets[told], 0, -np.inf).astype(np.float32)
    sharpness = float(likeliest_sharpness(np.zeros(1, "f4"), likeness[told], within))
    hits, chance = sets[told, likeness[told].argmax(axis=1)].mean(), sets[told].mean()
    return Naming("used", sharpness * likeness, float(max(0, (hits - chance) / (1 - chance))))


def weigh_names(data: Dataset) -> Naming:
    """`read_names`, followed by rounds in which each row learns from the others.

    The rounds start from the names as far as the exact rows bear them out.
    """
    if (naming := read_names(data)).verdict != "used" or data.votes:  # Votes have their own rounds.
        return naming
    rounds = Rounds(_texts(data), data.candidates)
    sets, logits = data.candidates[rounds.probed], naming.logits[rounds.probed]
    beliefs = relabelled(special.softmax(logits, axis=1), sets)
    is_exact = sets.sum(axis=1) == 1
    vague = sets[~is_exact].astype(np.float32)
    together = vague.T @ vague
    # A class's rivals are in most of the sets that it is in. One that is in none needs no name.
    is_open, rivals = together.diagonal() > 0, 2 * together >= together.diagonal()[:, None]
    rivals[rivals.sum(axis=1) == 1] = True
    if (exact := np.flatnonzero(is_exact & sets[:, is_open].any(axis=1))).size:
        overall, trust = _trust(rounds, logits, sets, exact, rivals)
        is_untested = is_open & ~rivals[:, sets[exact].any(axis=0)].any(axis=1)
        if overall < _LEAST_TRUST and not is_untested.any():
            return Naming("overruled")
        trust, unnamed = np.where(is_untested, 1, trust), rounds.within(uniform_on(sets), sets)
        beliefs = relabelled(trust * beliefs + (1 - trust) * unnamed, sets)
    return naming._replace(expected=rounds.everywhere(beliefs))


def named_only(data: Dataset) -> tuple[Any, ...]:
    """The classes that are never said without a certain other, so that only a name tells them."""
    said = (data.votes.answers if data.votes else data.candidates).astype(np.float32)
    together = said.T @ said
    has_shadow = (together == together.diagonal()[:, None]).sum(axis=1) > 1
    return tuple(itertools.compress(data.classes, has_shadow))


def _trust(
    rounds: Rounds, logits: np.ndarray, sets: np.ndarray, exact: np.ndarray, rivals: np.ndarray
) -> tuple[float, np.ndarray]:
    """From 0 to 1, in all names and in each. It is 1 if they guess exact rows as well as rows do.

    Each of the `exact` rows is hidden in turn among its class's (q, q) `rivals`.
    """
    labels = sets[exact].argmax(axis=1)
    rivals = rivals[labels]
    by_names = np.where(rivals, logits[exact], -np.inf).argmax(axis=1) == labels
    by_rows = np.zeros(len(exact), bool)
    for part in (np.argsort(labels)[first::_PARTS] for first in range(_PARTS)):
        hidden = sets.copy()
        hidden[exact[part]] = rivals[part]
        guesses = rounds.within(uniform_on(hidden), hidden)[exact[part]].argmax(axis=1)
        by_rows[part] = guesses == labels[part]
    won = np.bincount(labels, by_names > by_rows, sets.shape[1])
    disputed = np.bincount(labels, by_names != by_rows, sets.shape[1])
    overall = (won.sum() + _PULL / 2) / (disputed.sum() + _PULL)
    return 2 * overall, (2 * (won + _PULL * overall) / (disputed + _PULL)).clip(max=1)


def _columns(data: Dataset) -> np.ndarray:
    return np.flatnonzero(data.name_vectors.any(axis=0))


def _texts(data: Dataset) -> np.ndarray:
    return dense(data.features[:, _columns(data)]).astype(np.float32)
