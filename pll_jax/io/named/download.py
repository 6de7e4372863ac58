"""Fetching a file and checking it before it is kept."""

import gzip
import hashlib
import io
import os
import urllib.request
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_MAX_BYTES = 256 * 2**20
_RETRIES = 2
_TIMEOUT_SECONDS = 30


class DownloadError(Exception):
    """Why a file could not be fetched."""


@dataclass(frozen=True)
class Remote:
    """A published file.

    Attributes:
        url: Where it is published.
        checksum: `kind:digest` of what is kept; see `checksum_of` for the kinds.
        convert: Turns the published bytes into those that are kept.
    """

    url: str
    checksum: str
    convert: Callable[[bytes], bytes] = bytes


def address(remote: Remote, set_name: str) -> str:
    """Where to fetch from: the publisher, or the set's folder on the user's mirror."""
    mirror = os.environ.get("PLL_JAX_MIRROR")
    if not mirror:
        return remote.url
    return f"{mirror.rstrip('/')}/{set_name}/{remote.url.rpartition('/')[2]}"


def fetch(url: str, remote: Remote, target: Path) -> None:
    """Download `url` to `target`, which is written only if the checksum is right."""
    import pooch
    from requests.exceptions import ChunkedEncodingError

    # pooch's own check needs a plain hash of the published bytes, which is known of few sets.
    def checked_download(url: str, draft: str, _: object) -> None:
        kind, _, expected = remote.checksum.partition(":")
        content = remote.convert(_published(url))
        if checksum_of(kind, content) != expected:
            raise ValueError("it did not have the expected checksum")
        Path(draft).write_bytes(content)

    name = target.name
    fetcher = pooch.Pooch(target.parent, "", {name: None}, {name: url}, retry_if_failed=_RETRIES)
    try:
        fetcher.fetch(name, downloader=checked_download)
    except (ChunkedEncodingError, EOFError):
        raise DownloadError(f"{url} was cut off part way; try again") from None
    except (OSError, ValueError, zlib.error) as error:
        raise DownloadError(f"{url} could not be fetched: {error}") from None


class _LimitedBuffer(io.BytesIO):
    def write(self, chunk: Any) -> int:
        if self.tell() > _MAX_BYTES:
            raise OSError("it is larger than any of these sets")
        return super().write(chunk)


def _published(url: str) -> bytes:
    import pooch

    if not url.lower().startswith("http"):  # A mirror may be a file: address, which pooch lacks.
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return response.read(_MAX_BYTES)
    buffer = _LimitedBuffer()
    # A server that compresses in transit may pass a .gz file off as its contents.
    options = {"timeout": _TIMEOUT_SECONDS, "headers": {"Accept-Encoding": "identity"}}
    pooch.HTTPDownloader(chunk_size=2**16, **options)(url, buffer, None)
    return buffer.getvalue()


def checksum_of(kind: str, content: bytes) -> str:
    """A hash by `hashlib`'s name, `git` for a blob's id, or `gunzip` for the contents' SHA-256."""
    if kind == "git":
        kind, content = "sha1", b"blob %d\0" % len(content) + content
    elif kind == "gunzip":
        kind, content = "sha256", gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MAX_BYTES)
    return hashlib.new(kind, content, usedforsecurity=False).hexdigest()
