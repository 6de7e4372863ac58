"""What the driver is asked for, and what it gives back."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.splits import Split
from pll_jax.methods.member import Member


class Run(NamedTuple):
    """Train one setting on `split.train` with one seed, and score it on `split.test`."""

    method: Any  # A `Learner`.
    data: Dataset
    split: Split
    seed: int


class Wanted(NamedTuple):
    """What to compute beyond the scores on the held-out rows and the training history."""

    disambiguation: bool = False  # Its accuracy, and the accuracy with candidates.
    curves: bool = False  # Held-out scores after every step, in the history.
    predictions: bool = False  # `Outcome.held_out`.
    model: bool = False  # `Outcome.member`, and with `disambiguation` its `beliefs`.
    model_file: bool = False  # That the store keeps the model.


@dataclasses.dataclass(frozen=True)
class Outcome:
    """The result of a `Run`. One that is not `finite` has no metrics, and must not be used."""

    finite: bool
    metrics: dict[str, float | None] = dataclasses.field(default_factory=dict)
    history: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    seconds: float = 0.0  # This run's share of the wall time, without compilation.
    settled: bool = True
    refusal: str | None = None  # Why the method could not run on this data.
    search: dict[str, Any] | None = None  # Of `auto`: members, noise, runs and failed_runs.
    held_out: np.ndarray | None = None  # (m, q) probabilities.
    member: Member | None = None
    beliefs: np.ndarray | None = None  # (n, q), of the training rows.
    model_file: Path | None = None
    # What equal parts of the held-out rows add to each score. They tell how sure a lead is.
    parts: dict[str, list[float]] = dataclasses.field(default_factory=dict)
