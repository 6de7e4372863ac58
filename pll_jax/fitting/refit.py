"""`like`: an earlier model, whose reading options and members a new fit takes over."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

import numpy as np

from pll_jax._files import PathLike
from pll_jax.data.dataset import Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.data.splits import Split
from pll_jax.errors import InputError, advice
from pll_jax.fitting.history import History, row_keys
from pll_jax.fitting.model import Model
from pll_jax.fitting.model_file import read_history, read_model
from pll_jax.fitting.selection import INNER_FOLDS
from pll_jax.io.layout import Layout
from pll_jax.io.options import ReadOptions
from pll_jax.io.remembered import read_as_before
from pll_jax.io.source import Source
from pll_jax.methods.auto import Auto


@dataclasses.dataclass(frozen=True)
class Earlier:
    name: str
    model: Model
    layout: Layout
    history: History | None  # Files before format 3 have none.

    @classmethod
    def of(cls, path: PathLike) -> Earlier:
        if not isinstance(path, str | os.PathLike):
            raise InputError(*advice("Save the old model, and give its path as {like}."))
        return cls(os.fspath(path), *read_model(path), read_history(path))

    def read(self, source: Any, given: ReadOptions) -> Source:
        return read_as_before(source, given, self.layout, self.history and self.history.options)  # type: ignore[arg-type]

    def method(self) -> Any:
        """What trains its members again, with their settings and weights."""
        members, budget = self.model.members, self.history and self.history.budget
        if self.history and self.history.has_own_code:
            cause = f"{self.name} was trained with code or weights that it does not hold. "
            raise InputError(cause, *advice("Name its method again with {method}."))
        if not budget and len(members) == 1:
            return members[0].method
        auto = Auto(noise=0, budget=budget or Auto().budget)
        return auto._replace(members=tuple((each.method, each.weight) for each in members))

    def unseen(self, data: Dataset) -> np.ndarray | None:
        """The rows of which it met no copy, and no other row of their group; None if unknown."""
        if not self.history or not self.history.keys.size:
            return None
        if not (keys := row_keys(data, self.layout)).size:
            return None
        seen, units = np.isin(keys, self.history.keys), independent_units(data)
        return ~(seen if units is None else np.isin(units, units[seen]))


def folds_with_new_rows_first(data: Dataset, unseen: np.ndarray | None, seed: int) -> list[Split]:
    """Folds of which the first can compare two models, since it holds half of the `unseen` rows.

    The other half come last, so that the first fold's model learns from them.
    """
    units, random = independent_units(data), np.random.default_rng(seed)
    _, units = np.unique(np.arange(len(data)) if units is None else units, return_inverse=True)
    places = random.random(units.max() + 1)
    if unseen is not None:
        new = random.permutation(np.unique(units[unseen]))
        places[new[::2]] -= 1
        places[new[1::2]] += 1
    rows_before = np.searchsorted(np.sort(places[units]), places[units])
    fold, rows = rows_before * INNER_FOLDS // len(data), np.arange(len(data))
    folds = [Split(rows[fold != x], rows[fold == x], (x,)) for x in np.unique(fold).tolist()]
    return folds if len(folds) > 1 else []
