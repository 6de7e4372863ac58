"""Embeddings, each computed once and then kept on disk under a hash of its content."""

import contextlib
import hashlib
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pll_jax._files import cache_folder
from pll_jax.io.content.images import image_digest
from pll_jax.io.content.pretrained import embed_batch
from pll_jax.io.layout import Encoder
from pll_jax.io.messages import Report

_RECIPE = 1  # Raised whenever the same content and encoder would give another vector.
_BATCH = {"text": 128, "image": 16}

T = TypeVar("T")


def embeddings(encoder: Encoder, kind: str, items: Sequence[Any], report: Report) -> np.ndarray:
    """(items, width) float32, for texts or for image files."""
    keys = [image_digest(x) if kind == "image" else _digest(x) for x in items]
    cache = _Cache(_digest(repr((_RECIPE, encoder.name, encoder.revision, kind))).hex(), report)
    vectors = cache.read(keys)
    new = {key: item for key, item in zip(keys, items, strict=True) if key not in vectors}
    order = sorted(new, key=lambda key: len(str(new[key])))  # Texts of one length need no padding.
    batches = [order[at : at + _BATCH[kind]] for at in range(0, len(order), _BATCH[kind])]
    for batch in with_progress(batches, f"Encoding {len(new):,} {kind}s"):
        found = dict(zip(batch, embed_batch(encoder, kind, [new[k] for k in batch]), strict=True))
        cache.write(found)
        vectors |= found
    return np.stack([vectors[key] for key in keys])


def with_progress(steps: Sequence[T], title: str) -> Iterable[T]:
    """`steps`, with a bar if standard error is a terminal."""
    if len(steps) < 2 or not sys.stderr.isatty():
        return steps
    from rich import console, progress

    return progress.track(steps, title, console=console.Console(stderr=True), transient=True)


class _Cache:
    """One encoder's vectors. SQLite makes each write atomic, and lets processes share the file."""

    def __init__(self, name: str, report: Report) -> None:
        self._path: Path | None = cache_folder("embeddings") / f"{name[:32]}.sqlite"
        self._report = report

    def read(self, keys: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        found = {}
        with self._forgiving(), self._opened() as database:
            for key in keys:
                for (stored,) in database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                    found[key] = np.frombuffer(stored, "<f4")
        return found

    def write(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with self._forgiving(), self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self._path or ":memory:", timeout=60)
        with contextlib.closing(connection) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
            yield database

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._report.warnings.append(
                f"Embeddings are not kept for next time, as {str(self._path)!r} cannot be used "
                f"({error}). Delete that file, or make its folder writable."
            )
            self._path = None


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
