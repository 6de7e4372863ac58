"""A fitted model: a weighted list of members, each a method with its scaler and parameters."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import check_images, checked_features
from pll_jax.errors import InputError, warn
from pll_jax.fitting.calibration import Calibration
from pll_jax.methods.beliefs import evidence_of, relabelled
from pll_jax.methods.member import Member

_WIDENING_ROWS = 2**16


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

    def widened(self, beliefs: np.ndarray, data: Dataset, rows: np.ndarray) -> np.ndarray:
        """The `beliefs` about the `rows` that it was trained on, and its own about the others."""
        widened, others = np.zeros(data.candidates.shape, np.float32), np.ones(len(data), bool)
        widened[rows], others[rows] = beliefs, False
        for block in np.array_split(np.flatnonzero(others), 1 + others.sum() // _WIDENING_ROWS):
            if block.size:
                evidence = evidence_of(data.candidates[block], self.noise)
                widened[block] = relabelled(self.predict_proba(data.features[block]), evidence)
        return widened

    def _check_form(self, features: Any) -> None:
        scaler, shape = self.members[0].scaler, features.shape[1:]
        check_images(features, scaler.image_shape, scaler.brightest)
        if math.prod(shape) != self.num_features:
            raise InputError(
                f"The rows have {math.prod(shape)} features, but the model was trained on "
                f"{self.num_features}. Give the same columns in the same order."
            )


def _check_candidates(candidates: np.ndarray | None, shape: tuple[int, int]) -> None:
    if candidates is not None and candidates.shape != shape:
        raise InputError(
            f"The candidates have shape {candidates.shape}; give one row per example and one "
            f"column per class, here {shape}."
        )
