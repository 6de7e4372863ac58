import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pll_jax
from pll_jax import InputError, PartialLabelClassifier, PLLBCClassifier, PPPLLClassifier
from tests.cli.tables import CLASSES, TRUTH, column, features, table

X = features()
LISTS = [cell.split(" or ") for cell in column(table(), "species")]
MASK = np.array([[name in row for name in CLASSES] for row in LISTS])
NAMES = np.array(CLASSES)[TRUTH]
FOLDS = KFold(3, shuffle=True, random_state=0)


def knn(**options):
    return PartialLabelClassifier("pl-knn", {"k": 5}, **options)


@pytest.mark.parametrize(
    "y",
    [
        MASK,
        MASK.astype(float),
        MASK.astype(int).tolist(),
        sparse.csr_matrix(MASK),
        sparse.coo_array(MASK),
        pd.DataFrame(MASK[:, ::-1], columns=CLASSES[::-1]),
        LISTS,
        [set(row) for row in LISTS],
        pd.Series(LISTS, index=range(45, 0, -1)),
    ],
)
def test_every_form_of_y_gives_the_same_model(y):
    classifier = knn(classes=CLASSES).fit(X, y)
    np.testing.assert_array_equal(classifier.predict_proba(X), knn().fit(X, MASK).predict_proba(X))
    assert classifier.transduction_.tolist() == classifier.predict(X, y).tolist() == list(NAMES)
    assert not classifier.label_distributions_[~MASK].any()
    assert classifier.score(X, y) == 1


@pytest.mark.parametrize(
    "names",
    [
        (10, 20, -5),
        ("a", 2, 2.5),
        ((0, 1), (0, 2), (1, 2)),
        (b"x", b"y", b"z"),
        tuple(datetime.date(2000, 1, day) for day in (1, 2, 3)),
    ],
)
def test_class_names_of_any_kind_come_back(names):
    y = [[names[column] for column in np.flatnonzero(row)] for row in MASK]
    classifier = knn().fit(X, y)
    assert classifier.predict(X).tolist() == [names[label] for label in TRUTH]
    assert classifier.score(X, y) == 1


def test_frames_give_names_to_features_and_classes():
    frame = pd.DataFrame(X, columns=list("abc"))
    classifier = knn().fit(frame, pd.DataFrame(MASK, columns=CLASSES))
    assert classifier.feature_names_in_.tolist() == list("abc")
    assert classifier.predict(frame).tolist() == list(NAMES)
    with pytest.raises(ValueError, match="feature names should match"):
        classifier.predict(frame[list("cba")])


def test_scores_have_their_worked_values():
    classifier = knn().fit(X, LISTS)
    y = [["cat", "wolf"], ["wolf"], ["cat", "fox"], ["cat"]]  # A fold may lack a rare class.
    assert classifier.score(X[:4], y) == pll_jax.covering_scorer(classifier, X[:4], y) == 0.5
    assert classifier.score(X[:4], y, sample_weight=[3, 1, 0, 0]) == 0.75
    p = classifier.predict_proba(X[:4])
    expected = np.log(np.array([p[0, 0], 0, p[2, :2].sum(), p[3, 0]]) + 1e-3).mean()
    assert pll_jax.likelihood_scorer(classifier, X[:4], y) == pytest.approx(expected)
    assert knn().fit(X, MASK).predict(X[1:3], [[0, 1], [0, 1]])[0] == 1  # Lists, not a mask.


@pytest.mark.parametrize("scoring", [None, pll_jax.covering_scorer, pll_jax.likelihood_scorer])
def test_a_search_over_a_pipeline_finds_the_setting_that_learns(scoring):
    pipeline = make_pipeline(StandardScaler(), PLLBCClassifier(epochs=20))
    grid = {"pllbcclassifier__learning_rate": [1e-9, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=FOLDS, scoring=scoring).fit(X, MASK)
    assert search.best_index_ == 1
    assert search.score(X, MASK) > -0.1
    assert search.predict(X).tolist() == list(TRUTH)


@pytest.mark.parametrize("y", [LISTS, MASK, NAMES])
def test_cross_val_score(y):
    assert cross_val_score(knn(), X, y, cv=FOLDS).tolist() == [1, 1, 1]


@pytest.mark.parametrize("method", ["pll-bc", pll_jax.method("pll-bc")])
def test_pickles_and_clones_predict_alike(method):
    classifier = PartialLabelClassifier(method, {"epochs": 20}).fit(X, LISTS)
    expected = PLLBCClassifier(epochs=20).fit(X, LISTS).predict_proba(X)
    for other in (pickle.loads(pickle.dumps(classifier)), clone(classifier).fit(X, LISTS)):
        np.testing.assert_array_equal(other.predict_proba(X), expected)
    reseeded = classifier.set_params(random_state=1).fit(X, LISTS)
    assert not np.array_equal(reseeded.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("kind", "name"), [(PLLBCClassifier, "pll-bc"), (PPPLLClassifier, "pp-pll")]
)
def test_parameters_are_the_methods_settings_and_defaults(kind, name):
    assert kind().get_params() == pll_jax.method(name).settings | {
        "classes": None,
        "random_state": 0,
    }


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: PLLBCClassifier(epochs=0).fit(X, MASK), "epochs must be"),
        (lambda: PartialLabelClassifier("pl-kn").fit(X, MASK), "Did you mean 'pl-knn'"),
        (lambda: knn().fit(X, [[], *LISTS[1:]]), "Row 0 has no candidate"),
        (lambda: knn().fit(X, [None] * len(X)), "There is no class"),
        (lambda: knn().fit(X, MASK, groups=[1, 2]), "the groups have 2"),
        (lambda: knn(classes=["cat", "fox"]).fit(X, LISTS), "'lynx', which is not among"),
        (lambda: knn().fit(X, LISTS).predict(X[:1], [["wolf"]]), "'wolf', which is not among"),
        (lambda: knn().fit(X, LISTS).predict(X, MASK[:3]), "one row per example"),
        (lambda: knn().fit(X, LISTS).score(X, np.ones((45, 4))), "4 columns for 3 classes"),
    ],
)
def test_mistakes_are_named(action, words):
    with pytest.raises(InputError, match=words):
        action()
