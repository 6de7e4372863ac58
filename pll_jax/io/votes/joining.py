"""Which item each vote is about."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io.ids import loosely
from pll_jax.io.labels.candidates import Place
from pll_jax.io.messages import counted, listed, quoted
from pll_jax.io.tables.columns import text_column
from pll_jax.io.tables.roles import is_id
from pll_jax.io.tables.table import Table, column_key
from pll_jax.io.votes.shapes import is_label, is_voter

_ITEMS = ("item", "task", "example", "instance", "sample", "unit", "subject", "row", "index")
_NEARLY_ALL = 0.75


class Items(NamedTuple):
    """The rows of the data, as votes may name them."""

    size: int
    ids: Sequence[str]  # The id columns.
    columns: Mapping[str, Any]  # Of text, in Arrow's form.
    place: Place
    are_numbered: bool = False  # Whether the id is only a row's position.

    @classmethod
    def of(cls, count: int, ids: Mapping[str, Sequence[str]], place: Place) -> "Items":
        """Rows that are no table. Without `ids`, they are known by their positions from 0."""
        texts = ids or {"id": [*map(str, range(count))]}
        columns = {name: text_column(cells) for name, cells in texts.items()}
        return cls(count, [*texts], columns, place, are_numbered=not ids)


def item_column(
    table: Table, ids: Sequence[str], aside: Sequence[str], others: Iterable[str] = ()
) -> str | None:
    """The column of votes that names the item: as the data's `ids` are called, or as is usual.

    Failing that it is the first, if it is among the data's `others`.
    """
    free = [name for name in table.columns if name not in aside and not is_voter(name)]
    shared = [name for each in ids if (name := table.find(each)) in free]
    usual = [name for name in free if column_key(name).removesuffix("_id") in _ITEMS]
    first = [name for name in free[:1] if column_key(name) in map(column_key, others)]
    named = shared or [*usual, *filter(is_id, free)] or [*first, *table.index]
    # Beside an item's id, which repeats, there may be the vote's own.
    repeating = (name for name in named if len(table.distinct(name)) < len(table))
    return next(repeating, next(iter(named), None))


def joining_column(table: Table, items: Items, aside: Sequence[str]) -> str | None:
    """The column by which a table of votes is joined to the `items`; None for row by row."""
    key = item_column(table, items.ids, aside, items.columns)
    others = [name for name in table.columns if name not in (key, *aside) and not is_voter(name)]
    has_voter = any(map(is_voter, table.columns))
    known = {loosely(text) for name in items.ids for text in items.columns[name].to_pylist()}

    def share_known(name: str) -> float:
        return float(np.mean([loosely(text) in known for text in table.distinct(name)]))

    def repeats(name: str) -> bool:
        return len(table.distinct(name)) < len(table)

    if key is None:
        first = next((name for name in others if not is_label(name)), None)
        if len(table) != items.size:
            return first or next(iter(table.columns))
        is_long = has_voter and (aside or any(map(is_label, others)))
        # A few wrong ids are mistakes to point out, and no reason to go row by row.
        if not first or share_known(first) <= _NEARLY_ALL:
            return None
        return first if is_long or len(table.distinct(first)) > _NEARLY_ALL * len(table) else None
    # A database calls the vote's own number `id`, as it does the item's.
    rivals = [name for name in others if is_id(name) and repeats(name) and share_known(name) == 1]
    if not (rivals and has_voter and column_key(key) == "id") or repeats(key):
        return key
    if share_known(key) == 1 or len(rivals) > 1:
        raise InputError(f"Each of {listed([key, *rivals])} could name the item. Keep only one.")
    return rivals[0]


def telling_column(table: Table, names: Iterable[str], items: Items) -> str | None:
    """The first of these columns that the data has too, and that tells its items apart."""
    for name in (name for name in names if name in items.columns and name in table.columns):
        known = {*items.columns[name].to_pylist()}
        if len(known) == items.size and known.issuperset(table.distinct(name)):
            return name
    return None


def check_header(table: Table, items: Items) -> None:
    """Refuse a first vote that was taken for the header."""
    names = [*table.columns]
    names_an_item = any(names[0] in items.columns[name].to_pylist() for name in items.ids)
    if names_an_item and names != [*map(str, range(len(names)))]:
        raise InputError(
            f"Its header, {listed(names)}, looks like a vote. Add a first line that names the "
            "columns, such as id,voter,label."
        )


def rows_of(table: Table, column: str, items: Items) -> tuple[np.ndarray, str]:
    """The item that each line names in `column`, and the data's column with those names."""
    alike = [name for name in items.columns if column_key(name) == column_key(column)][:1]
    if len(alike or items.ids) != 1:
        raise InputError(
            f"It names items in {quoted(column)}, but the data has "
            f"{'the ids ' + listed(items.ids) if items.ids else 'no id column'}. Give the column "
            "one name in both files, and if need be pass it to --id."
        )
    (name,) = alike or items.ids
    ids = items.columns[name].to_pylist()
    exact, loose = dict[str, int](), dict[str, int]()
    for row, text in enumerate(ids):
        if text and (first := exact.setdefault(text, row)) != row:
            raise InputError(
                f"The data has the id {quoted(text)} twice, on {items.place(first)} and on "
                f"{items.place(row)}, so a vote for it fits both. Give each row its own "
                f"{quoted(name)}."
            )
        key = loosely(text)
        loose[key] = -1 if key in loose or not text else row
    cells = table.cells(column)
    found = np.array([exact.get(text, loose.get(loosely(text), -1)) for text in cells.values])
    if (found < 0).any():
        raise InputError(
            f"{cells.where(int(found.argmin()))} is no item of the data "
            f"({counted((found[cells.codes] < 0).sum(), 'such line')} in all), whose "
            f"{quoted(name)} holds {listed(ids, 3)}. Correct the id, add the item, or remove the "
            "vote."
        )
    # Where other rows have no vote either, it is no surprise that the first has none.
    if items.are_numbered and found.min() == 1 and found.max() == len(np.unique(found)):
        raise InputError(
            "The data has no ids, so items are its rows, counted from 0; but none is called 0. If "
            "the votes count from 1, take 1 from each id. If row 0 has no vote, add a line for it "
            "without a label."
        )
    return found[cells.codes], name


