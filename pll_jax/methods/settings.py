"""Declaring and checking settings: the fields of a frozen dataclass that JAX can flatten."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self, dataclass_transform

import numpy as np

from pll_jax._checks import below_one, boolean, convert, fraction, number, one_of
from pll_jax._jax import is_instance, jax, register
from pll_jax.data.scalers import SCALINGS
from pll_jax.errors import InputError, unknown_name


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

        register(lambda: jax.tree_util.register_pytree_node(cls, flatten, unflatten))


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
    if isinstance(value, list | np.ndarray) or is_instance(value, "Array"):
        array = np.asarray(value)
        return array.astype(np.float32) if array.dtype.kind == "f" else array
    return value


class Configured(Pytree):
    """A name with checked settings. Those that are leaves may be tracers, which are not checked."""

    name: str = static(default="method")
    pinned: frozenset[str] = static(default=frozenset())  # Set by the user, so never tuned.

    def __init__(self, **given: Any) -> None:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        inner = defaults.keys() - self._field_converters()
        vars(self).update(defaults, **{key: given.pop(key) for key in inner & given.keys()})
        self._configure(given)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting's key and value."""
        return {key: getattr(self, key) for key in self._field_converters()}

    @property
    def plain_settings(self) -> dict[str, Any]:
        """The settings as JSON holds them. Code, such as a user's module, is given by its name."""
        return {key: plain_value(value) for key, value in self.settings.items()}

    def with_settings(self, **settings: Any) -> Self:
        """A copy with these settings, checked. `compare` does not tune a setting given here.

        >>> bc.with_settings(temperature=0.5).settings["temperature"]
        0.5
        """
        other = self._replace()
        other._configure(settings)
        return other

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.settings.items())})"

    def _configure(self, settings: Mapping[str, Any]) -> None:
        """Check and take `settings`. Only for an object that is still being made."""
        converters = self._converters()
        for key in settings:
            if key not in converters:
                raise unknown_name(f"{self.name} setting", key, converters)
        checked = {
            key: value
            if is_instance(value, "core.Tracer")
            else convert(key, value, converters[key])
            for key, value in settings.items()
        }
        vars(self).update(self._as_fields(checked), pinned=self.pinned | set(settings))
        self._check_tracers()

    def _check_tracers(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if not is_instance(value := getattr(self, field.name), "core.Tracer"):
                continue
            if field.metadata.get("static"):
                raise InputError(
                    f"{field.name} fixes the program of {self.name}, and so cannot be traced. "
                    "Give it a plain value."
                )
            if value.shape:
                raise InputError(
                    f"{field.name} must be one number, but has shape {value.shape}. For several "
                    "values, use jax.vmap."
                )

    def _field_converters(self) -> dict[str, Callable[[Any], Any]]:
        checks = {field.name: field.metadata.get("check") for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        return {key: check for key, check in checks.items() if check}

    def _converters(self) -> dict[str, Callable[[Any], Any]]:
        return self._field_converters()

    def _as_fields(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return dict(settings)

    def _replace(self, **fields: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), **fields)
        return other


def plain_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [plain_value(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    leaves = jax.tree.leaves(value) if isinstance(value, dict) else []
    if leaves and all(isinstance(leaf, np.ndarray | jax.Array) for leaf in leaves):
        import joblib

        return f"weights-{joblib.hash(jax.tree.map(np.asarray, value))[:8]}"
    if dataclasses.is_dataclass(value):  # A flax module.
        names = (f.name for f in dataclasses.fields(value) if f.name not in ("parent", "name"))
        fields = ", ".join(f"{name}={plain_value(getattr(value, name))}" for name in names)
        return f"{type(value).__name__}({fields})"
    return getattr(value, "__name__", type(value).__name__)
