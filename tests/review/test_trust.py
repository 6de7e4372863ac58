from types import SimpleNamespace

import numpy as np
import pytest

from pll_jax import Dataset
from pll_jax.fitted.model import Fit
from pll_jax.review import sampling, trust


def test_the_interval_is_wilsons():
    """The worked example of Newcombe, Statistics in Medicine 17, 1998."""
    assert trust.Share(81, 263).interval() == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_figures_of_a_worked_example():
    sets = [[0], [1], [0, 1], [0, 1], [1, 2], [1, 2]]
    data = Dataset(np.zeros((6, 1)), sets, [0, -1, 1, 0, 2, 1])
    held_out = np.array([[6, 3, 1], [6, 3, 1], [1, 3, 6], [6, 3, 1], [1, 3, 6], [np.nan] * 3]) / 10
    fit = Fit(SimpleNamespace(noise=0), np.eye(3)[[0, 1, 0, 0, 1, 1]], [])
    checks = sampling.Checks.of(data)
    checks.sampled[3] = checks.doubtful[4] = True

    found = trust.assess(
        fit, held_out, fit.label_distributions.argmax(axis=1), data, checks, used_truth=False
    )
    assert [share[:2] for share in found.covering] == [(3, 5), (4, 5)]
    assert [share[:2] for share in found.one_candidate] == [(1, 2), (1, 2)]
    assert [figure.model[:2] for figure in found.checked] == [(1, 2), (1, 2)]
    assert [figure.model[:2] for figure in found.sampled] == [(1, 1), (1, 1)]
    assert (found.doubtful_rows, found.never_chosen) == (1, [2])
    # The labels that training gave are no evidence once it has seen the truth.
    told = trust.assess(fit, held_out, np.array([0, 1, 1, 0, 1, 1]), data, checks, used_truth=True)
    assert told.checked.within_sets.model[:2] == (2, 2)


def test_the_random_sample_is_blind_to_doubt(monkeypatch):
    data = Dataset(np.zeros((12, 1)), [[0], *[[0, 1]] * 11], [-1, 0, *[-1] * 10])
    beliefs, drawn = np.linspace([0.5, 0.5], [1, 0], 12), np.zeros(12)
    monkeypatch.setattr(sampling, "_MOST_KINDS", 0)
    for seed in range(1000):
        chosen = sampling.choose(beliefs, data, sampling.Checks.of(data), 3, seed, False)
        left = [row for row in range(2, 12) if row not in chosen.sample]
        assert chosen.doubtful.tolist() == left[:3]
        drawn[chosen.sample] += 1 / 1000
    np.testing.assert_allclose(drawn, [0, 0, *[0.3] * 10], atol=0.05)
    # Where sets may be wrong, a row with one candidate is drawn too.
    assert 0 in sampling.choose(beliefs, data, sampling.Checks.of(data), 11, 0, True).sample


def test_doubt_weighs_confidence_and_the_held_out_opinion():
    distributions = np.array([[1, 0], [1, 0], [0.4, 0.6]])
    held_out = np.array([[0.9, 0.1], [0.2, 0.8], [np.nan, np.nan]])
    np.testing.assert_allclose(sampling.doubts(distributions, held_out), [0.05, 0.4, 0.4])


def test_groups_that_are_right_or_wrong_as_a_whole_count_as_one_row_each():
    groups = np.arange(200) // 10
    assert trust.Share.of(groups < 15, groups, 1.0).interval() == trust.Share(15, 20).interval()
    mixed = np.arange(200) % 2 == 0
    assert trust.Share.of(mixed, groups, 1.0).interval() == trust.Share(100, 200).interval()
