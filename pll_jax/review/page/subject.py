"""What a page is about, and the rows that its figures rest on."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.diagnostics import Diagnosis, diagnose
from pll_jax.fitted.model import Fit
from pll_jax.io.messages import counted
from pll_jax.io.source import Source
from pll_jax.review.figures import Share
from pll_jax.review.sampling import Checks
from pll_jax.review.trust import Trust, narrowed
from pll_jax.review.verdict import best_supported


class Yardstick(NamedTuple):
    """Held-out rows, and the answers that count as right in them."""

    kind: Literal["checked", "single", "covering"]
    probabilities: np.ndarray  # (m, q)
    right: np.ndarray  # (m, q) bool; unless it is for `covering`, one class in each row.

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def is_hit(self) -> np.ndarray:
        return self.right[np.arange(len(self.right)), self.predicted]

    @property
    def names_classes(self) -> bool:
        """Whether it has rows, and knows the class of each."""
        return self.kind != "covering" and len(self.right) > 0


@dataclasses.dataclass(frozen=True)
class Subject:
    source: Source
    checks: Checks
    fit: Fit
    held_out: np.ndarray
    trust: Trust
    seed: int

    @property
    def data(self) -> Dataset:
        return self.source.data

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self.data.classes))

    @cached_property
    def labels(self) -> np.ndarray:
        return self.fit.label_distributions.argmax(axis=1)

    @cached_property
    def scored(self) -> np.ndarray:
        """The rows that have a held-out prediction."""
        return ~np.isnan(self.held_out[:, 0])

    @cached_property
    def is_open(self) -> np.ndarray:
        """The rows whose candidates do not settle their label."""
        return (self.data.candidates.sum(axis=1) > 1) | self.trust.doubts_sets

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """Of the sets that training saw."""
        sets = narrowed(self.data, self.checks) if self.trust.used_truth else self.data.candidates
        return diagnose(sets, most_confusions=8)

    @cached_property
    def yardstick(self) -> Yardstick:
        sets, sizes = self.data.candidates, self.data.candidates.sum(axis=1)
        truth = self.checks.labels[:, None] == np.arange(self.data.num_classes)
        options: list[tuple[Literal["checked", "single", "covering"], np.ndarray, np.ndarray]] = [
            ("checked", self.scored & self.checks.fair, truth),
            ("single", self.scored & (sizes == 1), sets),
            ("covering", self.scored & (sizes < self.data.num_classes), sets),
        ]
        kind, rows, right = best_supported(options, [rows.sum() for _, rows, _ in options])
        return Yardstick(kind, self.held_out[rows], right[rows])

    @property
    def rests_on_votes(self) -> bool:
        """Whether the yardstick shows agreement with voters, who may be wrong."""
        return self.yardstick.kind == "single" and self.data.votes is not None

    @property
    def grounds(self) -> str:
        """Which rows the yardstick has, and what they cannot show."""
        rows, doubts_sets = len(self.yardstick.right), self.trust.doubts_sets
        if self.yardstick.kind == "checked":
            return f"Measured on {counted(rows, 'checked row')}, held out from training."
        if self.rests_on_votes:
            return (
                "Too few rows are checked, so this is agreement with the unanimous votes on "
                f"{counted(rows, 'held-out row')}. The voters may be wrong together."
            )
        if self.yardstick.kind == "single":
            return (
                f"Too few rows are checked, so this rests on {counted(rows, 'held-out row')} with "
                "one candidate. They may be easier than the rest"
                + (", and their one candidate may be wrong." if doubts_sets else ".")
            )
        return (
            "Too few rows are checked or have one candidate, so this rests on the covering rate of "
            f"{counted(rows, 'held-out row')}: any candidate counts as right. Accuracy may be "
            + ("higher or far lower." if doubts_sets else "far lower.")
        )

    @cached_property
    def recalls(self) -> list[Share]:
        """For each class, how many of its rows in the yardstick were predicted so."""
        stick = self.yardstick
        right = stick.right & stick.names_classes
        return shares(right[stick.is_hit].sum(axis=0), right.sum(axis=0))


def shares(hits: np.ndarray, rows: np.ndarray) -> list[Share]:
    return list(map(Share, hits.tolist(), rows.tolist()))
