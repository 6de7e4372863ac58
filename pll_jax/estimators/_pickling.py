"""Pickling and cloning a `LossMethod`, whose jitted functions `pickle` cannot name by itself."""

import copyreg
import importlib
import sys
from typing import Any

from pll_jax.methods.loss_method import LossMethod


def register() -> None:
    """Have `pickle` and `copy` refer to a method's functions by their module and name."""
    copyreg.pickle(LossMethod, _reduce)


def _reduce(method: LossMethod) -> tuple[Any, ...]:
    homes = {key: home for key, value in vars(method).items() if (home := _home(value))}
    return _rebuild, ({key: v for key, v in vars(method).items() if key not in homes}, homes)


def _rebuild(fields: dict[str, Any], homes: dict[str, tuple[str, str]]) -> LossMethod:
    found = {key: getattr(importlib.import_module(m), name) for key, (m, name) in homes.items()}
    method = object.__new__(LossMethod)
    vars(method).update(fields | found)
    return method


def _home(value: Any) -> tuple[str, str] | None:
    """Where a wrapped function can be imported from. A worker process has another `__main__`."""
    module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
    is_found = (
        hasattr(value, "__wrapped__") and getattr(sys.modules.get(module), name, None) is value
    )
    return (module, name) if is_found and module != "__main__" else None
