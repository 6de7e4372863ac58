"""A data set's texts or images once more: as an encoder's inputs, or through a changed encoder."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from scipy import sparse

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import is_sparse
from pll_jax.encoders.identity import Encoder
from pll_jax.encoders.running import trainable
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.content.embeddings import embeddings, opened, with_progress
from pll_jax.io.layout import Column, Layout
from pll_jax.io.messages import Reporting, quoted, refusal
from pll_jax.io.source import source_of


def cells_in(data: Dataset, name: str) -> list[Any]:
    """Each row's text or image file in this column. An empty cell is false."""
    source = source_of(data)
    cells = [*itertools.compress((source.texts | source.images).get(name, ()), source.kept)]
    if len(cells) != len(data):
        raise InputError(
            f"An encoder that is trained needs the cells of {quoted(name)}, and these rows have "
            "only features. Give them as one table."
        )
    return cells


def inputs_of(data: Dataset, column: Column, encoder: Encoder) -> np.ndarray:
    """(n, longest) tokens or (n, height, width, 3) bytes, which are zeros for an empty cell."""
    checkpoint, cells = trainable(encoder), cells_in(data, column.name)
    if column.kind == "text":
        tokens = checkpoint.inputs([encoder.prefix + text for text in cells])
        return tokens * np.array([*map(bool, cells)])[:, None]
    shape = (*checkpoint.architecture.size, 3)
    limits.check_cells(len(cells), int(np.prod(shape)))
    pixels = np.zeros((len(cells), *shape), np.uint8)
    for row, path in enumerate(with_progress(cells, f"Reading {len(cells):,} images")):
        if path:
            pixels[row] = checkpoint.inputs(opened("image", [path]))[0]
    return pixels


def as_inputs(data: Dataset, encoder: Encoder) -> Dataset:
    """For a network that starts with `encoder`. Images that came as arrays stay as they are."""
    columns = source_of(data).layout.columns
    kind = "image" if trainable(encoder).architecture.size else "text"
    if kind == "image" and not columns and data.image_shape and data.features.dtype == np.uint8:
        return data.replace()
    if [column.kind for column in columns] != [kind]:
        cause = f"The model {encoder.name!r} takes one column of {kind}s and no other feature."
        cure = "Name it with {text} or {images}, and {ignore} the rest; or use {fine_tune:True}."
        raise refusal(cause, cure + " Images may also be an array of uint8." * (kind == "image"))
    inputs = inputs_of(data, columns[0], encoder)
    shaped = Dataset(inputs, data.candidates)
    return _with_layout(data, Layout()).replace(
        features=shaped.features, image_shape=shaped.image_shape, word_spans=(), name_vectors=None
    )


def embedded_by(data: Dataset, name: str, encoder: Encoder) -> Dataset:
    """With this `encoder`'s vectors as the features of the column `name`."""
    layout, cells = source_of(data).layout, cells_in(data, name)
    old, span = next(x for x in layout.columns if x.name == name), layout.span_of(name)
    block = np.zeros((len(data), len(trainable(encoder).weights["norm"]["bias"])), np.float32)
    if items := [*filter(None, cells)]:
        with Reporting() as report:
            block[[*map(bool, cells)]] = embeddings(encoder, old.kind, items, report)
    features: Any = block
    if len(layout.columns) > 1:
        parts = [data.features[:, : span.start], block, data.features[:, span.stop :]]
        features = sparse.hstack(parts, "csr") if is_sparse(data.features) else np.hstack(parts)
    new = Column(name, old.kind, shape=block.shape[1:], encoder=encoder)
    columns = tuple(new if column is old else column for column in layout.columns)
    layout = dataclasses.replace(layout, columns=columns)
    return _with_layout(data, layout).replace(
        features=features, image_shape=(), word_spans=layout.word_spans, name_vectors=None
    )


def features_like(data: Dataset, layout: Layout) -> Any:
    """The features of rows that were read afresh, for a model whose encoder may be fine-tuned."""
    for column in {*layout.columns}.difference(source_of(data).layout.columns):
        if column.encoder and column.encoder.tuning:
            data = embedded_by(data, column.name, column.encoder)
    return data.features


def _with_layout(data: Dataset, layout: Layout) -> Dataset:
    return dataclasses.replace(source_of(data), layout=layout).dataset
