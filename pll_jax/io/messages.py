"""What readers have to say, and the words they say it in.

A message is a cause, which may quote the user's text, and a cure for `errors.advice`.
"""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from pll_jax.errors import InputError, Option, Part, advice, warn

# What a terminal obeys instead of showing: control codes, and changes of the writing direction.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MOST_CURES, _MOST_CAUSES = 12, 3


class Note(str):
    """A text that names options as Python does, and keeps its `parts` for the command."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Self:
        note = super().__new__(cls, "".join(map(str, parts)))
        note.parts = parts
        return note


@dataclass
class Report:
    """Notes and warnings, held back until the file is accepted: a refusal is one message."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, cause: str, cure: str = "", value: Any = None) -> None:
        self.notes.append(Note(f"{cause} ", *advice(cure, value)) if cure else cause)

    def warn(self, cause: str, cure: str, value: Any = None) -> None:
        self.warnings.append(Note(f"{cause} ", *advice(cure, value)))


class Reporting:
    """Puts a file's name before a refusal, or else before each warning."""

    def __init__(self, title: str = "") -> None:
        self.prefix, self.report = title and f"{title}: ", Report()

    def __enter__(self) -> Report:
        return self.report

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # One file may be read while another is, and a message names only its own.
        if isinstance(error, InputError) and not hasattr(error, "is_titled"):
            error.args = (self.prefix + error.args[0], *error.args[1:])
            vars(error)["is_titled"] = True
        for message in self.report.warnings if error is None else ():
            warn(self.prefix, *getattr(message, "parts", [message]))


@contextlib.contextmanager
def lacking(options: Collection[str], cure: str, report: Report | None = None) -> Iterator[None]:
    """For a caller without these options: a message that names one gets this cure instead."""

    def recured(parts: Any) -> tuple[Part, ...]:
        is_lacking = any(isinstance(part, Option) and part.name in options for part in parts)
        return (parts[0], cure) if is_lacking else parts

    try:
        yield
    except InputError as error:
        error.args = recured(error.args)
        raise
    if report:
        report.warnings[:] = [Note(*recured(getattr(x, "parts", [x]))) for x in report.warnings]


def refusal(cause: str, cure: str, value: Any = None, **values: Any) -> InputError:
    return InputError(f"{cause} ", *advice(cure, value, **values))


def refuse_all(errors: Iterable[InputError]) -> None:
    """Raise one refusal that lists all of these, with each cure once."""
    causes: dict[str, list[InputError]] = {}
    for error in errors:
        causes.setdefault(repr(error.args[1:]), []).append(error)
    parts: list[Part] = []
    for alike in itertools.islice(causes.values(), _MOST_CURES):
        said = " ".join(error.args[0].strip() for error in alike[:_MOST_CAUSES])
        more = " There are more like these." * (len(alike) > _MOST_CAUSES)
        parts += [f"{' ' * bool(parts)}{said}{more}{' ' * len(alike[0].args[1:2])}"]
        parts += alike[0].args[1:]
    if parts:
        raise InputError(*parts, " There is more besides." * (len(causes) > _MOST_CURES))


def spelt_out(text: object) -> str:
    """`text` whole and without quotes, with its control characters as Python writes them."""
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], str(text))


def quoted(text: object) -> str:
    """A cell or a name as a message shows it: short, with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quoted names, cut short after `most`."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(number: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
