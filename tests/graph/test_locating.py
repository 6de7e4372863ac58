import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from pll_jax.graph import locating

K = 3


def test_rows_in_several_parts_get_scipys_neighbours_and_weights(monkeypatch):
    monkeypatch.setattr(locating, "_CPU_PART", 16)
    monkeypatch.setattr(locating, "_ACCELERATOR_PART", 16)
    points = np.random.default_rng(0).random((61, 6), np.float32)
    features, queries, valid = points[:40], points[40:], np.arange(40) < 37
    training = locating.training_graph(features, valid, K)
    held_out = locating.located(queries, features, valid, K).graph
    assert not training.weights[37:].any()

    distances = cdist(points, features[:37])
    np.fill_diagonal(distances, np.inf)
    indices, weights = (np.vstack(each) for each in zip(training, held_out, strict=True))
    for row in (*range(37), *range(40, 61)):
        np.testing.assert_array_equal(indices[row], distances[row].argsort()[:K])
        expected = nnls(features[indices[row]].T, points[row])[0]
        np.testing.assert_allclose(weights[row], expected / expected.sum(), atol=1e-4)
