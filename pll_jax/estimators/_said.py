"""What is said of the training rows besides plain sets: votes, and names from a taxonomy."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data.candidates import mask_and_names
from pll_jax.data.masks import plain
from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io import loading
from pll_jax.io.labels.cells import CellError, is_whole
from pll_jax.io.labels.taxonomy import Taxonomy, grammar_for
from pll_jax.io.messages import Report, quoted
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.columns import cell_text, text_column
from pll_jax.io.tables.roles import is_id
from pll_jax.io.tables.table import make_table
from pll_jax.io.tables.taxonomy import taxonomy_in
from pll_jax.io.votes.joining import Items


def training_votes(
    votes: Any, X: Any, count: int, classes: Sequence[Any] | None, taxonomy: Taxonomy | None
) -> tuple[Votes, tuple[Any, ...]]:
    """The votes on the rows of `X`, from a table or a matrix of counts; and their classes."""
    if not is_frame(votes) and not isinstance(votes, str | os.PathLike):
        counts = _checked_counts(votes, count)
        return Votes.of_counts(counts), tuple(
            range(counts.shape[1]) if classes is None else classes
        )
    index = getattr(X, "index", None) if hasattr(X, "iloc") else None
    ids = {}
    if index is not None and (index.name or index.tolist() != [*range(count)]):
        ids = {str(index.name or "id"): [*map(cell_text, index)]}
    options, names = ReadOptions(votes=votes), [] if classes is None else [*map(str, classes)]
    items = Items.of(count, ids, "row {}".format)
    if is_frame(X) and not getattr(index, "name", None):
        own = {
            str(name): text_column([*map(cell_text, X[name])])
            for name in X.columns
            if is_id(str(name))
        }
        items = items._replace(
            columns=own | {name: ids for name, ids in items.columns.items() if name not in own},
            are_numbered=items.are_numbered and not own,
        )
    voted = loading.read_votes(items, options, grammar_for(options, names, taxonomy), [])
    return voted.votes, as_typed(voted.classes) if classes is None else tuple(classes)


def given_taxonomy(given: Any) -> Taxonomy | None:
    """From a file, a frame, or each class's names from coarse to fine."""
    if not isinstance(given, list | tuple):
        return loading.read_taxonomy(ReadOptions(taxonomy=given))
    levels = [text_column([*map(cell_text, each)]) for each in itertools.zip_longest(*given)]
    names = [f"level {number + 1}" for number in range(len(levels))]
    return taxonomy_in(make_table(names, levels, range(1, len(given) + 1), Report(), unit="row"))


def leaf_sets(
    y: Any, taxonomy: Taxonomy | None, classes: Sequence[Any], refuse_others: bool = True
) -> Any:
    """`y` as a mask over `classes`, with each name replaced by the classes under it."""
    if taxonomy is None:
        return y
    mask, names = mask_and_names(y, classes)
    if names is None:
        return mask
    leaves = [*map(str, classes)]
    sets = np.zeros((len(mask), len(classes)), bool)
    for name, rows in zip(names, mask.T, strict=True):
        try:
            sets[rows] |= name in (None, "", "?") or np.isin(leaves, taxonomy.leaves_of(name))
        except CellError as error:
            if not refuse_others:  # A fold may lack a rare class.
                continue
            cause = str(error).partition(", or pass")[0].rstrip(".")
            raise InputError(f"Row {rows.argmax()}, {quoted(name)}, {cause}.") from None
    return sets if refuse_others else [{*itertools.compress(classes, row)} for row in sets]


def as_typed(names: Sequence[str]) -> tuple[Any, ...]:
    """A table's cells are text, but a caller's classes 0, 1 and 2 are numbers."""
    if {*names} == {"false", "true"}:
        return tuple(name == "true" for name in names)
    are_numbers = all(is_whole(name) and str(int(name)) == name for name in names)
    return tuple(map(int if are_numbers else plain, names))


def _checked_counts(votes: Any, count: int) -> np.ndarray:
    try:
        counts = np.asarray(votes.toarray() if hasattr(votes, "toarray") else votes, float)
    except (TypeError, ValueError):
        counts = np.zeros(0)
    if counts.ndim != 2 or len(counts) != count or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(
            f"votes must be counts or shares, 0 or more, of shape ({count}, classes). For labels "
            "and voters, give a frame or a file with the columns id, voter and label."
        )
    return counts
