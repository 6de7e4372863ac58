import numpy as np
import pytest

from pll_jax._numerics.ranking import ascending_order, largest, padded_length


@pytest.mark.parametrize(
    ("length", "count"), [(2, 3), (96, 3), (97, 3), (1600, 3), (40, 30), (1000, 30)]
)
def test_the_largest_are_those_of_a_stable_sort(length, count, compiled):
    padded = padded_length(length, count)
    assert max(length, count) <= padded < 1.2 * length + count
    rng = np.random.default_rng(0)
    scores = rng.integers(1 + length // 2, size=(padded, 40)).astype(np.float32)  # Many ties.
    scores[:, 0], scores[1:, 1], scores[:, 2] = -np.inf, -np.inf, np.nan
    expected = np.argsort(-scores, axis=0, kind="stable")[:count]
    np.testing.assert_array_equal(compiled(largest, count)(scores), expected)


@pytest.mark.parametrize("length", [1, 2**16, 2**16 + 1])
def test_the_ascending_order_is_that_of_a_stable_sort(length, compiled):
    halves = np.random.default_rng(0).choice([0, 1, 7, 2**15, 2**16 - 1], size=(2, length))
    keys = (halves[0] * 2**16 + halves[1]).astype(np.uint32)  # Ties in either half, and in both.
    np.testing.assert_array_equal(compiled(ascending_order)(keys), keys.argsort(kind="stable"))


def test_only_a_cpu_ranks_groups_first(compiled, backend):
    program = compiled(largest, 3).trace(np.zeros((padded_length(1600, 3), 40))).jaxpr
    assert ("reduce_max" in str(program)) == (backend == "cpu")
