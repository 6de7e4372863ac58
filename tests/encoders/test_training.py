"""Encoders as networks, and `fine_tune`, on tiny models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax._files import cache_folder
from pll_jax.engine.progress import Progress
from pll_jax.fitting import encoder_training
from tests.encoders import tiny
from tests.io.content.samples import FILLERS, labelled, pictures, table, texts

LABELS, SETS = labelled(24)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny.text_encoder(tmp_path_factory.mktemp("training") / "bert")


def riddles(rows, seed):
    """Texts whose class is whether two words go together, which no linear model can see."""
    random = np.random.default_rng(seed)
    first, second = random.integers(2, size=(2, rows))
    words = [np.take(["soup", "goal"], first), np.take(["rain", "coach"], second)]
    notes = [
        " ".join(each) for each in zip(*words, *random.choice(FILLERS, (3, rows)), strict=True)
    ]
    labels = np.take(["k1", "k2"], first ^ second)
    return pd.DataFrame({"note": notes, "size": random.random(rows), "candidates": labels})


@pytest.fixture
def tuned(encoder, monkeypatch):
    monkeypatch.setattr(encoder_training, "_MOST_EPOCHS", 12)

    def fit(rows):
        data = pll_jax.load_data(rows, text="note", encoder=encoder, truth="none")
        return pll_jax.fit(data, pll_jax.method("loo-linear", ridge=20), fine_tune=True)

    return fit


def test_fine_tuning_is_kept_saved_and_resumed(tuned, encoder, tmp_path, monkeypatch):
    fit, new = tuned(rows := riddles(300, 0)), riddles(100, 1)
    trial = fit.to_dict()["fine_tuning"]
    assert trial["is_kept"] and trial["frozen"] < 0.8 < trial["tuned"]
    assert fit.to_dict()["covering_rate"]["rows"] == trial["rows"] < 70
    fit.save(tmp_path / "m")
    model, expected = pll_jax.load_model(tmp_path / "m"), fit.predict_proba(new)
    assert model.score(new, new.candidates) > 0.9
    assert_allclose(model.predict_proba(new), expected, atol=1e-5)
    frozen = pll_jax.load_data(new, text="note", encoder=encoder)
    assert_allclose(fit.predict_proba(frozen), expected, atol=1e-5)

    shares = []

    def advance(bar, share):
        shares.extend([share] * bar._title.startswith("fine-tuning"))
        if len(shares) == 5:
            shares.append("interrupted")
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", advance)
    monkeypatch.setattr(encoder_training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        tuned(rows)
    monkeypatch.setattr(encoder_training, "CHECKPOINT_SECONDS", 15)
    assert_array_equal(tuned(rows).predict_proba(new), expected)
    assert shares[6] == pytest.approx(3 * shares[1])
    assert not [*cache_folder("fine-tuning").iterdir()]


def test_on_shuffled_labels_its_figure_is_at_chance(tuned):
    rows = riddles(300, 0)
    fit = tuned(rows.assign(candidates=np.random.default_rng(0).permutation(rows.candidates)))
    assert not fit.fine_tuning.is_kept
    assert fit.fine_tuning.tuned < 0.65
    assert "was not kept" in str(fit)


def test_a_text_encoder_is_a_model_and_its_file_takes_texts(encoder, tmp_path):
    notes, params = texts(LABELS), {"model": encoder, "lora_rank": 0, "learning_rate": 3e-3}
    classifier = pll_jax.PartialLabelClassifier("cc", params).fit(notes, SETS)
    classifier.save(tmp_path / "m")
    data = pll_jax.load_data(table(tmp_path / "t.csv", SETS, note=notes), text="note")
    runs = pll_jax.train(pll_jax.method("cc", **params), data)
    assert abs(runs.params["params"]["changes"]["widen"]["kernel"]).max() > 1e-3
    probabilities = pll_jax.load_model(tmp_path / "m").predict_proba(notes)
    assert np.take(data.classes, probabilities.argmax(axis=1)).tolist() == LABELS
    assert_allclose(probabilities, runs.predict_proba(data)[0, 0], atol=1e-4)


def test_lora_on_an_array_of_images_trains_saves_and_loads(tmp_path):
    path = table(tmp_path / "t.csv", SETS, photo=pictures(tmp_path, LABELS))
    images = pll_jax.load_data(path, images="photo").features
    params = {"model": tiny.image_encoder(tmp_path / "vit"), "lora_rank": 2}
    pll_jax.PartialLabelClassifier("proden", params).fit(images, SETS).save(tmp_path / "m")
    assert pll_jax.load_model(tmp_path / "m").predict(images).tolist() == LABELS
    assert np.load(tmp_path / "m")["0/params/params/changes/query/up"].any()


def test_what_cannot_be_trained_is_refused(encoder):
    data = pll_jax.load_data(riddles(30, 0), text="note")
    with pytest.raises(pll_jax.InputError, match="starts from a frozen encoder"):
        pll_jax.fit(data, fine_tune=True)
    with pytest.raises(pll_jax.InputError, match="one column of texts"):
        pll_jax.train(pll_jax.method("cc", model=encoder), data)
