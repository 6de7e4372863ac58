"""Finding the row of the data that an entry of a review sheet was written for."""

import contextlib
import json
import re
from collections import defaultdict

import numpy as np

from pll_jax.data.duplicates import row_hashes
from pll_jax.errors import InputError
from pll_jax.io.messages import counted, listed, quoted
from pll_jax.io.output.label_tables import id_names, set_texts
from pll_jax.io.source import Source
from pll_jax.io.spreadsheets import loosely
from pll_jax.io.tables.table import Table

OWN_COLUMNS = (
    *("line", "fingerprint", "candidates", "label", "confidence", "runner_up", "held_out_label"),
    *("outside_set", "overruled", "accepted", "review", "verified"),
)
# What a spreadsheet makes of a long number, and of text that it takes for a date.
_REWRITTEN = re.compile(
    r"[0-9]([.,][0-9]+)?e\+?[0-9]+|[0-9]{15,}0|[0-9]+[-/.]\w+([-/.][0-9]+)?"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-[0-9]+",
    re.I,
)
_CURE = "Use the sheet with the data that it was written for."


def fingerprints(source: Source) -> np.ndarray:
    """A short hash of each kept row's features. Its letter keeps spreadsheets from rewriting it."""
    return np.array([f"x{each >> 16:012x}" for each in row_hashes(source.data.features).tolist()])


def texts_of(table: Table, wanted: str) -> list[str] | None:
    name = table.find(wanted)
    return None if name is None else table.columns[name].to_pylist()


class RowFinder:
    """Goes by id, and failing that by line. Either may have passed to another row since."""

    def __init__(self, table: Table, source: Source) -> None:
        self.table, self.source = table, source
        names = id_names(source.ids, OWN_COLUMNS)
        shared = {name: cells for name in names if (cells := texts_of(table, names[name]))}
        self.sheet_ids = list(zip(*shared.values(), strict=True))
        self.data_ids = list(zip(*(source.ids[name] for name in shared), strict=True))
        self.rows_by_id: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, texts in enumerate(self.data_ids):
            self.rows_by_id[tuple(map(loosely, texts))].append(row)
        self.lines, self.sets = texts_of(table, "line"), texts_of(table, "candidates")
        if not shared and self.lines is None:
            raise InputError(
                "It has neither an id column of the data nor the column 'line', so its rows cannot "
                "be found. Keep those columns of the review sheet."
            )
        self.kept_numbers = np.cumsum(source.kept) - 1
        self.sheet_prints = texts_of(table, "fingerprint") or [""] * len(table)
        self.rows_by_print: dict[str, list[int]] = {text: [] for text in self.sheet_prints}
        for row, text in enumerate(fingerprints(source).tolist()):
            if text in self.rows_by_print:
                self.rows_by_print[text].append(row)

    def find(self, entry: int, answer: set[str]) -> int | None:
        """The row's number among those that were kept, or None if it was dropped.

        Args:
            answer: The names of the classes that it leaves possible, `loosely`.
        """
        input_row, is_by_id = self._named_row(entry)
        if not self.source.kept[input_row]:
            return None
        row, place = int(self.kept_numbers[input_row]), self.table.place(entry)
        line = self.source.lines[input_row]
        alike = self.rows_by_print[self.sheet_prints[entry]]
        if alike and row not in alike:
            raise InputError(
                f"On {place}, the entry names line {line} of the data, but its features are those "
                f"of line {self.source.lines[self.source.kept][alike[0]]}. {_CURE} If only its "
                "features have changed, delete the sheet's column 'fingerprint'."
            )
        if len(alike) == 1 or self.sets is None:
            return row

        # The features are no proof, as after a change of columns, so the candidates must be.
        data = self.source.data
        (text,) = set_texts(data.candidates[[row]], data.classes)
        then, now = _names_in(self.sets[entry]), _names_in(text)
        # Under an id, labels may be added, or taken away unless they are the answer.
        was_edited = then <= now or (now <= then and not answer <= then - now)
        if then != now and not (is_by_id and was_edited):
            raise InputError(
                f"On {place}, the candidates are {quoted(self.sets[entry])}, but line {line} of "
                f"the data has {quoted(text)}. {_CURE} If only its labels have changed, delete "
                "the sheet's column 'candidates'."
            )
        return row

    def _named_row(self, entry: int) -> tuple[int, bool]:
        """The input row, and whether its id alone named it."""
        on_line, place = self._row_on_line(entry), self.table.place(entry)
        if not self.sheet_ids:
            if on_line is None:
                raise InputError(f"On {place}, the column 'line' names no row of the data. {_CURE}")
            return on_line, False
        texts = self.sheet_ids[entry]
        rows = self.rows_by_id.get(tuple(map(loosely, texts)), [])
        if len(rows) == 1:
            return rows[0], True
        if on_line is not None and (on_line in rows or any(map(_REWRITTEN.fullmatch, texts))):
            return on_line, False
        if len(exact := [row for row in rows if self.data_ids[row] == texts]) == 1:
            return exact[0], True
        raise InputError(
            f"On {place}, the id {listed(texts)} fits {counted(len(rows), 'row')} of the data. "
            f"{_CURE}"
        )

    def _row_on_line(self, entry: int) -> int | None:
        text = "" if self.lines is None else loosely(self.lines[entry])
        if not text.isdecimal():
            return None
        rows = np.flatnonzero(self.source.lines == int(text))
        return int(rows[0]) if len(rows) else None


def _names_in(text: str) -> set[str]:
    """The classes in a text of `set_texts`."""
    names = text.split("|")
    if text.startswith("["):
        with contextlib.suppress(ValueError):
            names = json.loads(text)
    return {loosely(str(name)) for name in names} - {""}
