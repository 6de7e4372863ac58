"""What the driver asks of a learner that JAX cannot trace."""

from __future__ import annotations

import abc
import math
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.features import is_sparse
from pll_jax.data.scalers import Intake, Scaler
from pll_jax.fitted.model import Fit, Member, Model
from pll_jax.methods.base import Learner, Params
from pll_jax.methods.beliefs import evidence_of, relabelled

if TYPE_CHECKING:
    from pll_jax.engine.driver import Driver


class HostLearner(Learner, abc.ABC):
    """Fits a whole model in one call. The driver gives it splits, threads, resuming and scores."""

    takes_weights: ClassVar[bool] = True

    @property
    def wrapped(self) -> tuple[object, ...]:
        """The user's objects that it calls, so that a result folder notices edits of their code."""
        return ()

    @abc.abstractmethod
    def fit(self, data: Dataset, seed: int, driver: Driver) -> Fit:
        """A model of all of `data`, which has no true labels.

        `driver` has this fit's share of the cores and the memory, and trains any runs of its own.

        Raises:
            UnsuitableDataError: No model can be had from this data.
        """


class Rows(NamedTuple):
    """The training rows as a `HostMethod` gets them: scaled, and with no padding."""

    features: Any  # (n, d) float32, dense or CSR.
    candidates: np.ndarray  # (n, q) bool.
    weights: np.ndarray  # (n,) with a mean of 1.
    groups: np.ndarray | None
    evidence: np.ndarray | None = None  # As in `TrainingSet`.

    @classmethod
    def of(cls, data: Dataset, scaler: Scaler) -> Rows:
        weights = np.ones(len(data), np.float32) if data.weights is None else data.weights
        features = scaler.for_host(data.features)
        return cls(features, data.candidates, weights / weights.mean(), data.groups, data.evidence)

    @property
    def training_set(self) -> TrainingSet:
        return TrainingSet(self.features, self.candidates, self.weights, self.evidence)

    def evidence_with(self, noise: float) -> np.ndarray:
        return evidence_of(self.candidates, noise, self.evidence)

    @property
    def first_beliefs(self) -> np.ndarray:
        return relabelled(1, self.evidence_with(0.0))

    def subset(self, rows: np.ndarray) -> Rows:
        return Rows(*(None if array is None else array[rows] for array in self))  # type: ignore[arg-type]


class HostMethod(HostLearner):
    """A host learner whose model is one member, as a `Method`'s is."""

    numpy_rows: ClassVar[float] = math.inf

    def fit(self, data: Dataset, seed: int, driver: Driver) -> Fit:
        scaler = self.scaler_for(data, data.features)
        params, beliefs = self.train(Rows.of(data, scaler), seed, driver)
        return Fit(Model((Member(self, scaler, params),), data.classes), beliefs)

    def intake(self, data: Dataset) -> Intake:
        return Intake("sparse" if is_sparse(data.features) else "dense", self.takes_gaps)

    @abc.abstractmethod
    def train(self, rows: Rows, seed: int, driver: Driver) -> tuple[Params, np.ndarray]:
        """What prediction needs, and the (n, q) label distributions of `rows`."""

    @abc.abstractmethod
    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        """(m, q) log-probabilities of scaled rows."""
