"""The grammar of one cell of labels: `cat|lynx`, `cat or lynx`, `not fox`, `['cat']`, `?`."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pll_jax.data.class_names import is_unspaced
from pll_jax.data.spellings import spelt_as

if TYPE_CHECKING:
    from pll_jax.io.labels.taxonomy import Taxonomy

_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_WHOLE_WITH_ZEROS = re.compile(r"([+-]?[0-9]+)[.,]0+")
_MARKS = "|;,\uff5c\uff1b\uff0c\u3001\u061b\u060c"  # Also as East Asian and Arabic text has them.
# "a, b, or c" has three labels, and so has "CA, OR, WA".
_SEPARATORS = re.compile(
    rf"[{_MARKS}]\s*(?:or\s+(?!or\s)(?=[^\s{_MARKS}]))?|\sor\s+(?=[^\s{_MARKS}])", re.I
)
_ESCAPES = re.compile(r"(\\[nrt]|\\x[0-9a-f]{2})+")
_NOT = re.compile(r"not\s+", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")
_ITEM = re.compile(rf"""[\s,]*(?:({_QUOTED})|([^\s,'"\[\]{{}}():]+))""")
# A list in the wrapper that labelling tools put around it: {"choices": ["cat", "lynx"]}.
_WRAPPED = re.compile(
    r"""\{\s*(["'])(?:choices|labels?|candidates|classes|tags)\1\s*:\s*(\[.*\])\s*\}""", re.I | re.S
)
_NO_BREAK_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")
_CLOSING = {"[": "]", "{": "}", "(": ")"}


class Labels(NamedTuple):
    """The classes that a cell names. If `negated`, it means all the others."""

    names: tuple[str, ...]
    negated: bool = False


EVERY_CLASS = Labels((), negated=True)


class CellError(Exception):
    """Why a cell cannot be read; worded to follow the cell's text."""


def class_name(text: str) -> str:
    """The one rewriting of a name: `5.0` is `5`. Accents and spaces are stored in one way."""
    text = unicodedata.normalize("NFC", text.strip().translate(_NO_BREAK_SPACES))
    return match[1] if (match := _WHOLE_WITH_ZEROS.fullmatch(text)) else text


def is_whole(name: str) -> bool:
    return bool(_WHOLE.fullmatch(name))


def sorted_classes(names: Iterable[str]) -> tuple[str, ...]:
    """By value if all are whole numbers, otherwise by code point."""
    ordered = sorted(names)
    return tuple(sorted(ordered, key=int) if all(map(is_whole, ordered)) else ordered)


@dataclass(frozen=True)
class Grammar:
    """How cells are read.

    Attributes:
        separator: The only text to split at, or `none`. By default `|`, `;`, `,` and `or`.
        unknown: Words that mean every class, beside `?` and nothing.
        literal: Class names known beforehand. A cell that spells one of them is that class.
        taxonomy: With one, a name stands for the classes under it.
    """

    separator: str | None = None
    unknown: Collection[str] = ()
    literal: Collection[str] = ()
    taxonomy: "Taxonomy | None" = None

    @property
    def classes(self) -> tuple[str, ...]:
        """Those that are known beforehand."""
        return tuple(name for name in self.literal if not self._is_coarse(name))

    @cached_property
    def respelt(self) -> Callable[[str], str]:
        """Gives a name the spelling that is known beforehand."""
        return spelt_as(self.literal)

    def _is_coarse(self, name: str) -> bool:
        return bool(self.taxonomy and self.taxonomy.leaves_of(name) != [name])

    def is_unknown(self, text: str) -> bool:
        if text in ("", "?") or text in self.unknown:
            return True
        if not self.unknown or text in self.literal:
            return False
        return class_name(text).casefold() in (class_name(word).casefold() for word in self.unknown)

    def parse(self, cell: str) -> Labels:
        """The classes in a trimmed cell."""
        labels = self._labels(cell)
        if not self.taxonomy:
            return labels
        leaves = (leaf for name in labels.names for leaf in self.taxonomy.leaves_of(name))
        return labels._replace(names=tuple(leaves))

    def _labels(self, cell: str) -> Labels:
        if self.is_unknown(cell):
            return EVERY_CLASS
        if (name := self.respelt(cell)) in self.literal:
            return Labels((name,))
        if self.is_list(cell):
            # Lists are padded with such words, as rows of label columns are.
            items = list_items(cell)
            names = tuple(class_name(item) for item in items if not self.is_unknown(item))
            return EVERY_CLASS if items and not names else Labels(names)
        if negation := _NOT.match(cell):
            names = self._split(cell[negation.end() :], negated=True)
            if not names:
                raise CellError("excludes nothing. Name a class after `not`.")
            return Labels(names, negated=True)
        return Labels(self._split(cell, negated=False))

    def is_list(self, cell: str) -> bool:
        if cell.startswith("[") or _WRAPPED.fullmatch(cell):
            return True
        if self.separator or len(cell) < 2 or _CLOSING.get(cell[0]) != cell[-1]:
            return False
        return cell[0] == "{" or (cell.count("(") == 1 and "," in cell) or cell.startswith("(np.")

    def splits(self, cell: str) -> bool:
        """Whether a cell holds a list or a separator."""
        return self.is_list(cell) or len(self._parts(cell)) > 1

    def _parts(self, text: str) -> list[str]:
        if self.separator is None:
            return _SEPARATORS.split(text)
        if self.separator == "none":
            return [text]
        if _ESCAPES.fullmatch(self.separator):
            return text.split(self.separator.encode().decode("unicode_escape"))
        is_word = self.separator.isalpha() and not is_unspaced(self.separator[0])
        if is_word and len(self.separator) > 1:  # Such as `oder`.
            return re.split(rf"\s{self.separator}\s", text, flags=re.I)
        return text.split(self.separator)

    def _split(self, text: str, negated: bool) -> tuple[str, ...]:
        parts = [class_name(part) for part in self._parts(text) if part.strip()]
        names = []
        for part in parts:
            if self.is_unknown(part):
                raise CellError(
                    f"mixes classes with {part!r}, which means any class. Keep either the classes "
                    "or that; or if it is a class, name every class with --classes."
                )
            if self.respelt(part) not in self.literal and (negation := _NOT.match(part)):
                if not negated:
                    raise CellError("has `not` after a class. List the candidates instead.")
                part = class_name(part[negation.end() :])  # "not cat, not fox"
            if len(parts) > 1 and not self.separator and _has_open_bracket(part):
                raise CellError(
                    "splits inside brackets. Say what separates labels with --separator, or "
                    "pass --separator none."
                )
            names.append(part)
        return tuple(names)


def _has_open_bracket(text: str) -> bool:
    text = unicodedata.normalize("NFKC", text)
    return text.count("(") != text.count(")")


def list_items(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy prints it, as text; a null is empty."""
    cell = wrapped[2] if (wrapped := _WRAPPED.fullmatch(cell)) else cell
    try:
        items = json.loads(cell, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        if not any(isinstance(item, list | dict) for item in items) and cell[0] == "[":
            return ["" if item is None else str(item).strip() for item in items]
    except (ValueError, RecursionError):
        if _CLOSING[cell[0]] == cell[-1] and (items := _printed_items(cell[1:-1])) is not None:
            return items
    raise CellError(
        "is no plain list of labels. Write it like ['cat', 'lynx'], or name the classes with "
        "--classes if this is one."
    )


def _printed_items(text: str) -> list[str] | None:
    # `ast.literal_eval` alone would join NumPy's ['cat' 'lynx'] into one name.
    text = _NUMPY_SCALAR.sub(r"\1", text).rstrip(", \t\r\n")
    if "..." in text.replace(",", " ").split():  # A long array, printed in part.
        return None
    if not re.search(r"""['"\[\]{}:]""", text) and re.search(r"[^\d\s.+-]", text):
        return [part.strip() for part in _SEPARATORS.split(text)]  # [red fox, cat]
    items, position = [], 0
    while position < len(text):
        match = _ITEM.match(text, position)
        if match is None:
            return None
        position = match.end()
        try:
            with warnings.catch_warnings(action="ignore"):
                item = ast.literal_eval(match[1]) if match[1] else match[2]
        except (SyntaxError, ValueError):
            return None
        items.append("" if match[2] in ("None", "nan") else item.strip())
    return items


def needs_quotes(name: str) -> bool:
    """Whether a name would not come back from a cell such as `cat|lynx`."""
    try:
        labels = Grammar().parse(f"{name}|{name}")
    except CellError:
        return True
    return name.startswith("{") or labels != Labels((class_name(name),) * 2)
