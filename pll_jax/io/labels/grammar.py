"""The grammar of one cell of labels: `cat|lynx`, `cat or lynx`, `not fox`, `['cat']`, `?`."""

import ast
import contextlib
import dataclasses
import json
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from pll_jax.data.class_names import class_name, is_unspaced, spelt_as
from pll_jax.errors import InputError
from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.messages import refusal

_MARKS = "|;,\uff5c\uff1b\uff0c\u3001\u061b\u060c"  # Also as East Asian and Arabic text has them.
# "a, b, or c" has three labels, and so has "CA, OR, WA".
_SEPARATORS = re.compile(
    rf"[{_MARKS}]\s*(?:or\s+(?!or\s)(?=[^\s{_MARKS}]))?|\sor\s+(?=[^\s{_MARKS}])", re.I
)
_ESCAPES = re.compile(r"(\\[nrt]|\\x[0-9a-f]{2})+")
_NOT = re.compile(r"not\s+", re.I)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({QUOTED}|[^()]*)\)")
_ITEM = re.compile(rf"""[\s,]*+(?:({QUOTED})|([^\s,'"\[\]{{}}():]++))""")
_CLOSING = {"[": "]", "{": "}", "(": ")"}
_CONFIRM = "If that is a class, name every class in {classes}."


class Labels(NamedTuple):
    """The classes that a cell names. If `negated`, it means all the others."""

    names: tuple[str, ...]
    negated: bool = False

    @property
    def given(self) -> tuple[str, ...]:
        return () if self.negated else self.names


EVERY_CLASS = Labels((), negated=True)


@dataclasses.dataclass(frozen=True)
class Grammar:
    """How cells are read."""

    separator: str | None = None  # The only text to split at, or `none`.
    unknown: Collection[str] = ()  # Words that mean every class, beside `?` and nothing.
    classes: tuple[str, ...] = ()  # Those that are known beforehand.
    taxonomy: Taxonomy | None = None

    def knowing(self, classes: Iterable[Any], taxonomy: Taxonomy | None) -> "Grammar":
        """For cells that name these `classes`, if any are known, or the levels above them."""
        names = tuple(map(str, classes))
        if taxonomy and names and names != taxonomy.classes:
            taxonomy = Taxonomy(taxonomy.lineages(names))
        names = names or (taxonomy.classes if taxonomy else ())
        return dataclasses.replace(self, classes=names, taxonomy=taxonomy)

    @cached_property
    def literal(self) -> set[str]:
        """The known names. A cell that spells one of them is not parsed."""
        return {*self.classes, *(self.taxonomy.leaves if self.taxonomy else ())}

    @cached_property
    def respelt(self) -> Callable[[str], str]:
        return spelt_as(self.literal)

    def is_unknown(self, text: str) -> bool:
        if text in ("", "?") or text in self.unknown:
            return True
        words = (class_name(word).casefold() for word in self.unknown)
        return text not in self.literal and any(x == class_name(text).casefold() for x in words)

    def parse(self, cell: str) -> Labels:
        """The names in a trimmed cell. A refusal is worded to follow the cell's text."""
        if self.is_unknown(cell):
            return EVERY_CLASS
        if (name := self.respelt(cell)) in self.literal:
            return Labels((name,))
        cell = re.sub(r"^\*\*([^*]+)\*\*$", r"\1", cell)  # Bold, as a chat has it.
        if self.is_list(cell):
            items = _list_items(cell)  # It may be padded, as rows of label columns are.
            names = tuple(class_name(item) for item in items if not self.is_unknown(item))
            return EVERY_CLASS if items and not names else Labels(names)
        negation = _NOT.match(cell)
        parts = [class_name(x) for x in self.parts(cell[negation.end() :] if negation else cell)]
        names = tuple(self._name(x, bool(negation), len(parts) > 1) for x in parts if x)
        if negation and not names:
            raise InputError("excludes nothing. Name a class after `not`.")
        return Labels(names, bool(negation))

    def is_list(self, cell: str) -> bool:
        if self.separator or len(cell) < 2 or _CLOSING.get(cell[0]) != cell[-1]:
            return cell.startswith("[")
        return cell[0] != "(" or (cell.count("(") == 1 and "," in cell) or cell.startswith("(np.")

    def parts(self, text: str) -> list[str]:
        if self.separator in (None, "none"):
            return [text] if self.separator else _SEPARATORS.split(text)
        if _ESCAPES.fullmatch(mark := str(self.separator)):
            return text.split(mark.encode().decode("unicode_escape"))
        is_word = mark.isalpha() and len(mark) > 1 and not is_unspaced(mark[0])  # Such as `oder`.
        return re.split(rf"\s{mark}\s", text, flags=re.I) if is_word else text.split(mark)

    def _name(self, part: str, is_negated: bool, is_split: bool) -> str:
        if self.is_unknown(part):
            cure = "Keep one or the other. " + _CONFIRM
            raise refusal(f"mixes classes with {part!r}, which means any class.", cure)
        if self.respelt(part) not in self.literal and (negation := _NOT.match(part)):
            if not is_negated:
                raise InputError("has `not` after a class. List the candidates instead.")
            part = class_name(part[negation.end() :])  # "not cat, not fox"
        plain = unicodedata.normalize("NFKC", part)
        if is_split and not self.separator and plain.count("(") != plain.count(")"):
            cure = "Say what separates labels with {separator}, or pass {separator:none}."
            raise refusal("splits inside brackets.", cure)
        return part


def _list_items(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy prints it, as text; a null is empty."""
    with contextlib.suppress(ValueError, RecursionError):
        items = json.loads(cell, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        if cell[0] == "[" and not any(isinstance(item, list | dict) for item in items):
            return ["" if item is None else str(item).strip() for item in items]
    # `ast.literal_eval` alone would join NumPy's ['cat' 'lynx'] into one name.
    text = _NUMPY_SCALAR.sub(r"\1", cell[1:-1]).rstrip(", \t\r\n")
    if _CLOSING[cell[0]] == cell[-1] and "..." not in text.replace(",", " ").split():
        if not re.search(r"""['"\[\]{}:]""", text) and re.search(r"[^\d\s.+-]", text):
            return [part.strip() for part in _SEPARATORS.split(text)]  # [red fox, cat]
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            if not _ITEM.sub("", text):
                pairs = ((a, "" if b in ("None", "nan") else b) for a, b in _ITEM.findall(text))
                return [ast.literal_eval(a).strip() if a else b for a, b in pairs]
    raise refusal("is no plain list of labels.", "Write it like ['cat', 'lynx']. " + _CONFIRM)


def needs_quotes(name: str) -> bool:
    """Whether a name would not come back from a cell such as `cat|lynx`."""
    with contextlib.suppress(InputError):
        return name[:1] == "{" or Grammar().parse(f"{name}|{name}").given != (class_name(name),) * 2
    return True
