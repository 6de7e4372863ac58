"""From columns of label cells to classes, a candidate mask and true labels.

Each distinct cell is parsed once, so the work in Python does not grow with the rows.
"""

import dataclasses
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.labels import class_names
from pll_jax.io.labels.cells import (
    EVERY_CLASS,
    CellError,
    Grammar,
    Labels,
    class_name,
    sorted_classes,
)
from pll_jax.io.messages import Report, counted, listed, quoted

Place = Callable[[int], str]  # From a row's index to words such as "line 8".


class Cells(NamedTuple):
    """A column of text: its distinct values in order of appearance, and each row's among them."""

    name: str
    values: list[str]
    codes: np.ndarray
    place: Place

    def where(self, value: int, part: str | None = None) -> str:
        """The first place that holds a value, and the value or a part of it, to begin a message."""
        row = int(np.argmax(self.codes == value))
        cell = self.values[value]
        shown = quoted(cell) if part in (None, cell) else f"{quoted(part)} in {quoted(cell)}"
        return f"On {self.place(row)}, column {quoted(self.name)}, {shown}"

    def parsed(self, grammar: Grammar) -> list[Labels]:
        """The labels in each distinct value."""
        labels = []
        for index, value in enumerate(self.values):
            try:
                labels.append(grammar.parse(value))
            except CellError as error:
                raise InputError(f"{self.where(index)} {error}") from None
        return labels


class Candidates(NamedTuple):
    mask: np.ndarray
    classes: tuple[str, ...]


def from_sets(cells: Cells, grammar: Grammar, fixed: Sequence[str], report: Report) -> Candidates:
    """Candidates from one column whose cells each hold a set. `fixed` gives the classes, if any."""
    if not grammar.separator:
        _refuse_decimal_commas(cells)
    parsed = cells.parsed(grammar)
    if not grammar.taxonomy and (masks := _listed_masks(cells, parsed)) is not None:
        classes = tuple(fixed) or tuple(map(str, range(masks.shape[1])))
        if len(classes) != masks.shape[1]:
            raise InputError(
                f"{cells.where(0)} is a 0/1 mask of {masks.shape[1]} classes, but there are "
                f"{len(classes)}: {listed(classes)}. Give it one entry per class."
            )
        report.notes.append("Each list is read as a 0/1 mask, with one entry per class.")
        return Candidates(masks[cells.codes], classes)
    classes = tuple(fixed) or _found_classes([(cells, parsed)], grammar, report)
    mask = _masks(cells, parsed, classes)[cells.codes]
    if negated := _rows(cells, [each.negated and bool(each.names) for each in parsed]).sum():
        report.notes.append(f"`not` is read as every other class, in {counted(negated, 'row')}.")
        if not fixed:
            _warn_of_negated_class(cells, parsed, negated, report)
    return Candidates(mask, classes)


def from_slots(
    columns: list[Cells], grammar: Grammar, fixed: Sequence[str], report: Report
) -> Candidates:
    """Candidates from several columns whose cells each hold one label or nothing."""

    def slot(cells: Cells) -> list[Labels]:
        if grammar.taxonomy:
            return [Labels(()) if each == EVERY_CLASS else each for each in cells.parsed(grammar)]
        return [Labels(() if grammar.is_unknown(v) else (class_name(v),)) for v in cells.values]

    slots = [(cells, slot(cells)) for cells in columns]
    classes = tuple(fixed) or _found_classes(slots, grammar, report)
    mask = np.zeros((len(columns[0].codes), len(classes)), bool)
    repeats = np.zeros(len(mask), bool)
    for cells, parsed in slots:
        named = _masks(cells, parsed, classes)[cells.codes]
        repeats |= (mask & named).any(axis=1)
        mask |= named
    if repeats.mean() > 0.25 and not fixed:
        report.warnings.append(
            f"{counted(repeats.sum(), 'row')} repeat a label, first on "
            f"{columns[0].place(int(repeats.argmax()))}. Each cell of "
            f"{listed(cells.name for cells in columns)} is read as a class name. If one of "
            f"{listed(classes)} only pads rows, name it with --unknown; if the columns should "
            "hold only 0 and 1, correct the other cells."
        )
    mask[~mask.any(axis=1)] = True
    return Candidates(mask, classes)


def true_labels(cells: Cells, grammar: Grammar, classes: Sequence[str]) -> np.ndarray:
    """The class number in each row of a truth column; -1 where it was not checked."""
    number = {name: index for index, name in enumerate(classes)}
    parsed = cells.parsed(dataclasses.replace(grammar, literal=number))
    numbers = np.full(len(parsed), UNKNOWN, np.int32)
    for index, labels in enumerate(parsed):
        if labels == EVERY_CLASS:
            continue
        whole = class_name(cells.values[index])
        names = {whole} if whole in number else set(labels.names)
        if labels.negated or len(names) != 1:
            raise InputError(
                f"{cells.where(index)} is not one label. A true label is one class, or empty if "
                "the row was not checked. If the column is not the truth, use --candidates, "
                "--ignore or --truth none."
            )
        (name,) = names
        if name not in number:
            raise InputError(
                f"{cells.where(index)} is a true label that is no class; the classes are "
                f"{listed(classes)}. Correct it, add it with --classes, or use --unknown if it "
                "means unchecked. If the column is not the truth, use --ignore or --truth none."
            )
        numbers[index] = number[name]
    return numbers[cells.codes]


def holds_only_classes(values: Collection[str], grammar: Grammar, classes: Sequence[str]) -> bool:
    """Whether some cells name classes, alone or in sets, and none names anything else."""
    known = {name.casefold() for name in classes}
    grammar = dataclasses.replace(grammar, literal=set(classes))
    found = False
    for value in values:
        try:
            names = {name.casefold() for name in grammar.parse(value).names}
        except CellError:
            return False
        if names - known - class_names.PLACEHOLDERS:
            return False
        found |= bool(names & known)
    return found


