"""What the user says about a file. Whatever is left unsaid is detected."""

import csv
import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pll_jax import _checks
from pll_jax.errors import InputError, Option

Names = str | Iterable[Any] | None

_COLUMNS = "COL[,COL...]"
_MARKS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "point": "."}


def _words(words: Any) -> tuple[str, ...]:
    several = isinstance(words, Iterable) and not isinstance(words, str)
    return tuple(str(word).strip() for word in (words if several else [words]))


def _names(names: Names) -> tuple[str, ...]:
    """From a collection, or from one text with commas, where quotes protect a comma."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return _words(names)


def _text(description: str, accepts: Callable[[str], Any]) -> Callable[[Any], str]:
    def converter(value: Any) -> str:
        text = _MARKS.get(str(value).lower(), str(value))
        if not accepts(text):
            raise ValueError(description)
        return "none" if text.lower() == "none" else text

    return converter


def _among(*choices: str) -> Callable[[Any], str]:
    return _text(" or ".join(map(repr, choices)), choices.__contains__)


_delimiter = _text("one character other than a quote", lambda x: len(x) == 1 and x not in '"\r\n')
_separator = _text("the text between two labels, or `none`", bool)


@dataclasses.dataclass(frozen=True, eq=False)
class SideTable:
    """A path or a frame. A bare frame could be neither compared nor tested for truth."""

    source: Any


def _table(value: Any) -> SideTable:
    return value if isinstance(value, SideTable) else SideTable(value)


def _one(metavar: str, description: str, converter: Callable[[Any], Any] = str) -> Any:
    about = {"metavar": metavar, "help": description, "converter": converter}
    return dataclasses.field(default=None, metadata=about)


def _several(metavar: str, description: str, converter: Callable[[Any], Any] = _names) -> Any:
    return dataclasses.field(default=(), metadata=_one(metavar, description, converter).metadata)


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """One field per reading flag, with its help text and its converter as metadata."""

    candidates: tuple[str, ...] = _several(_COLUMNS, "where the candidate labels or votes are")
    truth: str | None = _one("COL", "where the true labels are, or `none`")
    id: tuple[str, ...] = _several(_COLUMNS, "columns that identify rows, copied to the output")
    ignore: tuple[str, ...] = _several(_COLUMNS, "columns to leave out")
    categorical: tuple[str, ...] = _several(_COLUMNS, "columns to read as categories")
    text: tuple[str, ...] = _several(_COLUMNS, "columns of free text")
    images: tuple[str, ...] = _several(_COLUMNS, "columns of image paths, relative to the table")
    encoder: tuple[str, ...] = _several(
        "NAME", "a Hugging Face model or its folder, to embed texts or images; repeatable", _words
    )
    votes: SideTable | None = _one("FILE", "a table of votes, which may be DATA itself", _table)
    item: str | None = _one("COL", "the column of the votes that names the item")
    voter: str | None = _one("COL", "the column of the votes that names the voter, or `none`")
    count: str | None = _one("COL", "the column of the votes that has their number or share")
    taxonomy: SideTable | None = _one("FILE", "a tree of class names", _table)
    group: str | None = _one("COL", "keep rows that share this column's value in one fold")
    classes: tuple[str, ...] = _several("A,B,...", "the classes, in order; any other is refused")
    separator: str | None = _one("S", "split labels at S alone; `none` never splits", _separator)
    unknown: tuple[str, ...] = _several("WORD", "a word that means any class; repeatable", _words)
    missing: str | None = _one(
        "median|drop", "keep rows with gaps (the default), or drop them", _among("median", "drop")
    )
    delimiter: str | None = _one("C", "the character between fields, or `tab`", _delimiter)
    decimal: str | None = _one("MARK", "the decimal mark, `.` or `,`", _among(".", ","))
    encoding: tuple[str, ...] = _several("[FILE=]NAME", "of text that is not UTF-8", _words)
    header_line: int | None = _one("N", "the line that names the columns", _checks.count)
    sheet: str | None = _one("NAME", "a workbook's sheet, by name or number")
    features: str | None = _one("VAR", "the features' variable in a .mat or .npz file")
    examples_in: str | None = _one(
        "rows|columns", "where a square label matrix has its examples", _among("rows", "columns")
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            given, converter = getattr(self, field.name), field.metadata["converter"]
            try:
                vars(self)[field.name] = field.default if given is None else converter(given)
            except ValueError as error:
                raise _bad_value(field.name, str(error), given) from None
        if self.classes and len(set(self.classes) - {""}) < max(len(self.classes), 2):
            raise _bad_value("classes", "two names or more, each once", self.classes)
        for name in (each.rpartition("=")[2] for each in self.encoding):
            try:
                "a".encode(name)
            except (LookupError, ValueError):
                raise _bad_value("encoding", "a text encoding such as cp1252", name) from None

    @property
    def column_names(self) -> tuple[str, ...]:
        """Those of the data that the flags name."""
        several = (*self.id, *self.ignore, *self.categorical, *self.text, *self.images)
        return (*several, *filter(None, (self.truth, self.group, self.item)))

    def encoding_of(self, path: Path) -> str | None:
        """That which is given as `FILE=NAME` for this file, or else for all."""
        pairs = (each.rpartition("=") for each in self.encoding)
        given = {file and Path(file).resolve(): name for file, _, name in pairs}
        return given.get(path.resolve(), given.get(""))


def _bad_value(option: str, expected: str, value: Any) -> InputError:
    return InputError("The value of ", Option(option), f" must be {expected}, but is {value!r}.")
