"""Votes from a table of their own, or from the table that holds the data too."""

import dataclasses
import re
from collections.abc import Collection

import numpy as np

from pll_jax.data.class_names import class_name, is_whole
from pll_jax.errors import InputError
from pll_jax.io.content.images import are_image_paths
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said
from pll_jax.io.messages import Report, counted, listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.column_names import (
    as_uploaded,
    ends_as,
    is_answer,
    is_named,
    is_truth,
    is_uploaded,
    words,
)
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.roles import Roles
from pll_jax.io.tables.table import Columns, Table
from pll_jax.io.votes import joining
from pll_jax.io.votes.ballots import cast
from pll_jax.io.votes.nested import VOID, is_nested
from pll_jax.io.votes.shapes import Shape, find_shape

_STATUS = "assignment_?status|observation_type"
_OF_RESPONSES = re.compile(r"\.responses\.users$|-suggestion-metadata\b")


def is_export(table: Table) -> bool:
    """Whether a labelling tool has put its own columns around the uploaded ones."""
    names = {*map(words, table.columns)}
    if not any(map(is_uploaded, table.columns)):
        has_times = "annotator" in names and not names.isdisjoint(("annotation_id", "lead_time"))
        return has_times or any(map(_OF_RESPONSES.search, table.columns))
    has_records = any(is_answer(name) and is_nested(table, name) for name in table.columns)
    return has_records or any(re.fullmatch("(assignment_?)+id", name) for name in names)


def items_of(table: Table, named: Collection[str]) -> Table:
    """Without a tool's own columns, but for ids, true labels and those that are `named`."""
    uploaded = {name: as_uploaded(name) for name in table.columns if is_uploaded(name)}
    kept = {*map(table.without(uploaded).meant, named)}
    columns = Columns()
    for name in table.columns:
        is_tools = bool(uploaded) or ends_as(name, "bookkeeping") or name.startswith("metadata.")
        is_wanted = name in kept or is_truth(name) or (ends_as(name, "item") and name != "task")
        if name in uploaded or not is_tools or (is_wanted and name not in uploaded.values()):
            columns[uploaded.get(name, name)] = table.stored(name)
        elif name == "id":
            columns["task_id" if "id" in uploaded.values() else name] = table.stored(name)
    return dataclasses.replace(table, columns=columns)


def votes_for(
    items: joining.Items, table: Table, options: ReadOptions, grammar: Grammar, report: Report
) -> Said:
    """The votes in `table`, joined to the `items`."""
    names, table = [*table.columns], _valid(table, report)
    is_id = any(names[0] in items.table.distinct(name) for name in items.ids)
    if is_id and names != [*map(str, range(len(names)))]:
        raise InputError(f"Its header, {listed(names)}, looks like a vote. Name the columns first.")
    ignored = {table.meant(name) for name in options.ignore if name != "id" or "id" in names}
    aside = {
        *ignored,
        *map(table.meant, options.candidates),
        *table.named("voter", options.voter if options.voter != "none" else None),
    }
    names = [x for x in names if x not in aside and not (ends_as(x, "voter") or is_answer(x))]
    links = joining.find_links(table, items, names, is_export(table))
    if flagged := table.named("item", options.item):
        link = joining.best_link(table, items, flagged, [x for x in links if x.column in flagged])
        link = link or joining.Link(flagged[0], items.ids[0])
    else:
        link = joining.best_link(table, items, names, links)
    if link and "observationLevel" in table.columns:  # Some are about events, others about media.
        table = table.only(table.cells(link.column).each(bool))
    rows = joining.rows_of(table, link, items) if link else np.arange(len(table))
    by = f"by {quoted(link.column)} to {quoted(link.key)}" if link else "row by row"
    report.notes.append(f"Votes are matched {by}.")
    aside = {
        link and link.column,
        *ignored,
        *(x.column for x in links if x.strength > 1 and x.key in items.ids),
    }
    aside |= {name for name in table.index if not ends_as(name, "voter")}
    if is_export(table):
        aside |= {"id", *(x.column for x in links if x.strength > 1)}
        aside |= {name for name in names if is_named(name, "bookkeeping")}
    free = [name for name in table.columns if name not in aside and not is_uploaded(name)]
    shape = find_shape(table, free, options, grammar, is_apart=True)
    used = shape.columns(table)
    joining.refuse_contradictions(table, rows, [x for x in links if x.column not in used], items)
    if unused := [name for name in free if name not in used]:
        report.notes.append(f"Of the votes' columns, left out: {listed(unused)}.")
    if link and shape.kind in ("voter", "class") and not shape.voter:
        _refuse_repeats(table, link.column, rows)
    said = _cast(table, shape, rows, len(items.table), grammar, report)
    return said._replace(key=link.key if link and _is_id(table, items, link, links) else None)


def _is_id(
    table: Table, items: joining.Items, link: joining.Link, links: list[joining.Link]
) -> bool:
    """A text or a measurement may serve for the join, and is still a feature."""
    values = table.distinct(link.column, 100)
    if all(map(is_number, values)):
        others = [x for x in links if x.column != link.column and x.strength > 1]
        return not (others or is_export(table)) and all(map(is_whole, map(class_name, values)))
    return not is_export(table) or are_image_paths(items.table.distinct(link.key, 100))


