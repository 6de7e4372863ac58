import jax
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pll_jax import Dataset, InputError
from pll_jax.data import (
    ambiguity_degree,
    error_bounds,
    indices_from_mask,
    lists_from_mask,
    mask_from_indices,
    mask_from_lists,
)

X = np.arange(6.0).reshape(3, 2)
MASK = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize(
    "candidates",
    [
        MASK,
        MASK.tolist(),
        MASK.astype(float),
        scipy.sparse.csr_array(MASK),
        [["cat"], ["lynx", "cat"], ["fox"]],
        ["cat", {"cat", "lynx"}, ("fox",)],
        [[0], [0, 2], [1]],
    ],
)
def test_every_form_of_candidates_gives_the_same_mask(candidates):
    data = Dataset(X, candidates)
    assert_array_equal(data.candidates, MASK)
    assert data.candidates.dtype == bool
    assert not data.has_labels


def test_labels_are_names_or_columns_and_may_be_unknown():
    names = ("cat", "fox", "lynx")
    assert Dataset(X, MASK, ["cat", None, "fox"], classes=names).labels.tolist() == [0, -1, 1]
    assert Dataset(X, MASK, np.array([0, 2, -1]), classes=names).labels.tolist() == [0, 2, -1]
    assert Dataset(X, [[1], [1, 3], [2]], [1, 3, 2]).labels.tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.where(X == 3, np.nan, X), MASK), "Row 1, feature 1 .* is NaN"),
        ((np.where(X == 4, np.inf, X), MASK), "Row 2, feature 0 .* is inf"),
        ((X * 1e300, MASK), "Row 0, feature 1 .* is 1e"),
        ((X, MASK * [1, 0, 1]), "Row 2 has no candidate"),
        ((X, [[0], [], [1]]), "Row 1 has no candidate"),
        ((X, MASK[:2]), "3 rows but the candidates have 2"),
        ((X, MASK, [0, 1]), "3 rows but the labels have 2"),
        ((X, MASK, [0, 3, 1]), "label of row 1 is 3"),
        ((X, MASK - [0, 1, 0]), "Row 0 of the candidate mask holds -1"),
        ((X, [[0, -1], [0, 2], [1, -1]]), "Row 0 of the candidate mask holds -1"),
        ((X, [[0.5, 0.5], [0, 1], [1, 0]]), "Row 0 of the candidate mask holds 0.5"),
        ((X, ["cat", None, "cat"]), "one class"),
        ((X[:, 0], MASK), r"shape \(3,\)"),
        (([["a", "b"]] * 3, MASK), "real numbers"),
        ((X, ["fox"] * 3), "one class, 'fox'"),
        ((X[:0], MASK[:0]), "no rows"),
    ],
)
def test_bad_input_names_the_place(arguments, message):
    with pytest.raises(InputError, match=message):
        Dataset(*arguments)


def test_a_dataset_passes_through_jit():
    total = jax.jit(lambda data: (data.features.sum(axis=1) * data.candidates[:, 0]).sum())
    assert total(Dataset(X, MASK)) == 1 + 5


def test_index_arrays_are_padded_with_minus_one():
    indices = indices_from_mask(MASK)
    assert indices.tolist() == [[0, -1], [0, 2], [1, -1]]
    assert_array_equal(mask_from_indices(indices, 3), MASK)
    assert jax.jit(indices_from_mask, static_argnums=1)(MASK, 4)[1].tolist() == [0, 2, -1, -1]
    with pytest.raises(InputError, match="a set has 2"):
        indices_from_mask(MASK, 1)


def test_the_converters_read_minus_one_as_no_candidate():
    assert indices_from_mask(2 * MASK - 1).tolist() == [[0, -1], [0, 2], [1, -1]]
    assert lists_from_mask(2 * MASK - 1) == [[0], [0, 2], [1]]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sets(st.text(max_size=2), min_size=1), min_size=1))
def test_lists_survive_a_round_trip(sets):
    classes = sorted(set().union(*sets))
    assert lists_from_mask(*mask_from_lists(sets, classes)) == [sorted(each) for each in sets]


def test_ambiguity_degree_and_its_bound():
    sets = [[0, 1], [0, 1], [0, 1, 2], [0], [1, 2], [1], [2], [0, 1, 2]]
    data = Dataset(np.zeros((8, 1)), sets, [0, 0, 0, 0, 1, 1, 2, -1])
    assert ambiguity_degree(data) == 0.75  # Three of class 0's four rows also have label 1.
    assert error_bounds(0.1, 0.75) == pytest.approx((0.1, 0.4))
    assert error_bounds(0.1, 1) == (0.1, 1)
    with pytest.raises(InputError, match="needs true labels"):
        ambiguity_degree(Dataset(X, MASK))
