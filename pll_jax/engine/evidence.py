"""The evidence that a run trains on. Voters are judged by the run's training rows alone."""

from __future__ import annotations

import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.votes import Votes

if TYPE_CHECKING:
    from pll_jax.host.weighing import Weighing

_LOCK = threading.Lock()
_weighings = weakref.WeakKeyDictionary[Votes, dict[Any, Any]]()


def weighing_of(data: Dataset, rows: np.ndarray | None = None) -> Weighing:
    """What the votes on these rows, or on all, come to."""
    from pll_jax.host.weighing import weigh

    rows = np.arange(len(data)) if rows is None else rows
    with _LOCK:  # All the settings of a split share one weighing.
        known = _weighings.setdefault(data.votes, {})  # type: ignore[arg-type]
        if (key := (id(data.features), rows.tobytes())) not in known:
            # The features are kept, so that no others get their id.
            known[key] = weigh(data.subset(rows)._without_labels()), data.features
        return known[key][0]


def training_evidence(data: Dataset, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """The evidence of these rows, or None if their mask says all; and their mask."""
    if data.votes is None:
        return None, data.candidates[rows]
    return weighing_of(data, rows).for_training(data.votes.subset(rows).shares)


def training_rows(data: Dataset, rows: np.ndarray | None = None) -> Dataset:
    """These rows, or all of them, with the evidence and the mask that their votes give."""
    rows = np.arange(len(data)) if rows is None else rows
    part = data if len(rows) == len(data) else data.subset(rows)
    if data.votes is None:
        return part
    evidence, candidates = training_evidence(data, rows)
    return part._with(evidence=evidence, candidates=candidates)
