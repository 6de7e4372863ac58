from types import SimpleNamespace

import numpy as np
import pytest

from pll_jax import Dataset
from pll_jax.fitting.assessment import Assessment
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.figures import Share
from pll_jax.fitting.page import doubts
from pll_jax.fitting.summary import notes


def test_the_interval_is_wilsons():
    """The worked example of Newcombe, Statistics in Medicine 17, 1998."""
    assert Share(81, 263).interval() == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_figures_of_a_worked_example():
    sets = [[0], [1], [0, 1], [0, 1], [1, 2], [1, 2]]
    data = Dataset(np.zeros((6, 1)), sets, [0, -1, 1, 0, 2, 1])
    held_out = np.array([[6, 3, 1], [6, 3, 1], [1, 3, 6], [6, 3, 1], [1, 3, 6], [np.nan] * 3]) / 10
    checks, labels = Checks.of(data), np.array([0, 1, 0, 0, 1, 1])
    checks.sampled[3] = checks.doubtful[4] = True

    def assessed(blind):
        predicted, model = np.array([0, 0, 2, 0, 2, -1]), SimpleNamespace(noise=0)
        return Assessment(data, checks, model, np.eye(3)[labels], held_out, predicted, blind)

    found = assessed(labels)
    assert {key: (x.model[:2], x.majority[0]) for key, x in found.figures.items()} == {
        "covering_rate": ((3, 5), 4),
        "agreement": ((0, 0), 0),
        "single_accuracy": ((1, 2), 1),
        "checked_accuracy": ((1, 2), 1),
        "sample_accuracy": ((1, 1), 1),
        "test_accuracy": ((0, 0), 0),
        "checked_within_sets": ((1, 2), 2),
        "sample_within_sets": ((1, 1), 1),
    }
    assert "leave out 1 row picked as doubtful" in " ".join(notes(found))
    assert [*notes(found)][-1] == "No training row was given the label '2'."
    # The labels that training gave are no evidence once it has seen the truth.
    assert assessed(np.array([0, 1, 1, 0, 1, 1])).figures["checked_within_sets"].model[:2] == (2, 2)


def test_the_random_sample_is_blind_to_doubt():
    checks = Checks.of(Dataset(np.zeros((12, 1)), np.ones((12, 2)), [-1, 0, *[-1] * 10]))
    beliefs, drawn = np.linspace([0.5, 0.5], [1, 0], 12), np.zeros(12)
    for seed in range(1000):
        marks = checks.to_review(beliefs, np.arange(12) > 0, 3, seed)
        left = [row for row in range(2, 12) if marks[row] != "random"]
        assert np.flatnonzero(marks == "doubtful").tolist() == left[:3]
        drawn += (marks == "random") / 1000
    np.testing.assert_allclose(drawn, [0, 0, *[0.3] * 10], atol=0.05)


def test_doubt_weighs_confidence_and_the_held_out_opinion():
    distributions = np.array([[1, 0], [1, 0], [0.4, 0.6]])
    held_out = np.array([[0.9, 0.1], [0.2, 0.8], [np.nan, np.nan]])
    np.testing.assert_allclose(doubts(distributions, held_out), [0.05, 0.4, 0.4])


def test_groups_that_are_right_or_wrong_as_a_whole_count_as_one_row_each():
    groups = np.arange(200) // 10
    assert Share.of(groups < 15, groups, 1.0).interval() == Share(15, 20).interval()
    mixed = np.arange(200) % 2 == 0
    assert Share.of(mixed, groups, 1.0).interval() == Share(100, 200).interval()
