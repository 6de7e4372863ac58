"""From a file's variables to data to train on, or to rows to predict."""

import dataclasses
import functools
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.data.class_names import spelt_as
from pll_jax.data.features import checked_features, dense, is_sparse
from pll_jax.data.masks import aligned
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.targets import is_vector, read_targets, row_place
from pll_jax.io.arrays.variables import Variables, find_variables
from pll_jax.io.labels.sets import check_sets
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report, listed, quoted, refusal
from pll_jax.io.missing import kept_rows, rows_with_gaps
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import NewRows, Source


def read_source(held: dict[str, Any], name: str, options: ReadOptions, report: Report) -> Source:
    """The data in a file's variables, with its test split if it has one."""
    found = _labelled(find_variables(held, options))
    features = {x: _features(found, x, report) for x in ("", "test_") if f"{x}features" in found}
    targets = read_targets(
        found, {x: each.shape[0] for x, each in features.items()}, options, report
    )
    names, groups, data = _feature_names(found, features[""]), np.array(found.texts("group")), None
    if "group" in found and (len(groups) != len(targets[""].mask) or "" in groups):
        raise found.refusal("The groups do not fit.", "Give {group} one value for each example.")
    _describe(found, targets[""].mask, report)
    for split, (mask, truth, classes, votes) in reversed(targets.items()):
        place = functools.partial(_place, split)
        check_sets(mask, truth, classes, place, report)
        kept = kept_rows(features[split], names, options.missing, place, report)
        rows = slice(None) if kept.all() else kept
        data = Dataset(
            features[split][rows],
            mask[rows],
            np.array([*classes, None], object)[truth[rows]],
            classes=classes,
            name=name,
            groups=groups[rows] if len(groups) and not split else None,
            test=data,
            allow_missing=options.missing == "median"
            or bool(rows_with_gaps(features[split]).any()),
        ).replace(votes=votes and votes.subset(kept))
    assert data is not None
    layout = dataclasses.replace(Layout.from_names(names), missing=options.missing)
    lines = np.arange(1, len(kept) + 1)
    return Source(data, _ids(found, len(kept)), kept, lines, report.notes, layout=layout)


def unlabelled_rows(held: dict[str, Any], options: ReadOptions) -> tuple[int, Any] | None:
    """The number and the ids of the examples, if the file has no labels."""
    found = find_variables(held, dataclasses.replace(options, candidates=()))
    count = _features(found, "", Report()).shape[0]
    return None if "candidates" in found or "truth" in found else (count, _ids(found, count))


def read_new_rows(
    held: dict[str, Any],
    layout: Layout,
    classes: tuple[str, ...],
    options: ReadOptions,
    report: Report,
) -> NewRows:
    """Rows to predict; with `classes`, also their candidates."""
    found = find_variables(held, options)
    features, wanted = _features(found, "", report), layout.feature_names
    places = {name: place for place, name in enumerate(_feature_names(found, features))}
    if wanted and (not places.keys() >= {*wanted} if places else len(wanted) != features.shape[1]):
        has = listed(places) or f"{features.shape[1]} features"
        raise InputError(f"The rows have {has}, but the model needs {listed(wanted)}. Give those.")
    features = features[:, [places[name] for name in wanted]] if wanted and places else features
    how = "" if places else ", matched by position"
    report.notes.append(f"Features: {quoted(found.names['features'])}{how}.")
    kept = kept_rows(features, wanted or [*places], options.missing, row_place, report)
    mask = _model_mask(_labelled(found), len(kept), classes, options)[kept] if classes else None
    lines = np.arange(1, len(kept) + 1)
    return NewRows(features[kept], mask, _ids(found, len(kept)), kept, lines, report.notes)


def _place(split: str, row: int) -> str:
    return split.replace("_", " ") + row_place(row)


def _labelled(found: Variables) -> Variables:
    if "candidates" not in found and "truth" not in found:
        raise found.refusal("No variable is named like labels.", "Name one with {candidates}.")
    return found


