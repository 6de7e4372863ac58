"""The sheet that an expert fills in, and reading it back after a spreadsheet has saved it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pll_jax._files import PathLike
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.errors import InputError
from pll_jax.fitting.answers import AnswerReader
from pll_jax.fitting.checks import DOUBTFUL, RANDOM, Checks
from pll_jax.fitting.finding import OWN_COLUMNS, RowFinder, fingerprints, texts_of
from pll_jax.io.messages import Report, Reporting, counted, listed, quoted
from pll_jax.io.opening import side_table
from pll_jax.io.options import ReadOptions
from pll_jax.io.output.cell_texts import table_of
from pll_jax.io.output.label_tables import Columns, id_names, set_texts
from pll_jax.io.output.paths import ANSWERS
from pll_jax.io.source import Source, source_of
from pll_jax.io.tables.header import is_number
from pll_jax.io.tables.table import Table

_MOST_COLUMNS, _LONGEST_CELL = 100, 30_000  # A spreadsheet holds no longer cell.
_DROPPED = "the row was dropped for a missing value, so its label is left out"
_OUTSIDE = "the label is not among the row's candidates. It is kept as written"


def key_columns(data: Dataset, rows: np.ndarray, marks: np.ndarray) -> Columns:
    """What finds these `rows` again, and why each is asked about."""
    source, own = source_of(data), source_of(data.subset(rows))
    names = id_names(own.ids, OWN_COLUMNS)
    return {names[name]: np.array(cells, object) for name, cells in own.ids.items()} | {
        "line": source.lines[source.kept][rows],
        "candidates": set_texts(own.data.candidates, data.classes),
        "fingerprint": fingerprints(own),
        "review": marks[rows],
    }


def content_columns(source: Source) -> dict[str, list[str]]:
    """The rows' texts, image files and measurements."""
    table = table_of(source, _MOST_COLUMNS)
    return {name: table.columns[name].to_pylist() for name in table.columns}


def sheet_columns(data: Dataset, rows: np.ndarray, marks: np.ndarray, resolved: Columns) -> Columns:
    """The sheet for these `rows`. What the model `resolved` would sway the random ones."""
    keys, own = key_columns(data, rows, marks), source_of(data.subset(rows))
    last = {name: keys.pop(name) for name in ("candidates", "fingerprint", "review")}
    content = {name: x for name, x in content_columns(own).items() if name not in own.ids}
    for name, shown in id_names(content, [*keys, *OWN_COLUMNS]).items():
        cells = [cell[:_LONGEST_CELL] for cell in content[name]]
        if name not in own.texts | own.images:
            cells = [x.replace(".", own.dialect.decimal) if is_number(x) else x for x in cells]
        keys[shown] = np.array(cells, object)
    opinions: dict[str, Any] = {
        name: np.where(marks[rows] == RANDOM, None, x[rows]) for name, x in resolved.items()
    }  # type: ignore[call-overload]
    return keys | opinions | last | {ANSWERS: np.full(len(rows), "", object)}


def read_checks(paths: Iterable[PathLike], data: Dataset) -> Checks:
    """The true labels of `data`, with the answers of the filled-in sheets at `paths` added."""
    checks, source = Checks.of(data), source_of(data)
    allowed, answered, samples = checks.allowed(data.num_classes), checks.known, []
    for path in paths:
        with Reporting(str(path)) as report:
            table = side_table(path, ReadOptions(encoding=source.encodings), report)
            entries = _entries(table, source, allowed, report)
        for row, mark, has_answer in entries:
            # A row that was checked before goes on counting where it did.
            checks.doubtful[row] |= has_answer and mark == DOUBTFUL and not answered[row]
            answered[row] |= has_answer
        samples.append([entry for entry in entries if entry.mark == RANDOM])
    if not samples:
        return checks
    if not data.votes:  # Their union may lack the truth, so only an answer itself settles a row.
        both = allowed & data.candidates
        is_settled = (both.sum(axis=1) == 1) & (data.candidates.sum(axis=1) > 1)
        allowed[is_settled] = both[is_settled]
    labels = np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1), UNKNOWN).astype(np.int32)
    for sample in samples:
        # Once a sample is begun, all of it counts: the rows that get skipped are the hard ones.
        if any(entry.has_answer and labels[entry.row] != UNKNOWN for entry in sample):
            checks.sampled[[entry.row for entry in sample]] = True
    vague = np.flatnonzero(answered & (labels == UNKNOWN)).tolist()
    return checks._replace(labels=labels, vague={row: allowed[row].copy() for row in vague})


class _Entry(NamedTuple):
    row: int
    mark: str
    has_answer: bool


def _entries(table: Table, source: Source, allowed: np.ndarray, report: Report) -> list[_Entry]:
    """Those that count. Their answers narrow the classes that are `allowed` for each row."""
    answers = texts_of(table, ANSWERS)
    if answers is None:
        raise InputError(
            f"It has no column 'verified' among {listed(table.columns)}. Give the review "
            "sheet, with that column filled in, or the file that the review page saves."
        )
    marks, finder, data = _marks(table), RowFinder(table, source), source.data
    answered = {mark for mark, text in zip(marks, answers, strict=True) if text}
    if not answered:
        report.warnings.append("No row of its column 'verified' gives a label.")
    reader, entries = AnswerReader(source), []
    troubles: dict[str, list[int]] = defaultdict(list)
    for entry, (answer, mark) in enumerate(zip(answers, marks, strict=True)):
        if not answer and not (mark == RANDOM and RANDOM in answered):
            continue
        classes = reader.classes_in(answer or "?", table.place(entry))
        if (row := finder.find(entry, {*reader.loose_names[classes]})) is None:
            troubles[_DROPPED] += [entry] * (not classes.all())
            continue
        if not (classes & allowed[row]).any():
            earlier = listed(itertools.compress(data.classes, allowed[row]))
            raise InputError(
                f"On {table.place(entry)}, a row gets a second label: {quoted(answer)}, where the "
                f"data or a sheet has {earlier}. Keep one."
            )
        if not (classes & data.candidates[row]).any():
            troubles[_OUTSIDE].append(entry)
        allowed[row] &= classes
        entries.append(_Entry(row, mark, bool(answer)))
    for trouble, places in troubles.items():
        if places:
            total = counted(len(places), "row")
            report.warnings.append(f"On {table.place(places[0])} ({total} in all), {trouble}.")
    return entries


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
