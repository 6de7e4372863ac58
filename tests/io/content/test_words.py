import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

import pll_jax
from pll_jax import InputError, PartialLabelClassifier
from pll_jax.cli import main
from pll_jax.data.features import dense
from pll_jax.data.scalers import SCALINGS
from pll_jax.data.splits import whole
from pll_jax.engine.digests import run_keys
from pll_jax.engine.runs import Run, Wanted
from pll_jax.io.content.words import learn_vocabulary
from tests.io.content.samples import labelled, table, texts
from tests.io.helpers import quietly, refused, warned

LABELS, SETS = labelled(240)
TEXTS, NEW = texts(LABELS), texts(LABELS[:30], seed=1)


@pytest.mark.parametrize("method", ["loo-linear", "pl-knn"])
@pytest.mark.parametrize(("rows", "min_df"), [(60, 1), (150, 2)])
def test_the_weights_are_scikit_learns_for_the_training_rows_alone(tmp_path, method, rows, min_df):
    source = quietly(table(tmp_path / "t.csv", SETS, note=TEXTS), text="note")
    data, terms = source.data, source.layout.columns[0].parts
    scaler = pll_jax.method(method, scaling="unit").scaler_for(data, data.features[:rows])
    reference = TfidfVectorizer(ngram_range=(1, 2), min_df=min_df, sublinear_tf=True)
    reference.fit(TEXTS[:rows])
    expected = np.zeros(data.features.shape)
    places = [terms.index(term) for term in reference.get_feature_names_out()]
    expected[:, places] = reference.transform(TEXTS).toarray()
    assert len(places) < len(terms)
    assert_allclose(dense(scaler.for_host(data.features)), expected, atol=1e-6)
    assert source.texts == {"note": TEXTS}


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Straße, É!", {"strasse", "é", "!", "strasse é", "é !"}),
        ("喜欢GPU。", {"喜", "欢", "gpu", "喜 欢", "欢 gpu"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा", "हिन्दी भाषा"}),
        ("ok👍", {"ok", "👍", "ok 👍"}),
    ],
)
def test_terms_in_any_script(text, terms):
    assert set(learn_vocabulary(["", text, "..."])) == terms


@pytest.mark.parametrize("scaling", [each for each in SCALINGS if each != "none"])
def test_other_columns_neither_swamp_the_words_nor_vanish(scaling):
    rng = np.random.default_rng(0)
    big = rng.random(240) < 0.5
    frame = pd.DataFrame({"note": TEXTS, "tiny": 7 + (big + rng.random(240) / 2) / 1e3})
    frame["price"] = np.where(rng.random(240) < 0.1, np.nan, rng.normal(1e6, 1e5, 240))
    frame["shop"] = rng.choice([*"abc"], 240)
    y = np.array([f"{label} {size}" for label, size in zip(LABELS, big, strict=True)])
    classifier = PartialLabelClassifier("loo-kernel", {"scaling": scaling}, text="note")
    assert classifier.fit(frame[:180], y[:180]).score(frame[180:], y[180:]) > 0.7


def test_the_command_fits_and_predicts_without_a_flag(tmp_path, capsys):
    data = table(tmp_path / "t.csv", SETS, age=range(240, 0, -1), note=["", *TEXTS[1:]])
    model, new = tmp_path / "m", table(tmp_path / "n.csv", Note=NEW, age=[100] * 30)
    assert main(["fit", str(data), "--text", "note", "-o", str(model)]) == 0
    assert "no text in 1 row (first on line 2)" in capsys.readouterr().err
    assert main(["predict", str(model), str(new)]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    assert all(label in line for label, line in zip(LABELS[:30], lines, strict=True))
    assert pll_jax.load_model(model).predict(pd.read_csv(new)).tolist() == LABELS[:30]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_a_plain_sequence_of_texts(form, tmp_path):
    classifier = clone(PartialLabelClassifier("loo-linear")).fit(form(TEXTS), SETS)
    classifier.save(tmp_path / "m")
    for each in (pickle.loads(pickle.dumps(classifier)), pll_jax.load_model(tmp_path / "m")):
        assert each.predict(form(NEW)).tolist() == LABELS[:30]
    blank = classifier.predict_proba([None, "", np.nan, pd.NA, "unheard-of"])
    assert_allclose(blank, blank[[0] * 5])
    with pytest.raises(InputError, match="Put it in a list"):
        classifier.predict("soup")


def test_word_counts_and_plain_counts_are_different_runs(tmp_path):
    data = pll_jax.load_data(table(tmp_path / "t.csv", SETS, note=TEXTS), text="note")
    both = (data, data.replace(word_spans=()))
    runs = [Run(pll_jax.method("cc"), each, whole(240), 0) for each in both]
    assert len({*run_keys(runs, ["", ""], Wanted())}) == 2


def test_prose_is_neither_candidates_nor_categories(tmp_path):
    path = table(tmp_path / "t.csv", note=TEXTS, kind=["|".join(each) for each in SETS])
    refused(path, "--text note")
    assert quietly(path, text="note").layout.candidates == ("kind",)
    refused(table(path, note=TEXTS, kind=LABELS, x=range(240)), "No column is recognised")
    warned(table(path, SETS, note=TEXTS[:47] * 5 + TEXTS[:5]), "--text note")
    with pytest.raises(InputError, match="`text` or `images`"):
        PartialLabelClassifier().fit(pd.DataFrame({"note": TEXTS}), SETS)


def test_flags_that_cannot_be_meant(tmp_path):
    path = table(tmp_path / "t.csv", SETS, note=TEXTS, none=[""] * 240)
    refused(path, "'nose'", "no column", text="nose")
    refused(path, "'none' is empty", text="note,none")
    refused(path, "both --ignore and --text", text="note", ignore="note")
    refused(path, "both --text and --images", text="note", images="note", id="note")
    refused(path, "nothing to encode", encoder="any", ignore="note")
