"""What the library raises and warns of, and how its messages suggest a cure.

Messages are written with the command's flags, as in `--separator '/'`. Outside the command they
are respelt as arguments, `separator='/'`. Text in quotes or backticks is never touched.
"""

import contextlib
import contextvars
import csv
import difflib
import functools
import inspect
import io
import re
import shlex
import string
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

_SPELLING = contextvars.ContextVar[Callable[[str], str]]("spelling")
_ARGUMENTS = {"set": "grid"}  # Where the argument has another name than its flag.
_FLAGS = {"grid": "--set"}  # Where the flag has another name than its argument.
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VERBATIM_OR_FLAG = re.compile(
    rf"""
    ^(?:(?!\.\ ).)*?\.\w+:\             # the name of the file that a message is about
    | (?<!\w){_QUOTED} | `[^`]*`
    | (?<![^\s(])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?![\w/-]|\.\w)
      (?:[ =](?:
        (?P<literal>{_QUOTED}|\d+\b(?!,\w)|[A-Z]+\b)
        | (?P<bare>
            [^\s\w('"`] | (?:none|median|drop|rows|columns|tab)\b
            | [^\s,]+(?:,(?:\.\.\.|[^\s,.]+))+ | (?<=pass\ --candidates\ )\w+(?=\.$)
        )
      ))?
    """,
    re.VERBOSE,
)


class Option(NamedTuple):
    """An option that a message names: `--header-line 4` to the command, `header_line=4` else."""

    name: str  # As a Python argument.
    value: object = None

    @property
    def flag(self) -> str:
        flag = _FLAGS.get(self.name, "--" + self.name.replace("_", "-"))
        if self.value is None or self.value is True:
            return flag
        text = str(self.value)
        if isinstance(self.value, list):  # Names, of which one that holds a comma is quoted.
            csv.writer(line := io.StringIO(), lineterminator="").writerow(self.value)
            text = line.getvalue()
        is_plain = text.replace(",", "").replace("_", "").replace(".", "").isalnum()
        typed = text if is_plain else shlex.quote(text) if "'" in text else f"'{text}'"
        # Joined by "=", a value that starts with a dash is not taken for a flag.
        return f"{flag}{'=' if text.startswith('-') else ' '}{typed}"

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is None else repr(self.value)}"


Part = str | Option


def advice(template: str, value: object = None, **values: object) -> list[Part]:
    """The parts of a text such as `"Pass {ignore} or {truth:none}."`, whose fields are options.

    An option has the value after its colon, or else its own among `values`, or else `value`.
    The template is always a literal: users' text belongs in a value or in a part of its own.
    """
    parts: list[Part] = []
    for text, name, own, _ in string.Formatter().parse(template):
        parts += [text, Option(name, own or values.get(name, value))] if name else [text]
    return parts


class _Message(Exception):
    """Made of texts and options, as in `InputError("Pass ", Option("id", "name"), ".")`."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(*(_for_caller(x) if isinstance(x, str) else x for x in parts))

    @property
    def options(self) -> list[Option]:
        return [part for part in self.args if isinstance(part, Option)]

    @property
    def with_flags(self) -> str:
        return "".join(part.flag if isinstance(part, Option) else part for part in self.args)

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class InputError(_Message, ValueError):
    """A mistake in data, a setting or a file. The message names the cause and the cure."""


class UnsuitableDataError(InputError):
    """A method cannot run on this data. In a study it is marked, and the other methods finish."""


class PLLWarning(_Message, UserWarning):
    """A result was produced, but there is a reason to distrust it."""


def warn(*parts: Part) -> None:
    """Issue a `PLLWarning` that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("pll_jax."):
        frame, level = frame.f_back, level + 1
    warnings.warn(PLLWarning(*parts), stacklevel=level)


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def command_spelling() -> Any:
    """A context or decorator in which messages keep their flags."""
    return _spelling(str)


def cure_without_flags(cure: str) -> Any:
    """The same for callers with no such arguments: `cure` stands for the sentences with flags."""

    def respelt(message: str) -> str:
        masked = _VERBATIM_OR_FLAG.sub(lambda m: "_\0"[bool(m["flag"])] * len(m[0]), message)
        before, flag, _ = masked.partition("\0")
        return f"{message[: before.rfind('. ') + 1]} {cure}".lstrip() if flag else message

    return _spelling(respelt)


@contextlib.contextmanager
def _spelling(respelt: Callable[[str], str]) -> Iterator[None]:
    token = _SPELLING.set(respelt)
    try:
        yield
    finally:
        _SPELLING.reset(token)


def _for_caller(message: str) -> str:
    return _SPELLING.get(functools.partial(_VERBATIM_OR_FLAG.sub, _as_argument))(message)


def _as_argument(match: re.Match[str]) -> str:
    if not (flag := match["flag"]):
        return match[0]
    value = repr(match["bare"]) if match["bare"] else match["literal"] or ""
    return f"{_ARGUMENTS.get(flag, flag).replace('-', '_')}={value}"