def check_sets(
    mask: np.ndarray, labels: np.ndarray, classes: Sequence[object], place: Place, report: Report
) -> None:
    """Refuse empty sets, and warn of true labels outside their sets."""
    empty = np.flatnonzero(~mask.any(axis=1))
    if empty.size:
        raise InputError(
            f"The set on {place(empty[0])} has no candidate ({counted(empty.size, 'row')} in "
            "all). Give it one, allow it every class if its label is unknown, or remove the row."
        )
    outside = np.flatnonzero((labels != UNKNOWN) & ~mask[np.arange(len(mask)), labels])
    if outside.size:
        report.warnings.append(
            f"On {place(outside[0])}, the true label {quoted(classes[labels[outside[0]]])} is not "
            f"among its candidates ({counted(outside.size, 'row')} in all). It is kept as written."
        )


def _rows(cells: Cells, chosen: Sequence[bool]) -> np.ndarray:
    return np.array(chosen, bool)[cells.codes]


def _masks(cells: Cells, parsed: list[Labels], classes: Sequence[str]) -> np.ndarray:
    limits.check_classes(len(cells.codes), len(classes))
    number = {name: index for index, name in enumerate(classes)}
    masks = np.zeros((len(parsed), len(classes)), bool)
    for index, labels in enumerate(parsed):
        for name in labels.names:
            if name not in number:
                raise _no_class(cells, index, name, classes)
            masks[index, number[name]] = True
    return masks ^ np.array([labels.negated for labels in parsed])[:, None]


def _no_class(cells: Cells, index: int, name: str, classes: Sequence[str]) -> InputError:
    return InputError(
        f"{cells.where(index, name)} is no class; the classes are {listed(classes)}. "
        f"Correct it, or pass --unknown {quoted(cells.values[index])} if it means any class. "
        "When training, --classes can name every class."
    )


def _found_classes(
    columns: list[tuple[Cells, list[Labels]]], grammar: Grammar, report: Report
) -> tuple[str, ...]:
    first: dict[str, tuple[Cells, int]] = {}
    for cells, parsed in columns:
        for index, labels in enumerate(parsed):
            for name in () if labels.negated else labels.names:
                first.setdefault(name, (cells, index))
    rows = len(columns[0][0].codes)
    limits.check_classes(rows, len(first))
    classes = sorted_classes(first)
    if len(classes) < 2:
        found = f"only the class {quoted(classes[0])}" if classes else "no class"
        raise InputError(
            f"The candidates in {listed(cells.name for cells, _ in columns)} name {found}, and "
            "at least two classes are needed. If others occur only after `not`, or in no row, "
            "name them all with --classes."
        )

    def where(name: str) -> str:
        cells, index = first[name]
        return cells.where(index, name)

    cells, parsed = columns[0]
    sets = cells.values if len(columns) == 1 else []
    class_names.check_joined(first, sets, grammar, where, report)
    class_names.refuse_shortened(parsed, where)

    def usage(name: str) -> str:
        used = np.any([_rows(c, [name in each.names for each in p]) for c, p in columns], axis=0)
        place = ("from " if used.sum() > 1 else "") + columns[0][0].place(int(used.argmax()))
        return f"{quoted(name)} ({counted(used.sum(), 'row')}, {place})"

    class_names.warn_of_spellings(classes, usage, report)
    if len(classes) > max(rows / 2, 20):
        report.warnings.append(
            f"There are {len(classes):,} classes in {counted(rows, 'row')}: {listed(classes, 3)}. "
            "If these are not labels, name the right column with --candidates."
        )
    return classes


def _warn_of_negated_class(cells: Cells, parsed: list[Labels], rows: int, report: Report) -> None:
    """`not spam` may be a class, unless the column shows `not` to be a way of writing sets."""
    negations = [index for index, each in enumerate(parsed) if each.negated and each.names]
    excluded = {name for index in negations for name in parsed[index].names}
    has_sets = any(len(each.names) > 1 for each in parsed)
    spares_a_class = any(not excluded.issuperset(each.names) for each in parsed)
    if (len(excluded) == 1 and rows > 1) or (not has_sets and spares_a_class):
        report.warnings.append(
            f"{cells.where(negations[0])} is read as all classes but "
            f"{listed(parsed[negations[0]].names)}. To confirm that, name every class with "
            "--classes; if it is a class of its own, name it there too."
        )


def _refuse_decimal_commas(cells: Cells) -> None:
    filled = [index for index, value in enumerate(cells.values) if value not in ("", "?")]
    if filled and all(re.fullmatch(r"\d+,0+", cells.values[index]) for index in filled):
        raise InputError(
            f"{cells.where(filled[0])} may be two labels, or one with a decimal comma. "
            "Pass --separator , for two, or --separator none for one."
        )


def _listed_masks(cells: Cells, parsed: list[Labels]) -> np.ndarray | None:
    """Lists such as [1, 0, 1], which as sets would all be the classes 0 and 1."""
    bits = {"0": False, "1": True, "False": False, "True": True}
    lists = {index: each.names for index, each in enumerate(parsed) if not each.negated}
    if not all(set(names) <= bits.keys() for names in lists.values()):
        return None
    widths = {len(names) for names in lists.values()}
    if len(widths) != 1 or all(len(set(names)) == len(names) for names in lists.values()):
        return None
    masks = np.ones((len(parsed), widths.pop()), bool)
    limits.check_classes(len(cells.codes), masks.shape[1])
    for index, names in lists.items():
        masks[index] = [bits[name] for name in names]
    return masks
