"""Running, frozen, an encoder that is not built in. No other module imports PyTorch."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_NO_CODE = {"trust_remote_code": False, "local_files_only": True}

Network = Callable[[Sequence[Any]], np.ndarray]


def encoded(folder: Path, kind: str, items: Sequence[Any], recipe: int) -> np.ndarray:
    return _network(folder, kind, recipe)(items).astype(np.float32)


@functools.lru_cache(maxsize=2)
def _network(folder: Path, kind: str, recipe: int) -> Network:
    with _quietly():
        return _image_network(folder, recipe) if kind == "image" else _text_network(folder)


def _text_network(folder: Path) -> Network:
    from sentence_transformers import SentenceTransformer

    weights = {"use_safetensors": True, "dtype": "float32"}
    model = SentenceTransformer(str(folder), model_kwargs=weights, **_NO_CODE)
    # It does not tell which weights it has drawn at random.
    _loaded(type(model.transformers_model), folder)
    # Said to be text, since a model that also takes images would fetch a cell that is an address.
    return lambda texts: model.encode([{"text": text} for text in texts], show_progress_bar=False)


def _image_network(folder: Path, recipe: int) -> Network:
    import torch
    from sentence_transformers.util import get_device_name
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained(folder, **_NO_CODE)
    model, has_pooler = _loaded(AutoModel, folder)
    forward = getattr(model.to(get_device_name()), "get_image_features", model)
    if hasattr(model.config, "mask_ratio"):  # ViT-MAE would hide most patches, at random.
        model.config.mask_ratio = 0.0

    @torch.inference_mode()
    def network(pictures: Sequence[Any]) -> np.ndarray:
        output = forward(**processor(pictures, return_tensors="pt").to(model.device))
        vectors = output.get("pooler_output") if has_pooler else None
        if vectors is None:
            hidden = output.last_hidden_state
            vectors = hidden.mean((2, 3)) if hidden.ndim == 4 and recipe > 1 else hidden[:, 0]
        return vectors.flatten(1).cpu().numpy()

    return network


def _loaded(kind: Any, folder: Path) -> tuple[Any, bool]:
    """The model, and whether its file has the pooler, which a classifier's often lacks."""
    model, loading = kind.from_pretrained(
        folder, use_safetensors=True, dtype="float32", output_loading_info=True, **_NO_CODE
    )
    if absent := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise ValueError(f"its weights lack {min(absent)}")
    return model, not loading["missing_keys"]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Without the bars and reports of transformers, whose settings are then put back."""
    from transformers.utils import logging

    with contextlib.ExitStack() as stack:
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            stack.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield
