"""Class names as evidence, with an encoder to which a name and its words are alike."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pll_jax
from pll_jax.cli import main
from pll_jax.data.splits import whole
from pll_jax.engine.digests import run_keys
from pll_jax.engine.runs import Run, Wanted
from pll_jax.io.content.descriptions import with_name_vectors
from pll_jax.methods.names import weigh_names
from tests.encoders import tiny
from tests.io.content.samples import labelled, texts

pytestmark = pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")

LABELS = labelled(90)[0]
TEXTS, NEW = texts(LABELS), pd.DataFrame({"note": texts(LABELS, 1)})
COARSE = ["food" if each == "food" else "sport|weather" for each in LABELS]
CODES = {"food": "k1", "sport": "k2", "weather": "k3"}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny.text_encoder(tmp_path_factory.mktemp("names") / "bert")


def frame(sets, names=None):
    sets = ["|".join((names or {}).get(x, x) for x in each.split("|")) for each in sets]
    return pd.DataFrame({"note": TEXTS, "candidates": sets})


def read(rows, encoder, **options):
    return pll_jax.load_data(rows, text="note", encoder=encoder, **options)


def test_names_tell_apart_classes_that_are_always_together(encoder):
    fit = pll_jax.fit(read(frame(COARSE), encoder), "loo-linear")
    assert np.mean(fit.predict(NEW) == LABELS) > 0.95
    assert fit.predict_proba(NEW).max(axis=1).mean() > 0.7
    assert fit.to_dict()["names"] == {"verdict": "used", "alone": ["sport", "weather"]}
    assert "rest on their name alone: 'sport', 'weather'" in str(fit)


def test_exact_rows_of_a_class_without_rivals_do_not_overrule_other_names():
    labels, random = np.arange(150) % 5, np.random.default_rng(0)
    centres, groups = random.normal(size=(5, 100)), np.array([0, 0, 1, 1, 2])
    features = centres[labels] + random.normal(size=(150, 100))
    data = pll_jax.Dataset(features, groups[labels, None] == groups)
    names = np.vstack([centres[:4], random.normal(size=100) - 0.2 * centres[4]])
    naming = weigh_names(data.replace(name_vectors=names))
    assert_array_equal(naming.expected.argmax(axis=1), labels)


def test_names_tell_them_apart_in_votes(encoder):
    votes = pd.DataFrame({"id": [*range(90)] * 2, "voter": ["a"] * 90 + ["b"] * 90})
    rows = pd.DataFrame({"id": range(90), "note": TEXTS})
    fit = pll_jax.fit(read(rows, encoder, votes=votes.assign(label=COARSE * 2)), "loo-linear")
    assert np.mean(fit.predict(NEW) == LABELS) > 0.9


def test_meaningless_or_contradicted_names_change_nothing(encoder):
    swapped = {"sport": "weather", "weather": "sport"}
    for rows, verdict in [
        (frame(COARSE, CODES), "meaningless"),
        (frame(LABELS[:18] + COARSE[18:], swapped), "overruled"),
    ]:
        fit = pll_jax.fit(data := read(rows, encoder), "loo-linear")
        bare = pll_jax.Dataset(data.features, data.candidates, classes=data.classes)
        assert fit.to_dict()["names"] == {"verdict": verdict, "alone": []}
        assert_array_equal(fit.out_of_fold, pll_jax.fit(bare, "loo-linear").out_of_fold)


def test_a_result_folder_reuses_no_run_of_other_names(encoder):
    named, coded = (read(frame(COARSE, names), encoder) for names in (None, CODES))
    assert_array_equal(named.candidates, coded.candidates)
    runs = [Run(pll_jax.method("auto"), data, whole(len(data)), 0) for data in (named, coded)]
    assert len({*run_keys(runs, ["", ""], Wanted())}) == 2


def test_the_command_takes_descriptions(encoder, tmp_path, capsys):
    frame(COARSE, CODES).to_csv(path := tmp_path / "t.csv", index=False)
    (words := tmp_path / "words.txt").write_text("k1 soup\nk2 goal\nk3 rain")
    flags = ["--text", "note", "--method", "loo-linear", "--descriptions", str(words), "--json"]
    command = ["fit", str(path), *flags, "-o", str(tmp_path / "m")]
    assert main([*command, "--encoder", encoder]) == 0
    assert json.loads(capsys.readouterr().out)["names"]["verdict"] == "used"
    predicted = pll_jax.load_model(tmp_path / "m").predict(NEW)
    assert np.mean(predicted == [CODES[each] for each in LABELS]) > 0.95
    assert main(command) == 2
    assert "--encoder" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        b'class,description\r\nk1,"soup, bread"\r\n\r\n"K2",goal\r\n',
        "k1: soup, bread\nk2 - goal".encode("utf-8-sig"),
        b"k1\tsoup, bread\nk2;goal;",
        b'{"k1": "soup, bread", "k2": "goal"}',
    ],
)
def test_descriptions_are_read_as_people_write_them(encoder, tmp_path, content):
    data, path = read(frame(COARSE, CODES), encoder), tmp_path / "words"
    path.write_bytes(content)
    expected = with_name_vectors(data, {"k1": "soup, bread", "k2": "goal"}).name_vectors
    assert len(np.unique(expected, axis=0)) == 3
    assert_array_equal(with_name_vectors(data, path).name_vectors, expected)


def test_the_encoding_of_descriptions_is_asked_for_and_then_used(encoder, tmp_path):
    (path := tmp_path / "words").write_bytes("k1: café\nk2: goal".encode("cp1252"))
    data = read(frame(COARSE, CODES), encoder)
    with pytest.raises(pll_jax.InputError, match="words=cp1252"):
        with_name_vectors(data, path)
    told = read(frame(COARSE, CODES), encoder, encoding=f"{path}=cp1252")
    expected = with_name_vectors(data, {"k1": "café", "k2": "goal"}).name_vectors
    assert_array_equal(with_name_vectors(told, path).name_vectors, expected)


def test_descriptions_of_no_class_are_not_passed_over(encoder):
    data = read(frame(COARSE), encoder)
    with pytest.warns(pll_jax.PLLWarning, match="sprot"):
        with_name_vectors(data, {"sprot": "goal", "food": "soup"})
    with pytest.raises(pll_jax.InputError, match="No line describes a class"):
        with_name_vectors(data, {"k1": "soup"})
