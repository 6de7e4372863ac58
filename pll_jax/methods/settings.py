"""Declaring a method's settings: the fields of a frozen dataclass that JAX can flatten."""

import ast
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, dataclass_transform

import jax
import numpy as np

from pll_jax._checks import below_one, boolean, convert, fraction, number, one_of
from pll_jax.data.scalers import SCALINGS


def traced(*, default: float | None, check: Callable[[Any], Any]) -> Any:
    """A continuous setting: a leaf, so that a sweep over it is one program."""
    return dataclasses.field(default=default, metadata={"check": check})


def static(*, default: Any, check: Callable[[Any], Any] | None = None) -> Any:
    """A field that fixes a shape or the program. With a `check` it is a setting users can set."""
    return dataclasses.field(default=default, metadata={"static": True, "check": check})


def scaling_setting(*, default: str) -> Any:
    """The `scaling` setting, for a subclass that wants another default."""
    return static(default=default, check=one_of("scaling", SCALINGS))


def balance_setting() -> Any:
    """The `balance` of a method that keeps beliefs; `methods.beliefs` applies it."""
    return traced(default=0.0, check=fraction)


def noise_setting() -> Any:
    """The `noise` of a method that keeps beliefs: the share of sets that lack the truth."""
    return traced(default=0.0, check=below_one)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Pytree:
    """Makes every subclass a frozen dataclass that JAX can flatten."""

    def __init_subclass__(cls) -> None:
        _declare_plain_settings(cls)
        dataclasses.dataclass(frozen=True, init=False, repr=False)(cls)
        names = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]
        fixed = [f.name for f in dataclasses.fields(cls) if f.metadata.get("static")]  # type: ignore[arg-type]
        leaves = [name for name in names if name not in fixed]

        def flatten(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
            return [getattr(node, name) for name in leaves], tuple(getattr(node, n) for n in fixed)

        def unflatten(statics: tuple[Any, ...], children: Any) -> Any:
            node = object.__new__(cls)  # Skips __init__, which checks values.
            vars(node).update(zip(fixed + leaves, (*statics, *children), strict=True))
            return node

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)


def _declare_plain_settings(cls: type) -> None:
    """`epochs = 90` gives a field a new default, and `mix: float = 0.5` makes a new setting."""
    inherited, annotations = getattr(cls, "__dataclass_fields__", {}), inspect.get_annotations(cls)
    for key, value in list(vars(cls).items()):
        annotation = annotations.get(key) or getattr(inherited.get(key), "type", "")
        if isinstance(value, dataclasses.Field) or "ClassVar" in str(annotation):
            continue
        if key in inherited and "ClassVar" in str(inherited[key].type):
            annotations.pop(key, None)
        elif key in inherited:
            metadata = inherited[key].metadata
            default = convert(key, value, metadata["check"]) if metadata.get("check") else value
            setattr(cls, key, dataclasses.field(default=default, metadata=metadata))
            annotations.setdefault(key, Any)
        elif key in annotations and isinstance(value, int | float | str | tuple):
            value = number(value) if annotation in (float, "float") else value
            kind: Any = traced if isinstance(value, float) else static
            setattr(cls, key, kind(default=value, check=functools.partial(like, value)))
    cls.__annotations__ = annotations


def like(current: Any, value: Any) -> Any:
    """Convert `value`, which may be text from the command line, to the kind of `current`."""
    if isinstance(current, bool):
        return boolean(value)
    if isinstance(current, int | float | np.number):
        result = number(value)
        return int(result) if isinstance(current, int) and result.is_integer() else result
    if current is None and isinstance(value, str):
        with contextlib.suppress(ValueError, SyntaxError):
            return ast.literal_eval(value)
    if isinstance(value, list | np.ndarray | jax.Array):
        array = np.asarray(value)
        return array.astype(np.float32) if array.dtype.kind == "f" else array
    return value
