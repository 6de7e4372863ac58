"""From columns of label cells to classes, a candidate mask and true labels.

Each distinct cell is parsed once, so the work in Python does not grow with the rows.
"""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.gaps import gap_labels, spells_gap
from pll_jax.data.spellings import spelt_as, usual_spellings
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
    grammar, (parsed,) = _parsed_with_gaps([cells], Cells.parsed, grammar, fixed, report)
    if not grammar.taxonomy and (masks := _listed_masks(cells, parsed)) is not None:
        classes = tuple(fixed) or tuple(map(str, range(masks.shape[1])))
        if len(classes) != masks.shape[1]:
            raise InputError(
                f"{cells.where(0)} is a 0/1 mask of {masks.shape[1]} classes, but there are "
                f"{len(classes)}: {listed(classes)}. Give it one entry per class."
            )
        report.notes.append("Each list is read as a 0/1 mask, with one entry per class.")
        return Candidates(masks[cells.codes], classes)
    sets = (each.names for each in parsed)
    classes = tuple(fixed) or _found_classes([(cells, parsed)], sets, grammar, report)
    mask = _masks(cells, parsed, classes)[cells.codes]
    if negated := _rows(cells, [each.negated and bool(each.names) for each in parsed]).sum():
        report.notes.append(f"`not` is read as every other class, in {counted(negated, 'row')}.")
        if not fixed:
            _refuse_negated_class(cells, parsed)
    return Candidates(mask, classes)


def from_slots(
    columns: list[Cells], grammar: Grammar, fixed: Sequence[str], report: Report
) -> Candidates:
    """Candidates from several columns whose cells each hold one label or nothing."""

    def slot(cells: Cells, grammar: Grammar) -> list[Labels]:
        if grammar.taxonomy:
            return [Labels(()) if each == EVERY_CLASS else each for each in cells.parsed(grammar)]
        return [Labels(() if grammar.is_unknown(v) else (class_name(v),)) for v in cells.values]

    grammar, parsed_columns = _parsed_with_gaps(columns, slot, grammar, fixed, report)
    slots = [*zip(columns, parsed_columns, strict=True)]
    classes = tuple(fixed) or _found_classes(slots, _rows_as_sets(slots), grammar, report)
    mask = np.zeros((len(columns[0].codes), len(classes)), bool)
    repeats = mask.copy()
    for cells, parsed in slots:
        named = _masks(cells, parsed, classes)[cells.codes]
        repeats |= mask & named
        mask |= named
    if repeats.any(axis=1).mean() > 0.25 and not fixed:
        _refuse_padding(columns, repeats, classes)
    mask[~mask.any(axis=1)] = True
    return Candidates(mask, classes)


def true_labels(cells: Cells, grammar: Grammar, classes: Sequence[str]) -> np.ndarray:
    """The class number in each row of a truth column; -1 where it was not checked."""
    number = {name: index for index, name in enumerate(classes)}
    grammar = dataclasses.replace(grammar, literal=number)
    _, (parsed,) = _parsed_with_gaps([cells], Cells.parsed, grammar, classes, Report())
    numbers = np.full(len(parsed), UNKNOWN, np.int32)
    for index, labels in enumerate(parsed):
        if labels == EVERY_CLASS:
            continue
        whole = grammar.respelt(class_name(cells.values[index]))
        names = {whole} if whole in number else {*map(grammar.respelt, labels.names)}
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
    grammar = dataclasses.replace(grammar, literal=set(classes))
    found = False
    for value in values:
        is_blank = spells_gap(value) or value.casefold() in ("-1", "none", "unknown")
        if is_blank and grammar.respelt(value) not in grammar.literal:
            continue
        try:
            names = {*map(grammar.respelt, grammar.parse(value).names)}
        except CellError:
            return False
        if not names.issubset(grammar.literal):
            return False
        found |= bool(names)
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


def _parsed_with_gaps(
    columns: list[Cells],
    parse: Callable[[Cells, Grammar], list[Labels]],
    grammar: Grammar,
    fixed: Sequence[str],
    report: Report,
) -> tuple[Grammar, list[list[Labels]]]:
    """The grammar that also knows how these columns spell a gap, and the labels in each."""
    literally = dataclasses.replace(grammar, taxonomy=None)
    parsed = [parse(cells, literally) for cells in columns]
    uses = _uses(zip(columns, parsed, strict=True))
    if gaps := gap_labels(uses, {*fixed, *grammar.literal}):
        report.notes.append(f"Read as no label: {listed(gaps)}. A class so named needs --classes.")
        grammar = dataclasses.replace(grammar, unknown=(*grammar.unknown, *gaps))
    return grammar, parsed if grammar == literally else [parse(each, grammar) for each in columns]


