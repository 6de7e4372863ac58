"""What makes a model's probabilities mean what they say, and its sets hold the truth."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pll_jax.errors import InputError

# What the probabilities were calibrated on, with the words for it.
KINDS = {
    "none": "not calibrated",
    "sets": "calibrated on the candidate sets of held-out rows",
    "singles": "calibrated on held-out rows with one candidate, which may be easier than the rest",
    "votes": "calibrated on the votes for held-out rows",
    "checked": "calibrated on a random sample of checked rows",
}

_USEFUL_SAMPLE = 150
_KEPT = 1e-3  # Of the differences between twins, so that their order stays.


class Tempering(NamedTuple):
    """p becomes (p + floor / q) ** power, normalised. The order of the classes stays."""

    power: float = 1.0
    floor: float = 0.0  # Kernels and forests call some classes impossible, and are wrong at times.

    def __call__(
        self, probabilities: np.ndarray, candidates: np.ndarray | None = None
    ) -> np.ndarray:
        if self == Tempering():
            return probabilities
        raised = probabilities.astype(float) + self.floor / probabilities.shape[-1]
        raised = raised if candidates is None else raised * candidates
        weights = (raised / raised.max(axis=-1, keepdims=True)) ** self.power
        return weights / weights.sum(axis=-1, keepdims=True)


class Calibration(NamedTuple):
    kind: str = "none"
    tempering: Tempering = Tempering()
    # Sets are cut from these probabilities. No checked row has shaped them, so the guarantee holds.
    scoring: Tempering = Tempering()
    # For each calibration row, the true label's probability; unchecked, the least candidate's.
    scores: np.ndarray = np.zeros(0)
    twins: tuple[tuple[int, ...], ...] = ()  # Groups of classes that no training row tells apart.

    def evened(self, probabilities: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        """With each group of `twins` sharing its probability equally, among the `candidates`.

        A network picks one of them by chance, and then grows sure of it.
        """
        evened = probabilities.copy() if self.twins else probabilities
        for twins in map(list, self.twins):
            own = probabilities[:, twins]
            allowed = np.ones_like(own) if candidates is None else candidates[:, twins]
            shares = allowed / allowed.sum(axis=1, keepdims=True).clip(min=1)
            evened[:, twins] = _KEPT * own + (1 - _KEPT) * shares * own.sum(axis=1, keepdims=True)
        return evened

    def least_probability(self, coverage: float) -> float:
        """What a class needs to be in a set that holds the truth with the chance `coverage`."""
        spared = math.floor(round((len(self.scores) + 1) * (1 - coverage), 9))
        if spared:
            return float(np.sort(self.scores)[spared - 1])
        needed = math.ceil(round(coverage / (1 - coverage), 9))
        have = len(self.scores) if self.kind == "checked" else 0
        raise InputError(
            f"Sets with a coverage of {coverage:g} need at least {needed:,} checked rows, and the "
            f"model has {have:,}; {max(2 * needed, _USEFUL_SAMPLE):,} give steadier ones. Give a "
            "checked random sample to `calibrate`, or one from `pll-jax disambiguate --review N` "
            "to `pll-jax fit --verified`."
        )
