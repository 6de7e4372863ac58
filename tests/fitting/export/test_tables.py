"""Exporting models of tables, through the command and from Python."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import pll_jax
from pll_jax import InputError, PartialLabelClassifier, PLLWarning
from pll_jax.cli import main
from pll_jax.io.content.words import count_terms
from tests.fitting.export.serving import served

ROOT = Path(__file__).parents[3]
SAMPLES = ROOT / "tests/samples"
pytestmark = pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")


def fitted(frame, labels, method="loo-linear"):
    return PartialLabelClassifier(method, random_state=0).fit(frame, labels)


def test_the_service_in_the_manual_needs_no_pll_jax(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = pll_jax.fit(pll_jax.load_data(ROOT / "docs/examples/leaves.csv"), "pl-forest")
    fit.save("leaves.model")
    page = (ROOT / "docs/tutorials/practitioner.md").read_text("utf-8")
    code = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.S))  # The last block of each language.
    assert main(shlex.split(code["sh"])[1:]) == 0
    assert len([line for line in code["python"].splitlines() if line]) <= 12
    alone = "import sys; sys.modules.update(pll_jax=None, jax=None, onnx=None)\n"
    command = [sys.executable, "-c", alone + code["python"]]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    row = {"site": "park", "length_mm": 63.9, "width_mm": 40.5, "stalk_mm": None}
    assert f"['{fit.predict(row)[0]}']" in printed
    numbers = [*map(float, re.findall(r"\d\.[\d.e-]+", printed))]
    assert_allclose(numbers, fit.predict_proba(row)[0], atol=1e-5)

    fit.export("direct.onnx")
    assert Path("direct.onnx").read_bytes() == Path("leaves.onnx").read_bytes()


@pytest.mark.parametrize("name", ["1", "2"])
def test_a_released_model_file_gives_its_stored_probabilities(tmp_path, capsys, name):
    stem, path = SAMPLES / f"model_format_{name}", tmp_path / "model.onnx"
    assert main(["export", f"{stem}.npz", "-o", str(path)]) == 0
    rows = pd.read_csv(f"{stem}_rows.csv").fillna({"site": ""})
    columns, said = dict(rows), capsys.readouterr().err
    if "picked" in rows:
        assert "'picked'. That input takes each date's days, month, weekday" in said
        dates = pd.to_datetime(rows["picked"])
        days = (dates - pd.Timestamp("1970-01-01")).dt.days
        columns["picked"] = np.c_[days, dates.dt.month, dates.dt.day_of_week]
    assert said.count("warning") == ("picked" in rows)
    labels, probabilities = served(path, columns)
    expected = pd.read_csv(f"{stem}_expected.csv")
    assert labels.tolist() == expected["label"].tolist()
    assert_allclose(probabilities, expected.filter(regex="^p_"), atol=1e-4)


def test_a_text_is_given_as_counts_of_the_terms_in_the_metadata(tmp_path):
    model = pll_jax.load_model(SAMPLES / "model_format_2_text.npz")
    with pytest.warns(PLLWarning, match="cannot read the column 'note'"):
        model.export(path := tmp_path / "model.onnx")
    about = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    assert json.loads(about["classes"]) == model.classes_.tolist()
    rows = pd.read_csv(SAMPLES / "model_format_2_text_rows.csv")
    counts = count_terms(rows["note"].fillna(""), json.loads(about["parts"])["note"]).toarray()
    probabilities = served(path, dict(rows) | {"note": counts})[1]
    assert_allclose(probabilities, model.predict_proba(rows), atol=1e-4)


def test_categories_are_known_in_the_spellings_that_predict_knows(tmp_path):
    places = ["New York", "été", "a", "B", "1 2", "", "Straße", "02134", "0.50", "true", "7"]
    frame = pd.DataFrame({"place": places * 6, "size": ["Big", "big", "small"] * 22})
    frame = frame.astype("category")  # Which keeps `Big` and `big` apart.
    model = fitted(frame, np.arange(66) % 11)
    model.export(path := tmp_path / "model.onnx")
    cells = [
        *places,
        " nEw \t yORK ",
        "NewYork",
        "new york.",
        "New\u00a0York",
        "ÉTÉ.",
        "e\u0301te\u0301",
    ]
    cells += ["A", "b", " B", "12", "1  2", "NA", "n/a", " ", "STRASSE", "2134", "0,5", "TRUE"]
    cells += ["1", "7.0", "7,00", "7.5", "Paris", "東京", "🙂", "1 Big", "New", "B\r\n"]
    sizes = np.resize(["Big", "big", "BIG", " Big ", "SMALL", "", "a"], len(cells))
    rows = pd.DataFrame({"place": cells, "size": sizes})
    expected = model.predict_proba(rows)
    assert len(np.unique(expected.argmax(axis=1))) == 11
    assert_allclose(served(path, rows)[1], expected, atol=1e-5)
    assert served(path, {"place": [""], "size": [""]})[0].tolist() == [5]
    assert [each.shape for each in served(path, rows[:0])] == [(0,), (0, 11)]
    onnx.checker.check_model(path, full_check=True)


def test_unix_times_keep_their_seconds_and_infinity_is_refused(tmp_path):
    rows = pd.DataFrame({"time": 1.7e9 + np.arange(60), "other": np.arange(60) % 7})
    model = fitted(rows, np.arange(60) >= 30, "pl-forest")
    model.export(path := tmp_path / "model.onnx")
    types = [each.type for each in onnxruntime.InferenceSession(path).get_inputs()]
    assert types == ["tensor(double)", "tensor(float)"]
    assert served(path, {"time": 1.7e9 + np.array([5, 55]), "other": [0, 0]})[0].tolist() == [0, 1]
    assert model.predict({"time": 1.7e9 + 55, "other": 0}).tolist() == [1]
    with pytest.raises(Exception, match="A number is infinite"):
        served(path, {"time": [1.7e9], "other": [np.inf]})


def test_what_cannot_be_exported_is_named(tmp_path):
    rows, labels = pd.DataFrame({"mass": np.arange(20.0)}), np.arange(20) // 10
    with pytest.raises(InputError, match=r"LogisticRegression\(\) cannot be exported"):
        fitted(rows, labels, LogisticRegression()).export(tmp_path / "model.onnx")
    with pytest.raises(InputError, match="column 'label' has the name of an output"):
        fitted(rows.assign(label=np.arange(20) % 3), labels).export(tmp_path / "model.onnx")
    assert not [*tmp_path.iterdir()]


def test_the_command_keeps_its_input_and_names_the_extra(tmp_path, monkeypatch, capsys):
    model = str(shutil.copy(SAMPLES / "model_format_1.npz", tmp_path))
    assert main(["export", model, "-o", model]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    for name in [name for name in sys.modules if name.startswith("pll_jax.fitting.export")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["export", model, "-o", str(tmp_path / "model.onnx")]) == 2
    assert "pip install 'pll-jax[onnx]'" in capsys.readouterr().err
