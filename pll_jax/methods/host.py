"""Methods that JAX cannot trace. They get scaled rows, and fit a whole model in one call."""

from __future__ import annotations

import abc
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.features import is_sparse
from pll_jax.data.scalers import Intake
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.base import Learner, Params
from pll_jax.methods.member import Member


class Context(NamedTuple):
    """What a method on the host is told beside its rows."""

    seed: int = 0
    groups: np.ndarray | None = None  # (n,) Rows that share one must not vouch for each other.
    stop: Callable[[], None] = lambda: None  # For long loops. It raises after an interruption.


class HostMethod(Learner, abc.ABC):
    """The driver gives it splits, threads, resuming and scores, as it does a `Method`."""

    on_host: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    numpy_rows: ClassVar[float] = math.inf

    @property
    def wrapped(self) -> tuple[object, ...]:
        """The user's objects that it calls, so that a result folder notices edits of their code."""
        return ()

    def intake(self, data: Dataset) -> Intake:
        return Intake("sparse" if is_sparse(data.features) else "dense", self.takes_gaps)

    @abc.abstractmethod
    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        """What prediction needs, and the (n, q) beliefs about `rows`, which have no padding.

        Raises:
            UnsuitableDataError: No model can be had from these rows.
        """

    @abc.abstractmethod
    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        """(m, q) log-probabilities of scaled rows."""


def trained_on_host(
    method: Any, data: Dataset, context: Context, evidence: Any = None
) -> tuple[Member, np.ndarray]:
    """Scale all of `data`, and `train` on it."""
    scaler = method.scaler_for(data, data.features)
    weights = np.ones(len(data), np.float32) if data.weights is None else data.weights
    features = scaler.for_host(data.features)
    rows = TrainingSet(features, data.candidates, weights / weights.mean(), evidence)
    params, beliefs = method.train(rows, context)
    if not np.isfinite(beliefs).all():
        raise UnsuitableDataError(f"{method.name} diverged. Raise ridge, or change the scaling.")
    return Member(method, scaler, params), beliefs
