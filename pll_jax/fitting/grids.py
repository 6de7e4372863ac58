"""Grids of settings: axes to cross, a list of joint settings, or random draws."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from pll_jax import _checks
from pll_jax.errors import InputError
from pll_jax.methods.base import Learner
from pll_jax.reporting.wording import show

Point = dict[str, Any]


def points_of(grid: Any, draws: int | None = None, seed: int = 0) -> list[Point]:
    """Every combination of a dict's axes, the last changing fastest; or those of each in a list.

    With `draws`, so many random points instead. An axis may then be a SciPy distribution.
    """
    parts = [grid or {}] if isinstance(grid, Mapping | None) else list(grid)
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise InputError("grid must be a dict of each setting's values, or a list of such dicts.")
    axes = [{key: _axis(key, values, draws) for key, values in part.items()} for part in parts]
    if draws is not None:
        from sklearn.model_selection import ParameterSampler

        return list(
            ParameterSampler(
                axes, _checks.convert("draws", draws, _checks.count), random_state=seed
            )
        )
    return [
        dict(zip(a, point, strict=True)) for a in axes for point in itertools.product(*a.values())
    ]


def _axis(key: str, values: Any, draws: int | None) -> Any:
    """A lone value is an axis of one."""
    if hasattr(values, "rvs"):
        if draws is None:
            raise InputError(f"{key} is a distribution. Say how many to draw, as in draws=20.")
        return values
    is_many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if key.endswith("hidden") and isinstance(values, tuple):  # (256, 64) is one network.
        is_many = not all(isinstance(width, int) for width in values)
    if not (axis := list(values) if is_many else [values]):
        raise InputError(f"The grid has no value for {key!r}. Give one, or leave the key out.")
    return axis


def with_default_grid(method: Learner) -> list[Any]:
    """`method` at every point of its default axes that the user has not set."""
    axes = {key: axis for key, axis in method.default_grid().items() if key not in method.pinned}
    return [method.with_settings(**point) for point in points_of(axes)]


def differences(settings: list[dict[str, Any]]) -> list[str]:
    """The keys whose values are not the same in all of `settings`."""
    return [key for key, value in settings[0].items() if any(s.get(key) != value for s in settings)]


def describe(method: Learner, keys: Iterable[str]) -> str:
    """A method's name, with the values of those `keys` that it has."""
    values = method.plain_settings
    shown = ", ".join(f"{key}={show(values[key])}" for key in dict.fromkeys(keys) if key in values)
    return f"{method.name} ({shown})" if shown else method.name
