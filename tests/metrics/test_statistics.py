import numpy as np
import pytest

from pll_jax.metrics.statistics import friedman, holm, mean_ranks, verdicts

# The differences are 1, 2 and 3 points: mean 2, deviation 1, so t = 2 sqrt(3).
REFERENCE, OTHER = [0.71, 0.82, 0.63], [0.70, 0.80, 0.60]


def significance(reference, other, **options):
    return verdicts(reference, [other], **options)[0]


def two_sided_p(t):
    """Student's t with two degrees of freedom, in closed form."""
    return 1 - t / np.sqrt(2 + t**2)


def test_paired_test_gives_the_worked_p_value():
    outcome, p_value = significance(REFERENCE, OTHER)
    assert (outcome, p_value) == ("tie", pytest.approx(two_sided_p(2 * np.sqrt(3))))


def test_corrected_test_adds_the_test_share_to_the_variance():
    verdict = significance(REFERENCE, OTHER, test="corrected", test_to_train=0.5)
    assert verdict.p_value == pytest.approx(two_sided_p(2 / np.sqrt(1 / 3 + 0.5)))


def test_the_outcome_is_the_references():
    better = [0.73, 0.84, 0.65]
    assert significance(better, OTHER) == ("win", pytest.approx(two_sided_p(4 * np.sqrt(3))))
    assert significance(OTHER, better).outcome == "loss"
    assert significance(better, OTHER, test="corrected", test_to_train=1).outcome == "tie"


def test_differences_without_spread():
    assert significance(OTHER, OTHER) == ("tie", 1.0)
    assert significance([score + 0.1 for score in OTHER], OTHER) == ("win", 0.0)


def test_only_splits_that_both_scored_count():
    assert significance([*REFERENCE, None, 0.1], [*OTHER, 0.9, None]) == significance(
        REFERENCE, OTHER
    )
    assert significance([0.9, None], [0.1, 0.2]) is None
    assert significance([None, None], [0.1, 0.2]) is None


def test_ranks_share_ties_and_put_a_failure_last():
    scores = [[0.9, 0.1 + 0.2], [0.8, 0.3], [None, 0.5]]
    assert mean_ranks(scores) == [(1 + 2.5) / 2, (2 + 2.5) / 2, (3 + 1) / 2]


def test_holms_correction_keeps_the_order_and_stays_below_one():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])


def test_wilcoxons_test_goes_by_ranks_and_not_by_the_mean():
    reference = [0.5] * 12
    ahead = [0.5 - i / 1000 for i in range(1, 12)] + [0.9]
    # Of the 4,096 choices of signs, 70 have a rank sum of at most 12.
    assert significance(reference, ahead, test="wilcoxon") == ("win", pytest.approx(140 / 4096))
    found = verdicts(reference, [ahead, [None] * 12, reference], test="wilcoxon")
    assert found == [("tie", pytest.approx(280 / 4096)), None, ("tie", 1)]


def test_friedmans_test_has_the_worked_value_and_demsars_critical_difference():
    in_one_order = [[score] * 14 for score in (0.9, 0.8, 0.7, None)]
    assert friedman(in_one_order).critical_difference == pytest.approx(1.25, abs=0.005)
    # Three methods in one order on N sets give a statistic of 2 N, and p = exp(-N).
    assert friedman(in_one_order[:3]).p_value == pytest.approx(np.exp(-14))
    assert friedman([[0.5, 0.6]] * 3).p_value == 1
    assert friedman(in_one_order[:2]) is friedman([[0.9], [0.8], [0.7]]) is None
