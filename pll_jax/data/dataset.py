"""The data pytree, and the checks made once where data enters."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax._jax import jax, register
from pll_jax.data.candidates import checked_candidates
from pll_jax.data.class_names import spelt_as, usual_spellings
from pll_jax.data.features import check_images, checked_features, pixel_range, rows_of
from pll_jax.data.gaps import gap_labels, is_missing
from pll_jax.data.id_groups import numbered
from pll_jax.data.masks import aligned, plain
from pll_jax.data.votes import Votes
from pll_jax.errors import InputError, unknown_name

UNKNOWN = -1

_LEAVES = ("features", "candidates", "labels", "groups", "weights", "test")
_STATIC = ("classes", "name", "allow_missing", "image_shape", "votes", "taxonomy", "word_spans")


class TrainingSet(NamedTuple):
    """All that a method sees: the scaled training rows of one split, then padding.

    A padded row has zero features and no candidate.
    """

    features: Any  # (n, d) float32, unless the method asks for `SparseRows` or `Images`.
    candidates: Any  # (n, q) bool
    weights: Any = None  # (n,) with a mean of 1 over the real rows.
    evidence: Any = None  # (n, q) float32, where it says more than the mask; see `methods.beliefs`.

    @property
    def valid(self) -> jax.Array:
        """(n,) True at the rows that are not padding."""
        return self.candidates.any(axis=-1)

    def subset(self, rows: Any) -> TrainingSet:
        return jax.tree.map(lambda array: array[rows], self)


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Dataset:
    """Examples with candidate labels: an immutable pytree of NumPy arrays, checked once.

    Args:
        features: (n, d) numbers, dense or sparse; or (n, height, width[, channels]) images.
        candidates: An (n, q) mask of 0/1 or booleans, dense or sparse; or one collection of
            labels per row; or one plain label per row. Rows that are only tested on need none,
            and then allow every class, as does a row labelled None, NaN or a stray -1.
        labels: The true labels, for metrics only: class names, or else column numbers. None or
            -1 where unknown.
        classes: The name of each column of the mask.
        name: What tables call this data.
        groups: One value per row. Rows that share one stay on one side of every split.
        test: The data's own test split, for the `test` protocol.
        allow_missing: Accept NaN features. Trees take a gap as it is; other methods get the
            training rows' median, and a feature that marks the gap.

    Attributes:
        features: float32 in the form given, with sparse ones as a CSR array. Images of uint8 stay
            so, and values that float32 would merge, such as Unix times, stay float64.
        image_shape: (height, width, channels) if the rows are images, even flat ones; else ().
        candidates: (n, q) bool.
        labels: (n,) int32 column numbers, -1 where unknown.
        classes: A tuple of q names.

    >>> data = Dataset([[0.1], [0.9]], [["cat"], ["cat", "lynx"]], labels=["cat", None])
    >>> data.classes, data.candidates.tolist(), data.labels.tolist()
    (('cat', 'lynx'), [[True, False], [True, True]], [0, -1])
    """

    features: Any
    candidates: np.ndarray
    labels: np.ndarray
    classes: tuple[Any, ...]
    name: str
    groups: Any
    test: Dataset | None
    allow_missing: bool
    image_shape: tuple[int, ...]
    weights: Any = None  # Of the rows, all above 0. Only the estimators give them.
    votes: Votes | None = None  # If there are any, `candidates` is their union.
    taxonomy: tuple[tuple[str, ...], ...] = ()  # Each class's ancestors, coarsest first.
    word_spans: tuple[tuple[int, int], ...] = ()  # The features that count a text's words.
    name_vectors: Any = None  # (q, d) the features that each class's name would have as a text.
    source: Any = None  # If it was read, the `io.Source` that ties its rows to the file.
    # Of rows without sets or classes: only the training rows' classes settle what they mean.
    given_labels: Any = None

    def __init__(
        self,
        features: Any,
        candidates: Any = None,
        labels: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        name: str = "data",
        groups: Any = None,
        test: Dataset | None = None,
        allow_missing: bool = False,
    ) -> None:
        features = checked_features(features, allow_missing=allow_missing)
        rows, *shape = features.shape
        given_labels = labels if candidates is None and classes is None else None
        if candidates is None:
            classes = _classes_of(labels) if classes is None else tuple(map(plain, classes))
            candidates = np.ones((rows, len(classes)), bool)
        else:
            candidates, classes = checked_candidates(candidates, classes)
        if rows == 0:
            raise InputError("There are no rows. Give at least one example.")
        _check_length("candidates", len(candidates), rows)
        fields = vars(self)
        fields.update(features=features, candidates=candidates, classes=classes, name=name)
        fields.update(allow_missing=allow_missing, given_labels=given_labels)
        fields["image_shape"] = (*shape, 1)[:3] if len(shape) > 1 else ()
        fields["labels"] = _checked_labels(labels, classes, rows)
        fields["groups"] = _checked_groups(groups, rows)
        fields["test"] = None if test is None else test.like(self)

    def __len__(self) -> int:
        return self.features.shape[0]

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}: {len(self)} examples, {self.num_features} features, "
            f"{self.num_classes} classes)"
        )

    @property
    def num_features(self) -> int:
        return math.prod(self.features.shape[1:])

    @property
    def num_classes(self) -> int:
        return len(self.classes)

    @property
    def has_labels(self) -> bool:
        """Whether any row's true label is known."""
        return bool((self.labels != UNKNOWN).any())

    @property
    def has_wrong_sets(self) -> bool:
        """Whether any true label is known to lie outside its set."""
        known = np.flatnonzero(self.labels != UNKNOWN)
        return not self.candidates[known, self.labels[known]].all()

    @property
    def mean_candidates(self) -> float:
        """The mean size of a candidate set."""
        return float(np.count_nonzero(self.candidates) / len(self))

    def subset(self, rows: Any) -> Dataset:
        """The given rows (indices, a slice or an (n,) boolean mask), without the test split.

        >>> data.subset([1]).features.shape
        (1, 1)
        """
        return self.replace(
            features=rows_of(self.features, rows),
            candidates=self.candidates[rows],
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            source=self.source and self.source.subset(rows),
            votes=self.votes and self.votes.subset(rows),
            given_labels=None,
            test=None,
        )

    def like(self, training: Dataset) -> Dataset:
        """These rows, to score a model of `training`. Without sets, they take its classes."""
        other = self
        if training.image_shape:
            check_images(self.features, training.image_shape, pixel_range(training.features)[1])
        respelt = {*map(spelt_as(training.classes), self.classes)}
        is_respelt = respelt == {*training.classes} != {*self.classes}
        if self.classes != training.classes and (is_respelt or self.candidates.all()):
            names = np.array([*self.classes, None], object)[self.labels]
            names = names if self.given_labels is None else self.given_labels
            other = self.replace(
                classes=training.classes,
                candidates=aligned(self.candidates, self.classes, training.classes, False)
                | self.candidates.all(axis=1, keepdims=True),
                labels=_checked_labels(names, training.classes, len(self)),
            )
        if (other.num_features, other.classes) != (training.num_features, training.classes):
            raise InputError(
                f"The test or validation split has {self.num_features} features and "
                f"{self.num_classes} classes; give it the training rows' {training.num_features} "
                f"features and {training.num_classes} classes, in the same order."
            )
        return other

    def with_named_classes(self) -> Dataset:
        """Without the classes that are only in full sets, and no row's true label."""
        kept: Any = self.candidates[~self.candidates.all(axis=1)].any(axis=0)
        kept[self.labels[self.labels != UNKNOWN]] = True
        if kept.all() or kept.sum() < 2:
            return self
        return self.replace(
            classes=tuple(itertools.compress(self.classes, kept)),
            candidates=self.candidates[:, kept],
            labels=np.append(kept.cumsum() - 1, UNKNOWN).astype(np.int32)[self.labels],
            votes=self.votes and self.votes.of_classes(kept),
        )

    def without_labels(self) -> Dataset:
        return self.replace(labels=np.full_like(self.labels, UNKNOWN), given_labels=None, test=None)

    def replace(self, **attributes: Any) -> Dataset:
        """A copy with other values for some attributes, which are taken as they are.

        >>> data.replace(name="mine").name
        'mine'
        """
        for name in attributes.keys() - self.__dataclass_fields__:
            raise unknown_name("attribute of a Dataset", name, self.__dataclass_fields__)
        other = object.__new__(Dataset)
        vars(other).update(vars(self), **attributes)
        return other

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        leaves, static = (tuple(getattr(self, name) for name in n) for n in (_LEAVES, _STATIC))
        return leaves, static

    @classmethod
    def tree_unflatten(cls, static: tuple[Any, ...], leaves: tuple[Any, ...]) -> Dataset:
        data = object.__new__(cls)
        vars(data).update(zip(_LEAVES + _STATIC, (*leaves, *static), strict=True))
        return data


