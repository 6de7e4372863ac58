"""Among classes that are numbers, `20-29` is a set."""

import math
import re
from collections.abc import Collection

from pll_jax.io import limits

_NUMBER = r"(-?\d{1,15}(?:\.\d+)?)"
_CLOSED = re.compile(rf"{_NUMBER} ?(?:-|\u2013|\.\.|to) ?{_NUMBER}")
_OPEN = re.compile(rf"(?:(<|\u2264)|(>|\u2265))(=?) ?{_NUMBER}|{_NUMBER} ?\+")


def number_ranges(names: Collection[str], classes: Collection[str]) -> dict[str, list[str]]:
    """The classes in each range among these `names`, of the `classes` if they are known.

    Ranges that hold none of the exact labels are bins, and so classes themselves.
    """
    bounds = {name: ends for name in names if name not in classes and (ends := _bounds(name))}
    closed = [ends for ends in bounds.values() if math.isfinite(sum(ends))]
    exact = classes or [name for name in names if name not in bounds]
    if not (closed or classes) or not bounds or not all(re.fullmatch(_NUMBER, x) for x in exact):
        return {}
    values = {float(name): name for name in exact}
    if not classes and not any(low <= x <= high for x in values for low, high in closed):
        return {}
    marks = [*values, *(end for ends in closed for end in ends)]
    if not classes and all(mark.is_integer() for mark in marks):
        step = math.gcd(*(int(mark - marks[0]) for mark in marks))
        for span in (range(int(low), int(high) + 1, step) for low, high in closed):
            limits.check_classes(1, len(span))
            values = {float(value): str(value) for value in span} | values
    found = {name: [values[x] for x in values if a <= x <= b] for name, (a, b) in bounds.items()}
    return {name: inside for name, inside in found.items() if inside}


def _bounds(name: str) -> tuple[float, float] | None:
    if (ends := _CLOSED.fullmatch(name)) and float(ends[1]) < float(ends[2]):
        return float(ends[1]), float(ends[2])
    if not (match := _OPEN.fullmatch(name)):
        return None
    end, far = float(match[4] or match[5]), -math.inf if match[1] else math.inf
    end = math.nextafter(end, far) if name[0] in "<>" and not match[3] else end
    return min(end, far), max(end, far)
