"""A table, whatever its format was."""

import re
from collections import Counter, UserDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.errors import InputError, Option
from pll_jax.io import limits
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.cells import Cells, as_text
from pll_jax.io.tables.column_names import column_key, unprefixed, words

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
    """Named columns, which read as text."""

    columns: Columns
    lines: np.ndarray  # Where each row is in the file, counted from 1.
    unit: str = "row"  # What `lines` count.
    delimiter: str | None = None  # Of a text file.
    index: tuple[str, ...] = ()  # The columns that were a frame's index or an unnamed first one.
    other_sheets: tuple[str, ...] = ()
    folder: Path = Path()  # Where the paths in its cells start from.

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def where(self, name: str, row: Any) -> str:
        """A cell's place and text, to begin a message."""
        cell = as_text(self.stored(name).slice(int(row), 1))[0].as_py()
        return f"On {self.place(row)}, column {quoted(name)}, {quoted(cell)}"

    def stored(self, name: str) -> pa.ChunkedArray:
        """A column as numbers where the file has them typed, and else as text."""
        return self.columns.data[name]

    def cells(self, name: str) -> Cells:
        return Cells.of(name, self.columns[name], self.place)

    def codes(self, name: str) -> np.ndarray:
        """A number for each row, which is the same where the cells are."""
        is_whole = pa.types.is_integer(self.stored(name).type)
        column = self.stored(name) if is_whole else self.columns[name]
        return np.asarray(pc.dictionary_encode(column, "encode").combine_chunks().indices)

    def distinct(self, name: str, rows: int | None = None) -> list[str]:
        """The different cells of a column, or of its first `rows`."""
        return pc.unique(as_text(self.stored(name)[:rows])).to_pylist()

    def filled_rows(self) -> np.ndarray:
        return np.any([_filled(self.stored(name)) for name in self.columns], axis=0)

    def only(self, rows: np.ndarray) -> "Table":
        """The rows that a mask chooses."""
        if rows.all():
            return self
        columns = Columns({name: self.stored(name).filter(rows) for name in self.columns})
        return replace(self, columns=columns, lines=self.lines[rows])

    def without(self, names: Collection[str | None]) -> "Table":
        kept = {name: self.stored(name) for name in self.columns if name not in names}
        return replace(self, columns=Columns(kept))

    def find(self, wanted: str) -> str | None:
        """The column of that name: exactly, or else as `column_key` has it."""
        if wanted in self.columns:
            return wanted
        names = [name for name in self.columns if column_key(name) == column_key(wanted)]
        if len(names) > 1:
            raise InputError(f"{quoted(wanted)} fits the columns {listed(names)}. Rename one.")
        return names[0] if names else None

    def meant(self, wanted: str) -> str | None:
        """The same, or else the only one with these words, perhaps after a prefix."""
        if found := self.find(wanted):
            return found
        names = [x for x in self.columns if words(wanted) in map(words, (x, unprefixed(x)))]
        return names[0] if len(names) == 1 and words(wanted) else None

    def named(self, option: str, wanted: str | Sequence[str] | None) -> list[str]:
        """The columns that the value of an option names."""
        names = [wanted] if isinstance(wanted, str) else [*(wanted or ())]
        for whole in (", ".join(names), ",".join(names)) if names[1:] else ():
            names = [whole] if self.find(whole) else names  # A comma, typed without quotes.
        if absent := [name for name in names if not self.meant(name)]:
            cause = f" names {listed(absent)}, which is no column among {listed(self.columns, 30)}."
            raise InputError("The option ", Option(option), cause)
        return [*dict.fromkeys(filter(None, map(self.meant, names)))]


def make_table(
    names: Sequence[str], columns: list[Any], lines: Iterable[int], report: Report, **about: Any
) -> Table:
    """Trim the cells, and drop empty unnamed columns. `columns` is used up."""
    lines, names = np.asarray(lines, np.int64), [name.strip(BLANKS) for name in names]
    limits.check_cells(len(lines), len(names))
    if not len(lines) or not names:
        raise InputError(NO_ROWS)
    for name, count in Counter(names).items():
        if count > 1 and name:
            raise InputError(f"{count} columns are named {quoted(name)}. Rename all but one.")
    named, index = Columns(), [*about.pop("index", ())]
    for position, name in enumerate(names):
        column, columns[position] = columns[position], None
        column = pc.utf8_trim(column, BLANKS) if column.type == pa.string() else column
        if _UNNAMED.fullmatch(name):
            if not _filled(column).any():
                continue
            is_index = name or not named
            name = "id" if is_index else f"column_{position + 1}"
            while name in map(column_key, [*names, *named]):
                name = f"row_{name}"
            if is_index:
                index.append(name)
            else:
                report.warnings.append(f"Column {position + 1} has no name; it is called {name!r}.")
        named[name] = column
    return Table(named, lines, index=tuple(name for name in index if name in named), **about)


def _filled(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.not_equal(column, "") if column.type == pa.string() else column.is_valid())
