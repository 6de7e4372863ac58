import numpy as np
import pytest

from pll_jax import metrics

PROBABILITIES = np.array([[0.6, 0.3, 0.1], [0.5, 0.2, 0.3], [0.1, 0.1, 0.8]])
CANDIDATES = np.array([[1, 1, 0], [0, 1, 1], [0, 0, 1]], bool)


def test_scores_match_worked_values():
    assert metrics.scores(PROBABILITIES, CANDIDATES, np.array([1, -1, 2])) == pytest.approx(
        {
            "accuracy": 1 / 2,
            "covering_rate": 2 / 3,
            "approx_accuracy": (0.6 / 0.9 + 0 + 1) / 3,
            "likelihood": np.log([0.901, 0.501, 0.801]).mean(),
        }
    )


def test_a_row_that_allows_every_class_is_not_counted_as_covered():
    sets = np.vstack([CANDIDATES[:2], np.ones(3, bool)])
    assert metrics.scores(PROBABILITIES, sets, np.full(3, -1))["covering_rate"] == 1 / 2
    weights = np.array([3.0, 1, 5])
    assert metrics.scores(PROBABILITIES, sets, np.full(3, -1), weights)["covering_rate"] == 3 / 4


def test_a_score_without_support_is_none():
    scores = metrics.scores(PROBABILITIES, np.ones((3, 3), bool), np.full(3, -1))
    assert set(scores.values()) == {None}
