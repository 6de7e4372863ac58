"""Sets that may lack the truth, and weights in place of a mask."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import pll_jax
from pll_jax import losses
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.beliefs import posterior
from pll_jax.methods.kernel.ridge import gaussian_ridge
from tests.methods.gradient.test_gradient import DATA, KEY, RECIPE, PlainLinear
from tests.methods.test_beliefs import BALANCED

SETS = DATA.candidates
SIZES = SETS.sum(axis=1, keepdims=True)
OUTSIDE = np.minimum(1, 0.3 * SIZES / (0.7 * np.maximum(4 - SIZES, 1)))
WEIGHTS = (SETS * np.where(SETS.cumsum(axis=1) == 1, 1, 0.4)).astype(np.float32)


def normalised(table):
    return table / table.sum(axis=1, keepdims=True)


@jax.default_matmul_precision("highest")
def trained(method, data, epochs):
    first = last = method.init(KEY, **data._asdict())
    for _ in range(epochs):
        last, _ = method.step(KEY, last, **data._asdict())
    return PlainLinear(first.learnt.params["classifier"]), last


def test_the_posterior_survives_extreme_logits_and_padding():
    logits = np.array([[900, 0, 1], [900, 0, 1], [1, 2, 3]], np.float32)
    evidence = np.array([[0, 1, 0.5], [0.1, 1, 1], [0, 0, 0]], np.float32)
    expected = [[0, *softmax([0, 1 + np.log(0.5)])], [1, 0, 0], [0, 0, 0]]
    assert_allclose(jax.jit(posterior)(logits, evidence), expected, atol=1e-6)


def test_proden_relabels_by_weights_and_from_the_third_epoch_by_noise_too():
    method = pll_jax.method("proden", noise=0.3, **RECIPE)
    data = TrainingSet(jnp.asarray(DATA.features), jnp.asarray(SETS), evidence=jnp.asarray(WEIGHTS))
    (plain, last), beliefs = trained(method, data, 4), normalised(SETS)
    for epoch in range(4):
        evidence = np.maximum(WEIGHTS, OUTSIDE * (epoch >= 2))
        following = normalised(softmax(plain.logits, axis=1) * evidence)
        plain.step(epoch, lambda z, _, w: -w @ np.log(softmax(z)), beliefs)
        beliefs = following
    plain.assert_equals(last.learnt.params["classifier"])
    resolved = normalised(softmax(plain.logits, axis=1) * evidence)
    assert_allclose(method.disambiguate(last, *data[:2], evidence=WEIGHTS), resolved, atol=1e-3)


def test_robust_pll_bc_descends_the_likelihood_of_a_set_that_may_be_wrong():
    def loss(z, inside, outside):  # At this temperature, each side is pooled by its mean.
        f1 = 1 if inside.all() else 1 / (1 + np.exp(z[~inside].mean() - z[inside].mean()))
        return -np.log(f1 + outside[0] * (1 - f1))

    method = pll_jax.method("pll-bc", noise=0.3, temperature=1e6, **RECIPE)
    plain, last = trained(method, TrainingSet(jnp.asarray(DATA.features), jnp.asarray(SETS)), 4)
    for epoch in range(4):
        plain.step(epoch, loss, OUTSIDE * (epoch >= 2))
    plain.assert_equals(last.learnt.params["classifier"])


def test_held_out_outputs_are_those_of_a_fit_without_the_row():
    x, valid, targets = jnp.asarray(DATA.features), np.arange(12) < 11, normalised(SETS)
    whole = gaussian_ridge(x, valid, 0.5, 0.05)
    distances = ((DATA.features[:11, None] - DATA.features[:11]) ** 2).sum(axis=2)
    kernel = np.exp(-0.5 * distances / np.sqrt(distances).mean(where=distances > 0) ** 2)
    system = np.block([[kernel[1:, 1:] + 0.05 * np.eye(10), np.ones((10, 1))], [np.ones(10), 0]])
    solved = np.linalg.solve(system, np.vstack([targets[1:11], np.zeros(4)]))
    found = jax.jit(type(whole).held_out_outputs)(whole, targets)
    assert_allclose(found[0], np.append(kernel[0, 1:], 1) @ solved, atol=1e-3)


COMPILED = [name for name in BALANCED if hasattr(pll_jax.method(name), "disambiguate")]


@pytest.mark.parametrize("name", [*COMPILED, "pll-bc", "cavl", "dirk"])
def test_noise_is_traced(name):
    plain, noisy = (pll_jax.method(name, noise=noise) for noise in (0, 0.3))
    assert jax.tree.structure(plain) == jax.tree.structure(noisy)


@pytest.mark.parametrize("name", ["ipal", "sure", "pl-aggd"])
def test_weights_tell_apart_what_equal_sets_cannot(name):
    weights = np.where(np.eye(4)[DATA.labels], 1, 0.3).astype(np.float32)
    data = TrainingSet(*map(jnp.asarray, (DATA.features, weights > 0)), evidence=weights)
    method = pll_jax.method(name)
    state, _ = method.step(KEY, method.init(KEY, **data._asdict()), **data._asdict())
    resolved = method.disambiguate(state, *data[:2], evidence=weights).argmax(axis=1)
    assert (resolved == DATA.labels).all()


def test_a_users_loss_keeps_a_noise_of_its_own():
    def loss(logits, candidates, noise=2.0):
        return noise * losses.cc(logits, candidates)

    method = pll_jax.LossMethod(loss).with_settings(noise=3.0)
    assert method.loss_params == {"noise": 3.0}
    assert "noise" not in method.portable().settings
