"""What the user says about a file. Whatever is left unsaid is detected."""

import codecs
import csv
import dataclasses
import io
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from pll_jax._checks import convert, count, one_of
from pll_jax.errors import InputError

Names = str | Iterable[Any] | None

_POLICIES = ("median", "drop")
_ORIENTATIONS = ("rows", "columns")
_COLUMNS = "COL[,COL...]"
_MARKS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "point": "."}


def flag(field: str) -> str:
    """The command-line spelling of a field."""
    return "--" + field.replace("_", "-")


def split_names(names: Names) -> tuple[str, ...]:
    """Names from a collection, or from one text with commas, where quotes protect a comma."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return _words(names)


def joined_names(names: Iterable[str]) -> str:
    """The text that `split_names` splits into these names."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()


def _words(words: Any) -> tuple[str, ...]:
    several = isinstance(words, Iterable) and not isinstance(words, str)
    return tuple(str(word).strip() for word in (words if several else [words]))


def _delimiter(value: Any) -> str:
    mark = _MARKS.get(str(value).lower(), str(value))
    if len(mark) != 1 or mark in '"\r\n':
        raise ValueError("one character other than a quote, or `tab`")
    return mark


def _decimal(value: Any) -> str:
    mark = _MARKS.get(str(value).lower(), str(value))
    if mark not in (".", ","):
        raise ValueError("`.` or `,`")
    return mark


def _separator(value: Any) -> str:
    if not str(value):
        raise ValueError("the text between two labels, or `none`")
    return "none" if str(value).lower() == "none" else _MARKS.get(str(value), str(value))


def _encoding(value: Any) -> str:
    try:
        "a".encode(str(value))
    except (LookupError, ValueError):
        raise ValueError("the name of a text encoding, such as utf-8 or cp1250") from None
    return codecs.lookup(str(value)).name


@dataclasses.dataclass(frozen=True, eq=False)
class SideTable:
    """A path or a frame. A bare frame could be neither compared nor tested for truth."""

    source: Any


def _table(value: Any) -> SideTable:
    return value if isinstance(value, SideTable) else SideTable(value)


def _one(metavar: str, description: str, converter: Callable[[Any], Any] = str) -> Any:
    about = {"metavar": metavar, "help": description, "converter": converter}
    return dataclasses.field(default=None, metadata=about)


def _several(metavar: str, description: str, converter: Callable[[Any], Any] = split_names) -> Any:
    return dataclasses.field(default=(), metadata=_one(metavar, description, converter).metadata)


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """One field per reading flag, with its help text and its converter as metadata.

    A field that lists names also takes them as one text, joined by commas.
    """

    candidates: tuple[str, ...] = _several(_COLUMNS, "where the candidate labels are")
    truth: str | None = _one("COL", "where the true labels are, or `none`")
    id: tuple[str, ...] = _several(
        _COLUMNS, "columns that identify rows; they are copied to the output"
    )
    ignore: tuple[str, ...] = _several(_COLUMNS, "columns to leave out")
    categorical: tuple[str, ...] = _several(_COLUMNS, "columns to read as categories")
    text: tuple[str, ...] = _several(_COLUMNS, "columns of free text")
    images: tuple[str, ...] = _several(_COLUMNS, "columns of image paths, relative to the table")
    encoder: tuple[str, ...] = _several(
        "NAME",
        "a Hugging Face model or its folder, to embed --text or --images; repeat it for both",
        _words,
    )
    votes: SideTable | None = _one(
        "FILE", "a table of item id, voter and label; or DATA itself, if it holds the votes", _table
    )
    taxonomy: SideTable | None = _one(
        "FILE",
        "a line for each finest class, and a column for each level from coarse to fine",
        _table,
    )
    group: str | None = _one("COL", "keep rows that share this column's value in one fold")
    classes: tuple[str, ...] = _several(
        "A,B,...", "the class names, in order; any other is refused"
    )
    separator: str | None = _one("S", "split labels at S alone; `none` never splits", _separator)
    unknown: tuple[str, ...] = _several(
        "WORD", "a word that means any class, as `?` does; may be repeated", _words
    )
    missing: str | None = _one(
        "|".join(_POLICIES),
        "keep rows with missing feature values (the default), or drop them",
        one_of("--missing policy", _POLICIES),
    )
    delimiter: str | None = _one("C", "the character between fields, or `tab`", _delimiter)
    decimal: str | None = _one("MARK", "the decimal mark, `.` or `,`", _decimal)
    encoding: str | None = _one("NAME", "the encoding of a text file", _encoding)
    header_line: int | None = _one("N", "the line that names the columns", count)
    sheet: str | None = _one("NAME", "a workbook's sheet, by name or number")
    features: str | None = _one(
        "VAR", "the variable that holds the features, in a .mat or .npz file"
    )
    examples_in: str | None = _one(
        "|".join(_ORIENTATIONS),
        "where a square label matrix has its examples",
        one_of("value of --examples-in", _ORIENTATIONS),
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = field.default
            if (given := getattr(self, field.name)) is not None:
                value = convert(flag(field.name), given, field.metadata["converter"])
            object.__setattr__(self, field.name, value)
        if self.classes and len(set(self.classes) - {""}) < max(len(self.classes), 2):
            raise InputError(
                f"--classes is {','.join(self.classes)}. Name two classes or more, each once."
            )

    @property
    def column_names(self) -> tuple[str, ...]:
        """All that the flags name."""
        several = (self.candidates, self.id, self.ignore, self.categorical, self.text, self.images)
        return (*itertools.chain(*several), *filter(None, (self.truth, self.group)))

    def given(self, *fields: str) -> list[str]:
        """The flags, among `fields`, that have a value."""
        return [flag(field) for field in fields if getattr(self, field)]
