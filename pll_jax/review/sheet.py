"""The sheet that an expert fills in, and reading it back after a spreadsheet has saved it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.data.dataset import UNKNOWN
from pll_jax.errors import InputError, warn
from pll_jax.io import formats
from pll_jax.io.ids import loosely
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.options import ReadOptions
from pll_jax.io.output.label_tables import Columns, id_names, set_texts, with_ids
from pll_jax.io.source import Source
from pll_jax.io.tables.files import read_table
from pll_jax.io.tables.table import Table
from pll_jax.review.sampling import Checks, Review

_RANDOM, _DOUBTFUL = "random", "doubtful"
_OWN_COLUMNS = (
    *("line", "candidates", "label", "confidence", "runner_up", "held_out_label", "outside_set"),
    *("overruled", "accepted", "review", "verified"),
)
# What a spreadsheet makes of a long number, and of text that it takes for a date.
_REWRITTEN = re.compile(
    r"[0-9]([.,][0-9]+)?e\+?[0-9]+|[0-9]{15,}0|[0-9]+[-/.]\w+([-/.][0-9]+)?"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-[0-9]+",
    re.I,
)
_CURE = "Use the sheet with the data that it was written for."
_SKIPPED = "a row of the random sample has no answer. Skipping hard rows flatters the estimate"
_DROPPED = "the row was dropped for a missing value, so its label is left out"
_REPLACED = "the label replaces another true label"
_OUTSIDE = "the label is not among the row's candidates. It is kept as written"


def sheet_columns(source: Source, resolved: Columns, review: Review) -> Columns:
    """The rows of `resolved` that are to be reviewed, in input order."""
    marks = np.full(len(source.data), "", object)
    marks[review.sample], marks[review.doubtful] = _RANDOM, _DOUBTFUL
    lines, blank = source.lines[source.kept], np.full(len(marks), "", object)
    table = with_ids(source, {"line": lines, **resolved, "review": marks, "verified": blank})
    chosen = np.flatnonzero(source.kept)[marks != ""]
    return {name: values[chosen] for name, values in table.items()}


def read_checks(paths: Iterable[str], source: Source) -> Checks:
    """The true labels of `source`, with those of the filled-in sheets at `paths` added."""
    checks = Checks.of(source.data)
    for path in paths:
        report = Report()
        try:
            with formats.opened(Path(path)) as (file, kind):
                if kind in formats.ARRAY_FORMATS:
                    raise InputError("It is no table. Give the sheet that --review wrote.")
                table = read_table(file, kind, ReadOptions(), report)
            _add_sheet(checks, table, source, report)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        for message in report.warnings:
            warn(f"{path}: {message}")
    return checks


def _add_sheet(checks: Checks, table: Table, source: Source, report: Report) -> None:
    answers, marks = _texts(table, "verified"), _texts(table, "review")
    if answers is None:
        raise InputError(
            f"It has no column 'verified' among {listed(table.columns)}. Give the sheet that "
            "--review wrote, with that column filled in."
        )
    if marks is None:
        marks = [""] * len(table)
        report.warnings.append(
            "It has no column 'review' to mark a random sample. If its rows were picked for being "
            "doubtful, the accuracy on them is too low."
        )
    marks = [mark.casefold() for mark in marks]
    finder, data = _RowFinder(table, source), source.data
    kept_number = np.cumsum(source.kept) - 1
    found: dict[int, int] = {}
    troubles: dict[str, list[int]] = defaultdict(list)
    for entry, (answer, mark) in enumerate(zip(answers, marks, strict=True)):
        if answer in ("", "?"):
            if mark == _RANDOM:
                troubles[_SKIPPED].append(entry)
            continue
        label = _class_number(answer, data.classes, table.place(entry))
        input_row = finder.find(entry)
        if not source.kept[input_row]:
            troubles[_DROPPED].append(entry)
            continue
        row = int(kept_number[input_row])
        if found.setdefault(row, label) != label:
            raise InputError(f"On {table.place(entry)}, a row gets a second label. Keep one.")
        if checks.labels[row] not in (UNKNOWN, label):
            troubles[_REPLACED].append(entry)
        if not data.candidates[row, label]:
            troubles[_OUTSIDE].append(entry)
        # A row that was checked before goes on counting where it did.
        checks.doubtful[row] |= mark == _DOUBTFUL and checks.labels[row] == UNKNOWN
        checks.sampled[row] |= mark == _RANDOM
        checks.labels[row] = label
    if not found:
        report.warnings.append("No row of its column 'verified' gives a label.")
        return
    for trouble, entries in troubles.items():
        total = counted(len(entries), "row")
        report.warnings.append(f"On {table.place(entries[0])} ({total} in all), {trouble}.")


class _RowFinder:
    """Finds the input row that a sheet's entry stands for: by id, and failing that by line."""

    def __init__(self, table: Table, source: Source) -> None:
        self.table, self.source = table, source
        names = id_names(source.ids, _OWN_COLUMNS)
        shared = {name: cells for name in names if (cells := _texts(table, names[name]))}
        self.sheet_ids = list(zip(*shared.values(), strict=True))
        self.data_ids = list(zip(*(source.ids[name] for name in shared), strict=True))
        self.rows_by_id: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, texts in enumerate(self.data_ids):
            self.rows_by_id[tuple(map(loosely, texts))].append(row)
        self.lines, self.sets = _texts(table, "line"), _texts(table, "candidates")
        if not shared and self.lines is None:
            raise InputError(
                "It has neither an id column of the data nor the column 'line', so its rows cannot "
                "be found. Keep those columns of the sheet that --review wrote."
            )

    def find(self, entry: int) -> int:
        on_line = self._row_on_line(entry)
        if not self.sheet_ids:
            return self._confirmed(entry, on_line)
        texts = self.sheet_ids[entry]
        rows = self.rows_by_id.get(tuple(map(loosely, texts)), [])
        if len(rows) == 1:
            return rows[0]
        if on_line in rows or (on_line is not None and any(map(_REWRITTEN.fullmatch, texts))):
            return self._confirmed(entry, on_line)
        if len(exact := [row for row in rows if self.data_ids[row] == texts]) == 1:
            return exact[0]
        raise InputError(
            f"On {self.table.place(entry)}, the id {listed(texts)} fits "
            f"{counted(len(rows), 'row')} of the data. {_CURE}"
        )

    def _row_on_line(self, entry: int) -> int | None:
        text = "" if self.lines is None else loosely(self.lines[entry])
        if not text.isdecimal():
            return None
        rows = np.flatnonzero(self.source.lines == int(text))
        return int(rows[0]) if len(rows) else None

    def _confirmed(self, entry: int, row: int | None) -> int:
        """A line number is trusted only while that line still has the sheet's candidates."""
        place, data = self.table.place(entry), self.source.data
        if row is None:
            raise InputError(f"On {place}, the column 'line' names no row of the data. {_CURE}")
        if self.sets is not None and self.source.kept[row]:
            number = np.count_nonzero(self.source.kept[:row])
            (text,) = set_texts(data.candidates[[number]], data.classes)
            if loosely(text) != loosely(self.sets[entry]):
                raise InputError(
                    f"On {place}, the candidates are {quoted(self.sets[entry])}, but line "
                    f"{self.source.lines[row]} of the data has {quoted(text)}. {_CURE}"
                )
        return row


def _texts(table: Table, wanted: str) -> list[str] | None:
    name = table.find(wanted)
    return None if name is None else table.columns[name].to_pylist()


def _class_number(answer: str, classes: Sequence[Any], place: str) -> int:
    names = list(map(str, classes))
    if answer in names:
        return names.index(answer)
    alike = [number for number, name in enumerate(names) if loosely(name) == loosely(answer)]
    if len(alike) != 1:
        raise InputError(
            f"On {place}, column 'verified', {quoted(answer)} is not one of the classes "
            f"{listed(names)}. Correct it, add it with --classes, or leave the cell empty."
        )
    return alike[0]
