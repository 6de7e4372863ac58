"""Which item each vote is about: its column is the one that holds the data's ids."""

import functools
import re
import urllib.parse
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io.content.images import SUFFIXES
from pll_jax.io.messages import counted, listed, quoted, refusal
from pll_jax.io.spreadsheets import loosely
from pll_jax.io.tables.cells import text_column
from pll_jax.io.tables.column_names import column_key, ends_as, is_truth, is_uploaded
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.table import Columns, Table

_NEARLY_ALL = 0.75  # A few wrong ids are mistakes to point out, and no reason to pass one over.
_SAMPLE = 1000
_MEDIA = "|".join(map(re.escape, f"{SUFFIXES} .wav .mp3 .flac .ogg .mp4".split()))
_FILE = re.compile(rf'(?i)(?:^|[/\\="])([^/\\="]{{1,255}}(?:{_MEDIA}))(?:$|[?"])')


class Items(NamedTuple):
    """The rows of the data, as votes may name them."""

    table: Table
    ids: Sequence[str]
    are_numbered: bool = False  # Whether the id is only a row's position.

    @classmethod
    def of(cls, count: int, ids: Mapping[str, Sequence[object]], first: int = 1) -> "Items":
        """Rows that are no table. Without `ids`, they are known by their positions from 0."""
        columns = {
            name: text_column(cells) for name, cells in (ids or {"id": range(count)}).items()
        }
        return cls(Table(Columns(columns), np.arange(count) + first), [*columns], not ids)


class Link(NamedTuple):
    """A column of the votes that holds the values of the data's column `key`."""

    column: str
    key: str
    strength: int = 0  # 2 or more cannot be chance; below 0, nothing but its numbers speak for it.
    share: float = 0  # Of its values, which the data has.
    is_unique: bool = True  # Whether the key tells the items apart.


def find_links(table: Table, items: Items, names: Collection[str], is_export: bool) -> list[Link]:
    """From these columns, with the best first."""
    data, links = items.table, []
    heads = {name: data.distinct(name, 20) for name in data.columns}
    texts = [x for x, y in heads.items() if len(y) == min(20, len(data)) and not is_number(y[0])]
    known = functools.cache(lambda key: {*map(_loosely, data.distinct(key))})
    has_voter = any(ends_as(name, "voter") for name in table.columns)
    for place, column in enumerate(names):
        values = [*map(_loosely, filter(None, table.distinct(column, _SAMPLE)))] or [""]
        count, is_text = len(table.distinct(column)), not "".join(values).isdigit()
        # A tool or a database numbers its own tasks or votes, and calls that `id` too.
        is_own = column == "id" and (
            is_export or (count == len(table) and (has_voter or count > len(data)))
        )
        is_named = ends_as(column, "item", "id") and not ends_as(column, "bookkeeping")
        is_varied = count > min(len(data), len(table)) * (0.25 if is_named else _NEARLY_ALL)
        is_first = not place and (has_voter or len(table) != len(data))
        alike = [x for x in data.columns if column_key(x) == column_key(column) and not is_truth(x)]
        for key in dict.fromkeys([*alike, *items.ids, *(texts if is_text else ())]):
            share = float(np.mean([value in known(key) for value in values]))
            if key in alike and not is_own:
                strength = 3 if key in items.ids else 2
            elif is_text or is_own or is_first or is_varied:
                strength = 2 if is_text else (is_uploaded(column) and is_named) - (not is_named)
            else:
                continue
            if share > _NEARLY_ALL or strength == 3:
                is_unique = len(data.distinct(key)) == len(data)
                links.append(Link(column, key, strength, share, is_unique))
    return sorted(
        links,
        key=lambda x: (
            not (x.share > _NEARLY_ALL and x.is_unique and x.strength > 1),
            -x.strength,
            -x.share,
        ),
    )


def best_link(table: Table, items: Items, names: Sequence[str], links: list[Link]) -> Link | None:
    """None if the table has a line for each item, and nothing to say which."""
    links = [link for link in links if link.is_unique or link.key in items.ids]
    if links:
        rivals = {x.column: None for x in links if x[2:] == links[0][2:] and x.strength < 2}
        if len({tuple(table.columns[name].to_pylist()) for name in rivals}) > 1:
            raise refusal(f"Each of {listed(rivals)} could name the item.", "Choose with {item}.")
        return links[0]
    named = [name for name in names if ends_as(name, "item", "id") or name in table.index]
    named.sort(key=lambda name: not ends_as(name, "item"))
    if not named and len(table) == len(items.table):
        return None
    if not items.ids or not names:
        cause = "Nothing in it tells the items apart, or the data has no id column."
        raise refusal(cause, "Give both files a column of ids, and name it with {item} and {id}.")
    return Link((named or names)[0], items.ids[0])


def rows_of(table: Table, link: Link, items: Items) -> np.ndarray:
    """The item that each line names."""
    ids, data = items.table.columns[link.key].to_pylist(), items.table
    exact, loose = dict[str, int](), dict[str, int]()
    for row, text in enumerate(ids):
        if text and (first := exact.setdefault(text, row)) != row:
            raise InputError(
                f"The data has the id {quoted(text)} twice, on {data.place(first)} and on "
                f"{data.place(row)}, so a vote for it fits both. Give each row its own."
            )
        key = _loosely(text)
        loose[key] = -1 if key in loose or not text else row
    rows = table.cells(link.column).each(lambda x: exact.get(x, loose.get(_loosely(x), -1)))
    if (rows < 0).any():
        raise refusal(
            f"{table.where(link.column, rows.argmin())} is no item of the data, whose "
            f"{quoted(link.key)} holds {listed(ids, 3)} ({counted((rows < 0).sum(), 'line')}).",
            "Correct or remove the line, or name the items' column with {item}.",
        )
    # Where other rows have no vote either, it is no surprise that the first has none.
    if items.are_numbered and rows.min() == 1 and rows.max() == len(np.unique(rows)):
        raise InputError(
            "The data has no ids, so items are its rows, counted from 0; but none is called 0. "
            "Take 1 from each id; or if row 0 has no vote, add a line for it without a label."
        )
    return rows


def refuse_contradictions(table: Table, rows: np.ndarray, links: list[Link], items: Items) -> None:
    """Refuse a join, if a column that the files share has other items' values on some lines."""
    for link in (x for x in links if x.strength > 1 and x.share > _NEARLY_ALL):
        theirs = items.table.cells(link.key).renamed(_loosely)
        codes = {value: code for code, value in enumerate(theirs.values) if value}
        own = table.cells(link.column).each(lambda x, codes=codes: codes.get(_loosely(x), -1))  # type: ignore[misc]
        is_of_item = len({*zip(rows, own, strict=True)}) <= 1.1 * len({*rows})  # And not of a vote.
        if is_of_item and (differs := (own >= 0) & (own != theirs.codes[rows])).any():
            line = differs.argmax()
            raise refusal(
                f"{table.where(link.column, line)} contradicts the item that the vote is matched "
                f"to. {items.table.where(link.key, rows[line])} is what the data has.",
                "Correct it, choose the items' column with {item}, or rename an unrelated column.",
            )


def _loosely(text: str) -> str:
    """A file is known by its name, in a path, an address or a record, and after an upload too."""
    if "." in text and (found := _FILE.search(urllib.parse.unquote(text))):
        name = found[1].replace(" ", "_")
        text = re.sub("^[0-9a-f]{8}-", "", name) if "upload/" in text else name
    return loosely(text)
