"""Finding the columns of a table that hold its candidates, and reading them."""

import numpy as np
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io.content.images import are_image_paths
from pll_jax.io.content.words import are_prose
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.in_columns import from_columns, is_numbered, share_of_marks
from pll_jax.io.labels.sets import Said, from_column
from pll_jax.io.messages import Report, counted, listed, refusal
from pll_jax.io.tables.cells import as_text, is_numeric, is_numeric_list, matches
from pll_jax.io.tables.column_names import class_column, is_answer, is_named, is_truth, words
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.numbers import are_numbers
from pll_jax.io.tables.roles import Roles, at_most_one
from pll_jax.io.tables.table import Table
from pll_jax.io.votes.ballots import cast
from pll_jax.io.votes.counts import amounts
from pll_jax.io.votes.shapes import Shape, one_column


def named_candidates(roles: Roles) -> list[str]:
    """The columns whose names say that they hold candidate sets."""
    if found := at_most_one([name for name in roles.free if is_named(name, "sets")], "candidates"):
        return found
    table, groups = roles.table, []
    for names in _families(roles):
        numbered = [*filter(is_numbered, names)]
        marked = [name for name in names if share_of_marks(table, name) > 0.5]
        by_class = any(table.distinct(name) != [""] for name in {*marked} - {*numbered})
        chosen = marked if marked[1:] and by_class else numbered
        # Some columns of shares may hold only 0 and 1. The others must not become features.
        groups += [names if _add_up(table, names) else chosen] if chosen[1:] else []
    if groups[1:]:
        cause = f"Both {listed(groups[0])} and {listed(groups[1])} could be the candidates."
        raise refusal(cause, "Name one group with {candidates}, and {ignore} the other.")
    return groups[0] if groups else []


def plain_labels(roles: Roles) -> list[str]:
    """The columns named like labels. A `y` with fractions is a measurement."""
    marks = "." if roles.table.delimiter == "," else ".,"
    fraction = rf"^[+-]?\d*[{marks}]\d*[1-9]\d*([eE].*)?$"
    names = [name for name in roles.free if is_named(name, "label")]
    return [
        x
        for x in names
        if words(x) != "y" or matches(roles.table.columns[x], fraction).mean() < 0.7
    ]


def other_candidates(roles: Roles, grammar: Grammar) -> list[str]:
    """A column named like labels; else the only one with a set; else shares, or `OUTPUT:x`."""
    if found := at_most_one(plain_labels(roles), "candidates"):
        return found
    free = [name for name in roles.free if not is_truth(name)]
    outputs = [name for name in free if is_answer(name) and not is_named(name, "answer")]
    found = [name for name in free if _has_sets(roles.table, name, grammar)]
    shares = (names for names in _families(roles) if _add_up(roles.table, names))
    found = [name for name in found if name in outputs] or found
    return at_most_one(found, "candidates") or next(shares, at_most_one(outputs, "candidates"))


def read_candidates(roles: Roles, grammar: Grammar, report: Report) -> Said:
    """Those in the columns that have this role. Scores and records are votes."""
    table, names = roles.table, roles.candidates
    if not names:
        raise _no_candidates(roles)
    report.notes.append(f"Candidates: {listed(names)}.")
    shape = Shape("long", names) if names[1:] else one_column(table, names[0])
    if names[1:] and _hold_shares(table, names, grammar):
        shape = Shape("class", names)
    if shape.kind != "long":
        said = cast(table, shape, np.arange(len(table)), len(table), grammar, report)
        roles.ignore += [name for name in shape.columns(table) if name not in names]
        is_plain = said.votes and said.votes.names == ("",) and said.votes.tally.sum(1).max() <= 1
        said = said._replace(votes=None) if is_plain else said
    elif names[1:]:
        said = from_columns(table, names, grammar, report)
    else:
        said = from_column(table.cells(names[0]), grammar, report)
    if full := int(said.mask.all(axis=1).sum()):
        report.notes.append(f"{counted(full, 'row')} allow{'s' * (full == 1)} every class.")
    return said


def _no_candidates(roles: Roles) -> InputError:
    table, cure = roles.table, "Name the column or columns with {candidates}."
    cause = f"No column is recognised as the candidates among {listed(table.columns, 30)}."
    marked = [
        x for x in roles.free[:500] if share_of_marks(table, x) == 1 and any(table.distinct(x))
    ]
    if len(table.columns) == 1 and table.delimiter:
        cure = "If it should be several, say what separates them with {delimiter}."
    elif sum(map(is_number, table.columns)) > len(table.columns) / 2:
        cure += " If these are values, add a header line that names the columns."
    if table.other_sheets:
        cause += f" The other sheets are {listed(table.other_sheets)}."
        cure += " Or choose another {sheet}."
    return refusal(cause, cure, candidates=marked if marked[1:] else None)


def _families(roles: Roles) -> list[list[str]]:
    """The columns named like `label_X`, by their first word."""
    families: dict[str, list[str]] = {}
    for name in roles.free:
        if found := class_column(name):
            families.setdefault(found[0], []).append(name)
    return [names for names in families.values() if names[1:]]


def _add_up(table: Table, names: list[str]) -> bool:
    """Whether columns hold shares, percentages or the counts of a fixed number of votes."""
    numbers = np.nan_to_num(amounts(table, names), posinf=np.inf)
    if np.isinf(numbers).any() or np.isin(numbers, (0, 1)).all():
        return False
    totals = numbers.sum(axis=1)[numbers.any(axis=1)]
    are_counts = not numbers.all() and len(totals) > 3 and not np.ptp(totals)
    return are_counts or any(np.allclose(totals, whole, rtol=0.025) for whole in (1, 100))


def _hold_shares(table: Table, names: list[str], grammar: Grammar) -> bool:
    numbers = np.nan_to_num(amounts(table, names), posinf=np.inf)
    are_fractions, adds_up = numbers.max() <= 1 and (numbers % 1).any(), _add_up(table, names)
    if not (are_fractions or adds_up) or {f"{x:g}" for x in np.unique(numbers)} <= {
        *grammar.classes,
        "0",
    }:
        return False
    if all(map(is_numbered, names)) and not (are_fractions and adds_up):
        cause = f"The columns {listed(names)} may hold shares or counts, or labels."
        raise refusal(cause, "Give this table to {votes} too, or name the labels in {classes}.")
    return True


def _has_sets(table: Table, name: str, grammar: Grammar) -> bool:
    column = table.stored(name)
    column = as_text(column[:1000]) if is_numeric_list(column.type) else column
    # Only a cell that is neither a number nor empty makes a column text.
    if is_numeric(column.type) or not matches(column, r"[^\d.,eE+-]|,.*,").any():
        return False
    values = pc.unique(column)
    if matches(values, r'^\[[\s\d"eE,.+-]*\.\d*[1-9]').any():  # Vectors.
        return False
    cells = values.filter(~are_numbers(values)).to_pylist()
    splits = any(grammar.is_list(cell) or grammar.parts(cell)[1:] for cell in cells)
    return splits and not (are_prose(cells) or are_image_paths(cells))
