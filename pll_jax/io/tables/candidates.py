"""Candidates from one column of sets, from one column per class, or from columns of labels."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from pll_jax.data.gaps import spells_gap
from pll_jax.data.spellings import spelt_as
from pll_jax.errors import InputError
from pll_jax.io import labels, limits
from pll_jax.io.labels import Candidates, Cells
from pll_jax.io.labels.cells import Grammar, class_name, sorted_classes
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.tables.table import Table

PREFIXED = re.compile(r"(candidate|label|class)(?:[ _-](.+)|(\d+))", re.I | re.S)

_VOTER = re.compile(r"(?!candidate|class)\D+\d+", re.I)
_SHARE = re.compile(r"((?:[0-9]{1,9}(?:[.,][0-9]*)?|\.[0-9]+)(?:e-[0-9]+|e\+0?[0-9])?) ?%?", re.I)
_YES = ("1", "true", "yes", "x", "wahr", "vrai")
_NO = ("0", "false", "no", "falsch", "faux")


def read_candidates(
    table: Table, names: Sequence[str], grammar: Grammar, fixed: Sequence[str], report: Report
) -> Candidates:
    """The candidates in the columns `names`. `fixed` gives the classes, if any."""
    if len(names) == 1:
        report.notes.append(f"Candidates: {quoted(names[0])}.")
        found = labels.from_sets(_cells_with_objects(table, names[0]), grammar, fixed, report)
    else:
        found = _from_columns(table, names, grammar, fixed, report)
    if full := found.mask.all(axis=1).sum():
        report.notes.append(f"{counted(full, 'row')} allow{'s' * (int(full) == 1)} every class.")
    return found


def is_numbered(name: str) -> bool:
    """Whether a column is named like `label1` or `label_2`."""
    match = PREFIXED.fullmatch(name)
    return bool(match and (match[2] or match[3]).isdigit())


def share_of_marks(table: Table, name: str) -> float:
    """The share of a column's filled cells that say yes or no; 1 if it has none."""
    cells = table.cells(name)
    counts = np.bincount(cells.codes) * [not spells_gap(value) for value in cells.values]
    marks = [_mark(value) is not None for value in cells.values]
    return counts[marks].sum() / counts.sum() if counts.any() else 1.0


def amounts(table: Table, names: Sequence[str]) -> np.ndarray | None:
    """(rows, names) counts or shares, with NaN for a gap; None if a cell is anything else."""
    numbers = amounts_among(table, names)
    return None if np.isinf(numbers).any() else numbers


def amounts_among(table: Table, names: Sequence[str]) -> np.ndarray:
    """As `amounts`, with infinity for a cell that is anything else."""

    def amount(text: str) -> float:
        if match := _SHARE.fullmatch(text):
            return float(match[1].replace(",", "."))
        return np.nan if spells_gap(text) else np.inf

    columns = map(table.cells, names)
    return np.column_stack([np.array([*map(amount, each.values)])[each.codes] for each in columns])


def hold_shares(table: Table, names: Sequence[str], *, must_add_up: bool = False) -> bool:
    """Whether columns hold probabilities, percentages or the counts of a fixed number of votes.

    Args:
        must_add_up: Fractions count only if each row's come to 1, as the columns may be features.
    """
    numbers = amounts(table, names)
    if numbers is None or (values := {*np.unique(numbers[~np.isnan(numbers)])}) <= {0, 1}:
        return False
    totals = np.nansum(numbers, axis=1)
    totals = totals[totals > 0]
    are_counts = 0 in values and len(totals) > 3 and not np.ptp(totals)
    are_fractions = max(values) <= 1 and (not must_add_up or np.allclose(totals, 1, atol=0.02))
    return are_fractions or are_counts or bool(np.allclose(totals, 100, atol=2))


def _is_blank(cell: str, grammar: Grammar) -> bool:
    # Among marks a dash says no, and not that it is unknown.
    is_gap = spells_gap(cell) and cell not in grammar.literal and any(map(str.isalpha, cell))
    return is_gap or grammar.is_unknown(cell)


def _mark(cell: str) -> bool | None:
    word = class_name(cell).lower()
    return True if word in _YES else False if word in _NO else None


def _cells_with_objects(table: Table, name: str) -> Cells:
    """A column's cells, with the objects that a reader took apart put back among them.

    Where only some records hold {"choices": [...]}, the others' column is empty in their rows,
    which would allow every class.
    """
    for inner in [each for each in table.columns if each.startswith(f"{name}.")]:
        outer, lists = table.columns[name], table.columns[inner]
        is_list = pc.starts_with(lists, "[")
        if pc.all(pc.equal(outer, "").filter(is_list)).as_py():
            key = json.dumps(inner.removeprefix(f"{name}."))
            objects = pc.binary_join_element_wise(f"{{{key}: ", table.columns.pop(inner), "}", "")
            table.columns[name] = pc.if_else(pc.equal(lists, ""), outer, objects)
    return table.cells(name)


