import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import pll_jax
from pll_jax import InputError, PartialLabelClassifier
from tests.problems import blobs

DATA = blobs(150, rate=0.5)


def test_exact_labels_give_the_classifiers_own_model():
    ours = PartialLabelClassifier(LogisticRegression()).fit(DATA.features, DATA.labels)
    own = LogisticRegression().fit(DATA.features, DATA.labels)
    assert_allclose(ours.predict_proba(DATA.features), own.predict_proba(DATA.features), atol=1e-4)


@pytest.mark.parametrize(
    "given", [RandomForestClassifier(20), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_beliefs_from_other_folds_resolve_the_sets_alike_each_time(given):
    first, second = (
        PartialLabelClassifier(given).fit(DATA.features, DATA.candidates) for _ in "ab"
    )
    assert (first.transduction_ == DATA.labels).mean() > 0.9
    assert_array_equal(first.label_distributions_, second.label_distributions_)
    again = pickle.loads(pickle.dumps(first))
    assert_array_equal(again.predict(DATA.features), first.predict(DATA.features))
    assert not hasattr(given, "classes_")


def test_what_cannot_work_says_so(tmp_path):
    with pytest.raises(InputError, match="sample_weight"):
        PartialLabelClassifier(KNeighborsClassifier()).fit(DATA.features, DATA.candidates)
    fitted = PartialLabelClassifier(LogisticRegression()).fit(DATA.features, DATA.candidates)
    with pytest.raises(InputError, match="cannot hold a LogisticRegression safely"):
        fitted.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_host_learners_resume_in_a_study_and_retrain_when_changed(tmp_path):
    def reused(c):
        methods = [LogisticRegression(C=c), pll_jax.method("pl-forest", trees=5)]
        result = pll_jax.compare(DATA, methods, protocol="cv5", out=tmp_path)
        assert np.min([row["accuracy"] for row in result.rows]) > 0.85
        return result.reused_runs

    assert [reused(1.0), reused(1.0), reused(0.5)] == [0, 10, 5]


def test_a_pipeline_may_hold_a_lambda_but_not_pick_columns():
    doubling = make_pipeline(FunctionTransformer(lambda x: 2 * x), LogisticRegression())
    fitted = PartialLabelClassifier(doubling).fit(DATA.features, DATA.candidates)
    assert fitted.score(DATA.features, DATA.labels) > 0.9
    picking = make_pipeline(make_column_transformer(("passthrough", [1])), LogisticRegression())
    with pytest.raises(InputError, match="Put it outside"):
        PartialLabelClassifier(picking).fit(DATA.features, DATA.candidates)
