"""Laying a data set out as a table that the reading rules give back unchanged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.id_groups import id_groups
from pll_jax.errors import InputError
from pll_jax.io.labels import candidates as labels
from pll_jax.io.labels.cells import Grammar, class_name, sorted_classes
from pll_jax.io.layout import Column, Layout
from pll_jax.io.messages import Report, listed
from pll_jax.io.tables.dates import date_texts
from pll_jax.io.tables.roles import is_id, suggests_role
from pll_jax.io.tables.table import BLANKS, column_key


def table_columns(
    data: Dataset, ids: dict[str, list[str]], layout: Layout | None, content: dict[str, list[str]]
) -> dict[str, Any]:
    """Ids, features, candidates and true labels, under names that need no flag.

    Args:
        content: The cells of the columns of texts and images, which are written as they are.
    """
    if data.test is not None:
        raise InputError("a table cannot hold the data's test split.")
    classes = tuple(map(str, data.classes))
    if any(name in ("", "?") or name != class_name(name.strip(BLANKS)) for name in classes):
        raise InputError(f"a table would not give back the class names {listed(classes)}.")
    if classes != sorted_classes(set(classes)):
        raise InputError(f"a table cannot keep the classes in the order {listed(classes)}.")
    columns: dict[str, Any] = {}

    def add(name: str, values: Any, is_feature: bool) -> None:
        if is_feature and suggests_role(name):
            name = f"feature_{name}_value"
        elif not is_feature and not is_id(name):
            name += "_id"
        while name in columns:
            name = f"other_{name}"
        columns[name] = values

    for name, values in ids.items():
        add(name, values, is_feature=False)
    group = layout.group if layout else None
    if data.groups is not None and group not in ids:
        by_ids = id_groups(ids, data.candidates).groups  # Those come back by themselves.
        if by_ids is None or (by_ids != data.groups).any():
            add(group or "group", data.groups, is_feature=False)
    for name, values in _feature_columns(data, classes, layout, content):
        add(name, values, is_feature=True)
    columns |= _candidate_columns(data.candidates, classes)
    if data.has_labels or data.mean_candidates == 1:
        columns["true_label"] = np.array([*classes, ""], object)[data.labels]
    return columns


def _feature_columns(
    data: Dataset, classes: Sequence[str], layout: Layout | None, content: dict[str, list[str]]
) -> list[tuple[str, Any]]:
    unnamed = [Column(f"x{index + 1}") for index in range(data.num_features)]
    columns: list[tuple[str, Any]] = []
    start = 0
    for column in layout.columns if layout and layout.columns else unnamed:
        start += column.width
        if column.name in content:
            columns.append((column.name, content[column.name]))
            continue
        block = data.features[:, start - column.width : start]
        if _reads_as_categories(column, block, classes):
            columns.append((column.name, np.array(column.parts, object)[block.argmax(axis=1)]))
            continue
        block = block if isinstance(block, np.ndarray) else block.toarray()
        if np.isnan(block).all():
            raise InputError(f"a table would drop the feature {column.name!r}, which is empty.")
        if column.kind == "date" and (texts := date_texts(column, block)) is not None:
            columns.append((column.name, texts))
        else:
            columns += zip(column.feature_names, block.T, strict=True)
    return columns


def _reads_as_categories(column: Column, block: Any, classes: Sequence[str]) -> bool:
    """Whether the column's own text would be detected as these categories again."""
    values = [value for value in column.parts if value and column.kind == "category"]
    return (
        0 < len(values) <= block.shape[0] / 2
        and bool(block.sum(axis=0).all())
        and all(value[0].isalpha() and column_key(value)[:3] != "inf" for value in values)
        and not labels.holds_only_classes(values, Grammar(), classes)
    )


def _candidate_columns(mask: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    """One column of `cat|lynx`, if that reads back the same; otherwise one column per class."""
    sets, codes = np.unique(mask, axis=0, return_inverse=True)
    values = ["|".join(classes[index] for index in np.flatnonzero(each)) for each in sets]
    cells = labels.Cells("candidates", values, np.arange(len(values)), str)
    try:
        found = labels.from_sets(cells, Grammar(), (), Report())
        if found.classes == classes and np.array_equal(found.mask, sets):
            return {"candidates": np.array(values, object)[codes.ravel()]}
    except InputError:
        pass
    if any(is_id(f"candidate_{name}") for name in classes):
        raise InputError(f"a table would not give back the class names {listed(classes)}.")
    bits = mask.astype(np.uint8).T
    return {f"candidate_{name}": column for name, column in zip(classes, bits, strict=True)}