def _from_columns(
    table: Table, names: Sequence[str], grammar: Grammar, fixed: Sequence[str], report: Report
) -> Candidates:
    texts = {text for name in names for text in table.distinct(name)}
    filled = {class_name(text) for text in texts if not _is_blank(text, grammar)}
    if not filled <= set(fixed) and hold_shares(table, names):
        raise InputError(
            f"The columns {listed(names)} hold shares or counts, not labels. To learn from them, "
            "give this table to --votes too. If the numbers are class names, name them with "
            "--classes."
        )
    are_votes = len(fixed) == 2 and filled <= set(fixed) and set(own_classes(names)) - set(fixed)
    if are_votes or not _are_indicators(table, names, grammar):
        report.notes.append(f"Candidates: {listed(names)}, one label per cell.")
        return labels.from_slots([table.cells(name) for name in names], grammar, fixed, report)
    report.notes.append(f"Candidates: {listed(names)}, one column per class.")
    found = _from_indicators(table, names, grammar, fixed)
    if not fixed and len(filled) == 2:
        _check_for_votes(table, names, found.mask, sorted(filled))
    return found


def own_classes(names: Sequence[str]) -> Sequence[str]:
    """The class that each column stands for, if there is one column per class."""
    matches = [match for name in names if (match := PREFIXED.fullmatch(name))]
    return [class_name(m[2] or m[3]) for m in matches] if len(matches) == len(names) else names


def _check_for_votes(
    table: Table, names: Sequence[str], mask: np.ndarray, marks: Sequence[str]
) -> None:
    """Columns of 0 and 1 may be one per class, or one per voter between two classes."""
    readings = (
        f"The columns {listed(names)} may be one per class. If each holds a vote for one of "
        f"two classes instead, pass --classes {','.join(marks)}, and to weigh the voters give "
        "this table to --votes too."
    )
    if (empty := np.flatnonzero(~mask.any(axis=1))).size:
        raise InputError(
            f"The set on {table.place(empty[0])} has no candidate ({counted(empty.size, 'row')} in "
            f"all). {readings} Otherwise give the row a candidate, or remove it."
        )
    # Voters often agree, and are seldom counted from 0.
    usual = 0.25 if any(re.search(r"\D0$", name) for name in names) else 0
    if all(map(_VOTER.fullmatch, names)) and mask.all(axis=1).mean() > usual:
        raise InputError(f"{readings} Otherwise name the columns' classes with --classes.")


def _are_indicators(table: Table, names: Sequence[str], grammar: Grammar) -> bool:
    values = [table.distinct(name) for name in names]
    filled = [[value for value in each if not _is_blank(value, grammar)] for each in values]
    marks = {_mark(value) for each in filled for value in each}
    if not all(map(is_numbered, names)):
        # One stray cell in a column per class is a mistake to name, not another layout.
        return None not in marks or all(share_of_marks(table, name) > 0.9 for name in names)
    if None in marks:
        return False
    # Two columns that hold the classes 0 and 1 look much like two columns of yes and no.
    has_gaps = sum(map(len, filled)) < sum(map(len, values))
    like_slots = has_gaps or all(name[-2].isalpha() for name in names)
    return not (like_slots and sum(map(bool, filled)) <= 2 and False in marks)


def _from_indicators(
    table: Table, names: Sequence[str], grammar: Grammar, fixed: Sequence[str]
) -> Candidates:
    own = [*map(spelt_as(fixed), own_classes(names))]
    classes = tuple(fixed) or sorted_classes(own)
    limits.check_classes(len(table), len(classes))
    if len(set(own)) < len(own):
        raise InputError(f"Two of {listed(names)} stand for one class. Keep one column per class.")
    number = {name: index for index, name in enumerate(classes)}
    mask = np.zeros((len(table), len(classes)), bool)
    blank = np.zeros((len(table), len(names)), bool)
    says_no = False
    for position, (name, label) in enumerate(zip(names, own, strict=True)):
        if label not in number:
            raise InputError(
                f"The column {quoted(name)} stands for {quoted(label)}, which is not among the "
                f"classes {listed(classes)}. Rename or remove it."
            )
        cells = table.cells(name)
        marks = [_mark(value) for value in cells.values]
        for index, value in enumerate(cells.values):
            if marks[index] is None and not _is_blank(value, grammar):
                raise InputError(
                    f"{cells.where(index)} is neither 0 nor 1. Correct it, or name the columns "
                    "that hold candidates with --candidates."
                )
        mask[:, number[label]] = np.array([mark is True for mark in marks])[cells.codes]
        blank[:, position] = np.array([mark is None for mark in marks])[cells.codes]
        says_no |= any(value and not mark for value, mark in zip(cells.values, marks, strict=True))
    unknown = blank.all(axis=1, keepdims=True)
    if says_no and (doubtful := blank & ~unknown).any():
        row, column = divmod(int(doubtful.argmax()), len(names))
        raise InputError(
            f"{table.where(names[column], row)} says neither yes nor no, unlike other cells "
            "of its row. Write 1 if that class is possible, and 0 if not."
        )
    return Candidates(mask | unknown, classes)
