"""Tiny encoders in the Hub's format, made without PyTorch."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.io.content.samples import FILLERS, WORDS

WIDTH = 64
VOCABULARY = ["[CLS]", "[PAD]", "[UNK]", "query", ":", *FILLERS, *WORDS]
VOCABULARY += [word for words in WORDS.values() for word in words]
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TEXT_SIZES = SIZES | {"vocab_size": len(VOCABULARY), "max_position_embeddings": 24}


def write_tokenizer(folder):
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", None, [("[CLS]", 0)])
    tokenizer.save(str(folder / "tokenizer.json"))
    own = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "[PAD]"}
    (folder / "tokenizer_config.json").write_text(json.dumps(own | {"model_max_length": 20}))


def text_encoder(folder, without=""):
    """A BERT to which a class's name and its `WORDS` are alike."""
    random = np.random.default_rng(0)
    words = random.normal(size=(len(VOCABULARY), WIDTH))
    for name, own in WORDS.items():
        words[[*map(VOCABULARY.index, [name, *own])]] += 2 * random.normal(size=WIDTH)
    tables = {"word": words, "position": np.zeros((24, WIDTH)), "token_type": np.zeros((2, WIDTH))}
    arrays = {f"embeddings.{name}_embeddings.weight": each for name, each in tables.items()}
    norms = ["attention.output.LayerNorm", "output.LayerNorm"]
    arrays |= _layers(random, "attention.self", norms, "embeddings.LayerNorm")
    _save(folder, {k: x for k, x in arrays.items() if k != without}, "bert", TEXT_SIZES)
    write_tokenizer(folder)
    return str(folder)


def image_encoder(folder):
    """A ViT for 16 x 16 pixels."""
    random = np.random.default_rng(0)
    shapes = {
        "cls_token": (1, 1, WIDTH),
        "position_embeddings": (1, 5, WIDTH),
        "patch_embeddings.projection.weight": (WIDTH, 3, 8, 8),
        "patch_embeddings.projection.bias": WIDTH,
    }
    arrays = {f"embeddings.{name}": random.normal(0, 0.1, each) for name, each in shapes.items()}
    norms = ["layernorm_before", "layernorm_after"]
    _save(folder, arrays | _layers(random, "attention.attention", norms, "layernorm"), "vit", SIZES)
    (folder / "preprocessor_config.json").write_text('{"size": 16}')
    return str(folder)


def _layers(random, attention, norms, outer_norm):
    shapes = {f"{attention}.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")}
    shapes |= {"attention.output.dense": (WIDTH, WIDTH), "output.dense": (WIDTH, 2 * WIDTH)}
    shapes |= {"intermediate.dense": (2 * WIDTH, WIDTH)} | dict.fromkeys(norms, (WIDTH,))
    shapes = {f"encoder.layer.{i}.{name}": each for i in range(2) for name, each in shapes.items()}
    arrays = {}
    for name, shape in (shapes | {outer_norm: (WIDTH,)}).items():
        arrays[f"{name}.weight"] = random.normal(len(shape) == 1, 0.05, shape)
        arrays[f"{name}.bias"] = np.zeros(shape[0])
    return arrays


def _save(folder, arrays, kind, sizes):
    folder.mkdir()
    save_file({k: x.astype(np.float32) for k, x in arrays.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"model_type": kind} | sizes))
