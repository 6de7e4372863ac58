"""Reading a flip's spec, such as "longtail:100+binomial:0.3+noise:0.2"."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pll_jax import _checks
from pll_jax.errors import InputError, unknown_name
from pll_jax.metrics.registry import name_of

_BETWEEN_STEPS = re.compile(r"\+(?![\d.])")  # Not the sign in 1e+0.


def _ratio(value: Any) -> float:
    if (ratio := _checks.number(value)) < 1:
        raise ValueError("at least 1: the largest class's size over the smallest's")
    return ratio


# Each kind's example, and its options in the order they may be given without names.
_KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "binomial": ("binomial:0.5", {"rate": _checks.fraction}),
    "pair": ("pair:0.2", {"rate": _checks.fraction}),
    "uniform": ("uniform", {}),
    "controlled": ("controlled:p=0.7,r=2", {"p": _checks.fraction, "r": _checks.count}),
    "instance": ("instance:0.4", {"rate": _checks.non_negative}),
    "hierarchy": ("hierarchy:0.5", {"rate": _checks.fraction}),
    "noise": ("noise:0.2", {"rate": _checks.fraction}),
    "longtail": ("longtail:100", {"ratio": _ratio}),
}


class Step(NamedTuple):
    """A generator and its options. It prints as a spec."""

    kind: str
    options: dict[str, Any]

    def __str__(self) -> str:
        named = self.kind == "controlled"
        parts = [f"{k}={v:g}" if named else f"{v:g}" for k, v in self.options.items()]
        return f"{self.kind}:{','.join(parts)}" if parts else self.kind


class Flip(NamedTuple):
    """Steps to take in turn, or else the user's own function. It prints as a spec."""

    steps: tuple[Step, ...]
    function: Callable[..., Any] | None = None

    def __str__(self) -> str:
        return name_of(self.function) if self.function else "+".join(map(str, self.steps))


def parse_flip(spec: Any) -> Flip:
    if isinstance(spec, Flip):
        return spec
    if callable(spec):
        return Flip((), spec)
    parts = [part.strip() for part in _BETWEEN_STEPS.split(str(spec))]
    if len(parts) > 1 and not all(parts):
        raise InputError(f"Cannot read the flip {spec!r}. Write it as binomial:0.5+noise:0.2.")
    return Flip(tuple(map(_step, parts)))


def _step(spec: str) -> Step:
    kind, _, text = (part.strip() for part in spec.partition(":"))
    if kind not in _KINDS:
        raise unknown_name("flip", kind, _KINDS)
    (example, converters), given = _KINDS[kind], {}
    parts = text.split(",") if text else []
    for positional, part in zip(converters, parts, strict=False):
        key, _, value = part.rpartition("=")
        given[key.strip() or positional] = value
    required = converters.keys() - {"r"}
    if len(given) < len(parts) or not required <= given.keys() <= converters.keys():
        raise InputError(f"Cannot read the flip {spec!r}. Write it as {example}.")
    options = {
        key: _checks.convert(f"{key} in the flip {spec!r}", given[key], converter)
        for key, converter in converters.items()
        if key in given
    }
    return Step(kind, options)
