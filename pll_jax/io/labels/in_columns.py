"""Candidates in several columns: one for each class, one for each rank, or a label in each."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from pll_jax.data.class_names import class_name, sorted_classes, spelling_key, usual_spellings
from pll_jax.data.gaps import spells_gap
from pll_jax.errors import InputError
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said, from_sets
from pll_jax.io.labels.taxonomy import STEP
from pll_jax.io.messages import Report, counted, listed, refusal
from pll_jax.io.tables.cells import Cells, cell_text
from pll_jax.io.tables.column_names import after_output, class_column
from pll_jax.io.tables.table import Table

_MARKS = dict.fromkeys(("1", "true", "yes", "x", "wahr", "vrai"), 1.0)
_MARKS |= dict.fromkeys(("0", "false", "no", "falsch", "faux"), 0.0)

Row = tuple[str, ...]


def from_columns(table: Table, names: Sequence[str], grammar: Grammar, report: Report) -> Said:
    columns = [table.cells(name).renamed(class_name) for name in names]
    filled = [{x for x in each.values if not _is_blank(x, grammar)} for each in columns]
    said, known = set[str]().union(*filled), {*grammar.classes}
    are_votes = len(known) == 2 and said <= known and not known.issuperset(own_classes(names))
    if are_votes or not _are_marks(table, columns, filled):
        return _from_labels(columns, grammar, report)
    report.notes.append("Each column stands for a class.")
    ticks, is_blank = _ticks(table, columns, grammar)
    # Columns of 0 and 1 may also be voters', who often agree and are seldom counted from 0.
    usual = 0.25 if any(re.search(r"\D0$", name) for name in names) else 0
    like_voters = all(re.fullmatch(r"(?i)(?!candidate|class)\D+\d+", name) for name in names)
    cause = f"The columns {listed(names)} may be one per class."
    if (empty := np.flatnonzero(~ticks.any(axis=1) & ~is_blank)).size:
        cause += f" Then {table.place(empty[0])} has no candidate ({counted(empty.size, 'row')})."
    if (
        not known
        and len(said) == 2
        and (empty.size or (like_voters and ticks.all(1).mean() > usual))
    ):
        cure = "If so, mend any such row or name the columns' classes. If each column holds a "
        raise refusal(cause, cure + "voter's choice of two classes, pass {classes}.", sorted(said))
    own = named_by_columns(names, grammar)
    mask = np.repeat(is_blank[:, None], len(own.classes), axis=1)
    for column, classes in zip(ticks.T, own.mask, strict=True):
        mask[:, classes] |= column[:, None]
    return own._replace(mask=mask)


def own_classes(names: Sequence[str]) -> list[str]:
    """The class that each column stands for, if there is one column per class."""
    found = [*filter(None, map(class_column, names))]
    own = [own for _, own in found] if len(found) == len(names) else map(after_output, names)
    return [*map(class_name, own)]


def named_by_columns(names: Sequence[str], grammar: Grammar) -> Said:
    """With a row for each of these columns, of the classes that it stands for."""
    if len({*(own := own_classes(names))}) < len(names):
        raise InputError(f"Two of {listed(names)} stand for one class. Keep one column per class.")
    cells = Cells(", ".join(names), own, np.arange(len(own)), lambda _: "the header")
    grammar = grammar if grammar.classes else grammar.knowing(sorted_classes(own), None)
    return from_sets(cells, grammar, Report())


def is_numbered(name: str) -> bool:
    """Whether a column is named like `label1` or `label_2`."""
    return (class_column(name) or ("", ""))[1].isdigit()


def share_of_marks(table: Table, name: str) -> float:
    """The share of a column's filled cells that say yes or no; 1 if it has none."""
    is_mark = table.cells(name).each(
        lambda x: np.nan if spells_gap(x) else _mark(x) < np.inf, float
    )
    return 1.0 if np.isnan(is_mark).all() else float(np.nanmean(is_mark))


def _mark(cell: str) -> float:
    return _MARKS.get(class_name(cell).lower(), np.inf)


def _is_blank(cell: str, grammar: Grammar) -> bool:
    # Among marks a dash says no, and not that it is unknown.
    is_gap = spells_gap(cell) and cell not in grammar.literal and any(map(str.isalpha, cell))
    return is_gap or grammar.is_unknown(cell)


def _are_marks(table: Table, columns: list[Cells], filled: list[set[str]]) -> bool:
    marks, names = {_mark(x) for each in filled for x in each}, [each.name for each in columns]
    if not all(map(is_numbered, names)):
        # One stray cell in a column per class is a mistake to name, not another layout.
        return np.inf not in marks or all(share_of_marks(table, name) > 0.9 for name in names)
    # Two columns that hold the classes 0 and 1 look much like two columns of yes and no.
    has_gaps = sum(map(len, filled)) < sum(len(each.values) for each in columns)
    like_labels = has_gaps or all(name[-2].isalpha() for name in names)
    return np.inf not in marks and not (like_labels and sum(map(bool, filled)) <= 2 and 0 in marks)


