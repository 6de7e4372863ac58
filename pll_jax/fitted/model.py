"""A fitted model: a weighted list of members, each a method with its scaler and parameters."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from pll_jax._numerics.blocks import pad_rows
from pll_jax._numerics.compiler import QUICK_TO_COMPILE_ROWS, jitted
from pll_jax.data.dataset import Dataset
from pll_jax.data.device_rows import CELLS_AT_ONCE, padded
from pll_jax.data.features import check_images, checked_features
from pll_jax.data.masks import normalise_on
from pll_jax.data.scalers import Scaler
from pll_jax.errors import InputError, warn
from pll_jax.fitted.calibration import Calibration, Tempering
from pll_jax.methods.base import Method, Params
from pll_jax.methods.beliefs import evidence_of, relabelled

_HOST_ROWS = 2**14
_WIDENING_ROWS = 2**16


class Member(NamedTuple):
    method: Any  # A `Method`, or a `HostMethod`.
    scaler: Scaler
    params: Params
    weight: float = 1.0
    tempering: Tempering = Tempering()  # Or the surest member would drown the others.

    def probabilities(self, features: Any, candidates: np.ndarray | None) -> np.ndarray:
        """(m, q) probabilities of checked, unscaled rows."""
        count, predict = features.shape[0], self._uncompiled
        size = _HOST_ROWS
        if count > self.method.numpy_rows:
            # Two block sizes only, so that few shapes compile.
            size = 64 if count <= 64 else self.method.prediction_rows
            if self.scaler.form != "sparse":
                size = min(size, math.ceil(CELLS_AT_ONCE / len(self.scaler.shift)))
            program = jitted(_predict, quick_to_compile=count <= QUICK_TO_COMPILE_ROWS)
            method, params = self.method.for_tracing(), jax.device_put(self.params)

            def predict(features: Any, sets: np.ndarray | None) -> np.ndarray:
                mask = None if sets is None else pad_rows(sets, size, True)
                log_p = program(method, params, padded(self.scaler(features), size), mask)
                return np.exp(np.asarray(log_p)[: features.shape[0]], dtype=np.float64)

        blocks = (slice(start, start + size) for start in range(0, count, size))
        parts = [
            predict(features[rows], None if candidates is None else candidates[rows])
            for rows in blocks
        ]
        return self.tempering(np.concatenate(parts), candidates)

    def _uncompiled(self, features: Any, sets: np.ndarray | None) -> np.ndarray:
        log_p = self.method.predict_from(self.params, self.scaler.for_host(features))
        p = np.exp(log_p, dtype=float)
        return p if sets is None else normalise_on(p, sets)


@dataclasses.dataclass(frozen=True)
class Model:
    """Members whose probabilities are averaged by weight, and the classes they stand for."""

    members: tuple[Member, ...]
    classes: tuple[Any, ...]
    calibration: Calibration = dataclasses.field(default_factory=Calibration)

    @property
    def num_features(self) -> int:
        return len(self.members[0].scaler.shift)

    @property
    def takes_gaps(self) -> bool:
        """A model of format 1 may hold no medians."""
        return all(each.scaler.fill.size or each.method.takes_gaps for each in self.members)

    @property
    def noise(self) -> float:
        """The share of sets that training took to lack the truth."""
        return max(getattr(member.method, "noise", 0.0) for member in self.members)

    def predict_proba(self, features: Any, candidates: np.ndarray | None = None) -> np.ndarray:
        """(m, q) probabilities of unscaled rows; with a boolean mask, within each row's set."""
        tempered = self.calibration.tempering(self.uncalibrated(features, candidates), candidates)
        return self.calibration.evened(tempered, candidates)

    def predict_set(
        self, features: Any, coverage: float, candidates: np.ndarray | None = None
    ) -> np.ndarray:
        """(m, q) the classes of each row's split-conformal set, among its `candidates`."""
        least = self.calibration.least_probability(coverage)
        _check_candidates(candidates, (features.shape[0], len(self.classes)))
        sets = self.calibration.scoring(self.uncalibrated(features)) >= least
        if self.calibration.kind != "checked" and len(sets):
            warn(
                "No checked rows have calibrated the model, so a set must be wide enough for all "
                f"of a row's candidates: here {sets.sum(axis=1).mean():.1f} of {sets.shape[1]} "
                "classes on average. A checked random sample of 150 rows gives smaller ones: "
                "see `pll-jax disambiguate --review`, or `calibrate`."
            )
        return sets if candidates is None else sets & candidates

    def uncalibrated(self, features: Any, candidates: np.ndarray | None = None) -> np.ndarray:
        """The members' weighted mean."""
        features = checked_features(features, allow_missing=self.takes_gaps)
        self._check_form(features)
        shape = (features.shape[0], len(self.classes))
        _check_candidates(candidates, shape)
        total = np.zeros(shape)
        for member in self.members if len(total) else ():
            total += member.weight * member.probabilities(features, candidates)
        return total / total.sum(axis=1, keepdims=True)

    def resolve(self, data: Dataset) -> np.ndarray:
        """The beliefs about rows that it was not trained on."""
        if data.evidence is None and not self.noise:
            return self.predict_proba(data.features, data.candidates)
        evidence = evidence_of(data.candidates, self.noise, data.evidence)
        return relabelled(self.predict_proba(data.features), evidence)

    def _check_form(self, features: Any) -> None:
        scaler, shape = self.members[0].scaler, features.shape[1:]
        check_images(features, scaler.image_shape, scaler.brightest)
        if math.prod(shape) != self.num_features:
            raise InputError(
                f"The rows have {math.prod(shape)} features, but the model was trained on "
                f"{self.num_features}. Give the same columns in the same order."
            )


class Fit(NamedTuple):
    """A model, and what training it showed."""

    model: Model
    label_distributions: np.ndarray  # (n, q), of the training rows; empty unless asked for.
    chosen: tuple[str, ...] = ()  # A line for each member: its method and the chosen settings.
    # Gives (n, q) uncalibrated probabilities, each from a model that saw nothing of its row.
    # It may train. Given a number of rows that is enough, it may leave the others NaN.
    held_out: Callable[..., np.ndarray] | None = None
    search: dict[str, Any] | None = None  # If it tried many models: members, runs, failed_runs.
    omission: str | None = None  # Why a search could not try all that it would have.

    def widened(self, data: Dataset, rows: np.ndarray) -> Fit:
        """This fit to some `rows` of `data`, with label distributions for the others too."""
        if np.array_equal(rows, np.arange(len(data))):
            return self
        distributions = np.zeros(data.candidates.shape, np.float32)
        others = np.setdiff1d(np.arange(len(data)), rows)
        distributions[rows] = self.label_distributions
        for block in np.array_split(others, 1 + len(others) // _WIDENING_ROWS):
            distributions[block] = self.model.resolve(data.subset(block))

        def held_out(least_rows: float = math.inf, **options: Any) -> np.ndarray:
            probabilities = self.model.uncalibrated(data.features)
            probabilities[rows] = self.held_out(least_rows, **options)  # type: ignore[misc]
            return probabilities

        return self._replace(label_distributions=distributions, held_out=self.held_out and held_out)


def _check_candidates(candidates: np.ndarray | None, shape: tuple[int, int]) -> None:
    if candidates is not None and candidates.shape != shape:
        raise InputError(
            f"The candidates have shape {candidates.shape}; give one row per example and one "
            f"column per class, here {shape}."
        )


def _predict(method: Method, params: Params, features: Any, candidates: Any) -> jax.Array:
    if candidates is None:
        return method.predict_from(params, features)
    return method.predict_within(params, features, candidates)
