import jax
import numpy as np
import pytest

from pll_jax.graph import Graph, propagate
from tests.differences import assert_gradients_match_differences


def test_a_sweep_over_mu_matches_the_dense_inverse_of_equation_14():
    rng, rows, k = np.random.default_rng(0), 50, 20
    # A directed ring: far from symmetric, and slow to mix.
    indices = (np.arange(rows)[:, None] + 1 + np.arange(k)) % rows
    weights = rng.dirichlet(0.7 ** np.arange(k), rows)
    sources = rng.dirichlet(np.full(4, 0.3), rows)
    dense = np.zeros((rows, rows))
    np.put_along_axis(dense, indices, weights, axis=1)

    mus = np.array([0, 0.1, 1, 10, 100])
    solved = jax.vmap(lambda mu: propagate(Graph(indices, weights), sources, mu=mu))(mus)
    for mu, labels in zip(mus, solved, strict=True):
        expected = np.linalg.inv(np.eye(rows) - mu / (1 + mu) * dense) @ sources / (1 + mu)
        np.testing.assert_allclose(labels, expected, atol=2e-4)


@pytest.mark.parametrize("mu", [0.3, 20.0])
def test_gradients_match_differences_of_the_dense_solution(mu):
    rng, rows = np.random.default_rng(0), 12
    indices = (np.arange(rows)[:, None] + [1, 2, 5]) % rows
    arguments = rng.dirichlet(np.ones(3), rows), rng.dirichlet(np.ones(5), rows), np.array(mu)
    costs = rng.normal(size=(rows, 5))

    def dense(weights, sources, mu):
        matrix = np.zeros((rows, rows))
        np.put_along_axis(matrix, indices, weights, axis=1)
        return (costs * np.linalg.solve((1 + mu) * np.eye(rows) - mu * matrix, sources)).sum()

    def ours(weights, sources, mu):
        return (costs * propagate(Graph(indices, weights), sources, mu=mu)).sum()

    assert_gradients_match_differences(ours, dense, arguments, rtol=0.01)
