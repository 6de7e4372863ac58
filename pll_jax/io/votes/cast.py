"""From the cells of a table of votes to `Votes`."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.data.gaps import gap_labels, is_minus_one, spells_gap
from pll_jax.data.spellings import spelt_as, usual_spellings
from pll_jax.data.votes import Votes, whole_votes
from pll_jax.errors import InputError
from pll_jax.io import labels, limits
from pll_jax.io.labels.cells import Grammar, class_name, is_whole, sorted_classes
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.candidates import amounts, own_classes
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.table import Table
from pll_jax.io.votes.counts import agree, are_counts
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
    (voters, names), fixed = _voters(table, shape.voter, report), grammar.classes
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
        cells, lines, voters = _stacked(table, shape.labels, grammar)
        names = tuple(shape.labels)
    elif not shape.voter and not shape.times:
        cells, lines = _unlisted(cells, grammar, report)
        voters = voters[lines]
    answers, classes = labels.from_sets(cells, grammar, fixed, report)
    if shape.times:
        if (numbers := amounts(table, [shape.times])) is None:
            raise InputError(
                f"The column {quoted(shape.times)} holds no counts. Correct or drop it."
            )
        times = np.nan_to_num(numbers[:, 0], nan=1)
        if not shape.voter:
            times = _whole_times(times, rows, cells.codes)
    elif shape.voter:
        lines, answers = _joined(
            rows * len(names) + voters, (voters == 0) & (names[0] == ""), answers
        )
        voters = voters[lines]
    return Votes.of(count, rows[lines], voters, answers, names, times), classes


def _voters(table: Table, column: str | None, report: Report) -> tuple[np.ndarray, tuple[str, ...]]:
    if column is None:
        return np.zeros(len(table), int), ("",)
    cells = table.cells(column)
    given, uses = [*map(class_name, cells.values)], Counter[str]()
    for name, count in zip(given, np.bincount(cells.codes).tolist(), strict=True):
        uses[name] += count
    usual = usual_spellings(uses)
    if respelt := [name for name in uses if usual[name] != name]:
        report.notes.append(f"Read as other spellings of a voter's name: {listed(respelt)}.")
    names, places = np.unique([usual[name] for name in given], return_inverse=True)
    return places[cells.codes], tuple(names.tolist())


def _whole_times(times: np.ndarray, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Shares count as they would in a column for each class."""
    limits.check_classes(rows.max() + 1, answers.max() + 1)
    tally = np.zeros((rows.max() + 1, answers.max() + 1))
    np.add.at(tally, (rows, answers), times)
    return whole_votes(tally)[rows, answers] * (times / np.maximum(tally[rows, answers], 1e-30))


def _unlisted(
    cells: labels.Cells, grammar: Grammar, report: Report
) -> tuple[labels.Cells, np.ndarray]:
    """A cell for each vote, and its line: `cat,cat,dog` is no set, but all of an item's votes."""
    parsed = cells.parsed(dataclasses.replace(grammar, taxonomy=None))
    names = {name for each in parsed for name in each.names}
    said = [[name for name in each.names if not spells_gap(name)] for each in parsed]
    repeating = np.array([len({*each}) < len(each) for each in said])[cells.codes]
    are_amounts = names <= {"0", "1"} or any(is_number(n) and not is_whole(n) for n in names)
    if repeating.mean() < 0.1 or are_amounts or any(each.negated and each.names for each in parsed):
        return cells, np.arange(len(cells.codes))
    if all(map(is_whole, names)) and not grammar.literal:
        _refuse_listed_counts(cells, said)
    report.notes.append(
        f"Labels repeat within the cells of {quoted(cells.name)}, so each is read as one vote."
    )
    place = {name: at for at, name in enumerate(sorted(names))}
    lines, codes = np.array(
        [(line, place[name]) for line, at in enumerate(cells.codes) for name in parsed[at].names]
    ).T
    values = [json.dumps([name], ensure_ascii=False) for name in place]
    return labels.Cells(cells.name, values, codes, lambda at: cells.place(lines[at])), lines


def _refuse_listed_counts(cells: labels.Cells, lists: list[list[str]]) -> None:
    rows = [lists[at] for at in cells.codes if lists[at]]
    if len({*map(len, rows)}) == 1 and are_counts(np.array(rows, float)) is not False:
        raise InputError(
            f"{cells.where(0)} may count the votes for each class, or list each voter's class. "
            "For counts, give each class a column; for voters, name the classes with --classes."
        )


def _silences(cells: pa.ChunkedArray, voters: int, grammar: Grammar) -> list[str]:
    """Those of the voters' cells that are no vote. With a cell for each, -1 may abstain."""
    values = [each for each in pc.unique(cells).to_pylist() if not grammar.is_unknown(each)]
    gaps = gap_labels(dict.fromkeys(values, 1), grammar.literal)
    said = {class_name(each) for each in values if each not in gaps}
    if said == {"-1", "0", "1"} and not grammar.literal:
        marks = [*filter(is_minus_one, values)]
        is_marked = np.asarray(pc.is_in(cells, pa.array(marks, cells.type)), float)
        is_marked[np.asarray(pc.is_in(cells, pa.array(["", *gaps], cells.type)))] = np.nan
        if agree(is_marked.reshape(voters, -1).T):
            raise InputError(
                "The voters agree on -1 as they would on a class. If it is one, pass --classes "
                "1,0,-1 and if it means no vote, --classes 0,1"
            )
        gaps += marks
    return ["", *gaps]


def _stacked(
    table: Table, names: Sequence[str], grammar: Grammar
) -> tuple[labels.Cells, np.ndarray, np.ndarray]:
    """The filled cells of a column for each voter, and the line and the voter of each."""
    column = pa.chunked_array([chunk for name in names for chunk in table.columns[name].chunks])
    gaps = _silences(column, len(names), grammar)
    is_filled = ~np.asarray(pc.is_in(column, pa.array(gaps, column.type)))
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
    found = map(spelt_as(under), names)
    return np.array([np.isin(classes, under[name]) for name in found]), classes
