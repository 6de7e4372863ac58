import numpy as np
import pytest

import pll_jax
from benchmarks.scipy_pp_pll import normalised, weight_matrix
from tests.methods.neighbours.by_hand import K, call, fit, nearest, problem, residuals, unit

FEATURES, CANDIDATES, QUERIES, _ = problem()


def numpy_labels(alpha):
    rows = unit(FEATURES)
    graph = weight_matrix(rows, rows, nearest(rows, rows, leave_out=True)[0])
    labels = start = normalised(CANDIDATES)
    for _ in range(100):
        labels = normalised((alpha * (graph @ labels) + (1 - alpha) * start) * CANDIDATES)
    return normalised(labels * start.sum(axis=0) / labels.sum(axis=0))


@pytest.mark.parametrize("alpha", [0.5, 0.95])
def test_labels_and_predictions_match_numpy(alpha):
    method = pll_jax.method("ipal", k=K, alpha=alpha)
    fitted, expected = fit(method, FEATURES, CANDIDATES), numpy_labels(alpha)
    np.testing.assert_allclose(fitted.labels, expected, atol=1e-3)
    assert fitted.settled

    misses = residuals(QUERIES, FEATURES, expected.argmax(axis=1), convex=False)
    probabilities = np.exp(call(method, "predict_from", fitted.params, QUERIES))
    np.testing.assert_array_equal(probabilities.argmax(axis=1), misses.argmin(axis=1))
    np.testing.assert_allclose(probabilities, normalised((1 - misses**2).clip(0)), atol=1e-4)
