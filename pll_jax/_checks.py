"""Converters for settings: each takes a value or its text, and returns it checked.

They raise `ValueError` with a description of what they accept; `convert` adds the name.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pll_jax.errors import InputError, unknown_name

T = TypeVar("T")


def convert(name: str, value: Any, converter: Callable[[Any], T]) -> T:
    """Apply `converter`, and word its complaint as an `InputError` about `name`."""
    try:
        return converter(value)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name} must be {error}, but is {value!r}.") from None


def _number(description: str, accepts: Callable[[float], bool]) -> Callable[[Any], float]:
    def converter(value: Any) -> float:
        try:
            result = float(value)
        except (TypeError, ValueError):
            raise ValueError(description) from None
        if isinstance(value, bool) or not math.isfinite(result) or not accepts(result):
            raise ValueError(description)
        return result

    return converter


def whole(least: int, most: float = math.inf) -> Callable[[Any], int]:
    """A converter to an integer from `least` to `most`."""
    bounds = f"{least} or more" if most == math.inf else f"from {least} to {most}"
    checked = _number(f"a whole number, {bounds}", lambda x: x == int(x) and least <= x <= most)
    return lambda value: int(checked(value))


number = _number("a finite number", lambda x: True)
positive = _number("a number above 0", lambda x: x > 0)
non_negative = _number("a number, 0 or more", lambda x: x >= 0)
fraction = _number("a number from 0 to 1", lambda x: 0 <= x <= 1)
below_one = _number("a number, 0 or more and below 1", lambda x: 0 <= x < 1)
proper_fraction = _number("a number above 0 and below 1", lambda x: 0 < x < 1)
count = whole(1)
random_seed = whole(0, 2**31 - 1)


def one_of(kind: str, names: Iterable[str]) -> Callable[[Any], str]:
    """A converter that accepts only `names`."""
    known = tuple(names)

    def converter(value: Any) -> str:
        if not isinstance(value, str) or value not in known:
            raise unknown_name(kind, value, known)
        return value

    return converter


def boolean(value: Any) -> bool:
    """A converter to True or False."""
    text = str(value).lower()
    if text not in ("true", "false"):
        raise ValueError("true or false")
    return text == "true"
