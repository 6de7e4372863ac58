"""Votes from a table of their own, or from the table that holds the data too."""

from typing import NamedTuple

import numpy as np

from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import Grammar
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.roles import Roles, is_id, named_columns
from pll_jax.io.tables.table import Table
from pll_jax.io.votes import label_studio
from pll_jax.io.votes.cast import cast_votes
from pll_jax.io.votes.joining import (
    Items,
    check_header,
    item_column,
    joining_column,
    one_row_each,
    rows_of,
    telling_column,
)
from pll_jax.io.votes.shapes import Shape, find_shape, is_count, is_voter


class Voted(NamedTuple):
    votes: Votes
    classes: tuple[str, ...]
    key: str | None = None  # The column of the data that they were joined by.


def votes_for(
    items: Items, table: Table, options: ReadOptions, grammar: Grammar, report: Report
) -> Voted:
    """The votes in `table`, joined to the `items`."""
    check_header(table, items)
    is_export = label_studio.is_export(table)
    tasks = label_studio.tasks(table, items.columns)
    # Label Studio numbers its tasks itself, so their content is the better witness.
    imported = label_studio.own_columns(table) if is_export else []
    content = None if any(map(is_id, imported)) else telling_column(tasks, imported, items)
    key = content or joining_column(tasks, items, options.candidates)
    rows, joined_by = rows_of(tasks, key, items) if key else (np.arange(items.size), None)
    report.notes.append(f"Votes are matched {f'by {quoted(key)}' if key else 'row by row'}.")
    if is_export:
        lines, table = label_studio.answers(table, options.candidates)
        shape, rows = Shape("long", ["label"], "voter"), rows[lines]
    else:
        aside = {key, *(table.find(name) for name in (*items.ids, *options.ignore))}
        aside |= {name for name in table.index if not is_voter(name)}
        free = [name for name in table.columns if name not in aside]
        given = named_columns(table, options.candidates, "candidates")
        shape = find_shape(table, free, given, grammar.literal, rows)
        if unused := [name for name in free if name not in shape.columns]:
            report.notes.append(f"Of the votes' columns, left out: {listed(unused)}.")
        if key and shape.kind != "long" and not shape.voter:
            _refuse_repeats(table, key, rows)
    voted = _voted(table, shape, rows, items.size, grammar, report)
    return voted._replace(key=None if content else joined_by)


def votes_within(
    table: Table, options: ReadOptions, grammar: Grammar, report: Report
) -> tuple[Table, Voted]:
    """The items of a table that holds their votes too, and those."""
    if label_studio.is_export(table):
        rows, answers = label_studio.answers(table, options.candidates)
        shape = Shape("long", ["label"], "voter")
        items = label_studio.tasks(table, options.column_names)
        return items, _voted(answers, shape, rows, len(items), grammar, report)
    roles = Roles.from_options(table, options)
    free = [name for name in table.columns if name in roles.free or is_voter(name)]
    free = [name for name in free if name not in (*roles.truth_columns(), *roles.ignore)]
    shape = find_shape(table, free, roles.candidates, grammar.literal)
    given = named_columns(table, options.id, "id")
    key = item_column(table, given, [*shape.columns, *roles.ignore, *roles.content])
    if shape.kind == "long" or shape.voter:
        aside = [*shape.columns, *roles.ignore]
        items, rows, of_votes = one_row_each(table, key, aside)
        if shape.kind == "long" and not shape.voter:
            shape = shape._replace(times=next(filter(is_count, of_votes), None))
        if unused := [name for name in of_votes if name != shape.times]:
            _check_items(table, key, shape.voter, rows, unused)
            report.notes.append(
                f"Left out, as they differ between an item's votes: {listed(unused)}."
            )
    else:
        items, rows = table, np.arange(len(table))
        if key in given or key in ("id", *table.index):
            _refuse_repeats(table, key, table.cells(key).codes)
    return items.without(shape.columns), _voted(table, shape, rows, len(items), grammar, report)


def _voted(
    table: Table, shape: Shape, rows: np.ndarray, count: int, grammar: Grammar, report: Report
) -> Voted:
    votes, classes = cast_votes(table, shape, rows, count, grammar, report)
    if not votes.tally.nnz:
        raise InputError(f"There is no vote in {listed(shape.labels)}. Fill some in.")
    report.notes.append(f"Votes: {shape}.")
    if unvoted := int((np.diff(votes.tally.indptr) == 0).sum()):
        report.notes.append(f"Without a vote, and so unlabelled: {counted(unvoted, 'item')}.")
    return Voted(votes, classes)


def _check_items(
    table: Table, key: str | None, voter: str | None, rows: np.ndarray, differing: list[str]
) -> None:
    """Refuse an id, such as a site's, that stands for several items."""
    if voter and len({*zip(rows, table.cells(voter).codes, strict=True)}) <= len(table) / 2:
        raise InputError(
            f"Lines with one {quoted(key)} and one voter differ in {listed(differing)}. If they "
            "are several items, name the items' own column with --id, or pass this one to "
            "--ignore. Otherwise --ignore the columns that differ."
        )


def _refuse_repeats(table: Table, key: str, rows: np.ndarray) -> None:
    _, first, places = np.unique(rows, return_index=True, return_inverse=True)
    if len(first) < len(rows):
        line = int((first[places] != np.arange(len(rows))).argmax())
        raise InputError(
            f"{table.where(key, line)} repeats the id on {table.place(first[places[line]])}. With "
            "a column for each voter or class, give each item one line."
        )