register(lambda: jax.tree_util.register_pytree_node_class(Dataset))


def _classes_of(labels: Any) -> tuple[Any, ...]:
    given = np.asarray([] if labels is None else labels, object).ravel().tolist()
    uses = Counter(plain(each) for each in given if not is_missing(each) and each != UNKNOWN)
    gaps = gap_labels(uses)
    if not (names := {*usual_spellings(uses).values()}.difference(gaps)):
        raise InputError("There are neither candidates nor true labels. Give one or both.")
    return tuple(sorted(names, key=lambda name: (isinstance(name, str), name)))


def _checked_labels(labels: Any, classes: tuple[Any, ...], rows: int) -> np.ndarray:
    if labels is None:
        return np.full(rows, UNKNOWN, np.int32)
    array = np.asarray(labels, dtype=None if hasattr(labels, "shape") else object)
    if array.ndim != 1:
        raise InputError(f"The labels have shape {array.shape}. Give one label per row.")
    _check_length("labels", len(array), rows)
    values = array.tolist()
    if array.dtype.kind not in "iuU":
        values = [None if is_missing(value) else value for value in values]
    respelt, uses = spelt_as(classes), Counter(values)
    meant = {value: respelt(value) for value in uses} | dict.fromkeys(gap_labels(uses, classes))
    values = [meant[value] for value in values]
    by_name = {UNKNOWN: UNKNOWN, None: UNKNOWN} | {name: i for i, name in enumerate(classes)}
    by_number = {None: UNKNOWN} | {i: i for i in range(UNKNOWN, len(classes))}
    for lookup in (by_name, by_number):
        if lookup.keys() >= set(values):
            return np.array([lookup[value] for value in values], np.int32)
    row = next(i for i, value in enumerate(values) if value not in by_name)
    raise InputError(
        f"The label of row {row} is {values[row]!r}, which is no class. Use class names or column "
        f"numbers from 0 to {len(classes) - 1}, and -1 where the label is unknown."
    )


def _checked_groups(groups: Any, rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    _check_length("groups", len(groups), rows)
    return numbered(np.asarray(groups).tolist()).astype(np.int32)


def _check_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise InputError(
            f"The features have {rows} rows but the {name} have {length}. "
            "Give one row per example in both; a transposed array is a common cause."
        )
