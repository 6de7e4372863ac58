"""A table, whatever its format was."""

import re
import unicodedata
from collections import Counter, UserDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.labels.candidates import Cells
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.columns import as_text

# White space, and what else editors leave unseen: zero-width spaces, byte-order marks, Ctrl-Z.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u2060\ufeff\x1a"

NO_ROWS = "There are no rows below the header. Add at least one example."

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


class Columns(UserDict[str, pa.ChunkedArray]):
    """Each column as trimmed text without nulls. Typed numbers are spelt out only on demand."""

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        return as_text(self.data[name])


@dataclass
class Table:
    """Named columns, which read as text.

    Attributes:
        lines: Where each row is in the file, counted from 1.
        unit: What `lines` count: `line` or `row`.
        delimiter: Of a text file; None for other formats.
        index: Columns that were a frame's index or an unnamed first column.
        other_sheets: Of a workbook.
        folder: Where the paths in its cells start from.
    """

    columns: Columns
    lines: np.ndarray
    unit: str = "line"
    delimiter: str | None = None
    index: tuple[str, ...] = ()
    other_sheets: tuple[str, ...] = ()
    folder: Path = Path()

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def stored(self, name: str) -> pa.ChunkedArray:
        """A column for `parse_numbers`: numbers where the file has them typed, and else text."""
        return self.columns.data[name]

    def filled_rows(self) -> np.ndarray:
        """Which rows have a value in some column."""
        filled = np.zeros(len(self), bool)
        for name in self.columns:
            filled |= _filled(self.stored(name))
        return filled

    def only(self, rows: np.ndarray) -> "Table":
        """The rows that a mask chooses."""
        if rows.all():
            return self
        columns = Columns({name: self.stored(name).filter(rows) for name in self.columns})
        return replace(self, columns=columns, lines=self.lines[rows])

    def without(self, names: Sequence[str]) -> "Table":
        kept = {name: self.stored(name) for name in self.columns if name not in names}
        return replace(self, columns=Columns(kept))

    def where(self, name: str, row: int) -> str:
        """A cell's place and text, to begin a message."""
        cell = as_text(self.stored(name).slice(int(row), 1))[0].as_py()
        return f"On {self.place(row)}, column {quoted(name)}, {quoted(cell)}"

    def distinct(self, name: str) -> list[str]:
        return pc.unique(self.columns[name]).to_pylist()

    def cells(self, name: str) -> Cells:
        column = self.columns[name]
        values = pc.unique(column)
        codes = np.asarray(pc.index_in(column, values))
        return Cells(name, values.to_pylist(), codes, self.place)

    def find(self, wanted: str) -> str | None:
        """The column of that name: exactly, or else as `column_key` has it."""
        if wanted in self.columns:
            return wanted
        names = [name for name in self.columns if column_key(name) == column_key(wanted)]
        if len(names) > 1:
            raise InputError(f"{quoted(wanted)} fits the columns {listed(names)}. Rename one.")
        return names[0] if names else None


def column_key(name: str) -> str:
    """Names match in any case, with spaces and hyphens read as `_`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def make_table(
    names: Sequence[str],
    columns: list[Any],
    lines: Iterable[int],
    report: Report,
    *,
    unit: str = "line",
    delimiter: str | None = None,
    index: Sequence[str] = (),
) -> Table:
    """Trim the cells, and drop empty unnamed columns. `columns` is used up."""
    lines = np.asarray(lines, np.int64)
    limits.check_cells(len(lines), len(names))
    if not len(lines) or not names:
        raise InputError(NO_ROWS)
    names = [name.strip(BLANKS) for name in names]
    for name, count in Counter(names).items():
        if count > 1 and name:
            raise InputError(f"{count} columns are named {quoted(name)}. Rename all but one.")
    named, index = Columns(), list(index)
    for position, name in enumerate(names):
        column, columns[position] = columns[position], None
        if column.type == pa.string():
            column = pc.utf8_trim(column, BLANKS)
        if _UNNAMED.fullmatch(name):
            if not _filled(column).any():
                continue
            if name or not named:
                name = _free_name("id", [*names, *named])
                index.append(name)
            else:
                name = _free_name(f"column_{position + 1}", names)
                report.warnings.append(f"Column {position + 1} has no name; it is called {name!r}.")
        named[name] = column
    return Table(named, lines, unit, delimiter, tuple(n for n in index if n in named))


def _filled(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.not_equal(column, "") if column.type == pa.string() else column.is_valid())


def _free_name(name: str, taken: Sequence[str]) -> str:
    while name in map(column_key, taken):
        name = f"row_{name}"
    return name
