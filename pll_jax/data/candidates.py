"""Candidate sets in every form that Python callers give, as one checked mask."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from pll_jax.data.class_names import spelling_key
from pll_jax.data.gaps import is_minus_one, is_missing, spells_gap
from pll_jax.data.masks import aligned, classes_among, mask_and_labels, plain
from pll_jax.errors import InputError


def checked_candidates(
    candidates: Any, classes: Sequence[Any] | None = None
) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Candidates in any form that `Dataset` takes, as a checked mask and its classes."""
    classes = None if classes is None else tuple(map(plain, classes))
    mask, own = mask_and_names(candidates, classes)
    if classes is None and own and own != column_names(candidates):
        classes = classes_among(mask, own)
    names = classes if classes is not None else own or tuple(range(mask.shape[1]))
    if len(set(names)) != len(names):
        raise InputError(f"The classes {list(names)} hold a name twice. Name each class once.")
    if classes is not None and own is not None:
        keys = {spelling_key(str(name)) for name in classes}
        renames = own == column_names(candidates)
        renames &= keys.isdisjoint(spelling_key(str(name)) for name in own)
        mask = mask if renames else aligned(mask, own, classes)
    if len(names) != mask.shape[1]:
        raise InputError(
            f"The candidate mask has {mask.shape[1]} columns for {len(names)} classes. "
            "Give one column per class."
        )
    if any(map(is_missing, names)):
        raise InputError(f"The classes {list(names)} hold a gap. Give each class a name.")
    if len(mask) and len(names) < 2:
        found = f"one class, {names[0]!r}" if names else "no class"
        raise InputError(
            f"There is {found}. At least two classes are needed; name them in `classes`."
        )
    empty = np.flatnonzero(~mask.any(axis=1))
    if empty.size:
        raise InputError(
            f"Row {empty[0]} has no candidate ({empty.size} such in all; counted from 0). "
            "Drop the row, or allow it every class if its label is unknown."
        )
    return mask, names


def mask_and_names(
    candidates: Any, classes: Sequence[Any] | None
) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    """A mask, and the names that the candidates give its columns: None for a bare mask.

    `classes` only helps to tell lists of labels from the rows of a mask.
    """
    rows = _rows(candidates)
    try:
        array = np.asarray(rows)
    except ValueError:  # Rows of different lengths.
        is_labelled = np.array([not (spells_gap(row) or is_minus_one(row)) for row in rows])
        if not is_labelled.all():  # The others may be the rows of a mask.
            part, names = mask_and_names([*itertools.compress(rows, is_labelled)], classes)
            if names is None:
                return part[is_labelled.cumsum() - 1] | ~is_labelled[:, None], None
        return mask_and_labels(rows)
    if array.ndim not in (1, 2):
        raise InputError(
            f"The candidates have shape {array.shape}. Give a (rows, classes) mask, or one "
            "collection of labels per row."
        )
    is_matrix = array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "biufOV"
    mask = _bits(array, isinstance(rows, list), classes) if is_matrix else None
    return mask_and_labels(rows) if mask is None else (mask, column_names(candidates))


def column_names(candidates: Any) -> tuple[Any, ...] | None:
    """The names of a frame's columns, if there are several and they are not just 0, 1, ..."""
    is_frame = len(getattr(candidates, "shape", ())) == 2
    columns = getattr(candidates, "columns", ()) if is_frame else ()
    names = tuple(plain(name) for name in columns if isinstance(name, Hashable))
    return names if len(names) > 1 and names != tuple(range(len(names))) else None


def _rows(candidates: Any) -> Any:
    """A list, or an array of the kind whose rows are no Python objects."""
    if hasattr(candidates, "toarray"):
        return candidates.toarray()
    if hasattr(candidates, "to_list"):  # A series, whose cells may be lists or structs.
        return candidates.to_list()
    if not hasattr(candidates, "__array__"):
        has_rows = isinstance(candidates, Iterable) and not isinstance(candidates, str | Mapping)
        return list(candidates) if has_rows else candidates
    array = np.asarray(candidates)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    return list(array) if array.ndim == 1 and array.dtype == object else array


def _bits(array: np.ndarray, is_lists: bool, classes: Sequence[Any] | None) -> np.ndarray | None:
    """A matrix of 0/1 or -1/+1 as booleans; None if its rows are lists of labels."""
    if array.dtype == bool:
        return array
    if array.dtype == object:  # As from a frame of several types.
        values = [np.nan if is_missing(value) else value for value in array.flat]
        are_numbers = all(isinstance(value, Real | np.bool_) for value in values)
        return _bits(np.reshape(values, array.shape) * 1.0, True, None) if are_numbers else None
    if array.dtype.kind == "f" and (gaps := np.isnan(array)).any():
        is_blank = gaps.all(axis=1, keepdims=True)
        if (doubtful := gaps & ~is_blank).any():
            raise InputError(
                f"The candidates of row {np.argwhere(doubtful)[0, 0]} hold NaN or None beside "
                "numbers. Fill in or drop that row; for rows of labels, use "
                "`pll_jax.mask_from_lists`."
            )
        mask = _bits(np.where(is_blank, 1, array), is_lists, classes)
        return None if mask is None else mask | is_blank
    ones = array == 1
    no = 0 if (array == 0).any() or ones.all() else -1
    other = ~ones & (array != no)
    if not is_lists:
        are_labels = False
    elif classes is None:  # Unless they look like padding or weights.
        are_labels = other.any() and not ((array < 0) | (array % 1 > 0)).any()
    else:  # Lists that all happen to be [0, 1] are no mask of three classes.
        are_labels = other.any() or (no == -1 and -1 in classes)
        are_labels |= array.shape[1] == 2 and len(classes) > 2
    if are_labels or not other.any():
        return None if are_labels else ones
    row, column = np.argwhere(other)[0]
    raise InputError(
        f"Row {row} of the candidate mask holds {array[row, column]}; a mask holds only 0 and 1, "
        "or -1 and +1. For weights pass `mask > 0`; for padded class indices use "
        "`pll_jax.data.mask_from_indices`, and for rows of labels `pll_jax.mask_from_lists`."
    )
