"""Saving a data set so that the reading rules give it back unchanged."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax._files import PathLike, atomic_writer
from pll_jax.data import Dataset
from pll_jax.data.class_names import class_name, sorted_classes
from pll_jax.data.features import dense, is_sparse
from pll_jax.data.id_groups import id_groups
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.containers import variables_of
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import from_column, holds_only_classes
from pll_jax.io.layout import Column, Layout
from pll_jax.io.messages import Report, listed
from pll_jax.io.output.label_tables import set_texts
from pll_jax.io.output.writing import write_table
from pll_jax.io.source import Source
from pll_jax.io.tables.cells import Cells, text_column
from pll_jax.io.tables.column_names import is_id, suggests_role
from pll_jax.io.tables.dates import date_texts


def save_data(path: PathLike, data: Dataset, source: Source | None = None) -> None:
    """Write .csv, .tsv, .npz or .mat, with the ids, names and dialect of the rows' `source`."""
    source = source or Source(data, {}, np.ones(len(data), bool), np.arange(len(data)))
    ids = {name: [*itertools.compress(texts, source.kept)] for name, texts in source.ids.items()}
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".tsv", ".npz", ".mat"):
        raise InputError(f"Cannot tell a format from {path}. End it in .csv, .tsv, .npz or .mat.")
    if suffix in (".csv", ".tsv"):
        if obstacle := _obstacle(data):
            raise InputError(
                f"Cannot write {path}: a table would lose {obstacle}. Use .npz or .mat."
            )
        # Only what the reader detects without a flag is kept of the dialect.
        dialect = source.dialect if source.dialect.delimiter in ";\t" else None
        return write_table(path, _table(data, ids, source), dialect)
    variables = variables_of(data)
    if data.word_spans or variables["classes"].dtype == object:
        raise InputError(f"Cannot write {path}: arrays hold no texts or mixed classes. Use .csv.")
    if source.layout.columns:
        variables["feature_names"] = np.array(source.layout.feature_names)
    if ids:
        variables |= {"ids": np.array([*ids.values()]).T, "id_names": np.array([*ids])}
    for name in [name for name, value in variables.items() if is_sparse(value)]:
        limits.check_cells(*variables[name].shape)
        variables[name] = dense(variables[name])
    with atomic_writer(path) as file:
        if suffix == ".npz":
            return np.savez_compressed(file, **variables)
        import scipy.io

        if max(array.nbytes for array in variables.values()) >= 2**31:
            raise InputError(f"Cannot write {path}: a .mat variable holds at most 2 GiB. Use .npz.")
        # Text goes in cells, as a character matrix would pad it.
        cells = {
            k: v.astype(object) for k, v in variables.items() if v.dtype.kind == "U" and v.ndim
        }
        return scipy.io.savemat(file, variables | cells, do_compression=True)


def _obstacle(data: Dataset) -> str | None:
    classes = tuple(map(str, data.classes))
    if any(x in ("", "?") or x != class_name(x) or is_id(f"candidate_{x}") for x in classes):
        return f"the class names {listed(classes)}"
    if classes != sorted_classes({*classes}):
        return f"the order of the classes, {listed(classes)}"
    if not is_sparse(data.features) and np.isnan(data.features).all(axis=0).any():
        return "a feature that is empty"
    return "the test split" if data.test else None


def _table(data: Dataset, ids: dict[str, list[str]], source: Source) -> dict[str, Any]:
    """Ids, features, candidates and true labels, under names that need no flag."""
    classes, group, keys = tuple(map(str, data.classes)), source.layout.group, [*ids.items()]
    # Groups that the ids give come back by themselves.
    is_apart = data.groups is not None and group not in ids
    if is_apart and not np.array_equal(id_groups(ids, data.candidates).groups, data.groups):  # type: ignore[arg-type]
        keys.append((group or "group", data.groups))  # type: ignore[arg-type]
    pairs = [(name if is_id(name) else f"{name}_id", values) for name, values in keys]
    pairs += [
        (f"feature_{x}_value" if suggests_role(x) else x, y) for x, y in _features(data, source)
    ]
    columns: dict[str, Any] = {}
    for name, values in pairs:
        while name in columns:
            name = f"other_{name}"
        columns[name] = values
    sets = {f"candidate_{x}": y for x, y in zip(classes, data.candidates.T * 1, strict=True)}
    with contextlib.suppress(InputError):  # One column of `cat|lynx`, if it reads back the same.
        texts = set_texts(data.candidates, classes)
        said = from_column(Cells.of("", text_column(texts), str), Grammar(), Report())
        if said.classes == classes and np.array_equal(said.mask, data.candidates):
            sets = {"candidates": texts}
    truth = {"true_label": np.array([*classes, ""], object)[data.labels]}
    return columns | sets | (truth if data.has_labels or data.mean_candidates == 1 else {})


def _features(data: Dataset, source: Source) -> Iterator[tuple[str, Any]]:
    # The table may be written to another folder.
    paths = {k: [x and str(x.absolute()) for x in files] for k, files in source.images.items()}
    unnamed = Layout.from_names(f"x{number + 1}" for number in range(data.num_features))
    start, grammar = 0, Grammar().knowing(data.classes, None)
    for column in source.layout.columns or unnamed.columns:
        span = slice(start, start := start + column.width)
        if cells := (source.texts | paths).get(column.name):
            yield column.name, [*itertools.compress(cells, source.kept)]
        elif _reads_as_categories(column, block := data.features[:, span], grammar):
            yield column.name, np.array(column.parts, object)[block.argmax(axis=1)]
        elif column.kind == "date" and (texts := date_texts(column, dense(block))) is not None:
            yield column.name, texts
        else:
            yield from zip(column.feature_names, dense(block).T, strict=True)


def _reads_as_categories(column: Column, block: Any, grammar: Grammar) -> bool:
    """Whether the column's own text would be detected as these categories again."""
    values = [value for value in column.parts if value and column.kind == "category"]
    are_words = all(value[0].isalpha() and value.lower()[:3] != "inf" for value in values)
    are_few = 0 < len(values) <= block.shape[0] / 2 and block.sum(axis=0).all()
    return are_words and are_few and not holds_only_classes(values, grammar)
