"""The files of a BERT, ViT or DINOv2 model, as weights for `transformer` and its way in."""

import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pll_jax.encoders.transformer import Architecture, Weights

_PARTS = ("query", "key", "value", "output", "widen", "narrow", "first_norm", "second_norm")
_BERT = (
    "attention.self.{} attention.output.dense intermediate.dense output.dense "
    "attention.output.LayerNorm output.LayerNorm"
)
# By type of model, the names that its files have for a layer's `_PARTS`.
_NAMES = dict.fromkeys(("bert", "roberta", "xlm-roberta"), _BERT) | {
    "vit": "attention.attention.{} attention.output.dense intermediate.dense output.dense "
    "layernorm_before layernorm_after",
    "dinov2": "attention.attention.{} attention.output.dense mlp.fc1 mlp.fc2 norm1 norm2",
}
# Settings whose other values are left to transformers.
_USUAL = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "use_swiglu_ffn": False,
    "qkv_bias": True,
    "num_channels": 3,
    "pooler_act": "tanh",
}
_PROCESSORS: dict[str, dict[str, Any]] = {
    "ViT": {"resample": 2, "image_mean": 0.5, "image_std": 0.5, "do_center_crop": False},
    "Bit": {
        "resample": 3,
        "image_mean": (0.48145466, 0.4578275, 0.40821073),
        "image_std": (0.26862954, 0.26130258, 0.27577711),
        "do_center_crop": True,
    },
}
_CUBIC = -0.75  # PyTorch's. That of JAX and Pillow is -0.5.


class Checkpoint(NamedTuple):
    architecture: Architecture
    weights: Weights
    # From texts to (n, longest) int32 tokens, or from pictures to (n, height, width, 3) bytes.
    inputs: Callable[[Sequence[Any]], np.ndarray]


@functools.lru_cache(maxsize=2)
def read_checkpoint(folder: Path) -> Checkpoint | None:
    """None if the model, or its way of pooling or preprocessing, is not built in."""
    config = _settings(folder / "config.json")
    kind = config.get("model_type")
    if kind not in _NAMES or any(config.get(key, usual) != usual for key, usual in _USUAL.items()):
        return None
    shape = Architecture(config["num_attention_heads"], config.get("layer_norm_eps", 1e-12))
    return (_text_model if _NAMES[kind] == _BERT else _image_model)(folder, config, shape)


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


class _Tensors:
    """A model's weights, without the prefix that a classifier's file gives them."""

    def __init__(self, folder: Path, config: Any) -> None:
        from safetensors.numpy import load_file

        self._config, self._arrays = config, {}
        prefix = config["model_type"].removeprefix("xlm-") + "."
        for file in [*folder.glob("model.safetensors")] or folder.glob("model-*.safetensors"):
            for name, array in load_file(file).items():
                name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
                self._arrays[name.removeprefix(prefix)] = array

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise ValueError(f"its weights lack {name}")
        return self._arrays[name].astype(np.float32, copy=False)

    def part(self, name: str, get: Any = None) -> Weights:
        get, role = get or self.__getitem__, "scale" if "norm" in name.lower() else "kernel"
        return {role: get(f"{name}.weight"), "bias": get(f"{name}.bias")}

    def stacked(self, name: str) -> np.ndarray:
        depth = self._config["num_hidden_layers"]
        return np.stack([self[f"encoder.layer.{number}.{name}"] for number in range(depth)])

    def layers(self) -> Weights:
        attention, *others = _NAMES[self._config["model_type"]].split()
        names = zip(_PARTS, [*map(attention.format, _PARTS[:3]), *others], strict=True)
        return {part: self.part(name, self.stacked) for part, name in names}