def _ticks(table: Table, columns: list[Cells], grammar: Grammar) -> tuple[np.ndarray, np.ndarray]:
    """Which cells say yes, and which rows say nothing."""
    marks = np.column_stack(
        [x.each(lambda x: np.nan if _is_blank(x, grammar) else _mark(x), "f2") for x in columns]
    )
    is_blank = np.isnan(marks).all(axis=1)
    says_no = (marks == 0).any() or any("?" in each.values for each in columns)
    for row, column in np.argwhere(
        np.isinf(marks) | np.isnan(marks) & ~is_blank[:, None] & says_no
    ):
        cause = f"{table.where(columns[column].name, row)} says neither yes nor no."
        raise refusal(cause, "Write 1 or 0, or name the columns of candidates with {candidates}.")
    return marks == 1, is_blank


def _from_labels(columns: list[Cells], grammar: Grammar, report: Report) -> Said:
    """From columns whose cells each hold one label or nothing, joined to one column of lists."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for each in columns:
        joint = codes * len(each.values) + each.codes
        _, first, codes = np.unique(joint, return_index=True, return_inverse=True)
    rows = [tuple(each.values[each.codes[row]] for each in columns) for row in first]
    names = [each.name for each in columns]
    paths = None if all(map(is_numbered, names)) else _as_paths(rows, grammar)
    report.notes.append(f"Each column holds {'a rank' if paths else 'one label'}.")
    if not paths:
        # Two spellings in a row are two classes, unless these are voters: they agree, or each
        # spells in one way.
        rows = [tuple(name for name in row if not grammar.is_unknown(name)) for row in rows]
        uses = sum((each.uses(lambda cell: [cell]) for each in columns), Counter[str]())
        repeated = [{name for name in row if row.count(name) > 1} for row in rows]
        if any(repeated) or len(uses) == sum(len(each.values) for each in columns):
            usual = usual_spellings(uses, [grammar.classes])
            rows = [tuple(map(usual.__getitem__, row)) for row in rows]
    lists = [cell_text(each) if each else "" for each in paths or rows]
    cells = Cells(", ".join(names), [*map(str, range(len(lists)))], codes, columns[0].place)
    said = from_sets(cells.renamed(lambda at: lists[int(at)]), grammar, report)
    if not paths and not grammar.classes and len(said.classes) > 2:
        # Voters agree on any class. If only one repeats, or only 0 and 1, it is odd.
        padding = sorted(set[str]().union(*repeated) & {*said.classes})
        has_repeats = np.array([not each.isdisjoint(padding) for each in repeated])[codes]
        if has_repeats.mean() > 0.25 and (len(padding) == 1 or padding == ["0", "1"]):
            cause = f"Many rows of {listed(names)} repeat {listed(padding)}."
            cure = "If that pads them, pass {unknown}; if not, name every class in {classes}."
            raise refusal(cause, cure, unknown=padding[0])
    return said


def _as_paths(rows: list[Row], grammar: Grammar) -> list[Row] | None:
    """Each row's paths, if the columns are ranks: a name is in one column, under one parent."""
    places, parents, children = (defaultdict[str, set[object]](set) for _ in range(3))
    paths = []
    for row in rows:
        keys = {spelling_key(x): (at, x) for at, x in reversed([*enumerate(row)])}
        own = sorted(keys[x] for x in keys if not (spells_gap(x) or grammar.is_unknown(keys[x][1])))
        for place, name in own:
            places[spelling_key(name)].add(place)
        paths.append(tuple(name for _, name in own))
    for parent, child in (pair for path in paths for pair in itertools.pairwise(path)):
        parents[child].add(parent)
        children[parent].add(child)
    if not parents or np.mean([len(each) > 1 for each in places.values()]) > 0.25:
        return None
    up, down = (np.mean([len(each) > 1 for each in x.values()]) for x in (parents, children))
    if min(up, down) > 0.5:
        return None
    stops_early = sum(bool(row[0]) - bool(row[-1]) for row in rows) > 0
    paths = [path[::-1] for path in paths] if down < up and not stops_early else paths
    # A row that skips a rank means what the others spell out.
    fullest = {path[-1]: path for path in sorted(filter(None, paths), key=len)}
    paths = [fullest[x[-1]] if x and {*x} < {*fullest[x[-1]]} else x for x in paths]
    return [
        tuple(STEP.join([*path[:-1], x]) for x in grammar.parts(path[-1]) if x) if path else ()
        for path in paths
    ]
