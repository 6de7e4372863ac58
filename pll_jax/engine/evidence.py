"""The evidence that a run trains on. Voters are judged by the run's training rows alone."""

from __future__ import annotations

import threading
import weakref
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset

_LOCK = threading.Lock()
_weighings = weakref.WeakKeyDictionary[Dataset, dict[bytes, Any]]()


def training_evidence(data: Dataset, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """The evidence of these rows, or None if their mask says all; and their mask."""
    if data.votes is None:
        return None, data.candidates[rows]
    from pll_jax.host.weighing import weigh

    with _LOCK:  # All the settings of a split share one weighing.
        known = _weighings.setdefault(data, {})
        if (key := rows.tobytes()) not in known:
            known[key] = weigh(data.subset(rows)._without_labels())
        return known[key]


def training_rows(data: Dataset, rows: np.ndarray | None = None) -> Dataset:
    """These rows, or all of them, with the evidence and the mask that their votes give."""
    rows = np.arange(len(data)) if rows is None else rows
    part = data if len(rows) == len(data) else data.subset(rows)
    if data.votes is None:
        return part
    evidence, candidates = training_evidence(data, rows)
    return part._with(evidence=evidence, candidates=candidates)
