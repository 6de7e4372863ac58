"""A conditional that stays one under `vmap`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pll_jax._jax import jax, jnp

T = TypeVar("T")


def only_if(needed: jax.Array, compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` where `needed`, which is skipped unless some mapped run needs it.

    A mapped `lax.cond` always computes both sides, with a copy for each run of all that they read.
    """

    def computed() -> T:
        return jax.tree.map(lambda new, old: jnp.where(needed, new, old), compute(), otherwise)

    return jax.lax.cond(_in_any_run(needed), computed, lambda: otherwise)


def _in_any_run(flag: jax.Array) -> jax.Array:
    function = jax.custom_batching.custom_vmap(lambda own: own)
    function.def_vmap(lambda size, mapped, flags: (_in_any_run(flags.any()), False))
    return function(flag)
