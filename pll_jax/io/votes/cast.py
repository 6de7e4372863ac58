"""From the cells of a table of votes to `Votes`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.data.votes import Votes, whole_votes
from pll_jax.errors import InputError
from pll_jax.io import labels, limits
from pll_jax.io.labels.cells import Grammar, class_name, sorted_classes
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.candidates import amounts, own_classes
from pll_jax.io.tables.table import Table
from pll_jax.io.votes.shapes import Shape

Found = tuple[Votes, tuple[str, ...]]  # With the classes.


def cast_votes(
    table: Table,
    shape: Shape,
    rows: np.ndarray,
    count: int,
    grammar: Grammar,
    report: Report,
) -> Found:
    """The votes on `count` items, where `rows` are the items that the table's lines are about."""
    (voters, names), fixed = _voters(table, shape.voter), grammar.classes
    if shape.kind == "class":
        numbers = amounts(table, shape.labels)
        assert numbers is not None
        answers, classes = _named(own_classes(shape.labels), grammar, fixed)
        lines, columns = np.nonzero(counts := whole_votes(np.nan_to_num(numbers)))
        times = counts[lines, columns]
        return Votes.of(count, rows[lines], voters[lines], answers[columns], names, times), classes

    lines, times = np.arange(len(table)), np.ones(1)
    cells = table.cells(shape.labels[0])
    if shape.kind == "voter":
        cells, lines, voters = _stacked(table, shape.labels)
        names = tuple(shape.labels)
    answers, classes = labels.from_sets(cells, grammar, fixed, report)
    if shape.times:
        if (numbers := amounts(table, [shape.times])) is None:
            raise InputError(
                f"The column {quoted(shape.times)} holds no counts. Correct or drop it."
            )
        times = np.nan_to_num(numbers[:, 0], nan=1)
    elif shape.voter:
        lines, answers = _joined(
            rows * len(names) + voters, (voters == 0) & (names[0] == ""), answers
        )
        voters = voters[lines]
    return Votes.of(count, rows[lines], voters, answers, names, times), classes


def _voters(table: Table, column: str | None) -> tuple[np.ndarray, tuple[str, ...]]:
    if column is None:
        return np.zeros(len(table), int), ("",)
    cells = table.cells(column)
    names, places = np.unique([*map(class_name, cells.values)], return_inverse=True)
    return places[cells.codes], tuple(names.tolist())


def _stacked(table: Table, names: Sequence[str]) -> tuple[labels.Cells, np.ndarray, np.ndarray]:
    """The filled cells of a column for each voter, and the line and the voter of each."""
    column = pa.chunked_array([chunk for name in names for chunk in table.columns[name].chunks])
    is_filled = ~np.isin(pc.utf8_lower(column), ("", "na", "n/a", "nan", "-", "-1"))
    voters, lines = np.divmod(np.flatnonzero(is_filled), len(table))
    values = pc.unique(column := column.filter(is_filled))
    codes = np.asarray(pc.index_in(column, values))
    title = f"{names[0]} to {names[-1]}"
    return (
        labels.Cells(title, values.to_pylist(), codes, lambda at: table.place(lines[at])),
        lines,
        voters,
    )


def _joined(keys: np.ndarray, is_alone: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, ...]:
    """Several lines with one key, of an item and a voter, are one set: its first line, and it."""
    keys = np.where(is_alone, -1 - np.arange(len(keys)), keys)
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    told = answers & ~answers.all(axis=1, keepdims=True)
    return order[starts], np.logical_or.reduceat(told[order], starts)


def _named(
    names: Sequence[str], grammar: Grammar, fixed: Sequence[str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The answer that each column's name stands for, and the classes."""
    names = [*map(class_name, names)]
    classes = tuple(fixed) or sorted_classes(names)
    limits.check_classes(len(names), len(classes))
    if len({*names}) < len(names):
        raise InputError(f"Two of {listed(names)} stand for one class. Keep one column per class.")
    under = grammar.taxonomy.leaves if grammar.taxonomy else {name: [name] for name in classes}
    return np.array([np.isin(classes, under[name]) for name in names]), classes
