"""Data as it is: frames with categories, gaps and dates, and arrays with gaps."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import pll_jax
from pll_jax import InputError, PartialLabelClassifier, PLLWarning
from tests.cli.tables import CLASSES, ROWS, TRUTH, column, features, parse, run

pytestmark = pytest.mark.filterwarnings("error::pll_jax.PLLWarning")

NAMES = np.array(CLASSES)[TRUTH]
COLUMNS = {
    "site_id": [("02134", "10001")[row % 2] for row in range(ROWS)],
    "label": [None, *features()[1:, 0].tolist()],
    "soil": [("clay", "sand", None)[row // 15] for row in range(ROWS)],
    "seen": [
        dt.datetime(2024, 1 + 4 * y, 1 + row % 4, 6 * y) for row, y in enumerate(TRUTH.tolist())
    ],
    "wet": [row % 5 == 0 for row in range(ROWS)],
}
PANDAS = pd.DataFrame(COLUMNS, index=range(ROWS, 0, -1)).astype({"site_id": "category"})
POLARS = pl.DataFrame(COLUMNS, schema_overrides={"site_id": pl.Categorical})


def knn():
    return PartialLabelClassifier("pl-knn", {"k": 5})


@pytest.mark.parametrize("frame", [PANDAS, POLARS])
def test_a_frame_gives_the_model_of_its_features_encoded_by_hand(frame):
    seen = PANDAS.seen.dt
    by_hand = np.c_[
        np.eye(2)[np.arange(ROWS) % 2],
        PANDAS.label,
        np.eye(3)[(np.arange(ROWS) // 15 + 1) % 3],
        (PANDAS.seen - dt.datetime(1970, 1, 1)) / dt.timedelta(days=1),
        seen.month,
        seen.day_of_week,
        seen.hour,
        np.eye(2)[PANDAS.wet * 1],
    ]
    classifier = knn().fit(frame, NAMES)
    expected = knn().fit(by_hand, NAMES).predict_proba(by_hand)
    for rows in (PANDAS, POLARS, PANDAS[[*COLUMNS][::-1]]):
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(classifier)).predict_proba(rows), expected
        )
    assert (classifier.feature_names_in_.tolist(), classifier.n_features_in_) == ([*COLUMNS], 5)


@pytest.mark.parametrize("frame", [PANDAS, POLARS])
def test_cross_validation_of_a_pipeline(frame):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[["label", "seen"]]), knn())
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(pipeline, frame, NAMES, cv=folds, error_score="raise").mean() > 0.9


@pytest.mark.parametrize("names", [[*COLUMNS], ["label", "wet"]])
def test_the_command_predicts_with_a_saved_model(tmp_path, capsys, names):
    classifier = knn().fit(PANDAS[names], NAMES)
    classifier.save(model := tmp_path / "m")
    PANDAS.astype({"site_id": int}).to_csv(path := tmp_path / "new.csv", sep=";", decimal=",")
    expected = classifier.predict(PANDAS[names]).tolist()
    assert (
        column(parse(run(capsys, "predict", model, path).out, delimiter=";"), "label") == expected
    )
    loaded = pll_jax.load_model(model)
    assert loaded.predict(POLARS).tolist() == expected
    assert (loaded.feature_names_in_.tolist(), loaded.n_features_in_) == (names, len(names))


def test_a_refusal_names_a_cure_that_an_estimator_has():
    frame = PANDAS.assign(note=[f"a. --id {row}" for row in range(ROWS)])
    with pytest.raises(InputError, match=r"'a\. --id 0'.*notes or names\. Drop that from X"):
        knn().fit(frame, NAMES)
    assert knn().fit(frame.astype({"note": "category"}), NAMES).n_features_in_ == 6
    with pytest.raises(InputError, match="needs the column 'soil'"):
        knn().fit(PANDAS, NAMES).predict(PANDAS.drop(columns="soil"))


@pytest.mark.parametrize("answer", [TRUTH, NAMES])
def test_a_column_with_the_answer_is_pointed_out(answer):
    with pytest.warns(PLLWarning, match="'answer'.*Drop that from X"):
        knn().fit(pd.DataFrame({"x": features()[:, 0], "answer": answer}), NAMES)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_gaps_and_large_offsets_in_arrays(form):
    X = features() + 1e9
    X[0, 1] = np.nan
    classifier = PartialLabelClassifier("pl-knn", {"k": 5, "scaling": "standard"})
    assert classifier.fit(form(X), NAMES).score(form(X), NAMES) == 1


def test_weights_decide_between_identical_rows():
    X, y = np.tile(features(), (2, 1)), np.r_[TRUTH, (TRUTH + 1) % 3]
    for weights, expected in (([9, 1], TRUTH), ([1, 9], (TRUTH + 1) % 3)):
        classifier = pll_jax.PLLBCClassifier(epochs=40)
        classifier.fit(X, y, sample_weight=np.repeat(weights, ROWS))
        np.testing.assert_array_equal(classifier.predict(features()), expected)


def test_an_array_of_a_frames_numbered_categories_predicts_as_the_frame():
    frame = pd.DataFrame({"size": features()[:, 0], "plot": pd.Categorical(np.arange(ROWS) % 4)})
    fitted = PartialLabelClassifier("pl-knn").fit(frame, NAMES)
    np.testing.assert_array_equal(
        fitted.predict_proba(frame.to_numpy(float)), fitted.predict_proba(frame)
    )
