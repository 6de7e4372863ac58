"""What the library raises and warns of, and how its messages suggest a cure.

A message holds the options that it names as data. The command shows them as flags, as in
`--separator '/'`, and Python as arguments, `separator='/'`.
"""

import csv
import difflib
import inspect
import io
import shlex
import string
import warnings
from collections.abc import Iterable
from typing import NamedTuple

_FLAGS = {"grid": "--set"}  # Where the flag has another name than its argument.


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

    @property
    def options(self) -> list[Option]:
        return [part for part in self.args if isinstance(part, Option)]

    @property
    def with_flags(self) -> str:
        return "".join(part.flag if isinstance(part, Option) else part for part in self.args)

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class InputError(_Message, ValueError):
    """A mistake in data, a setting or a file. It is a `ValueError`, and names the cause and cure.

    `options` lists the options that the message names, each with a `name` and a `value`.

    >>> pll_jax.method("pll-bc", epochs=-1)
    Traceback (most recent call last):
    pll_jax.errors.InputError: epochs must be a whole number, 1 or more, but is -1.
    """


class UnsuitableDataError(InputError):
    """A method cannot run on this data. In a study it is marked, and the other methods finish."""


class PLLWarning(_Message, UserWarning):
    """A result was produced, but there is a reason to distrust it.

    >>> import warnings
    >>> warnings.simplefilter("error", pll_jax.PLLWarning)
    """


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
