"""The evidence that a run trains on. Voters are judged by the run's training rows alone."""

from __future__ import annotations

import threading
import weakref
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset


class Weighings:
    """One driver's weighings of votes, so that all the settings of a split share one."""

    def __init__(self) -> None:
        self._lock, self._known = threading.Lock(), weakref.WeakKeyDictionary[Any, Any]()

    def of(self, data: Dataset, rows: np.ndarray | None = None) -> Any:
        """The `Weighing` of these rows, or of all; None if there are no votes."""
        if data.votes is None:
            return None
        from pll_jax.methods.votes.weighing import weigh

        rows = np.arange(len(data)) if rows is None else rows
        with self._lock:
            known = self._known.setdefault(data.votes, {})
            if (key := (id(data.features), rows.tobytes())) not in known:
                # The features are kept, so that no others get their id.
                known[key] = weigh(data.subset(rows).without_labels()), data.features
            return known[key][0]

    def evidence(self, data: Dataset, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """The evidence of these rows, or None if their mask says all; and their mask."""
        if data.votes is None:
            return None, data.candidates[rows]
        return self.of(data, rows).for_training(data.votes.subset(rows).shares)
