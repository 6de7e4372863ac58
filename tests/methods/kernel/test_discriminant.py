"""The discriminant that reads a kernel's outputs."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pll_jax
from pll_jax.data.votes import Votes
from pll_jax.methods.kernel.discriminant import discriminant
from pll_jax.methods.kernel.loo_kernel import LooKernel
from tests.methods.kernel.reference import QUERIES, SETS, X, fit


def test_it_is_scikit_learns_with_rows_repeated_by_their_weights():
    random = np.random.default_rng(0)
    labels, weights = random.choice(3, 3000, p=[0.6, 0.3, 0.1]), random.integers(3, size=3000)
    outputs = np.eye(3)[labels] + random.normal(size=(3000, 3)).cumsum(axis=1)
    slopes, offsets = discriminant(*(np.float32(x) for x in (outputs, np.eye(3)[labels], weights)))
    theirs = LinearDiscriminantAnalysis().fit(outputs.repeat(weights, 0), labels.repeat(weights))
    ours = softmax(outputs @ slopes + offsets, axis=1)
    assert_allclose(ours, theirs.predict_proba(outputs), atol=0.02)


def test_padded_and_compiled_it_gives_the_hosts_probabilities():
    method = LooKernel(readout="discriminant", rounds=2, scaling="none")
    on_host = pll_jax.train(method.for_one_core(len(X)), pll_jax.Dataset(X, SETS))
    assert_allclose(fit(method)[-1], np.squeeze(on_host.predict_proba(QUERIES)), atol=2e-3)


def test_features_that_never_vary_give_the_classes_sizes():
    labels = (np.arange(100) >= 80).astype(int)
    model = pll_jax.PartialLabelClassifier("loo-kernel", {"readout": "discriminant"})
    assert_allclose(model.fit(np.ones((100, 2)), labels).predict_proba([[1, 1]]), [[0.8, 0.2]], 0.1)


def test_a_class_that_is_named_too_seldom_is_predicted_more_often_than_by_the_outputs():
    random, truth = np.random.default_rng(0), np.arange(2400) % 8
    rows = np.eye(8, 200)[truth] + random.normal(0, 0.2, (2400, 200))
    said = np.where((truth == 1) & (random.random(2400) < 0.6), 0, truth)

    def recall(readout):
        model = pll_jax.PartialLabelClassifier("loo-kernel", {"readout": readout, "gamma": 2.0})
        return (model.fit(rows[:400], said[:400]).predict(rows[400:])[truth[400:] == 1] == 1).mean()

    assert recall("discriminant") > recall("outputs") + 0.05


def test_auto_races_both_readouts_of_each_kernel_only_with_votes():
    def readouts(data):
        entrants = pll_jax.method("auto").entrants(data)
        return [each.readout for each, _ in entrants if each.name == "loo-kernel"]

    data = pll_jax.Dataset(X, SETS)
    voted = readouts(data.replace(votes=Votes.of_counts(2.0 * SETS)))
    assert voted.count("discriminant") == voted.count("outputs") > 0
    assert set(readouts(data)) == {"outputs"}
