"""Embeddings, each computed once and then kept on disk under a hash of its content."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from pll_jax.encoders.cache import Cache
from pll_jax.encoders.identity import Encoder
from pll_jax.encoders.running import embed_batch
from pll_jax.io.content.images import image_digest, open_image
from pll_jax.io.messages import Report

_BATCH = {"text": 1024, "image": 16}
_LEAST_SIDE = 640  # No usual encoder looks at more.

T = TypeVar("T")


def embeddings(
    encoder: Encoder, kind: str, items: Sequence[Any], report: Report, to_predict: bool = False
) -> np.ndarray:
    """(items, width) float32, for texts or for image files.

    Texts `to_predict` are not kept: they are cheap, and a service sees new ones without end.
    """
    keys = [image_digest(x) if kind == "image" else _digest(x) for x in items]
    is_kept = not (encoder.changes or (to_predict and kind == "text"))
    cache = Cache(encoder if is_kept else None, kind, report.warnings.append)
    vectors = cache.read(keys)
    new = {key: item for key, item in zip(keys, items, strict=True) if key not in vectors}
    order = sorted(new, key=lambda key: len(str(new[key])))  # Texts of one length need no padding.
    batches = [order[at : at + _BATCH[kind]] for at in range(0, len(order), _BATCH[kind])]
    for batch in with_progress(batches, f"Encoding {len(new):,} {kind}s"):
        contents = opened(kind, [new[key] for key in batch])
        found = dict(zip(batch, embed_batch(encoder, kind, contents), strict=True))
        cache.write(found)
        vectors |= found
    return np.stack([vectors[key] for key in keys])


def opened(kind: str, items: Sequence[Any]) -> list[Any]:
    """Texts as they are, and image files as pictures."""
    return [open_image(item, _LEAST_SIDE) if kind == "image" else item for item in items]


def with_progress(steps: Sequence[T], title: str) -> Iterable[T]:
    """`steps`, with a bar if standard error is a terminal."""
    if len(steps) < 2 or not sys.stderr.isatty():
        return steps
    from rich import console, progress

    return progress.track(steps, title, console=console.Console(stderr=True), transient=True)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
