"""From a file's variables to data to train on, or to rows to predict."""

import dataclasses
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.features import checked_features, is_sparse
from pll_jax.data.masks import aligned
from pll_jax.data.spellings import spelt_as
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.files import Variables
from pll_jax.io.arrays.roles import Roles, find_roles
from pll_jax.io.arrays.targets import is_vector, read_targets, read_votes, row_place
from pll_jax.io.labels import candidates as labels
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.missing import kept_rows, rows_with_gaps
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import NewRows, Source

_LARGEST = np.finfo(np.float32).max


def read_source(variables: Variables, name: str, options: ReadOptions, report: Report) -> Source:
    """The data in a file's variables, with its test split if it has one."""
    roles = _labelled_roles(variables, options)
    splits = [split for split in ("", "test_") if f"{split}features" in roles]
    features = {split: _features(roles, split, report) for split in splits}
    rows = {split: each.shape[0] for split, each in features.items()}
    masks, truths, classes = read_targets(roles, rows, options, report)
    names = _feature_names(roles, features[""])
    groups = _groups(roles, rows[""])
    _describe(roles, masks[""], report)

    data = None
    for split in reversed(splits):

        def place(row: int, split: str = split) -> str:
            return split.replace("_", " ") + row_place(row)

        labels.check_sets(masks[split], truths[split], classes, place, report)
        kept = kept_rows(features[split], names, options.missing, place, report)
        chosen = slice(None) if kept.all() else kept
        data = Dataset(
            features[split][chosen],
            masks[split][chosen],
            np.array([*classes, None], object)[truths[split][chosen]],
            classes=classes,
            name=name,
            groups=None if split or groups is None else groups[chosen],
            test=data,
            allow_missing=options.missing == "median"
            or bool(rows_with_gaps(features[split]).any()),
        )
    assert data is not None
    if votes := read_votes(roles, masks[""]):
        data = data.replace(votes=votes.subset(kept))
    layout = dataclasses.replace(Layout.from_names(names), missing=options.missing)
    lines = np.arange(1, len(kept) + 1)
    return Source(data, _ids(roles, len(kept)), kept, lines, report.notes, layout=layout)


def count_and_ids(variables: Variables, options: ReadOptions) -> tuple[int, dict[str, list[str]]]:
    """Of the examples, before their labels are known."""
    roles = find_roles(variables, options)
    count = _features(roles, "", Report()).shape[0]
    return count, _ids(roles, count)


def has_labels(variables: Variables, options: ReadOptions) -> bool:
    return not {"candidates", "truth"}.isdisjoint(find_roles(variables, options).names)


def read_new_rows(
    variables: Variables,
    layout: Layout,
    classes: tuple[str, ...] | None,
    options: ReadOptions,
    report: Report,
) -> NewRows:
    """Rows to predict; with `classes`, also their candidates."""
    roles = _labelled_roles(variables, options) if classes else find_roles(variables, options)
    features = _features(roles, "", report)
    names = _feature_names(roles, features)
    features = _in_model_order(features, names, layout.feature_names, report)
    report.notes.append(f"Features: {quoted(roles.names['features'])}.")
    if "test_features" in roles:
        report.notes.append("These are the training rows; the test split is left out.")
    kept = kept_rows(features, layout.feature_names or names, options.missing, row_place, report)
    mask = _model_mask(roles, len(kept), classes, options, report)[kept] if classes else None
    lines = np.arange(1, len(kept) + 1)
    return NewRows(features[kept], mask, _ids(roles, len(kept)), kept, lines, report.notes)


def _labelled_roles(variables: Variables, options: ReadOptions) -> Roles:
    roles = find_roles(variables, options)
    if "candidates" not in roles and "truth" not in roles:
        raise roles.refusal("No variable is named like labels. Name one with --candidates.")
    return roles


def _features(roles: Roles, split: str, report: Report) -> Any:
    role = f"{split}features"
    array, name = roles.array(role, keep_sparse=True), quoted(roles.names[role])
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise roles.refusal(f"{name} is no matrix of real numbers. Name one with --features.")
    if roles.is_called(role, "images") and array.ndim in (3, 4):
        return checked_features(array, allow_missing=True)
    if not is_sparse(array):
        limits.check_cells(len(array), array[0].size)
        array = array.reshape(len(array), -1)
    if _is_transposed(array, roles, split):
        array = array.T
        report.notes.append(f"{name} has one example per column.")
    if is_sparse(array):
        return checked_features(array, allow_missing=True)
    # float32 would merge values that are large and close together, such as Unix times.
    features = np.ascontiguousarray(array, np.promote_types(array.dtype, np.float32))
    if (infinite := (features > _LARGEST) | (features < -_LARGEST)).any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"On {row_place(int(row))}, column {column + 1} of {name} is {array[row, column]}. "
            "Features must be finite and below 3e38: correct or rescale it."
        )
    return features


