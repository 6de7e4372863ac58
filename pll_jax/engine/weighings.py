"""The evidence that a run trains on. Voters and names are judged by its training rows alone."""

from __future__ import annotations

import threading
import weakref
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.masks import uniform_on


class Weighings:
    """One driver's weighings of votes and names, so that a split's settings share one."""

    def __init__(self) -> None:
        self._namings = weakref.WeakKeyDictionary[Dataset, dict[bytes, Any]]()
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

    def naming(self, data: Dataset, rows: np.ndarray | None = None) -> Any:
        """The `Naming` of these rows, or of all; None if no encoder has read the names."""
        if data.name_vectors is None:
            return None
        from pll_jax.methods.names import weigh_names

        rows = np.arange(len(data)) if rows is None else rows
        with self._lock:
            known = self._namings.setdefault(data, {})
            if (key := rows.tobytes()) not in known:
                known[key] = weigh_names(data.subset(rows).without_labels())
            return known[key]

    def evidence(self, data: Dataset, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """The evidence of these rows, or None if their mask says all; and their mask."""
        if data.votes:
            return self.of(data, rows).for_training(data.votes.subset(rows).shares)
        # Names that all rows together reject get no second chance in a fold.
        sets, naming = data.candidates[rows], self.naming(data)
        naming = self.naming(data, rows) if naming and naming.verdict == "used" else None
        if naming is None or naming.expected is None:
            return None, sets
        from pll_jax.methods.votes.weighing import Weighing

        return Weighing(sets, naming.expected).for_training(uniform_on(sets))
