"""From the cells of a table of votes to `Votes`."""

import contextlib
import itertools

import numpy as np
import pyarrow as pa

from pll_jax.data.class_names import class_name, is_whole, usual_spellings
from pll_jax.data.gaps import gap_labels, is_minus_one, spells_gap
from pll_jax.data.votes import Votes, whole_votes
from pll_jax.errors import InputError
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.in_columns import from_columns, named_by_columns
from pll_jax.io.labels.sets import Said, from_column, from_sets
from pll_jax.io.messages import Report, listed, quoted, refusal
from pll_jax.io.tables.cells import Cells, cell_text, text_column
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.table import Table
from pll_jax.io.votes import nested
from pll_jax.io.votes.counts import agree, amounts, are_counts
from pll_jax.io.votes.shapes import Shape


def cast(
    table: Table, shape: Shape, rows: np.ndarray, count: int, grammar: Grammar, report: Report
) -> Said:
    """The votes on `count` items, where `rows` are the items that the table's lines are about."""
    if shape.kind == "nested":
        table, lines = nested.unnested(table, shape.labels[0], shape.voter, shape.questions)
        voter, share = (x if table.distinct(x) != [""] else None for x in ("voter", "share"))
        shape, rows = Shape("long", [*table.columns][-1:], voter, share), rows[lines]
    voters, names = _voters(table, shape.voter, report)
    lines, times = np.arange(len(table)), None
    if shape.kind == "class":
        said, numbers = named_by_columns(shape.labels, grammar), _amounts(table, shape.labels, 0)
        lines, columns = np.nonzero(numbers)
        answers, voters, times = said.mask[columns], voters[lines], numbers[lines, columns]
    elif shape.kind == "voter":
        cells, lines, voters = _stacked(table, shape.labels, grammar)
        said, names = from_sets(cells, grammar, report), tuple(shape.labels)
        answers = said.mask
    elif shape.labels[1:]:
        answers = (said := from_columns(table, shape.labels, grammar, report)).mask
    else:
        cells = table.cells(shape.labels[0])
        if not shape.voter and not shape.times:
            cells, lines = _unlisted(cells, grammar, report)
        answers, voters = (said := from_column(cells, grammar, report)).mask, voters[lines]
        times = _amounts(table, [shape.times], 1)[:, 0] if shape.times else None
    if times is not None:
        times = _as_votes(times, rows[lines] * len(names) + voters, shape)
    elif shape.voter:  # Several lines for one item and voter are that voter's set.
        keys = np.where((voters == 0) & (names[0] == ""), -1 - lines, rows * len(names) + voters)
        order = np.argsort(keys, kind="stable")
        starts = np.unique(keys[order], return_index=True)[1]
        told = answers & ~answers.all(axis=1, keepdims=True)
        answers, lines = np.logical_or.reduceat(told[order], starts), order[starts]
        voters = voters[lines]
    votes = Votes.of(count, rows[lines], voters, answers, names, 1.0 if times is None else times)
    return said._replace(mask=votes.union, votes=votes)


def _voters(table: Table, column: str | None, report: Report) -> tuple[np.ndarray, tuple[str, ...]]:
    if column is None:
        return np.zeros(len(table), int), ("",)
    cells = table.cells(column).renamed(class_name)
    usual = usual_spellings(cells.uses(lambda name: [name]))
    if respelt := [name for name in usual if usual[name] != name]:
        report.notes.append(f"Read as other spellings of a voter's name: {listed(respelt)}.")
    cells = cells.renamed(usual.__getitem__)
    return cells.codes, tuple(cells.values)


def _amounts(table: Table, names: list[str], gap: float) -> np.ndarray:
    numbers = amounts(table, names)
    for row, column in np.argwhere(np.isinf(numbers)):
        place = table.where(names[column], row)
        raise InputError(f"{place} is no count or share. Correct it, or leave it empty.")
    return np.nan_to_num(numbers, nan=gap)


def _as_votes(times: np.ndarray, keys: np.ndarray, shape: Shape) -> np.ndarray:
    """Counts stay. Shares of one key are of a few votes, or of one if a voter gives them."""
    order = np.argsort(keys := np.unique(keys, return_inverse=True)[1], kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    table = np.zeros((keys.max(initial=0) + 1, places.max(initial=0) + 1))
    table[keys, places] = times
    shares = table / table.sum(axis=1, keepdims=True).clip(min=1e-30)
    return (shares if shape.voter else whole_votes(table))[keys, places]


def _unlisted(cells: Cells, grammar: Grammar, report: Report) -> tuple[Cells, np.ndarray]:
    """A cell for each vote, and its line: `cat,cat,dog` is no set, but all of an item's votes."""
    lists: dict[str, list[str]] = {}
    for cell in cells.values:
        with contextlib.suppress(InputError):  # It is refused with the other odd cells.
            lists[cell] = [name for name in grammar.parse(cell).given if not spells_gap(name)]
    names = {name for each in lists.values() for name in each}
    are_amounts = names <= {"0", "1"} or any(is_number(n) and not is_whole(n) for n in names)
    repeats = cells.each(lambda cell: len({*lists.get(cell, ())}) < len(lists.get(cell, ())))
    if repeats.mean() < 0.1 or are_amounts:
        return cells, np.arange(len(cells.codes))
    rows = [lists.get(cells.values[at], []) for at in cells.codes]
    may_count = all(map(is_whole, names)) and len({*map(len, rows)} - {0}) == 1
    if (
        may_count
        and not grammar.classes
        and are_counts(np.array([*filter(None, rows)], float)) is not False
    ):
        cause = f"The lists in {quoted(cells.name)} may count the votes, or be each voter's class."
        raise refusal(cause, "For counts, give each class a column; for voters, pass {classes}.")
    report.notes.append(f"Labels repeat within {quoted(cells.name)}, so each is read as one vote.")
    own = [
        [cell_text([x]) for x in row] or [cells.values[at]]
        for row, at in zip(rows, cells.codes, strict=True)
    ]
    lines = np.repeat(np.arange(len(own)), [*map(len, own)])
    column = text_column(itertools.chain(*own))
    return Cells.of(cells.name, column, lambda at: cells.place(lines[at])), lines


def _stacked(
    table: Table, names: list[str], grammar: Grammar
) -> tuple[Cells, np.ndarray, np.ndarray]:
    """The votes in a column for each voter, and the line and the voter of each."""
    column = pa.chunked_array([chunk for name in names for chunk in table.columns[name].chunks])
    cells = Cells.of(f"{names[0]} to {names[-1]}", column, table.place)
    values = [each for each in cells.values if not grammar.is_unknown(each)]
    gaps = ["", *gap_labels(dict.fromkeys(values, 1), grammar.literal)]
    if {class_name(x) for x in values if x not in gaps} == {"-1", "0", "1"} and not grammar.classes:
        if agree(
            cells.each(lambda x: np.nan if x in gaps else is_minus_one(x), float)
            .reshape(len(names), -1)
            .T
        ):
            cure = "If it is one, pass {classes:1,0,-1}; if it means no vote, {classes:0,1}."
            raise refusal("The voters agree on -1 as they would on a class.", cure)
        gaps += filter(is_minus_one, values)  # With a cell for each voter, it abstains.
    is_filled = cells.each(lambda cell: cell not in gaps)
    voters, lines = np.divmod(np.flatnonzero(is_filled), len(table))
    return (
        Cells.of(cells.name, column.filter(is_filled), lambda at: table.place(lines[at])),
        lines,
        voters,
    )
