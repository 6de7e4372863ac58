"""The trees, copied into plain arrays, against the libraries that grew them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax

import pll_jax
from pll_jax import PartialLabelClassifier
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import uniform_on
from pll_jax.methods.host import Context
from pll_jax.methods.trees import boost, forest
from pll_jax.methods.trees.tree_inputs import tree_inputs
from tests.losses import reference
from tests.problems import blobs

DATA = blobs(300, spread=2.0)
X = np.where(np.random.default_rng(0).random((300, 5)) < 0.15, np.nan, DATA.features)
ROWS = TrainingSet(X[:200], DATA.candidates[:200], np.ones(200), None)
INPUTS = tree_inputs(ROWS, 2, projections=0)[0]


@pytest.mark.parametrize("leaves", [2, 8, 64])
def test_boosted_trees_predict_as_lightgbm_does_gaps_included(leaves):
    method = pll_jax.method("pl-boost", leaves=leaves)
    booster = boost._Booster(method, ROWS, Context())
    for _ in range(12):
        booster.grow()
    params = {"inputs": INPUTS, **booster.arrays()}
    expected = softmax(booster._trees.predict(X[200:], raw_score=True) + params["prior"], axis=1)
    assert_allclose(np.exp(method.predict_from(params, X[200:])), expected, atol=1e-5)


def test_boosting_descends_the_likelihood_of_the_sets():
    booster = boost._Booster(pll_jax.method("pl-boost"), ROWS, Context())
    outputs = np.random.default_rng(0).normal(size=ROWS.candidates.shape)
    booster._take_outputs(outputs, None)
    gradients, _ = booster._derivatives(ROWS.weights)
    for z, inside, found in zip(
        outputs[:9] + booster._prior, ROWS.candidates, gradients, strict=False
    ):
        expected = reference.gradient(lambda x, s=inside: -np.log(softmax(x)[s].sum()), z)
        assert_allclose(found, expected, atol=1e-4)


def test_the_forest_predicts_as_scikit_learns_trees_do_gaps_included():
    beliefs = uniform_on(ROWS.candidates)
    grown = forest._Forest(9, 3, ROWS, beliefs, np.random.default_rng(0), Context())
    params = {"inputs": INPUTS, **grown.arrays(beliefs)}
    expected = np.mean([tree.predict(X[200:])[..., 0] for tree in grown._trees], axis=0)
    assert_allclose(
        np.exp(pll_jax.method("pl-forest").predict_from(params, X[200:])), expected, atol=1e-3
    )


@pytest.mark.parametrize("name", ["pl-boost", "pl-forest"])
def test_trees_learn_from_where_the_gaps_are(name):
    labels = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[labels == 1, 0] = np.nan
    assert PartialLabelClassifier(name).fit(x[:100], labels[:100]).score(x[100:], labels[100:]) == 1


@pytest.mark.parametrize("name", ["pl-boost", "pl-forest"])
def test_many_sparse_columns_of_noise_do_not_mislead_the_trees(name):
    data = blobs(600)
    noise = sparse.random_array((600, 2000), density=0.005, rng=0)
    x = sparse.hstack([sparse.csr_array(data.features), noise], format="csr")
    classifier = PartialLabelClassifier(name).fit(x[:300], data.candidates[:300])
    assert classifier.score(x[300:], data.labels[300:]) > 0.9
    assert_allclose(classifier.predict_proba(x[300:]), classifier.predict_proba(x[300:].toarray()))
