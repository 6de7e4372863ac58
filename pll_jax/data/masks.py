"""Candidate sets as boolean masks, lists of labels and padded index arrays."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from pll_jax._jax import ArrayLike, is_instance, jax, jnp
from pll_jax._numerics.arrays import namespace
from pll_jax.data.class_names import refuse_false_classes, spelt_as, usual_spellings
from pll_jax.data.gaps import gap_labels, is_missing
from pll_jax.errors import InputError


def mask_from_lists(
    label_lists: Iterable[Any], classes: Sequence[Hashable] | None = None
) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Turn one collection of labels per row into a mask.

    Args:
        label_lists: For each row a list, tuple, set or array of labels; a dict, whose true keys
            count; or a single label. None, NaN, `"NA"` or a stray -1 allows every class.
        classes: The class of each column. By default the labels found, sorted, each in its
            commonest spelling.

    Returns:
        The (n, q) boolean mask, and its classes.

    >>> mask, classes = mask_from_lists([["cat", "lynx"], ["fox"]])
    >>> mask.tolist(), classes
    ([[True, False, True], [False, True, False]], ('cat', 'fox', 'lynx'))
    """
    mask, found = mask_and_labels(label_lists)
    classes = classes_among(mask, found) if classes is None else tuple(map(plain, classes))
    return aligned(mask, found, classes), classes


def classes_among(mask: np.ndarray, labels: Sequence[Any]) -> tuple[Any, ...]:
    """The classes that the `labels` of a mask's columns name."""
    uses = dict(zip(labels, mask.sum(axis=0).tolist(), strict=True))
    for gap in gap_labels(uses):
        del uses[gap]
    refuse_false_classes([*uses])
    sets = ([*itertools.compress(labels, row)] for row in mask if row.sum() > 1)
    return _in_order({*usual_spellings(uses, sets).values()})


def mask_and_labels(label_lists: Iterable[Any]) -> tuple[np.ndarray, tuple[Any, ...]]:
    """A mask with one column for each label that occurs, and those labels, sorted."""
    rows = [_labels_of(row) for row in label_lists]
    labels = _in_order({label for row in rows for label in row})
    column = {label: index for index, label in enumerate(labels)}
    mask = np.zeros((len(rows), len(labels)), bool)
    for index, row in enumerate(rows):
        for label in row:
            mask[index, column[label]] = True
    return mask, labels


def aligned(
    mask: np.ndarray, names: Sequence[Any], classes: Sequence[Any], refuse_others: bool = True
) -> np.ndarray:
    """A mask whose columns are `names`, rearranged so that they are `classes`.

    A gap alone allows every class. Beside a label it is only padding.
    """
    # A model of a table has text for names, where the caller's frame may have numbers.
    number = {str(name): i for i, name in enumerate(classes)}
    number |= {name: i for i, name in enumerate(classes)}
    result = np.zeros((len(mask), len(classes)), bool)
    respelt, gaps = spelt_as(number), gap_labels(dict.fromkeys(names, 1), classes)
    is_gap = np.array([name in gaps for name in names], bool)
    if gaps:
        result[mask[:, is_gap].any(axis=1) & ~mask[:, ~is_gap].any(axis=1)] = True
    for name, column in itertools.compress(zip(names, mask.T, strict=True), ~is_gap):
        if (index := number.get(name, number.get(respelt(str(name))))) is not None:
            result[:, index] |= column
        elif refuse_others and column.any():
            raise InputError(
                f"Row {column.argmax()} has the label {name!r}, which is not among the classes. "
                "Correct it, or add it to `classes`."
            )
    return result


def boolean(mask: ArrayLike) -> jax.Array:
    """A mask of any dtype as booleans: 0 and -1 both mean "no candidate"."""
    mask = jnp.asarray(mask)
    return mask if mask.dtype == bool else mask > 0


def lists_from_mask(mask: ArrayLike, classes: Sequence[Any] | None = None) -> list[list[Any]]:
    """The candidates of each row of an (n, q) mask: column numbers, or names from `classes`.

    >>> lists_from_mask([[1, 0, 1]], ["cat", "fox", "lynx"])
    [['cat', 'lynx']]
    """
    mask = np.asarray(mask) > 0
    names = range(mask.shape[1]) if classes is None else classes
    return [[names[column] for column in np.flatnonzero(row).tolist()] for row in mask]


def mask_from_indices(indices: ArrayLike, num_classes: int) -> jax.Array:
    """Turn (..., width) class indices, padded with -1, into a (..., num_classes) mask.

    >>> mask_from_indices(np.array([[2, -1]]), 3).tolist()
    [[False, False, True]]
    """
    return (jnp.asarray(indices)[..., None] == jnp.arange(num_classes)).any(axis=-2)


def indices_from_mask(mask: ArrayLike, width: int | None = None) -> jax.Array:
    """Turn a (..., q) mask into (..., width) ascending class indices, padded with -1.

    `width` defaults to the size of the largest set. Under `jit` it must be given, and a larger
    set is then cut short; outside `jit` that is an error.

    >>> indices_from_mask(np.array([[1, 0, 1], [0, 1, 0]])).tolist()
    [[0, 2], [1, -1]]
    """
    mask = boolean(mask)
    if width is None or not isinstance(mask, jax.core.Tracer):
        largest = int(mask.sum(axis=-1).max(initial=0))
        width = largest if width is None else width
        if width < largest:
            raise InputError(f"width is {width}, but a set has {largest} labels. Raise it.")
    mask = jnp.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, max(0, width - mask.shape[-1]))])
    order = jnp.argsort(~mask, axis=-1, stable=True)[..., :width]
    return jnp.where(jnp.take_along_axis(mask, order, axis=-1), order, -1)


def uniform_on(candidates: Any) -> Any:
    """Equal float32 weight on each candidate; zeros in a padded row."""
    sizes = candidates.sum(axis=-1, keepdims=True).clip(min=1)
    return candidates.astype(np.float32) / sizes.astype(np.float32)


def normalise_on(weights: Any, candidates: Any) -> Any:
    """Non-negative weights scaled to sum to 1 on each set; uniform where it has no weight."""
    xp = namespace(weights, candidates)
    kept = xp.where(candidates, weights, 0)
    total = kept.sum(axis=-1, keepdims=True)
    return xp.where(total == 0, uniform_on(candidates), kept / xp.where(total == 0, 1, total))


def plain(label: Any) -> Any:
    """A NumPy scalar as the Python value it holds; anything else unchanged."""
    return label.item() if isinstance(label, np.generic) else label


def _in_order(labels: set[Any]) -> tuple[Any, ...]:
    try:
        return tuple(sorted(labels))
    except TypeError:
        return tuple(sorted(labels, key=repr))


def _labels_of(row: Any) -> list[Any]:
    if is_instance(row, "Array"):
        row = row.tolist()
    if isinstance(row, Mapping):
        for key, value in row.items():
            if not isinstance(value, Real | np.bool_ | None):
                raise InputError(
                    f"A row of labels is a dict that gives {key!r} the value {value!r}. Map each "
                    "class to True or False, or give the row's labels as a list."
                )
        row = [key for key, value in row.items() if value and value > 0]
    labels = [row] if isinstance(row, str | bytes) or not isinstance(row, Iterable) else row
    return [None if is_missing(label) else plain(label) for label in labels]


def distinct_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first column of each kind, and for every column the place of its own among those."""
    firsts: dict[bytes, int] = {}
    each = [firsts.setdefault(column.tobytes(), number) for number, column in enumerate(table.T)]
    return np.unique(each, return_inverse=True)
