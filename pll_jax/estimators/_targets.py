"""`y` as a mask: what scikit-learn expects on top of the forms that `Dataset` takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from pll_jax.data.candidates import checked_candidates, column_names, mask_and_names
from pll_jax.data.masks import aligned, plain
from pll_jax.errors import InputError


def training_mask(y: Any, classes: Sequence[Any] | None) -> tuple[np.ndarray, tuple[Any, ...]]:
    """`y` as a mask, and its classes: `classes`, else those that it names, sorted."""
    mask, names = checked_candidates(_checked(y), classes)
    is_frame = classes is None and names == column_names(y)
    if is_frame and len(set(map(type, names))) == 1 and list(names) != sorted(names):
        # scikit-learn's scorers and calibration take the classes to be sorted.
        return aligned(mask, names, sorted(names)), tuple(sorted(names))
    return mask, names


def mask_over(y: Any, classes: Sequence[Any], *, refuse_others: bool) -> np.ndarray:
    """`y` as a mask over a fitted model's classes.

    Unless `refuse_others`, labels that are none of them are dropped: a fold may lack a rare class.
    """
    classes = tuple(map(plain, classes))
    mask, names = mask_and_names(_checked(y), classes)
    # A model of a mask without names can only match a frame's columns by position.
    is_unnamed = classes == tuple(range(len(classes)))
    if names is None or (is_unnamed and names == column_names(y) and {*names} - {*classes}):
        return checked_candidates(mask, classes)[0]
    return aligned(mask, names, classes, refuse_others)


def class_array(classes: Sequence[Any]) -> np.ndarray:
    """`classes_`: of the names' own type if they share one that NumPy has."""
    if len(set(map(type, classes))) == 1 and isinstance(classes[0], str | bytes | int | float):
        return np.array(classes)
    return np.fromiter(classes, object, len(classes))


def _checked(y: Any) -> Any:
    """`y`, after the complaints that scikit-learn expects in its own words."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if hasattr(y, "toarray"):
        return y
    if hasattr(y, "__array__"):
        array = np.asarray(y)
    else:
        y = list(y)
        array = np.array(y if all(isinstance(label, float) for label in y) else [])
    if array.shape[1:] == (1,):
        array = column_or_1d(array, warn=True)
    if array.ndim == 1 and array.size and array.dtype.kind in "fc":
        assert_all_finite(array, allow_nan=not np.isnan(array).all(), input_name="y")
        check_classification_targets(array[~np.isnan(array)])
    return y
