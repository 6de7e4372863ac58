"""The sheet that an expert fills in, and reading it back after a spreadsheet has saved it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pll_jax._files import PathLike
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.errors import InputError, Option
from pll_jax.fitting.checks import DOUBTFUL, RANDOM, Checks
from pll_jax.fitting.finding import RowFinder, fingerprints, texts_of
from pll_jax.io.messages import Report, Reporting, counted, listed, quoted
from pll_jax.io.opening import side_table
from pll_jax.io.options import ReadOptions
from pll_jax.io.output.label_tables import Columns, with_ids
from pll_jax.io.output.paths import ANSWERS
from pll_jax.io.source import Source, source_of
from pll_jax.io.spreadsheets import loosely
from pll_jax.io.tables.table import Table

_NO_ANSWER = ("", "?")
_DROPPED = "the row was dropped for a missing value, so its label is left out"
_OUTSIDE = "the label is not among the row's candidates. It is kept as written"


def sheet_columns(source: Source, resolved: Columns, marks: np.ndarray) -> Columns:
    """The rows of `resolved` that are to be reviewed, in input order."""
    lines, blank = source.lines[source.kept], np.full(len(marks), "", object)
    own = {"fingerprint": fingerprints(source), "review": marks, ANSWERS: blank}
    table = with_ids(source, {"line": lines, **resolved, **own})
    chosen = np.flatnonzero(source.kept)[marks != ""]
    return {name: values[chosen] for name, values in table.items()}


def read_checks(paths: Iterable[PathLike], data: Dataset) -> Checks:
    """The true labels of `data`, with those of the filled-in sheets at `paths` added."""
    checks, source = Checks.of(data), source_of(data)
    for path in paths:
        with Reporting(str(path)) as report:
            table = side_table(path, ReadOptions(encoding=source.encodings), report)
            _add_sheet(checks, table, source, report)
    return checks


def _add_sheet(checks: Checks, table: Table, source: Source, report: Report) -> None:
    answers = texts_of(table, ANSWERS)
    if answers is None:
        raise InputError(
            f"It has no column 'verified' among {listed(table.columns)}. Give the review "
            "sheet, with that column filled in."
        )
    marks, finder, data = _marks(table), RowFinder(table, source), source.data
    answered = {mark for mark, text in zip(marks, answers, strict=True) if text not in _NO_ANSWER}
    if not answered:
        report.warnings.append("No row of its column 'verified' gives a label.")
    troubles: dict[str, list[int]] = defaultdict(list)
    for entry, (answer, mark) in enumerate(zip(answers, marks, strict=True)):
        # Once a sample is begun, all of it counts: the rows that get skipped are the hard ones.
        is_sampled = mark == RANDOM and RANDOM in answered
        if answer in _NO_ANSWER:
            if is_sampled and (row := finder.find(entry, answer)) is not None:
                checks.sampled[row] = True
            continue
        label = _class_number(answer, data.classes, table.place(entry))
        if (row := finder.find(entry, answer)) is None:
            troubles[_DROPPED].append(entry)
            continue
        if (earlier := checks.labels[row]) not in (UNKNOWN, label):
            raise InputError(
                f"On {table.place(entry)}, a row gets a second label: {quoted(answer)}, where the "
                f"data or a sheet has {quoted(data.classes[earlier])}. Keep one."
            )
        if not data.candidates[row, label]:
            troubles[_OUTSIDE].append(entry)
        # A row that was checked before goes on counting where it did.
        checks.doubtful[row] |= mark == DOUBTFUL and earlier == UNKNOWN
        checks.sampled[row] |= is_sampled
        checks.labels[row] = label
    for trouble, entries in troubles.items():
        total = counted(len(entries), "row")
        report.warnings.append(f"On {table.place(entries[0])} ({total} in all), {trouble}.")


def _marks(table: Table) -> list[str]:
    """Why each entry was checked. A table of the user's own need not say."""
    marks = [mark.casefold() for mark in texts_of(table, "review") or [""] * len(table)]
    if not any(marks) and table.find("line") and table.find("candidates"):
        raise InputError(
            "It has no column 'review' with the review sheet's marks, so its doubtful rows "
            "would bias every figure. Put that column back."
        )
    for entry, mark in enumerate(marks):
        if mark not in ("", RANDOM, DOUBTFUL):
            raise InputError(
                f"On {table.place(entry)}, column 'review', the mark {quoted(mark)} is neither "
                f"'{RANDOM}' nor '{DOUBTFUL}'. Put back the sheet's own mark."
            )
    return marks


def _class_number(answer: str, classes: Sequence[Any], place: str) -> int:
    names = list(map(str, classes))
    if answer in names:
        return names.index(answer)
    alike = [number for number, name in enumerate(names) if loosely(name) == loosely(answer)]
    if len(alike) != 1:
        raise InputError(
            f"On {place}, column 'verified', {quoted(answer)} is not one of the classes "
            f"{listed(names)}. Correct it, leave the cell empty, or add it with ",
            Option("classes"),
            ".",
        )
    return alike[0]
