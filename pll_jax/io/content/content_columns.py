"""From a table's columns of texts and of image paths to their features."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.content import images, words
from pll_jax.io.content.embeddings import embeddings, with_progress
from pll_jax.io.content.routing import route_encoders
from pll_jax.io.layout import Column
from pll_jax.io.messages import Report, counted, listed, quoted, refusal
from pll_jax.io.tables.numbers import MISSING
from pll_jax.io.tables.table import Table

_GREY = 128


def learn_content(
    table: Table, kinds: Mapping[str, str], names: Sequence[str], others: list[str], report: Report
) -> dict[Column, Any]:
    """The values of the columns whose `kinds` are given, by the encoders of these `names`."""
    encoders, values = route_encoders(names, {*kinds.values()}), {}
    for name, kind in kinds.items():
        beside = [each for each in (*others, *kinds) if each != name]
        if kind == "image" and kind not in encoders and beside:
            cause = f"Pixels go to a convolutional network, which cannot take {listed(beside)} too."
            cure = "Pass {encoder:facebook/dinov2-small} to use them all, or else {ignore}."
            raise refusal(cause, cure, beside)
        if not any(cells := content_cells(table, name, kind)):
            raise InputError(f"The column {quoted(name)} is empty. Fill it in, or name another.")
        if kind == "text" and images.are_image_paths(cells):
            cause = f"The column {quoted(name)} is read as text, but seems to name image files."
            report.warn(cause, "To learn from the images, pass {images} instead.", name)
        column = Column(name, kind, encoder=encoders.get(kind))
        if column.counts_words:
            column = dataclasses.replace(column, parts=words.learn_vocabulary(cells))
            if not column.parts:
                cause = f"No word occurs twice in {quoted(name)}, so there is nothing to learn."
                raise refusal(cause, "Name another column with {text}, or pass {encoder}.")
        block = apply_content(table, column, report)
        values[dataclasses.replace(column, shape=() if column.parts else block.shape[1:])] = block
    return values


def content_cells(table: Table, name: str, kind: str) -> list[Any]:
    """Each row's text, or else its image's path or None."""
    cells = table.columns[name].to_pylist()
    if kind == "text":
        return cells
    return [None if x.lower() in MISSING else images.find_image(x, table.folder) for x in cells]


def apply_content(table: Table, column: Column, report: Report) -> Any:
    """Word counts as a CSR array, (n, width) embeddings, or (n, height, width, 3) pixels."""
    cells = content_cells(table, column.name, column.kind)
    filled = np.array([bool(cell) for cell in cells])
    if not filled.all():
        (report.warnings if column.kind == "image" else report.notes).append(
            f"The column {quoted(column.name)} has no {column.kind} in "
            f"{counted((~filled).sum(), 'row')} (first on {table.place(int(filled.argmin()))}). "
            "Such a row is kept, with a blank one."
        )
    if column.parts:
        return words.count_terms(cells, column.parts)
    if column.kind == "image":
        _check_present(table, column.name, cells)
    items = [*filter(None, cells)]
    try:
        if not column.encoder:
            return _pixels(cells, column.shape or images.PIXEL_SHAPE)
        is_known = bool(column.shape)
        vectors = (
            embeddings(column.encoder, column.kind, items, report, is_known) if items else None
        )
    except images.BrokenImageError as error:
        path, cause = error.args
        raise InputError(
            f"{table.where(column.name, cells.index(path))} cannot be read as an image ({cause}). "
            "Save it again, as a JPEG or PNG of a usual size, or empty the cell."
        ) from None
    block = np.zeros((len(cells), *(column.shape if vectors is None else vectors.shape[1:])), "f4")
    block[filled] = vectors
    return block


def _pixels(paths: Sequence[Path | None], shape: tuple[int, ...]) -> np.ndarray:
    limits.check_cells(len(paths), int(np.prod(shape)))
    block = np.full((len(paths), *shape), _GREY, np.uint8)
    for row, path in enumerate(with_progress(paths, f"Reading {len(paths):,} images")):
        if path:
            block[row] = images.pixels(path, *shape[:2])
    return block


def _check_present(table: Table, name: str, paths: Sequence[Path | None]) -> None:
    absent = [row for row, path in enumerate(paths) if path and not os.path.isfile(path)]  # noqa: PTH113 - Path's own fails on a long name.
    if not absent:
        return
    cure = f"Paths start from {str(table.folder.resolve())!r}. Correct the cell, or empty it."
    if "://" in (cell := table.columns[name][absent[0]].as_py()):
        cure = "Addresses are not fetched: download the images, and give their paths."
    raise InputError(
        f"On {table.place(absent[0])}, column {quoted(name)}, the image {cell[:300]!r} does not "
        f"exist ({counted(len(absent), 'such row')} in all). {cure}"
    )
