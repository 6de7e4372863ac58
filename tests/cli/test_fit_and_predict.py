import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pll_jax
from pll_jax.fitting import pipeline
from tests.cli.tables import (
    CLASSES,
    KNN,
    TRUTH,
    column,
    features,
    figure,
    parse,
    run,
    table,
    without,
    write,
)

NAMES = [CLASSES[label] for label in TRUTH]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", table())


def checked(rows, names):
    return [row | {"verified": name} for row, name in zip(rows, names, strict=True)]


def test_fit_reports_held_out_figures_and_predict_recovers_the_truth(capsys):
    write("t.csv", checked(table(), [*[""] * 35, *NAMES[35:]]))
    report = run(capsys, "fit", "t.csv", "--method", "pl-knn", "--set", "k=5", "-o", "m").out
    assert figure(report, "covering rate (an upper bound on accuracy)") == (45, 45)
    assert figure(report, "accuracy on rows with one candidate") == (15, 15)
    assert figure(report, "accuracy on checked rows") == (10, 10)
    assert "10 of 10  (95% interval 72% to 100%)" in report
    assert "majority class" in report

    write("new.csv", [dict(reversed(row.items())) for row in without(table(), "species")])
    rows = parse(run(capsys, "predict", "m", "new.csv", "--probabilities").out)
    assert list(rows[0]) == ["id", "label", "confidence", "p_cat", "p_fox", "p_lynx"]
    assert (column(rows, "id")[0], column(rows, "label")) == ("001", NAMES)
    assert all(row["confidence"] == row[f"p_{row['label']}"] for row in rows)


def test_use_candidates_keeps_each_label_inside_its_set(capsys):
    run(capsys, "fit", "t.csv", *KNN, "-o", "m")
    write("new.csv", [row | {"species": "not cat"} for row in table()])
    labels = column(parse(run(capsys, "predict", "m", "new.csv", "--use-candidates").out), "label")
    assert set(labels) == {"fox", "lynx"}
    assert labels[1::3] == NAMES[1::3]


def test_true_labels_change_the_model_only_under_use_truth(tmp_path, capsys):
    def model(names, *flags):
        write("t.csv", checked(table(), names))
        run(capsys, "fit", "t.csv", "--method", "pl-knn", "--set", "k=5", *flags, "-o", "m")
        return (tmp_path / "m").read_bytes()

    assert model(NAMES) == model(NAMES[::-1])
    assert model(NAMES) != model(NAMES, "--use-truth")


def test_accuracy_under_use_truth_is_held_out(capsys):
    # The features are noise, so only a model that remembers a row's label gets it right.
    write("t.csv", checked(table(spread=100), NAMES))
    report = run(capsys, "fit", "t.csv", *KNN, "--use-truth", "-o", "m").out
    remembered = pll_jax.load_model("m").score(features(spread=100), NAMES)
    hits, rows = figure(report, "accuracy on checked rows")
    assert hits / rows < 0.5 < remembered
    hits, rows = figure(report, "disambiguation accuracy on ambiguous checked rows")
    assert hits / rows < 0.7
    assert "also chose" not in report


