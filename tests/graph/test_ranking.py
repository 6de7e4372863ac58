import jax
import numpy as np
import pytest

from pll_jax.graph.ranking import largest, padded_length


@pytest.mark.parametrize("length", [2, 96, 97, 1600])
def test_the_largest_are_those_of_a_stable_sort(length):
    padded = padded_length(length, 3)
    assert max(length, 3) <= padded < 1.2 * length + 3
    rng = np.random.default_rng(0)
    scores = rng.integers(1 + length // 2, size=(padded, 40)).astype(np.float32)  # Many ties.
    scores[:, 0], scores[1:, 1], scores[:, 2] = -np.inf, -np.inf, np.nan
    expected = np.argsort(-scores, axis=0, kind="stable")[:3]
    np.testing.assert_array_equal(jax.jit(largest, static_argnums=1)(scores, 3), expected)
