import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax.methods.beliefs import balanced
from tests.methods.test_contract import quick
from tests.problems import blobs

# With 1 added, the classes have sizes 4, 2 and 1. The last row is padding.
BELIEFS = np.array([[1, 0, 0], [1, 0, 0], [0.8, 0.2, 0], [0.2, 0.8, 0], [0, 0, 0]], np.float32)
NEVER_ALONE = np.array([[1, 1, 1]] * 4 + [[0, 0, 0]], bool)  # Each class's share is the mean, 7/3.


@pytest.mark.parametrize("function", [balanced, jax.jit(balanced)])
def test_beliefs_are_divided_by_class_size_and_renormalised(function):
    expected = [[1, 0, 0], [1, 0, 0], [2 / 3, 1 / 3, 0], [1 / 9, 8 / 9, 0], [0, 0, 0]]
    assert_allclose(function(BELIEFS, 1.0, NEVER_ALONE), expected, atol=1e-6)
    assert function(BELIEFS, 0.5, NEVER_ALONE)[2, 1] == pytest.approx(0.2 / (0.2 + 0.8 / 2**0.5))
    assert_array_equal(function(BELIEFS, 0.0, NEVER_ALONE), BELIEFS)
    assert_array_equal(function(BELIEFS, 0.0, NEVER_ALONE, None, BELIEFS), BELIEFS)


def test_a_class_aims_at_its_share_too_and_rows_of_its_own_weaken_its_balance():
    # The shares are 4 and 2, and the mean size is 7/3. Class 0 is alone twice: its power is 10/12.
    first, second = 0.8 * ((4 * 7 / 3) ** 0.5 / 4) ** (10 / 12), 0.2 * (2 * 7 / 3) ** 0.5 / 2
    assert balanced(BELIEFS, 1.0, BELIEFS > 0)[2, 1] == pytest.approx(second / (first + second))


@pytest.mark.parametrize("function", [balanced, jax.jit(balanced)])
@pytest.mark.parametrize(("misses", "power"), [(0, 0), (1, 0.25), (2, 0.5), (4, 1), (5, 1)])
def test_a_large_class_is_held_back_as_far_as_it_is_predicted_against_sets(function, misses, power):
    # Class 0 wins 40 rows, of which `misses` exclude it. Three rows of padding do not count.
    sets = np.array([[1, 1, 0]] * 40 + [[0, 1, 1]] * 5 + [[0, 0, 0]] * 3, bool)
    beliefs = np.array([[0.9, 0.1, 0]] * 40 + [[0, 0.5, 0.5]] * 5 + [[0, 0, 0]] * 3, np.float32)
    winners = np.array([1] * misses + [0] * 40 + [1] * (5 - misses) + [0] * 3)
    # The sizes are 37, 7.5 and 3.5, with a mean of 16; the first two shares are 21 and 23.5.
    first, second = 0.9 * ((21 * 16) ** 0.5 / 37) ** power, 0.1 * ((23.5 * 16) ** 0.5 / 7.5) ** 0.5
    found = function(beliefs, 0.5, sets, None, np.eye(3)[winners])
    assert found[0, 0] == pytest.approx(first / (first + second), rel=1e-5)


def test_a_row_of_weight_two_counts_as_two_rows_and_numpy_stays_numpy():
    outputs, weights = BELIEFS[[3, 0, 0, 0, 0]], np.array([2, 1, 2, 1, 0], np.float32)
    weighted = balanced(BELIEFS, 0.5, BELIEFS > 0, weights, outputs)
    assert type(weighted) is np.ndarray and weighted.dtype == np.float32
    rows = [0, 1, 2, 3, 4, 0, 2]
    repeated = balanced(BELIEFS[rows], 0.5, BELIEFS[rows] > 0, None, outputs[rows])
    assert_allclose(weighted, repeated[:5], atol=1e-6)


def test_balance_does_not_break_up_classes_that_are_truly_large():
    """Some digits are thirty times as common as others, and hardly a row has one candidate."""
    digits, random = pll_jax.load_data("digits"), np.random.default_rng(1)
    kept = (0.03 ** (random.permutation(10) / 9))[digits.labels] > random.random(len(digits))
    data = pll_jax.corrupt(digits.subset(kept), "instance:0.4", seed=1)

    def accuracy(balance):
        method = pll_jax.method("loo-kernel", scaling="rank", balance=balance)
        fitted = pll_jax.PartialLabelClassifier(method.for_one_core(len(data)))
        labels = fitted.fit(data.features, data.candidates).label_distributions_.argmax(axis=1)
        return np.mean(labels == data.labels)

    assert accuracy(0.5) > accuracy(0.0) - 0.06


BALANCED = [name for name in pll_jax.method_names() if "balance" in pll_jax.method(name).settings]


def test_every_method_that_keeps_beliefs_has_the_setting():
    assert {"proden", "lws", "pop", "idgp", "pp-pll", "ipal", "sure", "pl-cl"} < {*BALANCED}


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
@pytest.mark.parametrize("name", BALANCED)
def test_balance_and_noise_move_the_beliefs(name):
    """One test, so that both share a method's compiled programs."""
    check_that_balance_gives_a_class_that_is_never_alone_more_of_its_rows(name)
    if hasattr(pll_jax.method(name), "disambiguate"):
        check_that_with_noise_a_wrong_set_loses_belief_to_the_truth(name)


def check_that_with_noise_a_wrong_set_loses_belief_to_the_truth(name):
    data, wrong = blobs(48, spread=0.5), np.arange(0, 48, 7)
    sets = np.eye(4, dtype=bool)[data.labels]
    sets[wrong] = np.roll(sets[wrong], 1, axis=1)
    fitted = pll_jax.PartialLabelClassifier(quick(name, noise=0.3)).fit(data.features, sets)
    beliefs = fitted.label_distributions_
    assert_allclose(beliefs.sum(axis=1), 1, atol=1e-4)
    truth = np.eye(4, dtype=bool)[data.labels]
    assert beliefs[truth & ~sets].mean() > 2 * beliefs[~truth & ~sets].mean()


def check_that_balance_gives_a_class_that_is_never_alone_more_of_its_rows(name):
    data = blobs(48, spread=3.0)
    sets = np.eye(4, dtype=bool)[data.labels % 3]
    sets[np.flatnonzero(sets[:, 0])[::2], 3] = True  # Class 0 would swallow it.

    def share(balance):
        method = quick(name, balance=balance)
        fitted = pll_jax.PartialLabelClassifier(method).fit(data.features, sets)
        return fitted.label_distributions_[:, 3].sum()

    assert share(1.0) > share(0.0)
