"""Running a pretrained encoder. No other module imports PyTorch."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.io.content import hub, images
from pll_jax.io.layout import Encoder

_LEAST_SIDE = 640  # No usual encoder looks at more.
_NO_CODE = {"trust_remote_code": False, "local_files_only": True}

Network = Callable[[list[Any]], np.ndarray]


def embed_batch(encoder: Encoder, kind: str, items: Sequence[Any]) -> np.ndarray:
    """(items, width) vectors of length 1, for texts or for image files."""
    inputs = [images.open_image(x, _LEAST_SIDE) for x in items] if kind == "image" else [*items]
    with hub.encoder_errors(encoder.name):
        vectors = _network(encoder, kind)(inputs).astype(np.float32)
        if not np.isfinite(vectors).all():
            raise ValueError("its outputs are not finite")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


@functools.lru_cache(maxsize=2)
def _network(encoder: Encoder, kind: str) -> Network:
    folder = hub.fetch(encoder.name, encoder.revision).folder
    with _quietly():
        return _image_network(folder) if kind == "image" else _text_network(folder)


def _text_network(folder: Path) -> Network:
    from sentence_transformers import SentenceTransformer

    weights = {"use_safetensors": True, "dtype": "float32"}
    model = SentenceTransformer(str(folder), model_kwargs=weights, **_NO_CODE)
    # Said to be text, since a model that also takes images would fetch a cell that is an address.
    return lambda texts: model.encode([{"text": text} for text in texts], show_progress_bar=False)


def _image_network(folder: Path) -> Network:
    import torch
    from sentence_transformers.util import get_device_name
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained(folder, **_NO_CODE)
    model, loading = AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype="float32", output_loading_info=True, **_NO_CODE
    )
    # What the file lacks is drawn at random. A classifier's file often lacks the pooler.
    if absent := [key for key in loading["missing_keys"] if not key.startswith("pooler.")]:
        raise ValueError(f"its weights lack {min(absent)}")
    forward = getattr(model.to(get_device_name()), "get_image_features", model)

    @torch.inference_mode()
    def network(pictures: list[Any]) -> np.ndarray:
        output = forward(**processor(pictures, return_tensors="pt").to(model.device))
        pooled = None if loading["missing_keys"] else output.get("pooler_output")
        vectors = output.last_hidden_state[:, 0] if pooled is None else pooled
        return vectors.flatten(1).cpu().numpy()

    return network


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
