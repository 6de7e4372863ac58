import jax
import numpy as np

from pll_jax.graph import Graph, propagate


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
