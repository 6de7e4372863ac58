"""The built-in encoders against PyTorch's, on tiny random models."""

import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from safetensors.numpy import load_file, save_file

import pll_jax
from pll_jax.encoders import cache, checkpoints, hub, running, torch_fallback
from pll_jax.io.content.embeddings import embeddings, opened
from pll_jax.io.messages import Report
from tests.encoders import tiny
from tests.io.content.samples import labelled, pictures, table, texts

LABELS, SETS = labelled(12)
TEXTS = ["rain", *texts(LABELS), "soup and bread " * 20, "Goal"]


def embedded(folder, kind, items, **fields):
    encoder = dataclasses.replace(hub.fetch(str(folder)).encoder, **fields)
    return running.embed_batch(encoder, kind, opened(kind, items))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def saved(folder, name, processor=None, **settings):
    """A model of transformers, in which no weight has its neutral first value."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    model = kind(kind.config_class(**settings)).eval()
    for each in model.parameters():
        each.data += 0.2 * torch.randn_like(each)
    model.save_pretrained(folder)
    if processor:
        (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    else:
        tiny.write_tokenizer(folder)
    return model


@pytest.mark.parametrize(("name", "pooling"), [("BertModel", "cls"), ("RobertaForMaskedLM", None)])
def test_texts_match_sentence_transformers(tmp_path, name, pooling):
    saved(tmp_path, name, **tiny.TEXT_SIZES)
    if pooling:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(str(tmp_path), prompts={"q": "we "}, default_prompt_name="q")
        model[1].pooling_mode = pooling
        model.save(str(tmp_path), create_model_card=False)
    assert checkpoints.read_checkpoint(tmp_path).architecture.pooling == (pooling or "mean")
    expected = unit(torch_fallback.encoded(tmp_path, "text", TEXTS, 1))
    assert_allclose(embedded(tmp_path, "text", TEXTS), expected, atol=1e-5)


_VIT = {"image_processor_type": "ViTImageProcessor", "size": 16}
_BIT = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 18}, "crop_size": 16}


@pytest.mark.parametrize(
    ("name", "processor", "side"),
    [("ViTModel", _VIT, 16), ("ViTForImageClassification", _VIT, 16), ("Dinov2Model", _BIT, 28)],
)
def test_images_match_transformers(tmp_path, name, processor, side):
    saved(tmp_path, name, processor, image_size=side, patch_size=4, **tiny.SIZES)
    paths = [tmp_path / each for each in pictures(tmp_path, LABELS[:5])]
    assert checkpoints.read_checkpoint(tmp_path)
    expected = unit(torch_fallback.encoded(tmp_path, "image", opened("image", paths), 1))
    assert_allclose(embedded(tmp_path, "image", paths), expected, atol=1e-3)


def test_other_image_models_are_pooled_over_space_and_mask_nothing(tmp_path):
    paths = [tmp_path / each for each in pictures(tmp_path, LABELS[:1])]
    sizes = {"depths": [1], "sr_ratios": [1], "hidden_sizes": [8], "num_encoder_blocks": 1}
    model = saved(tmp_path / "maps", "SegformerModel", _VIT, **sizes)
    import torch

    pixels = np.float32(Image.open(paths[0]).resize((16, 16), 2)).transpose(2, 0, 1) / 127.5 - 1
    maps = model(torch.tensor(pixels[None])).last_hidden_state.detach().numpy()
    assert_allclose(embedded(tmp_path / "maps", "image", paths), unit(maps.mean((2, 3))), atol=1e-3)
    saved(tmp_path / "mae", "ViTMAEModel", _VIT, image_size=16, patch_size=4, **tiny.SIZES)
    assert_allclose(*embedded(tmp_path / "mae", "image", 2 * paths), atol=1e-5)


def test_a_text_model_that_lacks_weights_is_refused(tmp_path):
    folder = tiny.text_encoder(tmp_path / "bert", without="encoder.layer.1.output.dense.bias")
    with pytest.raises(pll_jax.InputError, match="lack encoder.layer.1.output.dense.bias"):
        embedded(folder, "text", TEXTS)
    saved(tmp_path, "MPNetModel", **tiny.TEXT_SIZES)
    arrays = load_file(tmp_path / "model.safetensors")
    del arrays["embeddings.LayerNorm.bias"]
    save_file(arrays, tmp_path / "model.safetensors")
    with pytest.raises(pll_jax.InputError, match="lack embeddings.LayerNorm.bias"):
        embedded(tmp_path, "text", TEXTS)


def test_a_text_has_one_vector_whatever_shares_its_batch(tmp_path):
    folder, many = tiny.text_encoder(tmp_path / "bert"), TEXTS * 20 + ["rain"] * 300
    alone = np.vstack([embedded(folder, "text", [each]) for each in TEXTS[:3]])
    assert_allclose(embedded(folder, "text", many)[[-1, 286, 2]], alone, atol=1e-5)


def test_e5_has_its_prefix_and_predicts_without_pytorch(tmp_path):
    folder = tiny.text_encoder(tmp_path / "e5-small-v2")
    expected = embedded(folder, "text", ["query: rain"], prefix="")
    assert_allclose(embedded(folder, "text", ["rain"]), expected)
    classifier = pll_jax.PartialLabelClassifier("loo-kernel", encoder=folder)
    classifier.fit(texts(LABELS), SETS).save(model := tmp_path / "m")
    code = (
        "import sys; from pll_jax.cli import main; main(sys.argv[1:]);"
        "assert not {'torch', 'transformers', 'flax'} & {*sys.modules}"
    )
    rows = table(tmp_path / "new.csv", text=["we saw some frost again, quite the storm"])
    command = [sys.executable, "-c", code, "predict", model, rows]
    assert "weather" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_copy_is_the_same_encoder_whatever_lies_beside_it(tmp_path):
    known = hub.fetch(tiny.text_encoder(tmp_path / "bert")).encoder
    copy = shutil.copytree(tmp_path / "bert", tmp_path / "copy")
    for name in (".cache/huggingface/notes.json", "onnx/config.json"):
        (copy / name).parent.mkdir(parents=True)
        (copy / name).write_text("{}")
    on_the_hub = dataclasses.replace(known, name="some/model", revision="0" * 40)
    assert hub.fetch(str(copy)).holds(on_the_hub)
    (copy / "tokenizer_config.json").write_text("{}")
    assert not hub.fetch(str(copy)).holds(on_the_hub)


def test_refusals_name_their_cause(tmp_path):
    with pytest.raises(pll_jax.InputError, match="PLL_JAX_OFFLINE"):
        hub.fetch("nobody/nothing")
    (tmp_path / "config.json").write_text('{"pretrained_cfg": {}}')
    with pytest.raises(pll_jax.InputError, match="format of timm"):
        hub.fetch(str(tmp_path))


def test_the_cache_drops_its_oldest_vectors_and_keeps_no_predicted_text(tmp_path, monkeypatch):
    encoder = hub.fetch(tiny.text_encoder(tmp_path / "bert")).encoder
    embeddings(encoder, "text", TEXTS, Report(), to_predict=True)
    assert not cache.cache_folder("embeddings").exists()
    monkeypatch.setattr(cache, "_MOST_BYTES", 2 * 8)
    kept = cache.Cache(encoder, "text", pytest.fail)
    kept.write({key: np.ones(2) for key in (b"a", b"b", b"c")})
    assert [*kept.read([b"a", b"b", b"c"])] == [b"b", b"c"]
