"""Embeddings on disk, each under a hash of its content."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pll_jax._files import cache_folder
from pll_jax.encoders.identity import Encoder

_MOST_BYTES = 2**30  # Of one encoder's vectors. The oldest make room.


class Cache:
    """One encoder's vectors. SQLite makes each write atomic, and lets processes share the file.

    Without an encoder, or once it has had to `complain`, it keeps nothing.
    """

    def __init__(self, encoder: Encoder | None, kind: str, complain: Callable[[str], None]) -> None:
        self._path, self._complain = None, complain
        if encoder:
            known_by = repr((encoder.recipe, encoder.prefix, encoder.revision, kind))
            name = hashlib.sha256(known_by.encode()).hexdigest()[:32]
            self._path = cache_folder("embeddings") / f"{name}.sqlite"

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
            database.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                [_MOST_BYTES // len(rows[0][1])],
            )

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
            self._complain(
                f"Embeddings are not kept for next time, as {str(self._path)!r} cannot be used "
                f"({error}). Delete that file, or make its folder writable."
            )
            self._path = None
