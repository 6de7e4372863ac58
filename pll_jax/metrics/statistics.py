"""Significance tests and ranks, over the scores of paired splits or of data sets."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
TESTS = {
    "paired": "paired t-test",
    "corrected": "corrected resampled t-test",
    "wilcoxon": "Wilcoxon's signed-rank test with Holm's correction",
}
Scores = Sequence[float | None]

_DIGITS = 12  # Scores that agree in so many are tied.


class Verdict(NamedTuple):
    """How a reference method fares against another: "win", "tie" or "loss"."""

    outcome: str
    p_value: float


class Friedman(NamedTuple):
    """Whether any methods differ in rank, and Nemenyi's least significant gap in mean rank."""

    p_value: float
    critical_difference: float


def verdicts(
    reference: Scores, others: Sequence[Scores], *, test: str = "paired", test_to_train: float = 0.0
) -> list[Verdict | None]:
    """A two-sided test at 5% against each of `others`; None where fewer than two pairs are scored.

    The "corrected" test (Nadeau and Bengio, 2003) allows for training sets that overlap: it
    scales the variance of the differences by 1/k + `test_to_train` instead of 1/k. The p-values of
    "wilcoxon" are corrected for the number of `others`.
    """
    differences = {
        i: np.subtract(*np.array(pairs, float).T).round(_DIGITS)
        for i, other in enumerate(others)
        if len(pairs := [p for p in zip(reference, other, strict=True) if None not in p]) > 1
    }
    if test == "wilcoxon":
        tested = [_signed_rank_test(each) for each in differences.values()]
        p_values = holm([p_value for _, p_value in tested])
    else:
        overlap = test_to_train if test == "corrected" else 0.0
        tested = [_t_test(each, overlap) for each in differences.values()]
        p_values = [p_value for _, p_value in tested]
    found = {
        i: Verdict("tie" if p_value >= LEVEL else "win" if lead > 0 else "loss", p_value)
        for i, (lead, _), p_value in zip(differences, tested, p_values, strict=True)
    }
    return [found.get(i) for i in range(len(others))]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values: the smallest of m counts m times, the next m - 1 times."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()].tolist()


def mean_ranks(scores: Sequence[Scores]) -> list[float]:
    """Each method's mean rank, from (methods, data sets) scores. 1 is best; no score is last."""
    return _ranks(scores).mean(axis=1).tolist()


def friedman(scores: Sequence[Scores]) -> Friedman | None:
    """The test of Demšar (2006) on `mean_ranks`' scores. It needs three methods and two sets."""
    from scipy import stats

    methods, sets = (ranks := _ranks(scores)).shape
    if methods < 3 or sets < 2:
        return None
    p_value = float(stats.friedmanchisquare(*ranks).pvalue) if np.ptp(ranks) else 1.0
    quantile = stats.studentized_range.isf(LEVEL, methods, math.inf)
    return Friedman(p_value, float(quantile * math.sqrt(methods * (methods + 1) / (12 * sets))))


def _ranks(scores: Sequence[Scores]) -> np.ndarray:
    from scipy import stats

    table = np.nan_to_num(np.array(scores, float), nan=-np.inf)
    return stats.rankdata(-table.round(_DIGITS), axis=0)


def _t_test(differences: np.ndarray, test_to_train: float) -> tuple[float, float]:
    """A number with the sign of the difference, and the p-value."""
    from scipy import stats

    if np.ptp(differences) < 10.0 ** (1 - _DIGITS):  # No spread, so no t statistic.
        return differences[0], float(differences[0] == 0)
    count = len(differences)
    t = stats.ttest_1samp(differences, 0).statistic / math.sqrt(1 + count * test_to_train)
    return t, float(2 * stats.t.sf(abs(t), count - 1))


def _signed_rank_test(differences: np.ndarray) -> tuple[float, float]:
    from scipy import stats

    if len(unequal := differences[differences != 0]) < 2:
        return 0, 1.0
    return np.sign(unequal) @ stats.rankdata(abs(unequal)), float(stats.wilcoxon(unequal).pvalue)
