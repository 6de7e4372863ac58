"""Drawing a view of a batch, and scaling it."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import _checks
from pll_jax.data.device_rows import Images

_HIDDEN_SHARE = 0.1  # Of a vector's features.


def view_setting(value: Any) -> Any:
    """A converter for settings that name a view."""
    if callable(value) or value == "none":
        return value
    from pll_jax.augment import VIEWS

    return _checks.one_of("view", VIEWS)(value)


def changes_colours(setting: Any) -> bool:
    """Whether a setting names a view that must know what black and white are."""
    return isinstance(setting, str) and setting in ("simclr", "rand", "auto")


def drawn_view(key: jax.Array, stored: Any, view: Any) -> Any:
    """What a network takes. Rows that are no images have one named view: some features hidden."""
    if view_setting(view) == "none":
        return scaled(stored)
    if isinstance(stored, Images):
        return dataclasses.replace(stored, pixels=drawn_view(key, stored.pixels, view)).scaled()
    keys = jax.random.split(key, len(stored))
    if callable(view):
        return jax.vmap(view)(keys, stored)
    if stored.ndim == 2:
        return jnp.where(jax.random.bernoulli(key, _HIDDEN_SHARE, stored.shape), 0, stored)
    from pll_jax.augment import VIEWS

    return jax.vmap(VIEWS[view])(keys, stored)


def scaled(stored: Any) -> Any:
    return stored.scaled() if isinstance(stored, Images) else stored
