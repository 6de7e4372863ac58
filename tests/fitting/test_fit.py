"""`pll_jax.fit`, the command and the estimator are one pipeline."""

import dataclasses
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import pll_jax
from pll_jax import InputError
from pll_jax.fitting.entries import entries
from tests.cli.tables import run
from tests.problems import blobs

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def arrays_of(path):
    with np.load(path) as file:
        return {name: file[name].tolist() for name in file}


@pytest.mark.parametrize(
    ("file", "method", "reading", "training"),
    [
        ("leaves.csv", "auto", {}, {"seed": 3}),
        ("leaves.csv", "loo-linear", {}, {"verified": "reviewed.csv"}),
        ("specimens.csv", "loo-linear", {"votes": "votes.csv"}, {}),
        ("coarse.csv", "pl-forest", {"taxonomy": "shapes.csv"}, {}),
    ],
)
def test_python_and_the_command_give_the_same(capsys, file, method, reading, training):
    flags = [file, f"--method={method}", *(f"--{k}={v}" for k, v in (reading | training).items())]
    fit = pll_jax.fit(pll_jax.load_data(file, **reading), method, **training)
    fit.save("ours")
    printed = run(capsys, "fit", *flags, "--json", "-o", "theirs").out
    assert json.loads(printed) == json.loads(json.dumps(fit.to_dict()))
    assert arrays_of("ours") == arrays_of("theirs")

    assert repr(fit) in run(capsys, "disambiguate", *flags, "-o", "out.csv").err
    written = pd.read_csv("out.csv", dtype=str, keep_default_na=False).astype({"confidence": float})
    assert written.to_dict() == fit.resolved_labels().to_dict()


def test_the_estimator_gives_the_same_model_and_its_fit_but_pickles_no_rows():
    data, auto = blobs(spread=2.0), pll_jax.method("auto", budget=3)
    fit = pll_jax.fit(data.without_labels(), auto)
    estimator = pll_jax.PartialLabelClassifier(auto).fit(data.features, data.candidates)
    assert_array_equal(estimator.predict_proba(data.features), fit.predict_proba(data))
    assert estimator.fit_.to_dict() == fit.to_dict()
    assert not hasattr(pickle.loads(pickle.dumps(estimator)), "fit_")


def test_a_subset_keeps_its_ids_and_columns_through_a_review():
    data = pll_jax.load_data("leaves.csv").subset(slice(100, 20, -1))
    fit = pll_jax.fit(data, "loo-linear")
    assert fit.resolved_labels().leaf_id.tolist() == [f"{i:03}" for i in range(101, 21, -1)]
    new = pd.read_csv("new_leaves.csv")
    assert_allclose(fit.predict_proba(new.iloc[:, ::-1]), fit.predict_proba("new_leaves.csv"))
    assert {*fit.predict(new)} <= {*data.classes}

    fit.review("sheet.csv", 10)
    sheet = pd.read_csv("sheet.csv", dtype=str)
    labels = fit.resolved_labels().set_index("leaf_id").label
    sheet.assign(verified=sheet.leaf_id.map(labels)).to_csv("done.csv", index=False)
    again = pll_jax.fit(data, "loo-linear", verified="done.csv").to_dict()
    assert (again["sample_within_sets"]["value"], again["sample_accuracy"]["rows"]) == (1, 10)


def test_in_a_notebook_a_voters_name_stays_text():
    items, labels = pd.DataFrame({"id": range(40), "x": np.arange(40.0)}), ["a", "b"] * 20
    votes = pd.DataFrame({"id": [*range(40)] * 2, "voter": ["<b>"] * 40 + ["<i>"] * 40})
    fit = pll_jax.fit(pll_jax.load_data(items, votes=votes.assign(label=labels * 2)), "loo-linear")
    assert "&lt;i&gt;" in fit._repr_html_()
    assert "<i>" not in fit._repr_html_()


def test_a_dataset_is_immutable():
    data = blobs()
    with pytest.raises(dataclasses.FrozenInstanceError):
        data.name = "other"
    assert (data.replace(name="other").name, data.name) == ("other", "blobs")
    with pytest.raises(InputError, match="Did you mean 'name'"):
        data.replace(nam="other")


def test_listed_settings_stand_alone_and_reach_the_methods_that_have_them():
    grid = [
        {"learning_rate": 0.1, "weight_decay": 0.01},
        {"learning_rate": [1, 2], "weight_decay": 0},
    ]
    cc, knn = entries(["cc", "pl-knn"], grid)
    assert [(x.learning_rate, x.weight_decay) for x in cc.settings] == [(0.1, 0.01), (1, 0), (2, 0)]
    assert knn.settings == entries(["pl-knn"], None)[0].settings


def test_random_draws_follow_their_distribution_and_the_seed():
    grid = {"ridge": stats.loguniform(0.01, 1), "rounds": [1, 2]}

    def ridges(seed):
        return [each.ridge for each in entries(["loo-linear"], grid, None, 300, seed)[0].settings]

    assert ridges(0) == ridges(0) != ridges(1)
    assert stats.kstest(np.log10(ridges(0)), stats.uniform(-2, 2).cdf).pvalue > 0.01
    with pytest.raises(InputError, match="draws=20"):
        entries(["loo-linear"], grid)


def test_train_takes_joint_settings():
    grid = [
        {"learning_rate": 0.1, "weight_decay": 0.01},
        {"learning_rate": 0.01, "weight_decay": 0},
    ]
    runs = pll_jax.train(pll_jax.method("cc", epochs=2), blobs(), grid=grid)
    assert (runs.settings, runs.finite.shape) == (grid, (2, 1))


def test_several_rules_rank_the_same_runs(monkeypatch):
    from pll_jax.engine import driver

    rules, trained, train = ["covering", "macro_f1", "accuracy"], [], driver.hosted_outcome
    monkeypatch.setattr(driver, "hosted_outcome", lambda *x: trained.append(x[0]) or train(*x))

    def rows(select):
        options = {"grid": {"ridge": [0.01, 30]}, "protocol": "cv5", "validation": 0.3}
        return pll_jax.compare(blobs(spread=3.0), "loo-linear", select=select, **options).rows

    together = rows(rules)
    assert sum(len(run.split.path) == 2 for run in trained) == 2 * 5
    for row, rule in zip(together, rules, strict=True):
        (alone,) = rows(rule)
        assert [row[key] for key in ("select", "chosen", "scores")] == [
            alone[key] for key in ("select", "chosen", "scores")
        ]
