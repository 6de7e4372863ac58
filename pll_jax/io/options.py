"""What the user says about a file. Whatever is left unsaid is detected."""

import codecs
import csv
import dataclasses
from collections.abc import Iterable
from typing import Any

from pll_jax._checks import convert, count, one_of
from pll_jax.errors import InputError

Names = str | Iterable[Any] | None

MISSING_POLICIES = ("median", "drop")
ORIENTATIONS = ("rows", "columns")
_MARKS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "point": "."}


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """One field per reading flag; docs/reading.md describes each.

    A field that lists names also takes them as one text, joined by commas.
    """

    candidates: tuple[str, ...] = ()
    truth: str | None = None
    id: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    group: str | None = None
    classes: tuple[str, ...] = ()
    separator: str | None = None
    unknown: tuple[str, ...] = ()
    missing: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    features: str | None = None
    examples_in: str | None = None

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None:
                value = field.default
            elif field.name in _CONVERTERS:
                value = convert(flag(field.name), value, _CONVERTERS[field.name])
            else:
                value = split_names(value) if field.default == () else str(value)
            object.__setattr__(self, field.name, value)
        if self.classes and len(set(self.classes) - {""}) < max(len(self.classes), 2):
            raise InputError(
                f"--classes is {','.join(self.classes)}. Name two classes or more, each once."
            )

    def given(self, *fields: str) -> list[str]:
        """The flags, among `fields`, that have a value."""
        return [flag(field) for field in fields if getattr(self, field)]


def flag(field: str) -> str:
    """The command-line spelling of a field."""
    return "--" + field.replace("_", "-")


def split_names(names: Names) -> tuple[str, ...]:
    """Names from a collection, or from one text with commas, where quotes protect a comma."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return _words(names)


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


_CONVERTERS: dict[str, Any] = {
    "separator": _separator,
    "unknown": _words,
    "missing": one_of("--missing policy", MISSING_POLICIES),
    "delimiter": _delimiter,
    "decimal": _decimal,
    "encoding": _encoding,
    "header_line": count,
    "examples_in": one_of("value of --examples-in", ORIENTATIONS),
}
