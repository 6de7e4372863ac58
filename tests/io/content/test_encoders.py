import importlib.util
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pll_jax
from pll_jax.cli import main
from pll_jax.encoders import cache, running
from pll_jax.io.content import embeddings
from tests.io.content.samples import labelled, pictures, table, texts
from tests.io.helpers import quietly, refused, warned

MINILM, DINO = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
LABELS, SETS = labelled(12)

needs_extra = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="needs `make encoders`"
)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda part: tmp_path / "pll-jax" / part)
    running._folder.cache_clear()


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def folder_of(path, *files, **config):
    """What looks like a text encoder until it is loaded."""
    path.mkdir()
    (path / "config.json").write_text(json.dumps(config))
    for name in ("vocab.txt", *files):
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).touch()
    return path


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach a stand-in for the network, which counts three words."""
    seen = []

    def embed_batch(encoder, kind, items):
        seen.extend(items)
        return np.float32([[x.count(word) for word in ("soup", "goal", "rain")] for x in items])

    monkeypatch.setattr(embeddings, "embed_batch", embed_batch)
    return seen


@needs_extra
@pytest.mark.slow
def test_real_encoders_by_name_beside_a_number(tmp_path, monkeypatch):
    from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

    monkeypatch.delenv("PLL_JAX_OFFLINE")
    notes, photos = texts(LABELS), pictures(tmp_path, LABELS)
    Image.new("RGB", (3, 1), (200, 40, 40)).save(tmp_path / photos[0])  # Channels, by its shape?
    path = table(tmp_path / "t.csv", SETS, note=notes, age=[3, 5] * 6, photo=photos)
    source = quietly(path, text="note", images="photo", encoder=[DINO, MINILM])
    note, age, photo = np.split(source.data.features, [384, 385], axis=1)
    tokens = AutoTokenizer.from_pretrained(MINILM)(notes[1], return_tensors="pt")
    expected = AutoModel.from_pretrained(MINILM)(**tokens).last_hidden_state[0].mean(0)
    assert_allclose(note[1], unit(expected.detach().numpy()), atol=1e-4)
    opened = [Image.new("RGB", (30, 10), (200, 40, 40)), Image.open(tmp_path / photos[1])]
    pixels = AutoImageProcessor.from_pretrained(DINO)(opened, return_tensors="pt")
    expected = AutoModel.from_pretrained(DINO)(**pixels).last_hidden_state[:, 0]
    assert_allclose(photo[:2], unit(expected.detach().numpy()), atol=2e-3)
    assert age.ravel().tolist() == [3, 5] * 6

    flags = ["--text", "note", "--images", "photo", "--encoder", MINILM, "--encoder", DINO]
    model = str(tmp_path / "m")
    assert main(["fit", str(path), *flags, "--method", "loo-kernel", "-o", model]) == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLL_JAX_OFFLINE", "1")
    running._folder.cache_clear()
    new = {"note": texts(LABELS[:3], 1), "photo": pictures(tmp_path, LABELS[:3], 1), "age": 3}
    assert pll_jax.load_model(model).predict(pd.DataFrame(new)).tolist() == LABELS[:3]
    refused(path, "takes images", "--images", text="note", encoder=DINO, ignore="photo")
    refused(path, "'nobody/nothing'", text="note", encoder="nobody/nothing", ignore="photo")


def test_embeddings_are_kept_by_content_and_revision(tmp_path, embedded):
    encoder, path = folder_of(tmp_path / "e", "model.safetensors"), tmp_path / "t.csv"
    options = {"text": "note", "encoder": encoder}
    quietly(table(path, SETS[:3], note=["soup", "goal", "soup"]), **options)
    data = quietly(table(path, SETS[:4], note=["goal", "", "rain", "soup"]), **options).data
    assert embedded == ["soup", "goal", "rain"]
    assert_array_equal(data.features, [[0, 1, 0], [0, 0, 0], [0, 0, 1], [1, 0, 0]])
    for file in (tmp_path / "pll-jax/embeddings").iterdir():
        file.write_bytes(b"damaged" * 100)
    assert_array_equal(warned(path, "Delete", **options).data.features, data.features)
    (encoder / "model.safetensors").write_text("retrained")
    quietly(path, **options)
    assert len(embedded) == 9


def test_a_folder_may_move_but_not_change(tmp_path, embedded, monkeypatch, capsys):
    encoder, model = folder_of(tmp_path / "e", "model.safetensors"), str(tmp_path / "m")
    classifier = pll_jax.PartialLabelClassifier("loo-linear", encoder=encoder)
    classifier.fit(["soup", "goal", "rain"] * 4, SETS).save(model)
    assert pll_jax.load_model(model).encoder == [str(encoder.resolve())]
    moved = shutil.move(encoder, tmp_path / "moved")
    predict = ["predict", model, str(table(tmp_path / "n.csv", text=["heavy rain"]))]
    with monkeypatch.context() as patch:
        patch.setattr(embeddings, "embed_batch", running.embed_batch)
        assert main(predict) == 2
    assert "new place with --encoder" in capsys.readouterr().err
    assert main([*predict, "--encoder", str(moved)]) == 0
    assert "weather" in capsys.readouterr().out
    (moved / "model.safetensors").write_text("retrained")
    assert main([*predict, "--encoder", str(moved)]) == 2


def test_code_and_pickles_are_refused_unopened(tmp_path, monkeypatch):
    path, weights = table(tmp_path / "t.csv", SETS, note=texts(LABELS)), "model.safetensors"
    plain = folder_of(tmp_path / "plain", weights)
    for words, encoder in [
        ("never runs", folder_of(tmp_path / "a", weights, auto_map={"AutoModel": "own.Model"})),
        ("pickled", folder_of(tmp_path / "b", "pytorch_model.bin")),
        ("pickled", folder_of(tmp_path / "c", weights, "2_Dense/pytorch_model.bin")),
        ("Keep one", [plain, folder_of(tmp_path / "d", weights)]),
        ("does not exist", tmp_path / "none"),
    ]:
        refused(path, words, text="note", encoder=encoder)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    refused(path, "pll-jax[encoders]", text="note", encoder=MINILM)


def test_a_sample_model_of_words_opens_and_imports_nothing_heavy():
    samples = pll_jax.__path__[0] + "/../tests/samples/model_format_2_text"
    code = (
        "import sys; from pll_jax.cli import main; main(sys.argv[1:]);"
        "assert not {'torch', 'huggingface_hub', 'PIL', 'sklearn'} & {*sys.modules}"
    )
    command = [sys.executable, "-c", code, "predict", f"{samples}.npz", f"{samples}_rows.csv"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert all(label in line for label, line in zip(LABELS[:3], lines[1:], strict=True))
