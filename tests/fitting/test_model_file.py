import datetime
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import flax.linen as nn
import numpy as np
import optax
import pytest

import pll_jax
from pll_jax import InputError, PartialLabelClassifier, load_model, losses
from pll_jax.cli import main
from pll_jax.fitting.model_file import FORMAT_VERSION, read_history, read_model
from pll_jax.io import limits
from tests.cli.tables import TRUTH, column, features, parse, table

SAMPLES = Path(__file__).parents[1] / "samples"
X = features()
LISTS = [cell.split(" or ") for cell in column(table(), "species")]
SHORT = {"epochs": 2, "rounds": 2, "budget": 1}
PREDICT_ALL = """
import pathlib, sys, numpy as np
from pll_jax.fitting.model_file import read_model
folder = pathlib.Path(sys.argv[1])
rows = np.load(folder / "rows.npy")
for path in folder.glob("*.model"):
    np.save(path.with_suffix(".npy"), read_model(path).model.predict_proba(rows))
"""


@pytest.fixture
def saved(tmp_path):
    PartialLabelClassifier("pl-knn", {"k": 5}).fit(X, LISTS).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
@pytest.mark.slow
def test_every_method_predicts_identically_in_a_new_process(tmp_path):
    methods = {name: pll_jax.method(name) for name in pll_jax.method_names()}
    methods["mlp"] = pll_jax.method("pll-bc", model="mlp", hidden=(4, 4), scaling="rank")
    methods["own"] = pll_jax.LossMethod(lambda z, s: losses.cc(z, s), optimizer=optax.adam)
    methods["renamed"] = pll_jax.LossMethod(losses.cc, name="mine")
    rows, expected = X[::-1] + 0.1, {}
    for name, method in methods.items():
        params = {key: value for key, value in SHORT.items() if key in method.settings}
        classifier = PartialLabelClassifier(method, params).fit(X, LISTS)
        classifier.save(tmp_path / f"{name}.model")
        expected[name] = classifier.predict_proba(rows)
    np.save(tmp_path / "rows.npy", rows)
    subprocess.run([sys.executable, "-c", PREDICT_ALL, tmp_path], check=True)
    for name, probabilities in expected.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), probabilities, name)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_sample_of_each_format_still_predicts_the_same(capsys, version):
    model, rows = (SAMPLES / f"model_format_{version}{end}" for end in (".npz", "_rows.csv"))
    assert len({type(member.method) for member in read_model(model).model.members}) >= 5
    assert main(["predict", str(model), str(rows), "--probabilities"]) == 0
    found = parse(capsys.readouterr().out)
    expected = parse((SAMPLES / f"model_format_{version}_expected.csv").read_text())
    assert column(found, "label") == column(expected, "label")
    for name in list(expected[0])[2:]:
        both = (np.array(column(each, name), float) for each in (found, expected))
        np.testing.assert_allclose(*both, atol=1e-4)


@pytest.mark.parametrize("names", [(3, 1, 2), ("01", "1", "ü"), (True, "a", 2.5)])
def test_a_loaded_model_keeps_its_classes_and_settings(tmp_path, names):
    classifier = PartialLabelClassifier("pl-knn", {"k": 5}, classes=names)
    classifier.fit(X, np.eye(3)[TRUTH]).save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert repr(loaded.predict(X[:3]).tolist()) == repr(list(names))
    assert (loaded.method, loaded.params["k"]) == ("pl-knn", 5)


def test_what_no_file_can_hold_is_refused_and_the_earlier_file_stays(saved):
    before, dates = saved.read_bytes(), [datetime.date(2000, 1, 1 + day) for day in TRUTH]
    with pytest.raises(InputError, match="Rename the classes"):
        PartialLabelClassifier("pl-knn", {"k": 5}).fit(X, dates).save(saved)
    with pytest.raises(InputError, match="your own flax module"):
        pll_jax.PLLBCClassifier(model=nn.Dense(3), epochs=2).fit(X, LISTS).save(saved)
    assert saved.read_bytes() == before


def test_no_cut_or_flipped_bit_is_misread(saved):
    whole, expected = saved.read_bytes(), load_model(saved).predict_proba(X)
    for length in range(0, len(whole), 97):
        saved.write_bytes(whole[:length])
        with pytest.raises(InputError, match="empty|cut short"):
            load_model(saved)
    refused, places = 0, range(0, len(whole), 23)
    for place in places:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            read_history(saved)
            loaded = load_model(saved)
        except InputError:
            refused += 1
        else:  # The bit was one that the archive does not use, such as in a date.
            np.testing.assert_array_equal(loaded.predict_proba(X), expected)
    assert refused > 0.7 * len(places)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda h, a: h.update(format_version=4, members=None), "newer format version 4"),
        (lambda h, a: h.update(format="other"), "no pll-jax model file"),
        (lambda h, a: h.update(members=[]), "no weight"),
        (lambda h, a: h.update(classes=["a", "b"]), "do not fit its classes"),
        (lambda h, a: h["calibration"].update(twins=[[0, 9]]), "calibration does not fit"),
        (lambda h, a: h["layout"].update(columns=[{"name": "a", "categories": None}]), "layout"),
        (lambda h, a: h["members"][0].update(method="future"), "if a newer version wrote it"),
        (lambda h, a: h["members"][0].update(params={}), "damaged"),
        (lambda h, a: a.pop("0/params/features"), "damaged"),
        (lambda h, a: a["0/params/features"].fill(np.nan), "not finite"),
        (lambda h, a: a.update({"0/scaler/scale": np.ones(2)}), "a scaler does not fit"),
        (lambda h, a: a.update({"0/scaler/scale": np.array([{}])}), "Object arrays"),
    ],
)
def test_a_file_that_is_not_sound_is_refused_in_words(saved, change, words):
    rewrite(saved, change)
    with pytest.raises(InputError, match=words) as refusal:
        load_model(saved)
    assert str(refusal.value).startswith(str(saved))


def test_foreign_absent_and_swollen_files_are_refused(saved, tmp_path, monkeypatch):
    np.savez(tmp_path / "data.npz", features=X)
    with pytest.raises(InputError, match="no pll-jax model file"):
        load_model(tmp_path / "data.npz")
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match="cannot be opened"):
            load_model(path)
    monkeypatch.setattr(limits, "FREE_EXPANDED_BYTES", 2**20)
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.npy", bytes(2**23))
    with pytest.raises(InputError, match="bytes to unpack, past the limit"):
        load_model(saved)


def test_the_sample_with_a_calibration_and_a_taxonomy_still_predicts_the_same(capsys):
    model, rows = (SAMPLES / f"model_format_2_calibrated{end}" for end in (".npz", "_rows.csv"))
    assert main(["predict", str(model), str(rows), "--coverage=0.9", "--sure=0.9"]) == 0
    found = parse(capsys.readouterr().out)
    expected = parse((SAMPLES / "model_format_2_calibrated_expected.csv").read_text())
    for name in ("label", "set"):
        assert column(found, name) == column(expected, name)
    both = (np.array(column(each, "confidence"), float) for each in (found, expected))
    np.testing.assert_allclose(*both, atol=1e-4)
