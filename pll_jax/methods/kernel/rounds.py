"""A few rounds of relabelling from given beliefs, by a kernel on an encoder's vectors."""

import numpy as np

from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.beliefs import relabelled_by
from pll_jax.methods.kernel.probe import Probe

MOST_PROBED_ROWS = 3500

_KERNEL = (0.5, 0.1)  # Gamma and ridge.
_ROUNDS, _BALANCE = 3, 0.5  # In more, a class drifts from where it started.


class Rounds:
    """Among a sample of n rows.

    Attributes:
        probed: The m rows of that sample.
    """

    def __init__(self, vectors: np.ndarray, sets: np.ndarray) -> None:
        is_exact, places = sets.sum(axis=1) == 1, np.zeros(len(sets))
        for kind in (is_exact, ~is_exact):  # They take turns, so that a rare one is in the sample.
            places[kind] = np.random.default_rng(0).permutation(kind.sum())
        self.probed, self._others = np.split(np.argsort(places), [MOST_PROBED_ROWS])
        self._vectors, self._sets = vectors, sets
        self._probe = Probe(vectors[self.probed], *_KERNEL)

    def within(self, beliefs: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """(m, q) beliefs about the sample, had it these `sets`."""
        for _ in range(_ROUNDS):
            beliefs = _relabelled(self._probe.held_out(beliefs), sets)
        return beliefs

    def everywhere(self, beliefs: np.ndarray) -> np.ndarray:
        """(n, q) beliefs about all rows, from the first about the sample."""
        beliefs, outputs = self.within(beliefs, self._sets[self.probed]), np.zeros(self._sets.shape)
        outputs[self.probed] = self._probe.held_out(beliefs)
        outputs[self._others] = self._probe.outputs(beliefs, self._vectors[self._others])
        return _relabelled(outputs, self._sets)


def _relabelled(outputs: np.ndarray, sets: np.ndarray) -> np.ndarray:
    rows = TrainingSet(None, sets)
    return relabelled_by(outputs.astype(np.float32), rows, 0.0, _BALANCE, power=2)
