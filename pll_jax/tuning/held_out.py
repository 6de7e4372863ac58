"""Predicting each row of a data set by a model that saw nothing of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pll_jax.data import splits
from pll_jax.data.splits import Split
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted

# From (settings, rows, q) probabilities and those rows' numbers, to the settings' weights.
Choice = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PARTS = 5


def held_out_probabilities(
    winners: Sequence[tuple[float, Sequence[Run]]],
    contest: Iterable[tuple[Run, Outcome]],
    choose: Choice,
    units: np.ndarray | None,
    driver: Driver,
    shape: tuple[int, ...],
    least_rows: float = math.inf,
    tempered: Callable[[Run, np.ndarray], np.ndarray] = lambda run, probabilities: probabilities,
    kept: dict[Any, Outcome] | None = None,
    chooses_afresh: bool = True,
) -> np.ndarray:
    """(n, q) probabilities; NaN for a row that no model could do without.

    A fold that helped to choose the winners would flatter them. There the choice is made afresh
    for each fifth of the fold, by the other fifths alone, among models that saw none of the fold.

    Args:
        winners: The weight of each setting that was chosen, and its run on every fold.
        contest: The runs that the choice was made by, with their predictions.
        units: Rows that share one of these numbers must not vouch for each other.
        least_rows: No further fold is trained once so many rows have been predicted.
        tempered: What a run's probabilities become before they are averaged.
        kept: The outcomes of earlier calls, which this one adds to.
        chooses_afresh: If not, the winners predict every fold. That flatters their accuracy a
            little, but has the final model's sharpness, which a mix chosen by fewer rows lacks.
    """
    total, rivals = np.zeros(shape, np.float32), dict[Any, list[tuple[Run, Outcome]]]()
    kept = {} if kept is None else kept
    for run, outcome in contest:
        kept[_name(run)] = outcome
        if outcome.finite and chooses_afresh:
            rivals.setdefault(run.split.path, []).append((run, outcome))
    for path, trained in rivals.items():
        rows = trained[0][0].split.test
        probabilities = np.array([outcome.held_out for _, outcome in trained])
        places = Split(np.arange(len(rows)), rows[:0], path)
        parts = splits.at_most_folds(places, _PARTS, 0, None if units is None else units[rows])
        for judges, judged, _ in parts or [Split(places.test, places.train)]:
            weights = choose(probabilities[:, judges], rows[judges])
            for at in np.flatnonzero(weights):
                own = tempered(trained[at][0], probabilities[at, judged])
                total[rows[judged]] += weights[at] * own

    scored, left = int(total.any(axis=1).sum()), []
    for fold in zip(*(runs for _, runs in winners), strict=True):
        is_at_hand = all(_name(run) in kept for run in fold)
        if fold[0].split.path not in rivals and (scored < least_rows or is_at_hand):
            scored += len(fold[0].split.test)
            left += [(weight, run) for (weight, _), run in zip(winners, fold, strict=True)]
    runs = [run for _, run in left if _name(run) not in kept]
    outcomes = driver.execute(runs, Wanted(predictions=True), "predicting held-out rows")
    kept |= zip(map(_name, runs), outcomes, strict=True)
    for weight, run in left:
        if (predicted := kept[_name(run)].held_out) is not None:
            total[run.split.test] += weight * tempered(run, predicted)
    with np.errstate(invalid="ignore"):
        total /= total.sum(axis=1, keepdims=True)
    return total


def _name(run: Run) -> tuple[int, tuple[int, ...]]:
    return id(run.method), run.split.path
