"""The rule by which the settings of a grid are ranked, and leave the race."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.splits import Split
from pll_jax.errors import InputError, Option
from pll_jax.fitting.out_of_fold import OutOfFold
from pll_jax.fitting.race import HOPELESS, Race
from pll_jax.metrics import registry, scores

INNER_FOLDS = 5
JUDGED_ROWS = 1200  # Further folds are skipped once so many rows have been held out.
_FIRST_JUDGED_ROWS = 100  # Fewer say too little of how sure a lead is.
_WORTHWHILE_GAIN = 0.005  # Half a point of a share, or half a percent of the sets' probability.


RaceJudge = Callable[[Race, list[int], int], np.ndarray]


class Selection(NamedTuple):
    """How settings are ranked."""

    criterion: Any = "likelihood"  # A metric's name, or a function.
    validation: float | None = None  # Hold out this share once, instead of inner folds.
    seed: int = 0
    validation_rows: int = 0  # Or score on so many last rows of the data, which no split holds.
    chooses_epoch: bool = False
    keeps_predictions: bool = False  # Of the runs, for a rule that is a function.
    races: bool = True  # Whether settings may leave before the last fold.

    @classmethod
    def checked(
        cls,
        criterion: Any,
        validation: Any,
        seed: Any,
        chooses_epoch: bool = False,
        race: bool = True,
    ) -> Selection:
        rows = len(validation) if isinstance(validation, Dataset) else 0
        share = None
        if validation is not None and not rows:
            share = _checks.convert("validation", validation, _checks.proper_fraction)
        seed = _checks.convert("seed", seed, _checks.random_seed)
        rule = cls(criterion, share, seed, rows, chooses_epoch, races=bool(race))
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

    def stages(self, folds: Sequence[Split]) -> list[int]:
        """After how many `folds` a grid is judged. Only a final mean of rows has a known error."""
        last = folds_for(JUDGED_ROWS, folds)
        can_race = self.races and not (self.metric.function or self.chooses_epoch)
        first = folds_for(_FIRST_JUDGED_ROWS, folds) if can_race else last
        return [*range(first, last + 1)] if folds else []

    def judge(self, behind: RaceJudge) -> RaceJudge:
        """`behind`, except that a setting stays in the race while more folds may pay."""

        def lenient(race: Race, running: list[int], folds: int) -> np.ndarray:
            strict = behind(race, running, folds)
            if folds == race.stages[-1]:
                return strict
            gains = self._expected_gains(race, running, folds, leader=int(strict.argmin()))
            return np.where(gains > _WORTHWHILE_GAIN, np.minimum(strict, HOPELESS), strict)

        return lenient

    def _expected_gains(
        self, race: Race, running: list[int], folds: int, leader: int
    ) -> np.ndarray:
        """By how much each entrant may be expected to beat the leader, with a loss counted as 0.

        That is small for one that is hopeless, and for one that is too like the leader to matter.
        """
        name, runs = self.metric.name, race.runs[0][:folds]
        outcomes = ([race.outcomes[entrant, fold] for fold in range(folds)] for entrant in running)
        scored = [[x.parts[name] for x in each if name in x.parts] for each in outcomes]
        if not scored[0]:
            return np.full(len(running), np.inf)
        parts = np.reshape(scored, (len(running), -1)) / len(scored[0])
        leads = parts - parts[leader]
        labels = np.concatenate([run.data.labels[run.split.test] for run in runs])
        rows = (labels != UNKNOWN).sum() if self.metric.needs_truth else len(labels)
        # One disagreement is assumed, so that a handful of rows cannot be sure.
        errors = np.sqrt(leads.shape[1] * leads.var(axis=1, ddof=1) + 1 / rows**2)
        return np.array([*map(_mean_above_zero, leads.sum(axis=1), errors)])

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


def _mean_above_zero(mean: float, deviation: float) -> float:
    """E[max(x, 0)] of a normal x."""
    normal = NormalDist()
    return deviation * normal.pdf(mean / deviation) + mean * normal.cdf(mean / deviation)


def behind_the_best(merits: Sequence[float]) -> np.ndarray:
    return np.where(np.arange(len(merits)) == np.argmax(merits), 0, np.inf)


def folds_for(rows: float, folds: Sequence[Split]) -> int:
    """How many of the first `folds` hold out so many rows, or else all."""
    held_out = np.cumsum([0, *(len(fold.test) for fold in folds)])
    return min(len(folds), int(np.searchsorted(held_out, rows)))
