import numpy as np

import pll_jax
from tests.methods.neighbours.by_hand import K, call, fit, nearest, problem

FEATURES, CANDIDATES, QUERIES, _ = problem()
METHOD = pll_jax.method("pl-knn", k=K)


def shares(indices, distances, allowed=True):
    weights = 1 - distances / distances.sum(axis=1, keepdims=True)
    votes = np.einsum("nk,nkq->nq", weights, CANDIDATES[indices]) * allowed
    return votes / votes.sum(axis=1, keepdims=True)


def test_votes_match_numpy():
    fitted = fit(METHOD, FEATURES, CANDIDATES)
    others = nearest(FEATURES, FEATURES, leave_out=True)
    np.testing.assert_allclose(fitted.labels, shares(*others, CANDIDATES), atol=1e-5)
    log_p = call(METHOD, "predict_from", fitted.params, QUERIES)
    np.testing.assert_allclose(np.exp(log_p), shares(*nearest(QUERIES, FEATURES)), atol=1e-5)


def test_a_lone_neighbour_votes_and_neighbours_at_distance_zero_vote_equally():
    sets = np.array([[1, 1, 0, 0], [0, 1, 1, 0]], bool)
    log_p = call(METHOD, "predict_from", fit(METHOD, FEATURES[:1], sets[:1]).params, QUERIES)
    np.testing.assert_allclose(np.exp(log_p[0]), [0.5, 0.5, 0, 0], atol=1e-5)
    log_p = call(METHOD, "predict_from", fit(METHOD, QUERIES[[0, 0]], sets).params, QUERIES)
    np.testing.assert_allclose(np.exp(log_p[0]), [0.25, 0.5, 0.25, 0], atol=1e-5)
