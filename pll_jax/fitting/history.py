"""What a model file remembers of its training, so that a later fit can be made like it."""

from __future__ import annotations

import contextlib
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.duplicates import row_hashes
from pll_jax.fitting.drift import Profile
from pll_jax.fitting.model import Model
from pll_jax.io.content.images import BrokenImageError, image_digest
from pll_jax.io.layout import Layout
from pll_jax.io.output.cell_texts import table_of
from pll_jax.io.source import source_of
from pll_jax.io.tables.cells import as_floats, is_numeric
from pll_jax.io.tables.column_names import column_key


class History(NamedTuple):
    options: dict[str, Any] | None  # As `Source` has them.
    budget: float | None  # Of `auto`; None for a method that was named.
    has_own_code: bool  # Whether training needed more than the members' names and settings.
    rows: int
    keys: np.ndarray  # The distinct `row_keys`, sorted.
    profile: Profile

    @classmethod
    def of(cls, data: Dataset, model: Model, budget: float | None) -> History:
        source, methods = source_of(data), [member.method for member in model.members]
        return cls(
            source.options,
            budget,
            any(x.has_user_code or x.settings.get("initial_params") for x in methods),
            len(data),
            np.unique(row_keys(data, source.layout)),
            Profile.of(data.features, source.layout),
        )

    def is_sound(self, width: int) -> bool:
        """Whether it could be that of a model with so many features."""
        places, cuts, shares, gaps, rows = self.profile
        return (
            isinstance(self.options, dict | None)
            and min(self.rows, rows) > 0
            and bool(np.isin(places, range(width)).all())
            and places.shape == gaps.shape == cuts.shape[1:]
            and shares.shape == (2, *cuts.shape)
        )


def row_keys(data: Dataset, layout: Layout) -> np.ndarray:
    """A 32-bit hash of each row's cells in the columns of `layout`, or none if some are absent.

    Its features would not do: they change with the table's categories and words.
    """
    if not layout.columns:
        is_wide = data.features.dtype == np.float64
        hashes = row_hashes(data.features.astype(np.float32) if is_wide else data.features)
        return (hashes >> 32).astype(np.uint32)
    source, hashes = source_of(data), np.zeros(len(data), np.uint64)
    table = table_of(source)
    names = {column_key(name): name for name in table.columns}
    for key in (column_key(column.name) for column in layout.columns):
        if (name := names.get(key)) is None:
            return np.zeros(0, np.uint32)
        if is_numeric(table.stored(name).type):
            values = as_floats(table.stored(name)).astype(np.float32)
        else:
            values = table.cells(name).each(_of_image if name in source.images else _of_text, float)
        hashes += row_hashes(values[:, None]) * np.uint64(2 * _of_text(key) + 1)
    return (hashes >> 32).astype(np.uint32)


def _of_text(text: str) -> int:
    return zlib.crc32(text.casefold().encode(errors="replace"))


def _of_image(path: str) -> int:
    with contextlib.suppress(BrokenImageError):
        return zlib.crc32(image_digest(Path(path)))
    return 0
