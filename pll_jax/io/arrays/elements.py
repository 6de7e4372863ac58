"""Checking the elements of a version 5 MATLAB file before SciPy reads it.

SciPy sets no limit on what a variable unpacks to, and a damaged type code crashes its process.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

from pll_jax.io import limits

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_COMPLEX_FLAG = 0x800
# By array class: flags, shape, name and values; a sparse matrix adds two arrays of indices.
_PLAIN_PARTS = {4: 4, 5: 6} | dict.fromkeys(range(6, 16), 4)


def check_elements(file: IO[bytes], size: int) -> None:
    """Raise `ValueError` or `zlib.error` for damage, and `InputError` past the size limit."""
    file.seek(_HEADER_BYTES - 2)
    order = {b"IM": "<", b"MI": ">"}.get(file.read(2))
    position, expanded = _HEADER_BYTES, 0
    while order and position + 8 <= size:
        file.seek(position)
        kind, length = struct.unpack(f"{order}II", file.read(8))
        position += 8 + length
        if kind == _MATRIX:
            _check_matrix(file, order, position - length, position)
        unpacker = zlib.decompressobj()  # It verifies a checksum at the end.
        while kind == _COMPRESSED and (block := file.read(min(length, 2**16))):
            length -= len(block)
            expanded += len(unpacker.decompress(block))
            limits.check_expansion(size, expanded)
    file.seek(0)


def _check_matrix(file: IO[bytes], order: str, start: int, end: int) -> None:
    if start == end:
        return
    file.seek(start + 8)
    (flags,) = struct.unpack(f"{order}I", file.read(4))
    needed = _PLAIN_PARTS.get(flags & 0xFF, 0)
    parts = list(_parts(file, order, start, end))
    if needed and len(parts) < needed + bool(flags & _COMPLEX_FLAG):
        raise ValueError("a variable lacks its values")
    for kind, first, last in parts:
        if kind == _MATRIX and not needed:
            _check_matrix(file, order, first, last)
        elif kind not in _PLAIN_TYPES:
            raise ValueError(f"{kind} is no type of element")


def _parts(file: IO[bytes], order: str, position: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The type, start and end of each element inside a matrix."""
    while position + 8 <= end:
        file.seek(position)
        kind, length = struct.unpack(f"{order}II", file.read(8))
        if kind >> 16:  # Up to four bytes are packed into the tag itself.
            kind, length = kind & 0xFFFF, 0
        yield kind, position + 8, position + 8 + length
        position += 8 + length + -length % 8
