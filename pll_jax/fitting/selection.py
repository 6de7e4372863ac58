"""The rule by which the settings of a grid are ranked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.splits import Split
from pll_jax.errors import InputError, Option
from pll_jax.fitting.out_of_fold import OutOfFold
from pll_jax.metrics import registry, scores

INNER_FOLDS = 5
JUDGED_ROWS = 1200  # Further folds are skipped once so many rows have been held out.


class Selection(NamedTuple):
    """How settings are ranked."""

    criterion: Any = "likelihood"  # A metric's name, or a function.
    validation: float | None = None  # Hold out this share once, instead of inner folds.
    seed: int = 0
    validation_rows: int = 0  # Or score on so many last rows of the data, which no split holds.
    chooses_epoch: bool = False
    keeps_predictions: bool = False  # Of the runs, for a rule that is a function.

    @classmethod
    def checked(
        cls, criterion: Any, validation: Any, seed: Any, chooses_epoch: bool = False
    ) -> Selection:
        rows = len(validation) if isinstance(validation, Dataset) else 0
        share = None
        if validation is not None and not rows:
            share = _checks.convert("validation", validation, _checks.proper_fraction)
        seed = _checks.convert("seed", seed, _checks.random_seed)
        rule = cls(criterion, share, seed, rows, chooses_epoch)
        if rule.metric.function and chooses_epoch:
            raise InputError(
                f"{rule.name} cannot choose the epoch. Select by likelihood, covering, "
                "approx-accuracy or accuracy, or leave out ",
                Option("choose_epoch"),
                ".",
            )
        return rule

    @property
    def metric(self) -> registry.Metric:
        return registry.metric(self.criterion, "selection rule")

    @property
    def name(self) -> str:
        return self.criterion if isinstance(self.criterion, str) else self.metric.name

    def merit(self, probabilities: np.ndarray, data: Dataset, split: Split) -> float | None:
        """The criterion on `split.test`, turned so that more is better."""
        metric = self.metric
        if metric.function is None:
            judges = data.subset(split.test)
            return scores(probabilities, judges.candidates, judges.labels, judges.weights)[
                metric.name
            ]
        value = metric.of(probabilities, data, split)
        return value if metric.higher_is_better or value is None else -value

    def behind(self, data: Dataset, parent: Split, found: OutOfFold) -> np.ndarray:
        """As a judge: 0 for the best setting, the first of equals; the others are hopeless."""
        judges = Split(parent.train, found.rows)
        return behind_the_best(
            [self.merit(each, data, judges) or 0 for each in found.probabilities]
        )

    def require_labels(self, data: Dataset, rows: np.ndarray, kind: str) -> None:
        """Refuse `rows` that cannot rank settings by this rule."""
        if self.metric.needs_truth and (data.labels[rows] == UNKNOWN).all():
            raise InputError(
                f"Selection by {self.name} needs true labels, and {data.name} has none among its "
                f"{kind} rows. Select by likelihood, covering or approx-accuracy."
            )
        if kind == "validation" and not self.metric.needs_truth and data.candidates[rows].all():
            raise InputError(
                f"The validation rows have no candidate sets, so {self.name} cannot rank settings. "
                "Give their labels as the candidates, or pass ",
                Option("select", "accuracy"),
                ".",
            )


def behind_the_best(merits: Sequence[float]) -> np.ndarray:
    return np.where(np.arange(len(merits)) == np.argmax(merits), 0, np.inf)


def folds_for(rows: float, folds: Sequence[Split]) -> int:
    """How many of the first `folds` hold out so many rows, or else all."""
    held_out = np.cumsum([0, *(len(fold.test) for fold in folds)])
    return min(len(folds), int(np.searchsorted(held_out, rows)))
