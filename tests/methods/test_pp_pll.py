import dataclasses
import subprocess
import sys

import jax
import numpy as np
import pytest

import pll_jax
from benchmarks import scipy_pp_pll
from tests.differences import assert_gradients_match_differences
from tests.methods.neighbours.by_hand import K, call, fit, padded, problem

FEATURES, CANDIDATES, QUERIES, QUERY_CANDIDATES = problem()
KEY = jax.random.key(0)


def pp_pll(**settings):
    return pll_jax.method("pp-pll", **{"k": K, "mu": 1.0, "ridge": 0.005} | settings)


@pytest.mark.parametrize(("mu", "ridge"), [(1.0, 0.005), (5.0, 1.0), (0.0, 1.0)])
def test_training_and_both_predictions_match_scipy(mu, ridge):
    method = pp_pll(mu=mu, ridge=ridge)
    fitted = fit(method, FEATURES, CANDIDATES)
    expected = scipy_pp_pll.fit(FEATURES, CANDIDATES, k=K, mu=mu, ridge=ridge)
    alone, within = scipy_pp_pll.predict(expected, QUERIES, QUERY_CANDIDATES)

    np.testing.assert_allclose(fitted.changes[:4], expected.changes[:4], rtol=0.03)
    np.testing.assert_allclose(fitted.labels, expected.labels, atol=0.01)
    log_p = call(method, "predict_from", fitted.params, QUERIES)
    np.testing.assert_allclose(np.exp(log_p), alone, atol=0.01)
    _, log_p = call(method, "predict_both", fitted.params, QUERIES, QUERY_CANDIDATES)
    np.testing.assert_allclose(np.exp(log_p), within, atol=0.01)
    assert np.isneginf(log_p[~QUERY_CANDIDATES]).all()


def test_gradients_through_the_rounds_match_differences_of_scipys_rounds():
    data, wanted = padded(FEATURES, CANDIDATES), QUERY_CANDIDATES

    def scipys(mu, ridge):
        exact = {"lbfgs_steps": 500, "settled": 0, "rounds": 6}
        model = scipy_pp_pll.fit(FEATURES, CANDIDATES, k=K, mu=mu, ridge=ridge, **exact)
        alone, _ = scipy_pp_pll.predict(model, QUERIES, wanted)
        return np.log((alone * wanted).sum(axis=1)).sum() + (model.labels**2).sum()

    def ours(mu, ridge):
        method = pp_pll(mu=mu, ridge=ridge)
        first = method.init(KEY, *data[:2])
        state, _ = jax.lax.scan(lambda s, _: method.step(KEY, s, *data[:2]), first, length=6)
        likelihood = jax.nn.logsumexp(method.predict(state, QUERIES), axis=1, where=wanted).sum()
        return likelihood + (method.disambiguate(state, *data[:2]) ** 2).sum()

    assert_gradients_match_differences(ours, scipys, np.array([1.0, 2.0]), step=0.05, rtol=0.03)


def test_it_stops_at_the_first_round_that_has_settled():
    fitted = fit(pp_pll(), FEATURES, CANDIDATES)
    assert fitted.settled
    assert fitted.changes[-1] <= 1e-6 * len(FEATURES) < min(fitted.changes[:-1])


def test_the_last_round_forgives_a_small_change_but_not_a_large_one():
    method, data = pp_pll(), padded(FEATURES, CANDIDATES)
    graph = method.prepare(KEY, data)
    state, verdicts = method.init(KEY, *data[:2], prepared=graph), set()
    while not method.settled(state):
        before_last = dataclasses.replace(state, steps=np.int32(method.steps - 1))
        if_last, _ = method.step(KEY, before_last, *data[:2])
        state, metrics = method.step(KEY, state, *data[:2])
        assert method.settled(if_last) == (metrics["change"] <= 1e-4 * len(FEATURES))
        verdicts.add((bool(method.settled(if_last)), bool(method.settled(state))))
    assert verdicts == {(False, False), (True, False), (True, True)}


def test_a_vmap_over_mu_and_ridge_on_one_graph_matches_lone_runs():
    methods, data = [pp_pll(), pp_pll(mu=5.0, ridge=1.0)], padded(FEATURES, CANDIDATES)
    graph = methods[0].prepare(KEY, data)
    states = [method.init(KEY, *data[:2], prepared=graph) for method in methods]
    stacked = jax.tree.map(lambda *x: np.stack(x), *zip(methods, states, strict=True))
    together, _ = jax.jit(jax.vmap(lambda m, state: m.step(KEY, state, *data[:2])))(*stacked)
    for method, state, beliefs in zip(methods, states, together.learnt.beliefs, strict=True):
        alone, _ = method.step(KEY, state, *data[:2])
        np.testing.assert_allclose(beliefs, alone.learnt.beliefs, atol=2e-3)


def test_a_rows_answer_does_not_depend_on_the_other_rows():
    method = pp_pll()
    params = fit(method, FEATURES, CANDIDATES).params
    strangers = np.r_[QUERIES[:1], np.full_like(QUERIES[1:], 1e9)]
    first, second = (call(method, "predict_from", params, rows) for rows in (QUERIES, strangers))
    np.testing.assert_array_equal(first[0], second[0])
    np.testing.assert_allclose(np.exp(second).sum(axis=1), 1, rtol=1e-5)


def test_jaxopt_is_imported_late_and_quietly():
    script = (
        "import sys, pll_jax.methods.pp_pll; assert 'jaxopt' not in sys.modules; "
        "import warnings; warnings.simplefilter('always'); "
        "from pll_jax.graph import solvers; solvers._jaxopt()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "maintained" not in result.stderr


def test_rows_that_were_located_beforehand_get_the_same_answers():
    method = pp_pll()
    params = fit(method, FEATURES, CANDIDATES).params
    located = method.prepare_held_out(padded(FEATURES, CANDIDATES), QUERIES)
    first, second = (call(method, "predict_from", params, rows) for rows in (QUERIES, located))
    np.testing.assert_allclose(np.exp(first), np.exp(second), atol=1e-5)
