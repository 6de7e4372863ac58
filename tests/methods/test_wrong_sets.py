"""Finding the share of sets that lack the truth."""

import numpy as np
import pytest

import pll_jax
from pll_jax.fitting.confidence import reconsidered
from pll_jax.methods.beliefs import evidence_of, relabelled
from pll_jax.methods.kernel.probe import Probe
from pll_jax.methods.wrong_sets import wrong_share


def sets_with(noise, rows=600):
    labels = np.arange(rows) % 6
    features = np.eye(6)[labels] + np.random.default_rng(0).normal(0, 0.25, (rows, 6))
    data = pll_jax.Dataset(features, labels, labels)
    return pll_jax.corrupt(data, f"binomial:0.2+noise:{noise}")


def test_the_share_of_wrong_sets():
    assert wrong_share(sets_with(0)) == 0
    assert wrong_share(sets_with(0.25)) == pytest.approx(0.25, abs=0.06)
    clean = sets_with(0)
    assert (
        wrong_share(clean.replace(features=np.random.default_rng(0).permutation(clean.features)))
        == 0
    )


def blobs(classes, radius, wrong, copies=1, seed=0):
    """1,000 rows around a circle, in groups of `copies` that share their set."""
    random, units = np.random.default_rng(seed), np.arange(1000) // copies
    labels = random.integers(classes, size=units[-1] + 1)
    angles = 2 * np.pi * labels / classes
    places = radius * np.c_[np.cos(angles), np.sin(angles)] + random.normal(size=(len(labels), 2))
    is_wrong = random.random(len(labels)) < wrong
    named = (labels + is_wrong * random.integers(1, classes, len(labels))) % classes
    sets = np.eye(classes, dtype=bool)[named] | (random.random((len(labels), classes)) < 0.2)
    sets[is_wrong, labels[is_wrong]] = False
    features = places[units] + random.normal(0, 0.001, (1000, 2))
    return pll_jax.Dataset(features, sets[units], groups=units if copies > 1 else None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("classes", [3, 5])
def test_wrong_sets_are_found_where_classes_lie_far_apart_and_not_where_they_overlap(classes, seed):
    assert 0.1 <= wrong_share(blobs(classes, 6, 0.19, seed=seed)) <= 0.26
    assert wrong_share(blobs(classes, 1.2, 0, seed=seed)) == 0


@pytest.mark.parametrize("sizes", [[0.7, 0.3], [0.5, *[0.1] * 5]])
def test_uneven_classes_with_useless_features_are_not_taken_for_wrong_sets(sizes):
    random = np.random.default_rng(0)
    labels = random.choice(len(sizes), 1000, p=sizes)
    assert wrong_share(pll_jax.Dataset(random.normal(size=(1000, 3)), labels)) == 0


def test_rows_of_one_group_do_not_vouch_for_each_other():
    data = blobs(4, 8, 0.25, copies=5, seed=1)
    assert wrong_share(data) > 0.12
    assert wrong_share(data.replace(groups=None)) == 0  # Trees then learn each wrong set by heart.


def test_leaving_a_unit_out_equals_a_regression_on_the_others():
    random, units = np.random.default_rng(0), np.arange(30) // 3
    rows, targets = random.normal(size=(30, 2)).astype(np.float32), random.normal(size=(30, 2))
    distances = ((rows[:, None] - rows) ** 2).sum(axis=2)
    probe = Probe(rows, 0.5, 0.2)
    kernel = np.exp(-probe._rate * distances)
    expected = kernel[:3, 3:] @ np.linalg.solve(kernel[3:, 3:] + 0.2 * np.eye(27), targets[3:])
    assert np.allclose(probe.without_own_unit(units)(targets)[:3], expected, atol=1e-3)


def test_auto_allows_for_wrong_sets_unless_noise_is_0():
    data = sets_with(0.25)

    def accuracy(**settings):
        clf = pll_jax.PartialLabelClassifier("auto", {"budget": 3, **settings})
        return (clf.fit(data.features, data.candidates).transduction_ == data.labels).mean()

    assert accuracy(noise=0) <= data.candidates[np.arange(600), data.labels].mean() < 0.8
    assert accuracy() > 0.9


@pytest.mark.filterwarnings("ignore:.*Never seen alone")
def test_trees_that_learnt_a_wrong_set_do_not_get_the_last_word_on_it():
    data = sets_with(0.15)
    fit = pll_jax.fit(
        data.without_labels(), pll_jax.method("pl-forest", noise=0.15), every_row=True
    )
    is_wrong = ~data.candidates[np.arange(len(data)), data.labels]
    assert (fit.label_distributions.argmax(axis=1) == data.labels)[is_wrong].mean() > 0.6


def test_a_timid_model_that_is_never_wrong_overrules_the_wrong_sets():
    truth, is_wrong = np.arange(500) % 4, np.arange(500) % 5 == 0
    evidence = evidence_of(np.eye(4, dtype=bool)[(truth + is_wrong) % 4], 0.2)
    # For ten of the wrong sets, it is just too unsure.
    sure = np.where(np.arange(500) % 50 == 0, 0.78, 0.9)[:, None]
    unseen = np.where(np.eye(4)[truth], sure, (1 - sure) / 3)
    own = relabelled(unseen, evidence)
    assert (own.argmax(axis=1) == truth).mean() == 0.98
    unseen[1] = np.nan
    beliefs = reconsidered(own, unseen, evidence)
    assert (beliefs.argmax(axis=1) == truth).all()
    assert (beliefs[1] == own[1]).all()


@pytest.mark.parametrize("noise", [0, 0.25])
def test_a_study_says_whether_auto_found_wrong_sets(noise):
    data, auto = blobs(3, 6, noise).subset(slice(300)), pll_jax.method("auto", budget=1)
    (row,) = pll_jax.compare(data, [auto], protocol="cv5").rows
    assert row["wrong_sets"] == bool(noise)
