"""Opening a file and telling its format: by content where it can be, since suffixes often lie."""

import codecs
import contextlib
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import refusal

ARRAY_FORMATS = ("mat", "npz", "npy")

_SIGNATURES = {b"PAR1": "parquet", b"\x93NUMPY": "npy", b"MATLAB 5": "mat", b"MATLAB 7": "mat"}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    rb"\x80[\x02-\x05]": "a pickle, which could run code and is never opened",
    rb"\x00\x00\x08": "one IDX file; give the folder that holds all four",
    rb"# Created by Octave": "in Octave's text format (use `save -v7`)",
    rb"(?i)(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+@relation\s": "in Weka's ARFF format",
}
_CURE = "Save the data as CSV, TSV, JSON Lines, xlsx, Parquet, npz or a MATLAB file."


@contextlib.contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """A seekable file, unpacked if it was gzipped, and its format."""
    try:
        stored = path.open("rb")
    except OSError as error:
        raise InputError(f"It cannot be opened: {error.strerror}. Check its permissions.") from None
    with stored:
        file: IO[bytes] = stored if stored.seekable() else io.BytesIO(stored.read())
        if _head(file).startswith(b"\x1f\x8b"):
            file = _unpacked(file)
        yield file, _format(file, Path(path.name.lower().removesuffix(".gz")).suffix)


def as_utf8(file: IO[bytes], encoding: str | None, scope: str) -> bytearray:
    """A text file's content. `scope` is what goes before an encoding that is for this file."""
    content, blocks = bytearray(), iter(lambda: file.read(2**20), b"")
    try:
        for text in codecs.iterdecode(blocks, encoding or "utf-8-sig"):
            content += text.encode()
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = 1 + content.count(b"\n") + before.count(b"\n")
        likely = "utf-16" if _head(file)[:2] in (b"\xff\xfe", b"\xfe\xff") else "cp1252"
        cure = "Save it as UTF-8, or name its encoding: most likely {encoding}."
        cause = f"It is not text in {encoding or 'UTF-8'}, at line {line}."
        raise refusal(cause, cure, scope + likely) from None
    if b"\0" in content[:2]:
        cause = f"It starts with a NUL byte, so it is not text in {encoding or 'UTF-8'}."
        raise refusal(cause, _CURE + " For UTF-16, pass {encoding}.", f"{scope}utf-16-le")
    return content


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(2**17)
    file.seek(0)
    return head


def _unpacked(file: IO[bytes]) -> IO[bytes]:
    stored = file.seek(0, io.SEEK_END)
    file.seek(0)
    unpacked = gzip.GzipFile(fileobj=file)
    with limits.parsing("gzip"):
        while unpacked.read(2**24):
            limits.check_expansion(stored, unpacked.tell())
    return unpacked  # type: ignore[return-value]


def _format(file: IO[bytes], suffix: str) -> str:
    if not (head := _head(file)):
        raise InputError("The file is empty: there are no rows. Save it again.")
    if head.startswith(b"PK\x03\x04"):
        return _archive_format(file)
    for signature, kind in _SIGNATURES.items():
        # A text file may well begin with "PAR1".
        if head.startswith(signature) and (b"\0" in head or suffix == f".{kind}"):
            return kind
    for pattern, description in _REFUSED.items():
        if re.match(pattern, head):
            raise InputError(f"It is {description}. {_CURE}")
    if suffix in (".mat", ".parquet"):
        return suffix[1:]
    starts_record = re.match(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"', head)
    return "json" if suffix in (".jsonl", ".ndjson", ".json") or starts_record else "text"


def _archive_format(file: IO[bytes]) -> str:
    with limits.parsing("a zip archive"):
        members = limits.check_archive(file)
    if any(member.startswith("xl/") and member.endswith(".xml") for member in members):
        return "xlsx"
    if members and all(member.endswith(".npy") for member in members):
        return "npz"
    raise InputError(f"It is a zip archive, but neither xlsx nor npz. Unpack it. {_CURE}")
