"""Writing files so that a reader sees the old content or the new, never a part."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pll_jax.errors import InputError


@contextlib.contextmanager
def atomic_writer(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` if the block ends well, and vanishes otherwise."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file() and not target.is_dir():
        # A pipe or a device, such as /dev/null, must be written to and not replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room, then run again."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text` in UTF-8, atomically."""
    with atomic_writer(path) as file:
        file.write(text.encode())
