"""What is said of the training rows besides plain sets: votes, and names from a taxonomy."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

from pll_jax.data.candidates import mask_and_names
from pll_jax.data.class_names import is_whole
from pll_jax.data.gaps import is_minus_one, spells_gap
from pll_jax.io import loading
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said, from_sets
from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.messages import Report, lacking
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.cells import Cells, cell_text, text_column
from pll_jax.io.tables.column_names import is_id
from pll_jax.io.votes.joining import Items
from pll_jax.io.votes.matrices import votes_in_matrix

_LACKING = ("candidates", "item", "voter", "count", "ignore", "separator", "unknown", "encoding")
_CURE = "Give a frame of just `id`, `voter` and `label`, with None for no vote; or `classes`."


def training_votes(
    votes: Any, X: Any, count: int, classes: Sequence[Any] | None, taxonomy: Taxonomy | None
) -> Said:
    """The votes on the rows of `X`, from a table or a matrix."""
    grammar = Grammar().knowing(() if classes is None else classes, taxonomy)
    with lacking(_LACKING, _CURE):
        if is_frame(votes) or isinstance(votes, str | os.PathLike):
            said = loading.read_votes(_items(X, count), ReadOptions(votes=votes), grammar, [])
        else:
            said = votes_in_matrix(votes, count, grammar)
    return said._replace(classes=as_typed(said.classes) if classes is None else tuple(classes))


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
    ids = ids_of(X)
    own = {name: text_column(ids.pop(name)) for name in [*ids] if name in getattr(X, "columns", ())}
    items = Items.of(count, ids, first=0)
    items.table.columns.update(own)
    return items._replace(are_numbered=not (ids or own))


def given_taxonomies(given: Any, classes: Sequence[Any] | None) -> Sequence[Taxonomy | None]:
    """The ways to read a file, a frame, a tree of dicts, or each class's names from the top."""
    known = () if classes is None else [*map(str, classes)]
    return loading.read_taxonomies(ReadOptions(taxonomy=given), known)


def leaf_sets(
    y: Any, taxonomy: Taxonomy | None, classes: Sequence[Any], refuse_others: bool = True
) -> Any:
    """`y` as a mask over `classes`, with each name replaced by the classes under it."""
    if taxonomy is None:
        return y
    mask, names = mask_and_names(y, classes)
    if names is None:
        return mask
    grammar = Grammar().knowing(classes, taxonomy)
    texts: list[Any] = [*map(cell_text, names)]
    if not refuse_others:  # A fold may lack a rare class.
        texts = [
            x if spells_gap(x) or is_minus_one(x) or taxonomy.leaves_of(x) else None for x in texts
        ]
    rows = ([x for x in itertools.compress(texts, row) if x is not None] for row in mask)
    with lacking(_LACKING, "Correct it, or add it to the taxonomy."):
        sets = from_sets(Cells.of("y", text_column(rows), "row {}".format), grammar, Report()).mask
    return sets if refuse_others else [{*itertools.compress(classes, row)} for row in sets]


def as_typed(names: Sequence[str]) -> tuple[Any, ...]:
    """A table's cells are text, but a caller's classes 0, 1 and 2 are numbers."""
    if {*names} == {"false", "true"}:
        return tuple(name == "true" for name in names)
    are_numbers = all(is_whole(name) and str(int(name)) == name for name in names)
    return tuple(map(int, names) if are_numbers else names)
