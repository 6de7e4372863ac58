"""Running a pretrained encoder: in JAX if its architecture is built in, and else in PyTorch."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax._jax import jax
from pll_jax._numerics.blocks import pad_rows
from pll_jax._numerics.compiler import jitted, on_cpu
from pll_jax.encoders import hub, torch_fallback, transformer
from pll_jax.encoders.checkpoints import Checkpoint, read_checkpoint
from pll_jax.encoders.identity import Encoder
from pll_jax.errors import InputError

_TOKENS_AT_ONCE, _IMAGES_AT_ONCE = 1024, 4  # On a CPU, whose caches then hold a layer's work.
_ACCELERATED = 32  # Times as many.
HEAD_SCALE = 20.0  # The length of the vectors that a trained last layer takes.
_ROW_TOKENS = 64  # Short texts share rows of this length.


def embed_batch(encoder: Encoder, kind: str, items: Sequence[Any]) -> np.ndarray:
    """(items, width) vectors of length 1, for texts or for Pillow's pictures."""
    items = [encoder.prefix + x for x in items] if kind == "text" else items
    with hub.encoder_errors(encoder.name):
        if read_checkpoint(folder := _folder(encoder)):
            vectors = _encoded(trainable(encoder), encoder.changes, items)
        else:
            vectors = torch_fallback.encoded(folder, kind, items, encoder.recipe)
        if not np.isfinite(vectors).all():
            raise ValueError("its outputs are not finite")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


def trainable(encoder: Encoder) -> Checkpoint:
    """With its weights on the device."""
    with hub.encoder_errors(encoder.name):
        if checkpoint := read_checkpoint(folder := _folder(encoder)):
            return checkpoint._replace(weights=_on_device(folder))
    raise InputError(
        f"The encoder {encoder.name!r} runs in PyTorch, and so cannot be trained. Choose one of "
        "the BERT, RoBERTa, ViT or DINOv2 families."
    )


def batches(inputs: np.ndarray, tokens: int, images: int) -> Iterator[tuple[int, Any]]:
    """The `inputs` in order, as batches of one shape, each after the number of its items."""
    if inputs.ndim > 2:
        size = min(images, len(inputs))
        for part in np.split(inputs, range(size, len(inputs), size)):
            yield len(part), pad_rows(part, size)
        return
    sizes, taken = (inputs > 0).sum(axis=1), 0
    length = _power_of_two(max(sizes.max(), min(sizes.sum(), _ROW_TOKENS), 16))
    rows = max(1, tokens // length) if sizes.sum() > length else 1
    while (first := taken) < len(inputs):
        batch = transformer.Packed(*np.zeros((3, rows, length), np.int32))
        batch.owners[:], filled = -1, np.zeros(rows, int)
        for size in sizes[first : first + batch.room]:
            if not (fits := filled + size <= length).any():
                break
            row = np.where(fits, filled, -1).argmax()
            span = row, slice(filled[row], filled[row] + size)
            batch.tokens[span], batch.places[span] = inputs[taken, :size], range(size)
            batch.owners[span] = taken - first
            taken, filled[row] = taken + 1, filled[row] + size
        yield taken - first, batch


def _power_of_two(least: int) -> int:
    return 1 << int(least - 1).bit_length()


@functools.lru_cache(maxsize=8)
def pinned(name: str) -> Encoder:
    """The encoder that is called NAME@REVISION, or else the newest of this name."""
    if not (parts := re.fullmatch(r"(.+)@([0-9a-f]{40})", name)):
        return hub.fetch(name).encoder
    return hub.fetch(parts[1], Encoder(parts[1], parts[2])).encoder


def changed(encoder: Encoder, changes: transformer.Weights) -> Encoder:
    """With these `changes` to its weights."""
    changes = jax.device_get(changes)
    tuning = hashlib.sha256(b"".join(x.tobytes() for x in jax.tree.leaves(changes))).hexdigest()
    return dataclasses.replace(encoder, tuning=tuning[:32], changes=changes)


@functools.lru_cache(maxsize=8)
def _folder(encoder: Encoder) -> Path:
    return hub.fetch(encoder.name, encoder).folder


@functools.lru_cache(maxsize=2)
def _on_device(folder: Path) -> transformer.Weights:
    with jax.ensure_compile_time_eval():
        return jax.device_put(read_checkpoint(folder).weights)  # type: ignore[union-attr]


def _encoded(model: Checkpoint, changes: Any, items: Sequence[Any]) -> np.ndarray:
    inputs, factor = model.inputs(items), 1 if on_cpu() else _ACCELERATED
    is_brief = inputs.size <= _TOKENS_AT_ONCE  # Compiling then takes longer than running.
    encode = jitted(transformer.encode, quick_to_compile=False, lightly=is_brief, static_argnums=3)
    changes = jax.device_put(changes)
    with jax.default_matmul_precision("highest"):
        parts = [
            np.asarray(encode(model.weights, batch, changes, model.architecture))[:count]
            for count, batch in batches(inputs, factor * _TOKENS_AT_ONCE, factor * _IMAGES_AT_ONCE)
        ]
    return np.concatenate(parts)