def _text_model(folder: Path, config: Any, shape: Architecture) -> Checkpoint | None:
    from tokenizers import Tokenizer

    modules = {m["type"].split(".")[-1]: m["path"] for m in _settings(folder / "modules.json")}
    pooling = _settings(folder / modules["Pooling"] / "config.json") if "Pooling" in modules else {}
    modes = [key[13:] for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    mode = str(pooling.get("pooling_mode") or "+".join(modes) or "mean")
    mode = {"mean_tokens": "mean", "cls_token": "cls"}.get(mode, mode)
    if (
        mode not in ("mean", "cls")
        or not pooling.get("include_prompt", True)
        or modules.keys() - {"Transformer", "Pooling", "Normalize"}
        or not (folder / "tokenizer.json").exists()
    ):
        return None
    tensors, first = _Tensors(folder, config), 0
    if config["model_type"] != "bert":
        first = config.get("pad_token_id", 1) + 1
    places = tensors["embeddings.position_embeddings.weight"][first:]
    weights = {
        "words": tensors["embeddings.word_embeddings.weight"],
        "places": places + tensors["embeddings.token_type_embeddings.weight"][0],
        "norm": tensors.part("embeddings.LayerNorm"),
        "layers": tensors.layers(),
    }
    files = ("tokenizer_config", "sentence_bert_config", "config_sentence_transformers")
    splitting, own, prompts = (_settings(folder / f"{name}.json") for name in files)
    prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
    longest = own.get("max_seq_length") or splitting.get("model_max_length") or len(places)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(int(min(longest, len(places))))
    if tokenizer.get_vocab_size() > len(weights["words"]):
        raise ValueError("its tokenizer has more tokens than its weights")

    def tokens(texts: Sequence[str]) -> np.ndarray:
        texts = [prompt + (x.lower() if own.get("do_lower_case") else x) for x in texts]
        rows = [tokenizer.encode(text).ids for text in texts]
        table = np.zeros((len(rows), max(1, *map(len, rows))), np.int32)
        for row, ids in zip(table, rows, strict=True):
            row[: len(ids)] = np.add(ids, 1)
        return table

    return Checkpoint(shape._replace(pooling=mode), weights, tokens)


def _image_model(folder: Path, config: Any, shape: Architecture) -> Checkpoint | None:
    given = _settings(folder / "preprocessor_config.json")
    is_vit = config["model_type"] == "vit"
    family = given.get("image_processor_type") or given.get("feature_extractor_type")
    family = (family or ("ViT" if is_vit else "Bit"))[:3]
    steps = _PROCESSORS.get(family, {}) | {k: v for k, v in given.items() if v is not None}
    size, crop = steps.get("size", 224), steps.get("crop_size", 224)
    if family == "Bit" and isinstance(size, int):
        size = {"shortest_edge": size}
    shortest = size.get("shortest_edge") if isinstance(size, dict) else None
    is_usual = family in _PROCESSORS and given and steps.get("do_resize", True)
    if not is_usual or (shortest and not steps["do_center_crop"]):
        return None
    height, width = _sides(crop if steps["do_center_crop"] else size)
    unit = steps.get("rescale_factor", 1 / 255) if steps.get("do_rescale", True) else 1
    moments = (
        (steps["image_mean"], steps["image_std"]) if steps.get("do_normalize", True) else (0, 1)
    )
    shift, scale = (tuple((np.broadcast_to(each, 3) / unit).tolist()) for each in moments)

    tensors = _Tensors(folder, config)
    patches, layers = tensors.part("embeddings.patch_embeddings.projection"), tensors.layers()
    grid = [side // patches["kernel"].shape[-1] for side in (height, width)]
    weights = {
        "first": tensors["embeddings.cls_token"],
        "patches": patches,
        "places": _resized_places(tensors["embeddings.position_embeddings"][0], *grid),
        "norm": tensors.part("layernorm"),
        "layers": layers,
    }
    if "pooler.dense.weight" in tensors:
        weights["pooler"] = tensors.part("pooler.dense")
    for number, name in enumerate(() if is_vit else ("output", "narrow"), 1):
        factors = tensors.stacked(f"layer_scale{number}.lambda1")
        layers[name]["kernel"] *= factors[..., None]
        layers[name]["bias"] *= factors

    def pixels(image: Any) -> np.ndarray:
        own, box = np.array(image.size), None
        new = own * shortest // own.min() if shortest else np.array(_sides(size)[::-1])
        corner = (new - (width, height)) // 2
        if (corner >= 0).all():  # Only what is kept is resized: a thin strip would become huge.
            box = (*(corner * own / new), *((corner + (width, height)) * own / new))  # noqa: RUF005
            new, corner = np.array([width, height]), 0 * corner
        resized = image.resize(tuple(new), steps["resample"], box)
        return np.asarray(resized.crop((*corner, *np.add(corner, (width, height)))))

    shape = shape._replace(size=(height, width), shift=shift, scale=scale)
    return Checkpoint(shape, weights, lambda images: np.stack([*map(pixels, images)]))


def _sides(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size["height"], size["width"])


def _resized_places(places: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Position vectors for another grid of patches, by PyTorch's bicubic interpolation."""
    if len(places) == 1 + rows * columns and rows == columns:
        return places
    side = round((len(places) - 1) ** 0.5)

    def mixing(count: int) -> np.ndarray:
        sources = np.arange(-2, side + 2)
        far = abs(((np.arange(count) + 0.5) * side / count - 0.5)[:, None] - sources)
        near = ((_CUBIC + 2) * far - _CUBIC - 3) * far**2 + 1
        shares = np.where(far < 1, near, (far < 2) * _CUBIC * (far - 1) * (far - 2) ** 2)
        return shares @ np.eye(side)[sources.clip(0, side - 1)]

    grid = places[1:].reshape(side, side, -1)
    grid = np.einsum("ia,jb,abw->ijw", mixing(rows), mixing(columns), grid, optimize=True)
    return np.vstack([places[:1], grid.reshape(rows * columns, -1)], dtype=np.float32)
