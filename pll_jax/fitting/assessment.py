"""What a fit found, and the figures that say how far it can be trusted."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.engine.runs import Outcome
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.confidence import Acceptance
from pll_jax.fitting.figures import Answers, Figure
from pll_jax.fitting.model import Model
from pll_jax.fitting.voters import Voter, described

TELLING_ROWS = 20  # Fewer rows of a better kind give way to more of a worse one.
# Folds share their training rows, and have fewer than the final model. So their mean misses its
# accuracy by more than independent rows would: about 1.2 times as much, and this is the square.
_FOLDS_SPREAD = 1.44


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    data: Dataset
    checks: Checks
    model: Model
    label_distributions: np.ndarray
    out_of_fold: np.ndarray  # (n, q) calibrated probabilities; NaN where every model saw the row.
    predicted: np.ndarray  # (n,) out of fold, by settings that the row did not choose; or -1.
    resolved_blind: np.ndarray  # (n,) each row's label, as training gave it without its answer.
    chosen: tuple[str, ...] = ()
    acceptance: Acceptance | None = None
    used_truth: bool = False
    seed: int = 0
    outcomes: list[Outcome] = dataclasses.field(default_factory=list)  # Without their arrays.
    names: str | None = None  # The verdict on the classes' names, if an encoder read them.
    named_only: tuple[Any, ...] = ()
    fine_tuning: Any = None  # Its `Trial`, if it was asked for.

    @property
    def doubts_sets(self) -> bool:
        """Whether a set may lack the truth."""
        return bool(self.data.votes or self.model.noise)

    @cached_property
    def is_open(self) -> np.ndarray:
        """The rows whose candidates do not settle their label."""
        return (self.data.candidates.sum(axis=1) > 1) | self.doubts_sets

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Those about new rows, the least telling first; then the two about resolved labels."""
        data, checks, classes = self.data, self.checks, np.arange(self.data.num_classes)
        sets, sizes = data.candidates, data.candidates.sum(axis=1)
        truth, typical = checks.labels[:, None] == classes, checks.fair & ~checks.sampled
        unseen = Answers(self.predicted, self.out_of_fold, data.groups, spread=_FOLDS_SPREAD)
        resolved = Answers(self.resolved_blind, self.label_distributions, data.groups, sets)
        test = data.test or data.subset(slice(0))
        p = self.model.predict_proba(test.features) if test.has_labels else 0.0 * test.candidates
        tested = Answers(p.argmax(axis=1), p, test.groups), test.labels[:, None] == classes
        bound, ambiguous = (
            ("", "") if self.doubts_sets else (" (an upper bound on accuracy)", "ambiguous ")
        )
        single, voted, within = sizes == 1, bool(data.votes), "disambiguation accuracy on"
        unsure = checks.narrowed(sets | self.doubts_sets) & ~checks.known[:, None]
        table = (
            ("covering_rate", f"covering rate{bound}", unseen, sets, sizes < len(classes)),
            # A unanimous vote is no true label.
            ("agreement", "agreement with unanimous votes", unseen, sets, single & voted),
            (
                "single_accuracy",
                "accuracy on rows with one candidate",
                unseen,
                sets,
                single > voted,
            ),
            ("checked_accuracy", "accuracy on checked rows", unseen, truth, typical),
            (
                "sample_accuracy",
                "accuracy on the random sample",
                unseen,
                truth,
                checks.sampled,
                unsure,
            ),
            ("test_accuracy", "accuracy on the data's test split", *tested, test.labels != UNKNOWN),
            (
                "checked_within_sets",
                f"{within} {ambiguous}checked rows",
                resolved,
                truth,
                typical & self.is_open,
            ),
            (
                "sample_within_sets",
                f"{within} the random sample",
                resolved,
                truth,
                checks.sampled & self.is_open,
                unsure,
            ),
        )
        return {line[0]: Figure.of(*line) for line in table}

    @property
    def headline(self) -> Figure:
        """The figure that the model is judged by, in the terminal and on the page alike."""
        most_telling_first = [*self.figures.values()][-3::-1]
        return max(most_telling_first, key=lambda figure: min(figure.model.rows, TELLING_ROWS))

    @property
    def best_measured(self) -> Figure:
        """Of the accuracies on true labels, that with most rows."""
        keys = ("test_accuracy", "sample_accuracy", "checked_accuracy")
        return max((self.figures[key] for key in keys), key=lambda figure: figure.model.rows)

    @cached_property
    def voters(self) -> tuple[Voter, ...]:
        """The least reliable first."""
        truth = np.where(self.checks.fair, self.checks.labels, UNKNOWN)
        return (
            described(self.data.votes, self.label_distributions, truth) if self.data.votes else ()
        )
