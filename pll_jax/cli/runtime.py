"""Process-wide settings, which a command may change and an imported library must not."""

import atexit
import contextlib
import gc
import glob
import io
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pll_jax._files import cache_folder
from pll_jax.cli import console
from pll_jax.errors import PLLWarning

# How JAX warns of a compiled program that it cannot load, such as one cut short by a full disk.
_UNREADABLE_PROGRAM = "Error reading persistent compilation cache entry for '(.+?)':"
_MOST_CACHE_BYTES = 2**29
# Threads share the warning settings, so commands that overlapped would restore each other's.
_ONE_AT_A_TIME = threading.RLock()


@contextlib.contextmanager
def configured() -> Iterator[None]:
    """Set the process up for a command, and show the block's warnings as its messages."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="always", category=PLLWarning):
        warnings.filterwarnings("always", _UNREADABLE_PROGRAM)
        warnings.showwarning = _on_warning
        _configure_jax()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Not every console has "±".
        yield


def _on_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    if unreadable := re.match(_UNREADABLE_PROGRAM, str(message)):
        _forget_program(unreadable[1])
    else:
        console.say(f"warning: {getattr(message, 'with_flags', message)}")


def _configure_jax() -> None:
    """Turn on the persistent compilation cache. JAX reads these when it is imported."""
    own = str(cache_folder("compiled"))
    if os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", own) == own:
        _trim(own)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    atexit.register(gc.freeze)  # A last collection would walk through all of JAX for nothing.


def _forget_program(name: str) -> None:
    """Drop the cache's entries of this name. JAX compiles anew, but never overwrites an entry."""
    with contextlib.suppress(OSError, KeyError):
        cache = Path(os.environ["JAX_COMPILATION_CACHE_DIR"])
        for entry in cache.glob(f"{glob.escape(name)}-*-cache"):
            entry.unlink(missing_ok=True)


def _trim(cache: str) -> None:
    """Keep the entries that were used last. JAX's own limit reads them all at every write."""
    with contextlib.suppress(OSError), os.scandir(cache) as entries:
        total = 0
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_atime):
            total += entry.stat().st_size
            if total > _MOST_CACHE_BYTES:
                Path(entry).unlink(missing_ok=True)