def _uses(columns: Iterable[tuple[Cells, list[Labels]]]) -> Counter[str]:
    """How often each name is given as a candidate."""
    uses = Counter[str]()
    for cells, parsed in columns:
        counts = np.bincount(cells.codes, minlength=len(parsed)).tolist()
        for labels, count in zip(parsed, counts, strict=True):
            for name in () if labels.negated else labels.names:
                uses[name] += count
    return uses


def _rows_as_sets(columns: list[tuple[Cells, list[Labels]]]) -> Iterable[list[str]]:
    """Each row's names, unless the columns are voters: those agree, or each spell in one way."""
    codes = np.unique(np.column_stack([cells.codes for cells, _ in columns]), axis=0)
    rows = [
        [name for at, (_, parsed) in zip(row, columns, strict=True) for name in parsed[at].names]
        for row in codes.tolist()
    ]
    share_names = sum(len(_uses([column])) for column in columns) > len(_uses(columns))
    if share_names and all(len({*names}) == len(names) for names in rows):
        yield from rows


def _refuse_padding(columns: list[Cells], repeats: np.ndarray, classes: Sequence[str]) -> None:
    """Voters agree on any class. If only one repeats in the rows, or only 0 and 1, it is odd."""
    repeated = [classes[at] for at in np.flatnonzero(repeats.any(axis=0)).tolist()]
    if len(classes) > 2 and (len(repeated) == 1 or repeated == ["0", "1"]):
        raise InputError(
            f"Many rows repeat {listed(repeated)}, first on "
            f"{columns[0].place(int(repeats.any(axis=1).argmax()))}. If that only pads rows, name "
            f"it with --unknown; if {listed(cells.name for cells in columns)} should hold only 0 "
            f"and 1, correct the other cells. If {listed(classes)} are all classes, name them "
            "with --classes."
        )


def _rows(cells: Cells, chosen: Sequence[bool]) -> np.ndarray:
    return np.array(chosen, bool)[cells.codes]


def _masks(cells: Cells, parsed: list[Labels], classes: Sequence[str]) -> np.ndarray:
    limits.check_classes(len(cells.codes), len(classes))
    number = {name: index for index, name in enumerate(classes)}
    masks = np.zeros((len(parsed), len(classes)), bool)
    respelt = spelt_as(classes)
    for index, labels in enumerate(parsed):
        for name in (name if name in number else respelt(name) for name in labels.names):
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
    columns: list[tuple[Cells, list[Labels]]],
    sets: Iterable[Collection[str]],
    grammar: Grammar,
    report: Report,
) -> tuple[str, ...]:
    first: dict[str, tuple[Cells, int]] = {}
    for cells, parsed in columns:
        for index, labels in enumerate(parsed):
            for name in () if labels.negated else labels.names:
                first.setdefault(name, (cells, index))
    rows = len(columns[0][0].codes)
    limits.check_classes(rows, len(first))
    usual = usual_spellings(_uses(columns), sets)
    classes = sorted_classes({*usual.values()})
    if len(classes) < 2:
        found = f"only the class {quoted(classes[0])}" if classes else "no class"
        raise InputError(
            f"The candidates in {listed(cells.name for cells, _ in columns)} name {found}, and "
            "at least two classes are needed. If others occur only after `not` or in no row, or "
            "are spelt like a gap or like each other, name them all with --classes."
        )

    def where(name: str) -> str:
        cells, index = first[name]
        return cells.where(index, name)

    cells, parsed = columns[0]
    class_names.refuse_joined(first, cells.values if len(columns) == 1 else [], grammar, where)
    class_names.refuse_shortened(parsed, where)
    class_names.refuse_vague(classes, where)
    if respelt := [name for name in first if usual[name] != name]:
        report.notes.append(
            f"Read as other spellings of {listed(dict.fromkeys(map(usual.get, respelt)))}: "
            f"{listed(respelt)}. To keep them apart, name every class with --classes."
        )
    return classes


def _refuse_negated_class(cells: Cells, parsed: list[Labels]) -> None:
    """`not spam` may be a class, unless the column shows that it is one of sets."""
    negations = [index for index, each in enumerate(parsed) if each.negated and each.names]
    excluded = {name for index in negations for name in parsed[index].names}
    if len(excluded) == 1 and all(len(each.names) < 2 for each in parsed):
        raise InputError(
            f"{cells.where(negations[0])} may be all classes but {listed(excluded)}, or a class "
            "of its own. Name every class with --classes, and it too if it is one."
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
