import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax.data import generators
from tests.problems import blobs

KEY, ROWS, CLASSES = jax.random.key(0), 40_000, 4
LABELS = np.arange(ROWS) % CLASSES
TRUTH = np.eye(CLASSES, dtype=bool)[LABELS]


def draw(generator, *options):
    mask = np.asarray(jax.jit(lambda key: generator(key, LABELS, *options))(KEY))
    assert mask[TRUTH].all()
    return mask


def relative(mask):
    """Each row's wrong labels, counted on from its true one."""
    return np.take_along_axis(mask, (LABELS[:, None] + np.arange(1, CLASSES)) % CLASSES, axis=1)


def pattern_shares(mask):
    patterns = itertools.product([False, True], repeat=CLASSES - 1)
    return {p: (relative(mask) == p).all(axis=1).mean() for p in patterns}


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_binomial_forces_one_label_and_redraws_full_sets(rate):
    chance = {size: rate**size * (1 - rate) ** (3 - size) / (1 - rate**3) for size in range(3)}
    expected = {0: 0, 1: chance[1] + chance[0] / 3, 2: chance[2], 3: 0}
    for pattern, share in pattern_shares(draw(generators.binomial, CLASSES, rate)).items():
        assert share == pytest.approx(expected[sum(pattern)], rel=0.08)


@pytest.mark.parametrize(("rate", "size"), [(0.0, 2), (1.0, 3)])
def test_binomial_at_the_ends_of_its_range(rate, size):
    assert (draw(generators.binomial, CLASSES, rate).sum(axis=1) == size).all()


def test_pair_adds_only_the_next_class():
    shares = relative(draw(generators.pair, CLASSES, 0.2)).mean(axis=0)
    assert_allclose(shares, [0.2, 0, 0], rtol=0.04)


def test_uniform_gives_every_set_but_the_full_one_the_same_chance():
    for pattern, share in pattern_shares(draw(generators.uniform, CLASSES)).items():
        assert share == pytest.approx(0 if all(pattern) else 1 / 7, rel=0.05)


def test_controlled_is_exact_in_rows_and_sizes():
    mask = draw(generators.controlled, CLASSES, 0.29, 2)
    assert np.bincount(mask.sum(axis=1)).tolist() == [0, 28_400, 0, 11_600]
    assert_allclose(relative(mask).mean(axis=0), 0.29 * 2 / 3, rtol=0.04)
    sizes = draw(generators.controlled, CLASSES, 0.6).sum(axis=1)
    assert_allclose(np.bincount(sizes)[1:] / ROWS, [0.4, 0.2, 0.2, 0.2], rtol=0.04)


def test_instance_follows_the_probabilities():
    probabilities = np.stack([np.roll([0.6, 0.3, 0.08, 0.02], y) for y in range(CLASSES)])[LABELS]
    shares = relative(draw(generators.instance, probabilities, 0.4)).mean(axis=0)
    assert_allclose(shares, [1, 0.32, 0.08], rtol=0.06)  # 0.4 * p / 0.1, clipped.


@pytest.mark.parametrize(
    "flip", ["binomial:0.5", "pair:0.5", "uniform", "controlled:p=0.7,r=2", "instance:0.4"]
)
def test_corrupt_is_seeded_and_keeps_the_truth(flip):
    clean = blobs(rate=0)
    first, again, other = (pll_jax.corrupt(clean, flip, seed=seed) for seed in (0, 0, 1))
    assert_array_equal(first.candidates, again.candidates)
    assert (first.candidates != other.candidates).any()
    assert first.candidates[np.arange(90), clean.labels].all()
    assert clean.mean_candidates == 1 < first.mean_candidates


@pytest.mark.parametrize(
    ("flip", "message"),
    [
        ("binomal:0.5", "Did you mean 'binomial'"),
        ("binomial", "Write it as binomial:0.5"),
        ("binomial:1.5", "from 0 to 1"),
        ("uniform:0.5", "Write it as uniform"),
        ("controlled:r=2", "controlled:p=0.7,r=2"),
        ("controlled:p=0.5,r=4", "needs 5 classes"),
    ],
)
def test_bad_flips_are_refused(flip, message):
    with pytest.raises(pll_jax.InputError, match=message):
        pll_jax.corrupt(blobs(rate=0), flip)


def test_partial_data_is_not_flipped_again():
    with pytest.raises(pll_jax.InputError, match="already has partial labels"):
        pll_jax.corrupt(blobs(), "pair:0.2")
