"""What the driver is asked for, and what it gives back."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.splits import Split
from pll_jax.fitted.model import Fit
from pll_jax.methods.base import Method


class Run(NamedTuple):
    """Train one setting on `split.train` with one seed, and score it on `split.test`."""

    method: Any  # A `Method`, or a `HostLearner`.
    data: Dataset
    split: Split
    seed: int

    @property
    def is_hosted(self) -> bool:
        return not isinstance(self.method, Method)


class Wanted(NamedTuple):
    """What to compute beyond the scores on the held-out rows and the training history."""

    disambiguation: bool = False  # Its accuracy, and the accuracy with candidates.
    curves: bool = False  # Held-out scores after every step, in the history.
    predictions: bool = False  # `Outcome.held_out`.
    model: bool = False  # `Outcome.fit`, and with `disambiguation` the label distributions.


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The result of a `Run`. One that is not `finite` has no metrics, and must not be used."""

    finite: bool
    metrics: dict[str, float | None] = dataclasses.field(default_factory=dict)
    history: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    seconds: float = 0.0  # This run's share of the wall time, without compilation.
    settled: bool = True
    refusal: str | None = None  # Why the method could not run on this data.
    search: dict[str, Any] | None = None  # As in `Fit`.
    held_out: np.ndarray | None = None  # (m, q) probabilities.
    fit: Fit | None = None
