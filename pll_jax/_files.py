"""Writing files so that a reader sees the old content or the new, and where caches are kept."""

import contextlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import platformdirs

from pll_jax.errors import InputError

PathLike = str | os.PathLike[str]

_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}


def cache_folder(part: str) -> Path:
    """The user's folder for one kind of file that can be made or fetched again."""
    return platformdirs.user_cache_path("pll-jax", appauthor=False) / part


def is_offline() -> bool:
    """Whether the user has switched downloads off."""
    return os.environ.get("PLL_JAX_OFFLINE", "").lower() not in ("", "0", "false")


@contextlib.contextmanager
def atomic_writer(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` if the block ends well, and vanishes otherwise.

    A stream, such as a pipe, /dev/null or /dev/stdout, is written to and not replaced.
    """
    with writing_errors(path), _stream(path) if is_stream(path) else _draft(path) as file:
        yield file


def write_text(path: PathLike, text: str) -> None:
    """Replace `path` with `text` in UTF-8, atomically."""
    with atomic_writer(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def writing_errors(path: PathLike) -> Iterator[None]:
    """Word a failure to write `path` as an `InputError`. A reader that has left is no mistake."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room, then run again."
        ) from None


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a pipe, a device, or a file that this process was handed open."""
    path = Path(path)
    is_special = path.exists() and not path.is_file() and not path.is_dir()
    return is_special or descriptor_of(path) is not None


def descriptor_of(path: PathLike) -> int | None:
    """The number of an open file that is named like /dev/fd/3 or /dev/stdout."""
    match = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", os.fspath(path))
    return int(match[1]) if match else _STANDARD.get(os.fspath(path))


class _Stream(io.FileIO):
    """It tells no position, so that an archive never goes back to patch what it has appended."""

    def tell(self) -> int:
        raise io.UnsupportedOperation("this format needs a file, not a stream")


def _stream(path: PathLike) -> IO[bytes]:
    # Opening a descriptor anew by its name would empty its file, and lose the shell's position.
    number = descriptor_of(path)
    return io.BufferedWriter(_Stream(path if number is None else os.dup(number), "w"))


@contextlib.contextmanager
def _draft(path: PathLike) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    # In a private folder the draft can have the usual mode, and still be seen by nobody.
    with tempfile.TemporaryDirectory(".part", ".", target.parent) as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # There may be no earlier file, or no modes.
            shutil.copymode(target, draft)
        draft.replace(target)