def _is_transposed(features: np.ndarray, roles: Roles, split: str) -> bool:
    """Whether the labels say that each column is an example. A row is, where they allow both."""
    own = [role for role in (f"{split}candidates", f"{split}truth") if role in roles]
    shapes = [np.shape(roles.variables[roles.names[role]]) for role in own]
    rows, columns = features.shape
    if "examples_in" in roles or not shapes or not all(columns in shape for shape in shapes):
        return False
    # With as many features as classes both fit, but examples outnumber classes.
    return not all(rows in shape for shape in shapes) or (1 < rows < columns and not split)


def _feature_names(roles: Roles, features: np.ndarray) -> list[str]:
    names = _optional_texts(roles, "feature_names")
    return names if len(names) == len(set(names)) == features.shape[1] else []


def _ids(roles: Roles, rows: int) -> dict[str, list[str]]:
    texts, names = _optional_texts(roles, "ids"), _optional_texts(roles, "id_names") or ["id"]
    if len(texts) != rows * len(names):
        return {}
    return {name: texts[index :: len(names)] for index, name in enumerate(names)}


def _optional_texts(roles: Roles, role: str) -> list[str]:
    usable = role in roles and isinstance(roles.variables[roles.names[role]], np.ndarray)
    return roles.texts(role) if usable and roles.variables[roles.names[role]].size else []


def _groups(roles: Roles, rows: int) -> np.ndarray | None:
    if "group" not in roles:
        return None
    groups = roles.texts("group")
    if not is_vector(roles.array("group")) or len(groups) != rows or "" in groups:
        raise roles.refusal(f"--group needs one value for each of the {rows} examples.")
    return np.array(groups)


def _describe(roles: Roles, mask: np.ndarray, report: Report) -> None:
    for role in ("features", "candidates", "truth", "test_features", "test_truth", "group"):
        if role in roles:
            title = role.replace("_", " ").replace("truth", "true labels").capitalize()
            report.notes.append(f"{title}: {quoted(roles.names[role])}.")
    unused = [name for name in roles.variables if name not in roles.names.values()]
    if unused:
        report.notes.append(f"Left out: {listed(unused)}.")
    if "candidates" in roles:
        if any(roles.is_called("candidates", word) for word in ("votes", "counts")):
            report.notes.append("Every class that got a vote is a candidate; votes are weighed.")
        return
    report.notes.append("The data is fully labelled.")
    for name in unused:
        if _could_be_sets(roles.variables[name], mask):
            raise InputError(
                f"{quoted(name)} may hold candidate sets. If so, pass --candidates {quoted(name)}; "
                f"if the data is fully labelled, --candidates {quoted(roles.names['truth'])}."
            )


def _could_be_sets(variable: Any, truth: np.ndarray) -> bool:
    """Whether it has the shape of the true labels' mask, and marks more than that."""
    if sorted(np.shape(variable)) != sorted(truth.shape):
        return False
    values = variable.toarray() if is_sparse(variable) else variable
    return bool(np.isin(values, (-1, 0, 1)).all() and (values == 1).sum() > truth.sum())


def _in_model_order(
    features: np.ndarray, names: list[str], wanted: list[str], report: Report
) -> np.ndarray:
    if names and wanted:
        position = {name: index for index, name in enumerate(names)}
        if absent := [name for name in wanted if name not in position]:
            raise InputError(f"The model needs the features {listed(absent)}. Add them.")
        return features[:, [position[name] for name in wanted]]
    if wanted and len(wanted) != features.shape[1]:
        raise InputError(
            f"The rows have {counted(features.shape[1], 'feature')}, but the model was trained "
            f"on {len(wanted)}: {listed(wanted)}. Give those, in that order."
        )
    if wanted:
        report.notes.append("The features have no names, and are matched by position.")
    return features


def _model_mask(
    roles: Roles, rows: int, classes: tuple[str, ...], options: ReadOptions, report: Report
) -> np.ndarray:
    """The candidates over the model's classes: by name, or by position if they have no names."""
    main = "candidates" if "candidates" in roles else "truth"
    is_named = is_vector(roles.array(main))
    options = dataclasses.replace(options, classes=classes if is_named else ())
    if main == "candidates":
        roles = Roles(roles.variables, {r: n for r, n in roles.names.items() if r != "truth"})
    masks, truths, found = read_targets(roles, {"": rows}, options, report)
    labels.check_sets(masks[""], truths[""], found, row_place, report)
    if found == tuple(range(len(classes))) and not {*map(str, found)} <= {*classes}:
        return masks[""]
    names = [*map(spelt_as(classes), map(str, found))]
    if ("classes" not in roles and len(found) != len(classes)) or {*names} - {*classes}:
        raise InputError(
            f"The candidates range over {listed(found)}, but the model's classes are "
            f"{listed(classes)}. Use the same classes, or leave out --use-candidates."
        )
    return aligned(masks[""], names, classes)
