"""JAX, for the modules that trees and kernels predict with. It is imported when it is first used.

Its import takes longer than all else that `pll-jax predict` does with a small table.
"""

import functools
import importlib
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

_waiting: list[Callable[[], Any]] = []
_may_wait = False


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, key: str) -> Any:
        module = importlib.import_module(self._name)
        while _waiting:
            _waiting.pop(0)()
        return getattr(module, key)


if TYPE_CHECKING:
    import jax
    import jax.numpy as jnp
    from jax.typing import ArrayLike
else:
    jax, jnp, ArrayLike = _Module("jax"), _Module("jax.numpy"), Any

__all__ = [
    "ArrayLike",
    "is_instance",
    "jax",
    "jit",
    "jnp",
    "postpone_pytrees",
    "pytree",
    "register",
]


def postpone_pytrees() -> None:
    """Let `register` wait for JAX. Only for a process in which no user's code calls JAX."""
    global _may_wait
    _may_wait = True


def register(action: Callable[[], Any]) -> None:
    """Call `action`, which tells JAX of a type, before JAX can meet that type."""
    if _may_wait and "jax" not in sys.modules:
        _waiting.append(action)
    else:
        action()


def pytree(cls: type[T]) -> type[T]:
    """`jax.tree_util.register_dataclass`."""
    register(lambda: jax.tree_util.register_dataclass(cls))
    return cls


def jit(function: Callable[..., T], **options: Any) -> Callable[..., T]:
    """`jax.jit`."""
    compiled = functools.cache(lambda: jax.jit(function, **options))
    return functools.wraps(function)(lambda *args, **named: compiled()(*args, **named))


def is_instance(value: Any, name: str) -> bool:
    """Whether `value` is of a type of JAX's, such as `core.Tracer`. Before its import, none is."""
    if "jax" not in sys.modules:
        return False
    return isinstance(value, operator.attrgetter(name)(jax))