def one_row_each(
    table: Table, column: str | None, aside: Sequence[str]
) -> tuple[Table, np.ndarray, list[str]]:
    """The items of a table that repeats each for every vote, and the item of each of its lines.

    Last come the columns that differ between an item's lines, which the items lack.
    Without a `column` that names them, lines are one item if they agree in all but those `aside`.
    """
    codes = {name: table.cells(name).codes for name in table.columns if name not in aside}
    if column and "" in (cells := table.cells(column)).values:
        raise InputError(f"{cells.where(cells.values.index(''))} names no item. Fill it in.")
    keys = np.column_stack([codes[column]] if column else [*codes.values(), np.zeros(len(table))])
    _, first, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    first, rows = np.sort(first), np.argsort(np.argsort(first))[rows]
    of_votes = []
    for name, own in codes.items():
        # An item's later lines may leave out what its first has said.
        is_filled = np.asarray(pc.not_equal(table.columns[name], ""))
        differs = (own != own[first[rows]]) & is_filled
        if differs.sum() > (is_filled.sum() - is_filled[first].sum()) / 2:
            of_votes.append(name)
        elif differs.any():
            line = int(differs.argmax())
            raise InputError(
                f"{table.where(name, line)} is not what {table.place(first[rows[line]])} has for "
                f"the same {quoted(column)}. Correct it, or pass the column to --ignore."
            )
    items = table.only(np.isin(np.arange(len(table)), first))
    return items.without(of_votes), rows, of_votes
