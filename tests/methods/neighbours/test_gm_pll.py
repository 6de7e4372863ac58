import numpy as np
import pytest

import pll_jax
from tests.methods.neighbours.by_hand import K, call, fit, problem, residuals, unit

FEATURES, CANDIDATES, QUERIES, _ = problem()


def matching_on_the_whole_affinity_matrix(beta, alpha):
    """One node per (row, candidate), with the rows of K rescaled in every round."""
    row, label = np.nonzero(CANDIDATES)
    affinity = (unit(FEATURES) @ unit(FEATURES).T)[np.ix_(row, row)] * (label[:, None] == label)
    affinity[affinity < beta] = 0
    affinity *= 1 + alpha * np.log2((affinity > 0).sum(axis=1, keepdims=True))
    p = 1 / CANDIDATES.sum(axis=1)[row]
    prior = np.bincount(label, p)
    for _ in range(100):
        new = affinity @ p
        new *= (prior / np.bincount(label, p))[label]
        new /= np.bincount(row, new)[row]
        affinity *= np.divide(new, p, out=np.zeros_like(p), where=p > 0)[:, None]
        p, change = new, np.linalg.norm(new - p)
        if change < 1e-4:
            break
    labels = np.zeros(CANDIDATES.shape)
    labels[row, label] = p
    return labels


@pytest.mark.parametrize(("beta", "alpha"), [(0.3, 0.1), (0.7, 1.0)])
def test_labels_and_predictions_match_numpy(beta, alpha):
    method = pll_jax.method("gm-pll", k=K, beta=beta, alpha=alpha)
    fitted = fit(method, FEATURES, CANDIDATES)
    expected = matching_on_the_whole_affinity_matrix(beta, alpha)
    np.testing.assert_allclose(fitted.labels, expected, atol=1e-3)

    misses = residuals(QUERIES, FEATURES, expected.argmax(axis=1), convex=True)
    log_p = call(method, "predict_from", fitted.params, QUERIES)
    np.testing.assert_array_equal(log_p.argmax(axis=1), misses.argmin(axis=1))


def test_the_footprint_counts_the_square_matrix():
    assert pll_jax.method("gm-pll").footprint(100_000, 32, 20).shared >= 4 * 100_000**2


def test_whoever_picks_it_is_told_that_it_is_a_reconstruction():
    with pytest.warns(pll_jax.PLLWarning, match="gm-pll is a reconstruction"):
        pll_jax.method("gm-pll")
