"""What the library raises and warns of, and how its messages suggest a cure."""

import difflib
import inspect
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in data, a setting or a file. The message names the cause and the cure."""


class UnsuitableDataError(InputError):
    """A method cannot run on this data. In a study it is marked, and the other methods finish."""


class PLLWarning(UserWarning):
    """A result was produced, but there is a reason to distrust it."""


def warn(message: str) -> None:
    """Issue a `PLLWarning` that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("pll_jax."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PLLWarning, stacklevel=level)


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