def votes_within(
    table: Table, options: ReadOptions, grammar: Grammar, report: Report
) -> tuple[Table, Said]:
    """The items of a table that holds their votes too, and those."""
    table = _valid(table, report)
    roles = Roles.of(table, dataclasses.replace(options, candidates=(), id=()))
    free = [x for x in table.columns if x in roles.free or (x in roles.id and ends_as(x, "voter"))]
    free = [name for name in free if not (is_truth(name) or is_uploaded(name))]
    shape = find_shape(table, free, options, grammar, is_apart=False)
    own = table.without([*shape.columns(table), *roles.ignore])
    is_wrapped, rows = is_export(table) or any(map(is_uploaded, own.columns)), np.arange(len(table))
    items = items_of(own, options.column_names) if is_wrapped else own
    given = items.named("item", options.item) or items.named("id", options.id)
    if shape.voter or shape.kind == "long":
        uploaded = [as_uploaded(name) for name in own.columns if is_uploaded(name)]
        items, rows, varying = _one_row_each(items, given, uploaded)
        counts = [
            x for x in varying if is_named(x, "share") or (is_named(x, "count") and not shape.voter)
        ]
        shape = shape._replace(times=shape.times or next(iter(counts), None))
    elif shape.kind != "nested":
        for key in (given or [name for name in items.columns if name in ("id", *table.index)])[:1]:
            _refuse_repeats(items, key, items.cells(key).codes)
    kept = {*items.columns, *shape.columns(table), *roles.ignore}
    if unused := [name for name in table.columns if not kept & {name, as_uploaded(name)}]:
        report.notes.append(f"Left out, as not about the item: {listed(unused)}.")
    return items, _cast(table, shape, rows, len(items), grammar, report)


def _valid(table: Table, report: Report) -> Table:
    """Without the work that its requester has rejected, or that was never done."""
    for name in (x for x in table.columns if re.fullmatch(_STATUS, words(x))):
        if (is_void := table.cells(name).each(lambda status: status.lower() in VOID)).any():
            report.notes.append(f"Left out by their status: {counted(is_void.sum(), 'vote')}.")
            table = table.only(~is_void)
    return table


def _cast(
    table: Table, shape: Shape, rows: np.ndarray, count: int, grammar: Grammar, report: Report
) -> Said:
    said = cast(table, shape, rows, count, grammar, report)
    if not (voted := said.votes and np.count_nonzero(np.diff(said.votes.tally.indptr))):
        raise InputError(f"There is no vote in {listed(shape.labels)}. Fill some in.")
    report.notes.append(f"Votes: {shape}, on {voted:,} of {counted(count, 'item')}.")
    return said


def _one_row_each(
    table: Table, given: list[str], uploaded: list[str]
) -> tuple[Table, np.ndarray, list[str]]:
    """The items of a table that repeats them, each line's item, and the votes' own columns.

    An id names the item if what was `uploaded`, or else most of the table, goes with it. Without
    such an id, lines are one item if they agree in all that.
    """
    cells = {name: table.cells(name) for name in table.columns}
    ids = given or [x for x in cells if ends_as(x, "item", "id") or x in table.index]
    content = uploaded or [x for x in cells if x not in ids and cells[x].values[1:]]

    def grouped(keys: list[str]) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray], list[str]]:
        codes = np.column_stack([np.zeros(len(table), int), *(cells[key].codes for key in keys)])
        _, first, rows = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        first, rows = np.sort(first), np.argsort(np.argsort(first))[rows]
        # An item's later lines may leave out what its first has said.
        filled = {name: each.each(bool) for name, each in cells.items()}
        differs = {
            x: (each.codes != each.codes[first[rows]]) & filled[x] for x, each in cells.items()
        }
        later = {name: each.sum() - each[first].sum() for name, each in filled.items()}
        return first, rows, differs, [x for x in cells if differs[x].sum() > later[x] / 2]

    def names_items(name: str) -> bool:
        if name in given or not cells[name].values[1:]:
            return name in given
        varying = len({*grouped([name])[3]} & {*content})
        return (
            not varying
            if uploaded
            else ends_as(name, "item") or name == "id" or 2 * varying <= len(content)
        )

    # Beside an item's id, which repeats, there may be the vote's own.
    ids.sort(key=lambda x: (len(cells[x].values) == len(table), -len(cells[x].values)))
    key = next(filter(names_items, ids), None)
    if key and "" in cells[key].values:
        raise InputError(f"{cells[key].where('')} names no item. Fill it in.")
    first, rows, differs, varying = grouped([key] if key else content)
    for name in (name for name in cells if name not in varying and differs[name].any()):
        line = differs[name].argmax()
        earlier = table.place(first[rows[line]])
        cause = f"{table.where(name, line)} is not what {earlier} has for the same item."
        raise refusal(
            cause, "Correct it, name the items' column with {item}, or pass {ignore}.", ignore=name
        )
    return table.only(np.isin(np.arange(len(table)), first)).without(varying), rows, varying


def _refuse_repeats(table: Table, key: str, rows: np.ndarray) -> None:
    _, first, places = np.unique(rows, return_index=True, return_inverse=True)
    for line in np.flatnonzero(first[places] != np.arange(len(rows))):
        raise InputError(
            f"{table.where(key, line)} repeats the id on {table.place(first[places[line]])}. With "
            "a column for each voter or class, give each item one line."
        )
