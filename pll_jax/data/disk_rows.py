"""Rows that stay on disk: a memory-mapped array, or any source with a length and an index."""

from __future__ import annotations

import dataclasses
import math
import mmap
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from pll_jax.errors import InputError

# A smaller mapped array is no more than a few batches. joblib maps all that it gives its workers.
_LEAST_MAPPED_BYTES = 32 * 2**20
# What the arrays and frames of other libraries have, which are in memory already.
_SIGNS_OF_MEMORY = ("__dlpack__", "__array_interface__", "to_numpy", "columns", "toarray")
_SOURCE_LOCK = threading.RLock()  # A source that seeks in a file would mix up two threads' rows.


@dataclasses.dataclass(frozen=True, eq=False)
class DiskRows:
    """An array whose rows are read when they are indexed. `np.asarray` reads them all."""

    sources: tuple[Any, ...]  # Laid end to end. Each is indexed by an array of row numbers.
    numbers: np.ndarray  # Which of their rows these are.
    row_shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, *sources: Any) -> DiskRows:
        """The rows of all these arrays, in the shape of the first one's."""
        count, dtype = sum(map(len, sources)), np.result_type(*(each.dtype for each in sources))
        return cls(sources, np.arange(count), sources[0].shape[1:], dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.row_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> np.ndarray:
        numbers = np.asarray(self.numbers[rows])
        read, start = np.empty((*numbers.shape, *self.row_shape), self.dtype), 0
        for source in self.sources:
            if (inside := (start <= numbers) & (numbers < start + len(source))).any():
                read[inside] = source[numbers[inside] - start].reshape(-1, *self.row_shape)
            start += len(source)
        return read

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def subset(self, rows: Any) -> DiskRows:
        return dataclasses.replace(self, numbers=self.numbers[rows])

    def astype(self, dtype: Any) -> DiskRows:
        return dataclasses.replace(self, dtype=np.dtype(dtype))

    def flat(self) -> DiskRows:
        return dataclasses.replace(self, row_shape=(math.prod(self.row_shape),))


def is_on_disk(features: Any) -> bool:
    owner = features
    while isinstance(owner, np.ndarray):
        owner = owner.base
    is_mapped = isinstance(owner, mmap.mmap) and features.nbytes >= _LEAST_MAPPED_BYTES
    return is_mapped or isinstance(features, DiskRows)


def is_source(given: Any) -> bool:
    """Whether it gives one row for an index, as Grain's and PyTorch's data sets and HDF5 do."""
    is_plain = isinstance(given, list | tuple | range | str | bytes | Mapping | DiskRows)
    is_indexed = hasattr(given, "__len__") and hasattr(given, "__getitem__")
    return is_indexed and not is_plain and not any(hasattr(given, x) for x in _SIGNS_OF_MEMORY)


class Source:
    """A user's source as an array. Its first row tells the shape and the type of all."""

    def __init__(self, given: Any) -> None:
        self._given = given
        first = self._row(0) if len(given) else np.zeros(1)
        self.shape, self.dtype = (len(given), *first.shape), first.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        read = np.empty((len(numbers), *self.shape[1:]), self.dtype)
        for place, number in enumerate(numbers.tolist()):
            row = self._row(number)
            if row.shape != self.shape[1:] or not np.can_cast(row.dtype, self.dtype):
                raise InputError(
                    f"Row {number} of the source has shape {row.shape} and type {row.dtype}, and "
                    f"row 0 has {self.shape[1:]} and {self.dtype}. Give all rows the same."
                )
            read[place] = row
        return read

    def _row(self, number: int) -> np.ndarray:
        with _SOURCE_LOCK:
            item = self._given[number]
            if isinstance(item, tuple) and item and not np.isscalar(item[0]):
                item = item[0]  # PyTorch's data sets give the features, and then a label.
            row = np.array(item)  # A copy, since a source may fill one buffer again and again.
        if row.dtype.kind not in "biuf":
            raise InputError(
                f"Row {number} of the source is a {type(item).__name__}, and no array of numbers. "
                "Let the source give each row's features, alone or as the first of a tuple."
            )
        return row
