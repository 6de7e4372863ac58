"""From a column of label cells to classes, a candidate mask and true labels.

Each distinct cell is parsed once, so the work in Python does not grow with the rows.
"""

import contextlib
import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data.class_names import class_name, sorted_classes, spelt_as, usual_spellings
from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.gaps import gap_labels, spells_gap
from pll_jax.data.votes import Votes
from pll_jax.errors import InputError, advice
from pll_jax.io import limits
from pll_jax.io.labels.doubts import doubts
from pll_jax.io.labels.grammar import EVERY_CLASS, Grammar, Labels
from pll_jax.io.labels.ranges import number_ranges
from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.messages import Report, counted, listed, quoted, refusal, refuse_all
from pll_jax.io.tables.cells import Cells, Place

_MOST_ERRORS = 20
_BITS = {"0": False, "1": True, "false": False, "true": True}


class Said(NamedTuple):
    """What is said of each row."""

    mask: np.ndarray
    classes: tuple[str, ...]
    taxonomy: Taxonomy | None = None
    votes: Votes | None = None  # If there are any, the mask is their union.
    key: str | None = None  # The column of the data that the votes were joined by.


def from_column(cells: Cells, grammar: Grammar, report: Report) -> Said:
    """As `from_sets`, for cells as people write them: lists such as [1, 0, 1] are masks."""
    filled = [
        cell for cell in cells.values if not grammar.is_unknown(cell) and not spells_gap(cell)
    ]
    if filled and not grammar.separator and all(re.fullmatch(r"\d+,0+", x) for x in filled):
        cause = f"{cells.where(filled[0])} may be two labels, or one with a decimal comma."
        raise refusal(cause, "Pass {separator:,} for two, or {separator:none} for one.")
    parsed, errors = _parsed(cells._replace(values=filled), grammar)
    lists = [each.names for each in parsed.values()]
    are_bits = not errors and all(name.lower() in _BITS for names in lists for name in names)
    if not are_bits or len({*map(len, lists)}) != 1 or all(len({*x}) == len(x) for x in lists):
        return from_sets(cells, grammar, report)
    classes = grammar.classes or tuple(map(str, range(len(lists[0]))))
    if len(classes) != len(lists[0]):
        cause = f"{cells.where(filled[0])} is a 0/1 mask, but the classes are {listed(classes)}."
        raise InputError(f"{cause} Give it one entry for each.")
    limits.check_classes(len(cells.codes), len(classes))
    report.notes.append("Each list is read as a 0/1 mask, with one entry per class.")
    masks = {cell: [_BITS[name.lower()] for name in parsed[cell].names] for cell in filled}
    return Said(
        cells.each(lambda x: masks.get(x, [True] * len(classes))), classes, grammar.taxonomy
    )


