"""A figure about unseen rows must come from models that saw nothing of them."""

import functools

import numpy as np
import pytest
from scipy import sparse, stats

import pll_jax
from pll_jax import Dataset
from pll_jax.data.duplicates import count_repeats, independent_units
from pll_jax.engine.driver import Driver
from pll_jax.fitting.out_of_fold import OutOfFold, behind_in_credit, unflattering_weights
from pll_jax.fitting.pipeline import fit_settings
from pll_jax.fitting.selection import Selection

ROWS = 400
SHORT = {"epochs": 15, "batch_size": 64, "warm_up": 5, "trees": 20}


def noise(copies=1, seed=0):
    """Coarse sets that have nothing to do with the features. Half of the rows are exact."""
    random, count = np.random.default_rng(seed), ROWS // copies
    labels = random.permutation(np.arange(count) % 4)
    is_coarse = np.arange(count)[:, None] % 2 == 0
    mask = np.where(is_coarse, labels[:, None] // 2 == np.arange(4) // 2, np.eye(4)[labels])
    arrays = (random.normal(size=(count, 12)), mask, labels)
    return Dataset(*(np.repeat(each, copies, axis=0) for each in arrays))


def assert_at_chance(fit, copies=1):
    """A leak shows as far more hits than the one-in-a-thousand bound of guessing."""
    chances = {0.25: ("single_accuracy", "checked_accuracy"), 0.375: ["covering_rate"]}
    for chance, keys in (chances | {0.5: ["checked_within_sets"]}).items():
        for hits, rows, *_ in (fit.figures[key].model for key in keys):
            assert rows >= ROWS / 2
            assert hits / copies <= stats.binom.ppf(0.999, rows // copies, chance)


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
@pytest.mark.parametrize("name", pll_jax.method_names())
@pytest.mark.slow
def test_no_figure_is_above_chance_on_shuffled_labels_even_with_repeated_rows(name):
    method = pll_jax.method(name)
    method = method.with_settings(**{k: v for k, v in SHORT.items() if k in method.settings})
    assert_at_chance(fit_settings([method], noise(copies=2), Selection(), Driver()), copies=2)


@pytest.mark.parametrize("name", ["auto", "loo-kernel"])
@pytest.mark.parametrize("use_truth", [False, True])
def test_nor_does_the_choice_among_settings_flatter_a_figure(name, use_truth):
    grid = {"kernel": "rbf"} if name == "loo-kernel" else None
    assert_at_chance(pll_jax.fit(noise(), name, grid=grid, use_truth=use_truth))


def test_a_rows_own_set_has_no_say_in_the_weights_that_predict_it():
    probabilities = np.random.default_rng(0).dirichlet([1, 1], (3, 10))
    fold, sets = OutOfFold(np.arange(3), np.arange(10), probabilities), np.eye(2)[np.arange(10) % 2]
    changed = np.r_[1 - sets[:1], sets[1:]]
    judges = (functools.partial(behind_in_credit, each, None, None) for each in (sets, changed))
    before, after = (unflattering_weights(fold, judge, 5, None) for judge in judges)
    np.testing.assert_array_equal(before[:, 0], after[:, 0])
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_repeats_and_groups_make_one_unit(form):
    x = np.array([[1, 0], [0, 1], [1, -0.0], [np.nan, 2], [np.nan, 2], [2, 2]])
    data = Dataset(form(x), [0, 1] * 3, allow_missing=True)
    assert count_repeats(data) == 2

    def parts(units):
        return sorted(np.flatnonzero(units == each).tolist() for each in np.unique(units))

    assert parts(independent_units(data)) == [[0, 2], [1], [3, 4], [5]]
    grouped = Dataset(form(x), [0, 1] * 3, groups=list("abcdeb"), allow_missing=True)
    assert parts(independent_units(grouped)) == [[0, 2], [1, 5], [3, 4]]