def _features(found: Variables, split: str, report: Report) -> Any:
    role = f"{split}features"
    array, name = found.array(role, keep_sparse=True), quoted(found.names[role])
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise found.refusal(f"{name} is no matrix of real numbers.", "Name one with {features}.")
    if found.is_called(role, "images") and array.ndim in (3, 4):
        return checked_features(array, allow_missing=True)
    array = array if is_sparse(array) else array.reshape(len(array), -1)
    labels = filter(None, (found.names.get(split + each) for each in ("candidates", "truth")))
    shapes = [np.shape(found.held[each]) for each in labels if "examples_in" not in found]
    by_row, by_column = (shapes and all(size in x for x in shapes) for size in array.shape)
    # With as many features as classes both fit, but examples outnumber classes.
    if by_column and (not by_row or (1 < array.shape[0] < array.shape[1] and not split)):
        array = array.T
        report.notes.append(f"{name} has one example per column.")
    if is_sparse(array):
        return checked_features(array, allow_missing=True)
    limits.check_cells(*array.shape)
    # float32 would merge values that are large and close together, such as Unix times.
    features, most = (
        np.ascontiguousarray(array, np.promote_types(array.dtype, "f4")),
        np.finfo("f4").max,
    )
    for row, column in np.argwhere((features > most) | (features < -most)):
        raise InputError(
            f"On {row_place(row)}, column {column + 1} of {name} is {array[row, column]}. "
            "Features must be finite and below 3e38: correct or rescale it."
        )
    return features


def _feature_names(found: Variables, features: np.ndarray) -> list[str]:
    names = found.texts("feature_names")
    return names if len(names) == len(set(names)) == features.shape[1] else []


def _ids(found: Variables, rows: int) -> dict[str, list[str]]:
    texts, names = found.texts("ids"), found.texts("id_names") or ["id"]
    ids = {name: texts[place :: len(names)] for place, name in enumerate(names)}
    return ids if len(texts) == rows * len(names) else {}


def _describe(found: Variables, mask: np.ndarray, report: Report) -> None:
    for role in ("features", "candidates", "truth", "test_features", "test_truth", "group"):
        if role in found:
            title = role.replace("_", " ").replace("truth", "true labels").capitalize()
            report.notes.append(f"{title}: {quoted(found.names[role])}.")
    if unused := [name for name in found.held if name not in found.names.values()]:
        report.notes.append(f"Left out: {listed(unused)}.")
    for name in () if "candidates" in found else unused:
        is_alike = sorted(np.shape(found.held[name])) == sorted(mask.shape)
        values = dense(found.held[name]) if is_alike else np.zeros(0)
        if np.isin(values, (-1, 0, 1)).all() and (values == 1).sum() > mask.sum():
            cure = "If so, pass {candidates}; if not, give that option the true labels' name."
            raise refusal(f"{quoted(name)} may hold candidate sets.", cure, name)


def _model_mask(
    found: Variables, rows: int, classes: tuple[str, ...], options: ReadOptions
) -> np.ndarray:
    """The candidates over the model's classes: by name, or by position if they have no names."""
    main = "candidates" if "candidates" in found else "truth"
    options = dataclasses.replace(options, classes=classes if is_vector(found.array(main)) else ())
    names = {role: name for role, name in found.names.items() if role != "truth" or role == main}
    mask, truth, own, _ = read_targets(Variables(found.held, names), {"": rows}, options, Report())[
        ""
    ]
    check_sets(mask, truth, own, row_place, Report())
    respelt = [*map(spelt_as(classes), map(str, own))]
    if own == tuple(range(len(classes))) and not {*respelt} <= {*classes}:
        return mask
    if ("classes" not in found and len(own) != len(classes)) or {*respelt} - {*classes}:
        cause = (
            f"The candidates range over {listed(own)}, not the model's classes {listed(classes)}."
        )
        raise refusal(cause, "Use the same classes, or leave out {use_candidates}.")
    return aligned(mask, respelt, classes)