def from_sets(cells: Cells, grammar: Grammar, report: Report) -> Said:
    """From cells that each hold a set. One refusal lists all that is wrong with them."""
    parsed, errors = _parsed(cells, grammar)
    if gaps := gap_labels(cells.uses(lambda cell: parsed[cell].given), grammar.literal):
        report.note(f"Read as no label: {listed(gaps)}.", "A class so named needs {classes}.")
        grammar = dataclasses.replace(grammar, unknown=(*grammar.unknown, *gaps))
        parsed, errors = _parsed(cells, grammar)
    uses = cells.uses(lambda cell: parsed[cell].given)
    limits.check_classes(1, len(uses))
    if not grammar.taxonomy and grammar.separator != "none":
        grammar = grammar.knowing(grammar.classes, Taxonomy.among(uses, grammar.literal))
    first = {name: cell for cell, labels in reversed(parsed.items()) for name in labels.names}
    may_be_ranges = not grammar.taxonomy and grammar.separator != "none"
    meanings = number_ranges(first, grammar.classes) if may_be_ranges else {}
    if meanings:
        report.notes.append(f"Read as ranges of classes: {listed(sorted(meanings), 4)}.")

    def where(name: str) -> str:
        return cells.where(first.get(name, name), name)

    if not (classes := grammar.classes):
        exact = {name: count for name, count in uses.items() if name not in meanings}
        usual = usual_spellings(exact, (each.names for each in parsed.values()))
        classes = sorted_classes({*usual.values()}.union(*meanings.values()))
        errors += doubts(usual, parsed, grammar, where)
        if others := [name for name in usual if usual[name] != name]:
            cause = f"Read as other spellings of a class: {listed(others)}."
            report.note(cause, "To keep them apart, name every class in {classes}.")
    limits.check_classes(len(cells.codes), len(classes))
    number, respelt = {name: at for at, name in enumerate(classes)}, spelt_as(classes)
    for name in first.keys() - meanings.keys():
        own = name if name in number else respelt(name)
        meanings[name] = (
            grammar.taxonomy.leaves_of(name) if grammar.taxonomy else [own] * (own in number)
        )
    for name in [name for name in reversed(first) if not meanings[name]][:_MOST_ERRORS]:
        why = f"is no class; the classes are {listed(classes)}."
        cause = f"{where(name)} {grammar.taxonomy.why_not(name) if grammar.taxonomy else why}"
        cure = "Correct it, add it to the classes, or pass {unknown} if it means any class."
        errors.append(refusal(cause, cure, name if grammar.is_list(first[name]) else first[name]))
    if len(classes) < 2:
        found = f"only the class {listed(classes)}" if classes else "no class"
        cause = f"The labels in {quoted(cells.name)} name {found}, but two classes are needed."
        errors.append(refusal(cause, "If there are others, name them all in {classes}."))
    refuse_all(errors)
    masks = np.zeros((len(parsed), len(classes)), bool)
    for mask, labels in zip(masks, parsed.values(), strict=True):
        mask[[number[each] for name in labels.names for each in meanings[name]]] = True
        mask ^= labels.negated
    if any(labels.negated and labels.names for labels in parsed.values()):
        report.notes.append("`not` is read as every other class.")
    return Said(masks[cells.codes], classes, grammar.taxonomy)


def true_labels(cells: Cells, grammar: Grammar) -> np.ndarray:
    """Each row's place among the grammar's classes; -1 where it was not checked."""
    cells = cells.renamed(class_name)
    try:
        mask = from_sets(cells, grammar, Report()).mask
        is_set = cells.each(lambda cell: bool(grammar.parse(cell).names[1:]))
        if (vague := is_set | ((mask.sum(axis=1) != 1) & ~mask.all(axis=1))).any():
            cell = cells.values[cells.codes[vague.argmax()]]
            raise InputError(f"{cells.where(cell)} is not one label. Empty it, or give one class.")
    except InputError as error:
        cure = " If the column is not the truth, pass it to {ignore}, or pass {truth:none}."
        raise InputError(*error.args, *advice(cure)) from None
    return np.where(mask.all(axis=1), UNKNOWN, mask.argmax(axis=1)).astype(np.int32)


def holds_only_classes(values: Collection[str], grammar: Grammar) -> bool:
    """Whether some cells name the grammar's classes, alone or in sets, and none anything else."""
    blanks = ("-1", "none", "unknown")
    filled = [
        x for x in values if x in grammar.literal or not (spells_gap(x) or x.lower() in blanks)
    ]
    with contextlib.suppress(InputError):
        names = {grammar.respelt(name) for cell in filled for name in grammar.parse(cell).names}
        return bool(names) and names <= grammar.literal
    return False


def check_sets(
    mask: np.ndarray, labels: np.ndarray, classes: Sequence[object], place: Place, report: Report
) -> None:
    """Refuse empty sets, and warn of true labels outside their sets."""
    if (empty := np.flatnonzero(~mask.any(axis=1))).size:
        raise InputError(
            f"The set on {place(empty[0])} has no candidate ({counted(empty.size, 'row')} in "
            "all). Give it one, allow it every class if its label is unknown, or remove the row."
        )
    if (outside := np.flatnonzero((labels != UNKNOWN) & ~mask[np.arange(len(mask)), labels])).size:
        report.warnings.append(
            f"On {place(outside[0])}, the true label {quoted(classes[labels[outside[0]]])} is not "
            f"among its candidates ({counted(outside.size, 'row')} in all). It is kept as written."
        )


def _parsed(cells: Cells, grammar: Grammar) -> tuple[dict[str, Labels], list[InputError]]:
    parsed, errors = dict.fromkeys(cells.values, EVERY_CLASS), list[InputError]()
    for cell in parsed:
        try:
            parsed[cell] = grammar.parse(cell)
        except InputError as error:
            if len(errors) < _MOST_ERRORS:
                errors.append(InputError(f"{cells.where(cell)} {error.args[0]}", *error.args[1:]))
    return parsed, errors