def test_group_keeps_a_subjects_rows_in_one_fold(capsys):
    # Each subject's five rows are alike, and say nothing of any other subject.
    centres = np.random.default_rng(1).normal(size=(9, 3))
    rows = [
        dict(zip("abc", centres[row // 5] + row / 1e3, strict=True))
        | {"subject_id": row // 5, "species": CLASSES[row // 5 % 3]}
        for row in range(45)
    ]
    write("t.csv", rows)
    name = "accuracy on rows with one candidate"
    by_rows = run(capsys, "fit", "t.csv", *KNN, "--ignore", "subject_id", "-o", "m").out
    assert figure(by_rows, name) == (45, 45)
    assert figure(run(capsys, "fit", "t.csv", *KNN, "-o", "m").out, name)[0] < 30
    grouped = run(capsys, "fit", "t.csv", *KNN, "--group", "subject_id", "-o", "m").out
    assert figure(grouped, name)[0] < 30


def test_fit_warns_of_a_class_that_is_never_alone(capsys):
    cells = ("cat", "fox", "cat or lynx")
    write("t.csv", [row | {"species": cells[y]} for row, y in zip(table(), TRUTH, strict=True)])
    result = run(capsys, "fit", "t.csv", *KNN, "-o", "m")
    assert "'lynx' is never seen alone" in result.err
    assert "No training row was given the label 'lynx'" in result.out


def test_output_follows_the_dialect_keeps_dropped_rows_and_guards_text(capsys):
    rows = [
        {key: str(value).replace(".", ",").replace("cat", "=1+1") for key, value in row.items()}
        for row in table()
    ]
    write("t.csv", rows, delimiter=";")
    run(capsys, "fit", "t.csv", *KNN, "--missing", "drop", "-o", "m")
    rows[1] |= {"id": "@x", "b": ""}
    write("new.csv", rows, delimiter=";")
    first, dropped, *others = parse(run(capsys, "predict", "m", "new.csv").out, delimiter=";")
    assert (first["label"], len(others)) == ("'=1+1", 43)
    assert 0.5 < float(first["confidence"].replace(".", "x").replace(",", ".")) <= 1
    assert dropped == {"id": "'@x", "label": "", "confidence": ""}
    filled = parse(run(capsys, "predict", "m", "new.csv", "--missing", "median").out, delimiter=";")
    assert filled[1]["label"]


def test_models_pass_between_the_command_and_the_estimators(capsys):
    frame = pd.DataFrame(features(), columns=list("abc"))
    pll_jax.PartialLabelClassifier("pl-knn", {"k": 5}).fit(frame, TRUTH).save("saved")
    assert column(parse(run(capsys, "predict", "saved", "t.csv").out), "label") == [
        str(label) for label in TRUTH
    ]

    rows = [row | {"c": "yes" if row["c"] > 0.5 else "no"} for row in without(table(), "b")]
    rows[0]["a"] = ""
    write("t.csv", rows)
    run(capsys, "fit", "t.csv", *KNN, "--missing", "median", "-o", "m")
    printed = parse(run(capsys, "predict", "m", "t.csv").out)
    loaded = pll_jax.load_model("m")
    for form in (pd.read_csv("t.csv"), pll_jax.load_data("t.csv", missing="median").features):
        assert loaded.predict(form).tolist() == column(printed, "label")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit t.csv -o ./t.csv", "would overwrite the input"),
        ("fit t.csv -o link", "would overwrite the input"),
        ("fit t.csv --verified m -o m", "would overwrite the input"),
        ("fit t.csv --method m:loss -o m", "would overwrite the input"),
        ("disambiguate t.csv --verified m --review 3 -o m", "would overwrite the input"),
        ("predict m t.csv -o m", "would overwrite the input"),
        ("predict m t.csv -o t.csv", "would overwrite the input"),
        ("fit t.csv -o absent/m", "Check that its folder exists"),
        ("fit t.csv -o .", "it is a folder"),
        ("disambiguate t.csv -o out.xlsx", "End it in .csv"),
        ("disambiguate t.csv --review 0", "--review must be a whole number"),
        ("fit t.csv --method pl-knn --use-truth -o m", "needs checked rows"),
        ("fit t.csv --method pl-knn --set kk=3 -o m", "Did you mean 'k'"),
        ("predict t.csv m", "no pll-jax model file"),
    ],
)
def test_mistakes_are_refused_before_training(tmp_path, capsys, monkeypatch, command, words):
    monkeypatch.delattr(pipeline, "fit_settings")
    (tmp_path / "m").write_text("earlier")
    (tmp_path / "link").symlink_to("t.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in run(capsys, *command.split(), status=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("flags", "needs_jax"), [(KNN, True), ((), False)])
def test_predict_imports_only_what_it_needs_and_leaves_arrow_whole(capsys, flags, needs_jax):
    run(capsys, "fit", "t.csv", *flags, "-o", "m")
    script = (
        "import sys; from pll_jax.cli import main;"
        "assert main(['predict', 'm', 't.csv', '-o', 'out.csv']) == 0; print(*sys.modules);"
        "import pandas, pyarrow; assert pyarrow.array(pandas.Series([1.0, None])).null_count == 1"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    heavy = {"sklearn", "optax", "jaxopt", "openpyxl", "h5py", "pll_jax.engine.driver"}
    assert not heavy & set(done.stdout.split())
    assert ("jax" in done.stdout.split()) == needs_jax


def test_an_empty_row_keeps_its_place_and_a_gap_needs_no_flag(capsys):
    rows = table()
    rows[3]["a"] = ""
    write("t.csv", rows)
    run(capsys, "fit", "t.csv", *KNN, "-o", "m")
    new = without(table(), "id", "species")[:3]
    new[1] = dict.fromkeys("abc", "")
    write("new.csv", new)
    printed = column(parse(run(capsys, "predict", "m", "new.csv").out), "label")
    assert printed[::2] == ["cat", "lynx"]
    assert pll_jax.load_model("m").predict(pd.read_csv("new.csv")[[*"cba"]]).tolist() == printed
    dropped = run(capsys, "predict", "m", "new.csv", "--missing", "drop").out
    assert column(parse(dropped), "label") == ["cat", "", "lynx"]
