"""What reading gives back."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.id_groups import id_groups
from pll_jax.errors import advice
from pll_jax.io.labels.sets import Said
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Note, listed


@dataclass(frozen=True)
class Dialect:
    """How a table is spelt, so that output can follow input."""

    delimiter: str = ","
    decimal: str = "."


@dataclass(frozen=True, eq=False)
class Source:
    """Data to train on, and what ties its rows to the file.

    Attributes:
        data: The rows that were kept.
        ids: For each id column, the text of every input row.
        kept: For every input row, False if `--missing drop` dropped it.
        lines: The line of every input row; where a format has no lines, its number from 1.
        notes: What was detected, in sentences.
        texts: For each column of free text, that of every input row.
        images: For each column of images, the file of every input row, or None.
    """

    data: Dataset
    ids: dict[str, list[str]]
    kept: np.ndarray
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    dialect: Dialect = Dialect()
    layout: Layout = field(default_factory=Layout)
    texts: dict[str, list[str]] = field(default_factory=dict)
    images: dict[str, list[Path | None]] = field(default_factory=dict)
    encodings: tuple[str, ...] = ()  # Those given as `FILE=NAME`, for sheets and descriptions.
    options: dict[str, Any] | None = None  # Those that were given, for a model file to remember.

    def subset(self, rows: Any) -> "Source":
        """As if the input had held only these of the kept rows."""
        places = np.flatnonzero(self.kept)[rows]
        columns: dict[str, Any] = {
            kind: {name: [cells[i] for i in places] for name, cells in getattr(self, kind).items()}
            for kind in ("ids", "texts", "images")
        }
        return replace(self, kept=self.kept[places], lines=self.lines[places], **columns)

    @property
    def dataset(self) -> Dataset:
        """The data, from which `source_of` gives this back."""
        return self.data.replace(source=replace(self, data=None))  # type: ignore[arg-type]


def source_of(data: Dataset) -> Source:
    """What ties `data` to its file. Rows that came as arrays are numbered from 1."""
    numbered = Source(data, {}, np.ones(len(data), bool), np.arange(1, len(data) + 1))
    return replace(data.source, data=data) if data.source else numbered


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict.

    Attributes:
        features: (kept rows, d), dense or CSR; NaN where the model is to fill in.
        candidates: (kept rows, q) bool over the model's classes, if they were asked for.

    The other attributes are those of `Source`.
    """

    features: Any
    candidates: np.ndarray | None
    ids: dict[str, list[str]]
    kept: np.ndarray
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    dialect: Dialect = Dialect()
    texts: dict[str, list[str]] = field(default_factory=dict)
    images: dict[str, list[Path | None]] = field(default_factory=dict)


def with_id_groups(source: Source) -> Source:
    """With the rows grouped by the ids that repeat, unless they have groups."""
    if source.data.groups is not None:
        return source
    ids = {name: [*itertools.compress(texts, source.kept)] for name, texts in source.ids.items()}
    groups, used, unused = id_groups(ids, source.data.candidates)
    if unused:
        source.notes.append(f"Ids that repeat, but are too coarse for groups: {listed(unused)}.")
    if groups is None:
        return source
    source.notes.append(
        Note(f"Rows that share {listed(used)} stay in one fold; ", *advice("{group} chooses."))
    )
    return replace(source, data=source.data.replace(groups=groups.astype(np.int32)))


def with_said(source: Source, said: Said, keeps_all: bool) -> Source:
    """With the votes and the taxonomy. Unless it `keeps_all`, classes that no label covers go."""
    data, lineages = source.data, source.layout.taxonomy
    if votes := said.votes and said.votes.subset(source.kept):
        data = data.replace(votes=votes, candidates=votes.union)
    if said.taxonomy:
        data = data if keeps_all or data.test else data.with_named_classes()
        lineages = said.taxonomy.lineages(data.classes)
        data = data.replace(taxonomy=tuple(lineage[:-1] for lineage in lineages))
    source.notes.append(f"Classes{', in a taxonomy' * bool(lineages)}: {listed(data.classes)}.")
    return replace(source, data=data, layout=replace(source.layout, taxonomy=lineages))
