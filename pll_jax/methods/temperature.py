"""Temperature scaling: finding how sharp a model's outputs should be to explain the evidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MOST_CELLS, _LEAST_ROWS = 300_000, 30  # Of the probabilities that two numbers are fitted to.
_BOUNDS = np.log([(0.05, 20), (1e-6, 3)])
_SPREADS = np.array([1, 3])  # Of the two logarithms, in the pull towards a guess.
_SHARPEST, _MOST_NOISE = 60.0, 0.6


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


def likeliest_tempering(
    probabilities: np.ndarray,
    evidence: np.ndarray,
    guess: Tempering | None = None,
    doubt: float = 0.0,
) -> Tempering:
    """The tempering that explains the `evidence` best. It leaves a `guess` only with cause.

    Args:
        doubt: The share of rows that are taken to be of any class, whatever their evidence.
    """
    from scipy import optimize

    most = max(_LEAST_ROWS, _MOST_CELLS // evidence.shape[1])
    rows = np.random.default_rng(0).permutation(len(evidence))[:most]
    probabilities, evidence = probabilities[rows], evidence[rows]
    start, firmness = (np.log(guess), 400) if guess else (np.log([1, 0.02]), 10)

    def misfit(logs: np.ndarray) -> float:
        tempered = Tempering(*np.exp(logs))(probabilities)
        fit = (1 - doubt) * np.log((tempered * evidence).sum(axis=1) + 1e-6).sum()
        fit += doubt and doubt * np.log(tempered + 1e-12).mean(axis=1).sum()
        # A pull with heavy tails, which lets go of a guess that the rows refute.
        pull = 2 * np.log1p(firmness * (((logs - start) / _SPREADS) ** 2).sum())
        return (pull - fit) / len(rows)

    best = optimize.minimize(misfit, start, bounds=_BOUNDS, options={"ftol": 1e-6})
    return Tempering(*np.exp(best.x).tolist())


def log_likelihoods(logits: np.ndarray, log_evidence: np.ndarray) -> np.ndarray:
    """Of what was said about each row, given the classes' `logits`."""
    from scipy.special import logsumexp

    return logsumexp(logits + log_evidence, axis=1) - logsumexp(logits, axis=1)


def likeliest_sharpness(offset: np.ndarray, outputs: np.ndarray, log_evidence: np.ndarray) -> float:
    """The t in the logits `offset + t * outputs`. From 0 up, so useless outputs change nothing."""
    from scipy import optimize

    return optimize.minimize_scalar(
        lambda sharpness: -log_likelihoods(offset + sharpness * outputs, log_evidence).sum(),
        bounds=(0, _SHARPEST),
        options={"xatol": 0.05},
    ).x


def likeliest_noise(outputs: np.ndarray, sets: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of wrong sets, fitted with the sharpness; and each row's influence on it."""
    from scipy import optimize, special

    sizes, logs = sets.sum(axis=1), np.log(outputs.clip(min=0) + 0.01)

    def likelihoods(slope: float, power: float, share: float) -> np.ndarray:
        on_set = (special.softmax(slope * outputs + power * logs, axis=1) * sets).sum(axis=1)
        right, wrong = on_set / sizes, (1 - on_set).clip(min=0) / (sets.shape[1] - sizes)
        return (1 - share) * right + share * wrong + 1e-12

    bounds = [(0, _SHARPEST), (0, 6), (0, _MOST_NOISE)]
    best = optimize.minimize(
        lambda x: -np.log(likelihoods(*x)).mean(), [4, 0.5, 0.1], bounds=bounds
    )
    slope, power, share = best.x
    slopes = (likelihoods(slope, power, 1) - likelihoods(slope, power, 0)) / likelihoods(*best.x)
    return float(share), slopes / ((slopes**2).sum() + 1e-12)
