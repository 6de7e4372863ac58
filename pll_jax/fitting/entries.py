"""The rows of a comparison: each method with its variants, and the settings tuned in each."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from pll_jax.errors import InputError, Option, unknown_name, warn
from pll_jax.fitting import grids
from pll_jax.fitting.grids import Point
from pll_jax.methods import registry
from pll_jax.methods.base import Learner


class Entry(NamedTuple):
    name: str
    vary: dict[str, Any]  # The settings that tell it from others of its name.
    settings: list[Any]

    @property
    def label(self) -> str:
        return grids.describe(self.settings[0], self.vary)


def learner(given: Any) -> Learner:
    """The method that a user names or passes."""
    if isinstance(given, str):
        return registry.method(given)
    if isinstance(given, type) and issubclass(given, Learner):
        return given()
    if hasattr(given, "fit") and hasattr(given, "get_params") and not isinstance(given, type):
        from pll_jax.methods.self_training import SelfTraining

        return SelfTraining.of(given)
    if not isinstance(given, Learner):
        raise InputError(
            f"{given!r} is no method. Give a name, `pll_jax.method(name)`, a scikit-learn "
            "classifier, or for a loss of your own `pll_jax.LossMethod(loss)`."
        )
    return given


def entries(
    methods: Sequence[Any], grid: Any, vary: Any = None, draws: int | None = None, seed: int = 0
) -> list[Entry]:
    """An entry for each method and each combination of the `vary` keys that it has.

    A dict of axes is crossed with a method's default grid. Listed or drawn settings stand alone.
    """
    learners = [learner(method) for method in methods]
    if not learners:
        raise InputError("There is no method to compare. Name at least one.")
    tuned = _routed(grids.points_of(grid, draws, seed), learners)
    varied, is_whole = _routed(grids.points_of(vary), learners), draws or isinstance(grid, Sequence)
    result = []
    for method, points, variants in zip(learners, tuned, varied, strict=True):
        for key in {*itertools.chain(*points)} & variants[0].keys():
            raise InputError(
                f"{key} is in both ", Option("grid"), " and ", Option("vary"), ". Choose one."
            )
        namesakes = [other.plain_settings for other in learners if other.name == method.name]
        shown = [*grids.differences(namesakes), *variants[0]]
        for variant in (method.with_settings(**each) for each in variants):
            values, settings = variant.plain_settings, [variant.with_settings(**p) for p in points]
            if not (is_whole and any(points)):
                settings = [each for point in settings for each in grids.with_default_grid(point)]
            result.append(
                Entry(method.name, {k: values[k] for k in shown if k in values}, settings)
            )
    _warn_of_idle_keys(
        result, {key for points in tuned + varied for each in points for key in each}
    )
    for label, times in collections.Counter(entry.label for entry in result).items():
        if times > 1:
            raise InputError(f"{label} is listed twice. Drop one, or give it another name.")
    return result


def _warn_of_idle_keys(listed: list[Entry], keys: set[str]) -> None:
    for key in sorted(keys):
        takers = [s for entry in listed for s in entry.settings if key in s.settings]
        if all(key in setting.idle_settings for setting in takers):
            warn(f"{key} has no effect here. It needs {takers[0].idle_settings[key]}.")


def _routed(points: list[Point], methods: list[Learner]) -> list[list[Point]]:
    """Each method's part of `points`: `key` goes to all that have it, and `name.key` to one."""
    parts: list[dict[str, Point]] = [{} for _ in methods]
    for point in points:
        own: list[Point] = [{} for _ in methods]
        # A method's own key is applied last, so it beats a general one.
        for full_key in sorted(point, key=lambda key: "." in key):
            name, _, key = full_key.rpartition(".")
            addressed = [i for i, method in enumerate(methods) if name in ("", method.name)]
            if not addressed:
                raise unknown_name("method among those compared", name, (m.name for m in methods))
            known = dict.fromkeys(key for i in addressed for key in methods[i].settings)
            if key not in known:
                raise unknown_name("setting", key, known)
            for i in (i for i in addressed if key in methods[i].settings):
                own[i][key] = point[full_key]
        for part, its_point in zip(parts, own, strict=True):
            part.setdefault(repr(its_point), its_point)
    return [[*part.values()] for part in parts]
