"""What is said of the training rows besides plain sets: votes, and names from a taxonomy."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data.candidates import mask_and_names
from pll_jax.data.gaps import gap_labels
from pll_jax.data.masks import plain
from pll_jax.data.spellings import spelt_as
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
from pll_jax.io.tables.taxonomy import taxonomies_in
from pll_jax.io.votes.joining import Items
from pll_jax.io.votes.matrices import votes_in_matrix
from pll_jax.io.votes.reading import Voted


def training_votes(
    votes: Any, X: Any, count: int, classes: Sequence[Any] | None, taxonomy: Taxonomy | None
) -> Voted:
    """The votes on the rows of `X`, from a table or a matrix."""
    options, names = ReadOptions(votes=votes), [] if classes is None else [*map(str, classes)]
    grammar = grammar_for(options, names, taxonomy)
    if is_frame(votes) or isinstance(votes, str | os.PathLike):
        voted = loading.read_votes(_items(X, count), options, grammar, [])
    else:
        voted = votes_in_matrix(votes, count, grammar)
    return voted._replace(classes=as_typed(voted.classes) if classes is None else tuple(classes))


def ids_of(X: Any) -> dict[str, list[str]]:
    """A frame's id columns, and a pandas index other than the default."""
    index = getattr(X, "index", None) if hasattr(X, "iloc") else None
    columns = [name for name in X.columns if is_id(str(name))] if is_frame(X) else []
    ids = {str(name): [*map(cell_text, X[name].to_list())] for name in columns}
    if index is not None and (index.name or index.tolist() != [*range(len(index))]):
        ids.setdefault(str(index.name or "id"), [*map(cell_text, index)])
    return ids


def _items(X: Any, count: int) -> Items:
    """Where no column is called `id` and the index is the default, that is the row's number."""
    ids, place = ids_of(X), "row {}".format
    own = [name for name in ids if is_frame(X) and name in X.columns]
    items = Items.of(count, {name: ids[name] for name in ids if name not in own}, place)
    return items._replace(
        columns={**items.columns, **{name: text_column(ids[name]) for name in own}},
        are_numbered=not ids,
    )


def given_taxonomies(given: Any, classes: Sequence[Any] | None) -> Sequence[Taxonomy | None]:
    """The ways to read a file or a frame; or each class's names from coarse to fine."""
    known = () if classes is None else [*map(str, classes)]
    if not isinstance(given, list | tuple):
        return loading.read_taxonomies(ReadOptions(taxonomy=given), known)
    levels = [text_column([*map(cell_text, each)]) for each in itertools.zip_longest(*given)]
    names = [f"level {number + 1}" for number in range(len(levels))]
    table = make_table(names, levels, range(1, len(given) + 1), Report(), unit="row")
    return taxonomies_in(table, known)[-1:]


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
    respelt, gaps = spelt_as(leaves), gap_labels(dict.fromkeys(names, 1), taxonomy.leaves)
    is_gap = np.array([name in gaps for name in names], bool)
    sets[mask[:, is_gap].any(axis=1) & ~mask[:, ~is_gap].any(axis=1)] = True
    for name, rows in itertools.compress(zip(names, mask.T, strict=True), ~is_gap):
        try:
            sets[rows] |= np.isin(leaves, [*map(respelt, taxonomy.leaves_of(name))])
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
