"""A study takes the researcher's metrics, splits, flips and rules."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.metrics import balanced_accuracy_score, log_loss

import pll_jax
from pll_jax import Dataset, InputError, compare
from pll_jax.cli import main
from pll_jax.data import generators
from pll_jax.io import loading
from tests.problems import blobs

DATA, EXACT = blobs(spread=2.5), blobs(rate=0, spread=2.5)
KNN = pll_jax.method("pl-knn", k=5, scaling="none")
CC = pll_jax.method("cc", epochs=10, scaling="standard", weight_decay=1e-3)
THIRDS = model_selection.KFold(3)


def test_a_new_metric_trains_nothing_once_probabilities_are_kept(tmp_path):
    study = functools.partial(compare, DATA, KNN, protocol=THIRDS, out=tmp_path)
    study()
    assert study(keep_probabilities=True).reused_runs == 0
    result = study(metrics=["balanced_accuracy", "nll", balanced_accuracy_score])
    (row,) = result.rows
    assert (result.reused_runs, study().reused_runs) == (3, 3)
    assert row["balanced_accuracy"] == pytest.approx(row["balanced_accuracy_score"])
    assert f"{row['nll']:.4g}" in str(result)

    kept = [np.load(file) for file in tmp_path.glob("probabilities/*.npz")]
    right = [(each["probabilities"].argmax(1) == DATA.labels[each["rows"]]).mean() for each in kept]
    assert np.mean(right) == pytest.approx(row["accuracy"])


def test_a_report_shows_the_metrics_the_choices_and_bands(tmp_path):
    options = {"metrics": "macro_f1", "grid": {"learning_rate": [1e-9, 0.1]}, "curves": True}
    (row,) = compare(DATA, CC, protocol=THIRDS, out=tmp_path, **options).rows
    assert row["history_std"]["accuracy"][-1] == pytest.approx(row["accuracy_std"], abs=1e-4)
    pll_jax.report(tmp_path)
    page = (tmp_path / "report.md").read_text("utf-8").replace("\\", "")
    assert f"{100 * row['macro_f1']:.2f}" in page
    assert "learning_rate=0.1 | 3 of 3" in page
    assert "macro_f1_std" in (tmp_path / "results.csv").read_text()


def test_a_splitter_gives_its_own_splits():
    fold = np.where(np.arange(90) < 20, 0, -1)
    (row,) = compare(DATA, KNN, protocol=model_selection.PredefinedSplit(fold)).rows
    model = pll_jax.train(KNN, DATA.subset(fold < 0))
    predicted = model.predict_proba(DATA.features[:20])[0, 0].argmax(axis=1)
    assert row["accuracy"] == pytest.approx((predicted == DATA.labels[:20]).mean())


def test_an_unseeded_splitter_is_seeded_and_groups_stay_whole():
    shuffled = model_selection.StratifiedKFold(3, shuffle=True)
    first, second = (compare(EXACT, KNN, protocol=shuffled, dry_run=True).rows for _ in "12")
    assert first == second
    grouped = Dataset(DATA.features, DATA.candidates, groups=np.arange(90) % 7)
    assert compare(grouped, KNN, protocol=model_selection.GroupKFold(3), dry_run=True).rows
    with pytest.raises(InputError, match="GroupKFold"), pytest.warns(UserWarning, match="groups"):
        compare(grouped, KNN, protocol=THIRDS)


def test_a_function_selects_and_sees_no_label_unless_it_asks():
    def worst(predicted, candidates):
        return -candidates[np.arange(len(predicted)), predicted].mean()

    options = {"protocol": THIRDS, "grid": {"learning_rate": [0.1, 1e-9]}}
    unlabelled = DATA.without_labels()
    (row,) = compare(unlabelled, CC, select=worst, **options).rows
    assert (row["select"], row["chosen"]) == ("worst", [{"learning_rate": 1e-9}] * 3)
    assert compare(DATA, CC, select="nll", **options).rows[0]["chosen"][0]["learning_rate"] == 0.1
    with pytest.raises(InputError, match="Selection by nll needs true labels"):
        compare(unlabelled, CC, select="nll", **options)


def test_a_validation_set_decides_and_is_not_trained_on():
    options = {"protocol": THIRDS, "grid": {"learning_rate": [0.1, 1e-9]}}
    data = blobs(rate=0, spread=0.5)
    misleading = Dataset(data.features[:24], np.roll(data.candidates[:24], 1, axis=1))
    (row,) = compare(data, CC, validation=misleading, **options).rows
    (alone,) = compare(data, CC.with_settings(learning_rate=1e-9), protocol=THIRDS).rows
    assert row["chosen"] == [{"learning_rate": 1e-9}] * 3
    assert row["scores"]["accuracy"] == alone["scores"]["accuracy"]


def test_the_epoch_is_chosen_by_the_validation_sets_alone():
    misleading = Dataset(EXACT.features[:24], np.roll(EXACT.candidates[:24], 1, axis=1))
    data = Dataset(
        DATA.features, DATA.candidates, test=Dataset(EXACT.features, labels=EXACT.labels)
    )
    slow = CC.with_settings(learning_rate=0.01)
    study = functools.partial(compare, data, slow, curves=True, choose_epoch=True)
    (early,), (late,) = (study(validation=rows).rows for rows in (misleading, EXACT))
    assert (early["chosen"], late["chosen"]) == ([{"stop_after": 1}], [{"stop_after": 10}])
    assert early["accuracy"] == pytest.approx(late["history"]["accuracy"][0], abs=1e-5)


def test_a_function_flips_as_the_named_generator_does():
    pair = functools.partial(generators.pair, rate=0.4)
    own, named = compare(EXACT, KNN, protocol=THIRDS, flip=[pair, "pair:0.4"], seeds=2).rows
    assert (own["flip"], own["scores"]) == ("pair(rate=0.4)", named["scores"])

    def by_sign(key, labels, classes, features):
        return np.eye(classes, dtype=bool)[labels] | (features[:, :classes] > 0)

    flipped = pll_jax.corrupt(EXACT, by_sign)
    assert flipped.candidates[EXACT.features[:, :4] > 0].all()
    with pytest.raises(InputError, match="Return a mask of shape"):
        pll_jax.corrupt(EXACT, lambda key, labels, classes: labels)


def test_a_test_split_needs_no_candidates_nor_every_class():
    test = Dataset([[0.0], [1.0]], labels=["lynx", None])
    data = Dataset([[0.0], [1.0]], [["cat"], ["cat", "lynx"]], test=test)
    assert (data.test.labels.tolist(), data.test.candidates.all()) == ([1, -1], True)
    with pytest.raises(InputError, match="'fox', which is no class"):
        Dataset(data.features, [["cat"], ["lynx"]], test=Dataset([[0.0]], labels=["fox"]))


def test_the_command_takes_all_of_it_from_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("rows.npz", X=EXACT.features, y=EXACT.labels)
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def rows(probabilities): return len(probabilities)\n"
        "def first(key, labels, classes): return np.eye(classes)[labels] + np.eye(classes)[0] > 0\n"
    )
    flags = (
        "--metrics own.py:rows,ece --flip own.py:first --select own.py:rows --validation rows.npz"
    )
    assert main(f"compare rows.npz --methods pl-knn --protocol cv5 --json {flags}".split()) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert (row["rows"], row["flip"], row["metrics"]) == (18, "first", ["rows", "ece"])


def test_validation_rows_without_sets_cannot_rank_by_them():
    bare = Dataset(EXACT.features, labels=EXACT.labels)
    with pytest.raises(InputError, match="select"):
        compare(DATA, KNN, grid={"k": [3, 9]}, validation=bare)


def test_a_validation_file_is_matched_by_column_and_class_names(tmp_path):
    names = np.array(["a", "b", "c", "d"])[EXACT.labels]
    table = pd.DataFrame(EXACT.features, columns=[*"pqrst"]).assign(label=names)
    table.to_csv(tmp_path / "train.csv", index=False)
    table[names != "a"].iloc[:, ::-1].to_csv(tmp_path / "other.csv", index=False)
    rows = loading.read_like(tmp_path / "other.csv", loading.read(tmp_path / "train.csv"))
    np.testing.assert_allclose(rows.features, EXACT.features[names != "a"], rtol=1e-6)
    np.testing.assert_array_equal(rows.labels, EXACT.labels[names != "a"])
    np.testing.assert_array_equal(rows.candidates, EXACT.candidates[names != "a"])
    table[names != "a"].to_csv(tmp_path / "same.csv", index=False)
    same, other = (
        compare(tmp_path / "train.csv", KNN, grid={"k": [1, 40]}, validation=tmp_path / name).rows
        for name in ("same.csv", "other.csv")
    )
    assert same[0]["evaluations"] == other[0]["evaluations"]


@pytest.mark.filterwarnings("ignore:The y_prob")
def test_a_metric_cannot_change_what_the_next_one_gets():
    def vandal(probabilities):
        probabilities[:] = 0.25
        return 0.0

    (row,) = compare(DATA, CC, protocol=THIRDS, metrics=[vandal, "nll", log_loss]).rows
    assert row["nll"] == pytest.approx(row["log_loss"], rel=1e-3)
    assert row["nll"] < 1.3


@pytest.mark.parametrize(
    ("options", "words"),
    [({"protocol": model_selection.KFold}, "instance"), ({"flip": lambda labels: 0}, "must take")],
)
def test_a_splitter_or_flip_of_the_wrong_form_is_named(options, words):
    with pytest.raises(InputError, match=words):
        compare(EXACT, KNN, **options)
