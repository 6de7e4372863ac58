"""`train`: every setting of a grid with every seed, on all the rows of a data set."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np

from pll_jax import _checks
from pll_jax.data import splits
from pll_jax.data.candidates import checked_candidates
from pll_jax.data.dataset import Dataset
from pll_jax.engine import failures
from pll_jax.engine.driver import Driver
from pll_jax.engine.progress import Watch
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.errors import InputError
from pll_jax.fitting import grids
from pll_jax.fitting.entries import learner
from pll_jax.fitting.model import Model
from pll_jax.io.content.encoder_inputs import as_inputs
from pll_jax.methods.base import Method
from pll_jax.study.results import ResultFolder


class Runs:
    """The models that `train` fitted. Arrays start with the axes (settings, seeds).

    Attributes:
        settings: For each setting, a dict of the grid's keys and its values.
        seeds: The seed of each column.
        finite: False where a run diverged. Its predictions are NaN.
    """

    def __init__(
        self,
        settings: list[dict[str, Any]],
        seeds: list[int],
        outcomes: Sequence[Outcome],
        classes: tuple[Any, ...],
    ) -> None:
        self.settings, self.seeds = settings, seeds
        self._outcomes, self._classes = outcomes, classes
        self.finite = self._stacked([outcome.finite for outcome in outcomes])

    def __repr__(self) -> str:
        return f"Runs({len(self.settings)} settings x {len(self.seeds)} seeds)"

    @functools.cached_property
    def history(self) -> dict[str, np.ndarray]:
        """Each of the method's curves, such as "loss", as (settings, seeds, steps).

        A run that ended before the longest is filled up with NaN.
        """
        return {
            name: self._stacked(curves) for name, curves in padded_histories(self._outcomes).items()
        }

    @functools.cached_property
    def params(self) -> Any:
        """The fitted parameters, which apply to scaled features: one pytree of stacked arrays.

        If the grid changes their shapes, a list with one such pytree, of (seeds, ...), per setting.
        """
        trees = [o.member and o.member.params for o in self._outcomes]
        whole, seeds = _stack_alike(trees), len(self.seeds)
        if whole is not None:
            return jax.tree.map(self._stacked, whole)
        return [_stack_alike(trees[i : i + seeds]) for i in range(0, len(trees), seeds)]

    def predict_proba(self, features: Any, candidates: Any = None) -> np.ndarray:
        """(settings, seeds, n, q) probabilities of unscaled rows; within `candidates` if given.

        The rows may be a `Dataset`, and must be if the model is an encoder of a table's column.

        >>> data = pll_jax.load_data("leaves.csv")
        >>> pll_jax.train("pl-knn", data, seeds=3).predict_proba(data.features[:5]).shape
        (1, 3, 5, 4)
        """
        mask = None if candidates is None else checked_candidates(candidates, self._classes)[0]
        models = (x.member and Model((x.member,), self._classes) for x in self._outcomes)
        each = [model and model.predict_proba(_rows_for(model, features), mask) for model in models]
        return self._stacked(_stack_alike(each))

    def _stacked(self, values: Any) -> np.ndarray:
        array = np.asarray(values)
        return array.reshape(len(self.settings), len(self.seeds), *array.shape[1:])


def _rows_for(model: Model, rows: Any) -> Any:
    if not isinstance(rows, Dataset):
        return rows
    if not (encoder := getattr(model.members[0].method, "pretrained", None)):
        return rows.features
    inputs, width = as_inputs(rows, encoder).features, model.num_features
    return inputs if inputs.ndim > 2 else np.pad(inputs, ((0, 0), (0, width)))[:, :width]


def train(
    method: Method | str,
    data: Dataset,
    *,
    seeds: int | Iterable[int] = 1,
    grid: Any = None,
    draws: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    memory: int | str | None = None,
    progress: Watch | bool | None = None,
) -> Runs:
    """Train every setting of `grid` with every seed, on all rows. Nothing is selected.

    Args:
        method: A method, or its name.
        seeds: How many seeds, counted up from `seed`; or the seeds themselves.
        grid: Values for each of some settings; every combination is trained. Or a list of dicts,
            each a joint setting. Without it, the method's one setting.
        draws: Train so many random points of `grid`, whose axes may be SciPy distributions.
        out: A result folder for checkpoints and finished runs. The same call carries on from them.
        memory: The budget for each device, such as "4GB". A larger sweep runs in parts.
        progress: Whether to show a bar on standard error; by default, if that is a terminal. Or a
            function to call after each epoch of each run; docs/studies.md shows what it gets.

    >>> data = pll_jax.load_data("leaves.csv")
    >>> runs = pll_jax.train("pl-knn", data, grid={"scaling": ["minmax", "unit"]}, seeds=3)
    >>> runs.finite.shape  # (settings, seeds)
    (2, 3)
    """
    method = learner(method)  # type: ignore[assignment]
    if not isinstance(method, Method):
        raise InputError(
            "train takes a method's name, a `pll_jax.method(...)` or a `LossMethod(loss)`. For "
            "`auto`, trees or a scikit-learn classifier, use `compare` or `PartialLabelClassifier`."
        )
    if not isinstance(data, Dataset):
        raise InputError("train takes a Dataset: use `Dataset(X, candidates)` or `load_data`.")
    seed_list, points = checked_seeds(seeds, seed), grids.points_of(grid, draws, seed)
    settings, split = [method.with_settings(**each) for each in points], splits.whole(len(data))
    runs = [Run(setting, data, split, each) for setting in settings for each in seed_list]
    folder = None if out is None else ResultFolder.create(out)
    driver = Driver(memory=memory, store=folder, progress=progress)
    wanted = Wanted(model=True, model_file=folder is not None)
    outcomes = driver.execute(runs, wanted, method.name, on_every_host=True)
    failures.require_some(method.name, outcomes)
    failures.warn_of(method.name, outcomes, final=outcomes)
    points = [
        {key: setting.settings[key] for key in p}
        for setting, p in zip(settings, points, strict=True)
    ]
    return Runs(points, seed_list, outcomes, data.classes)


def checked_seeds(seeds: int | Iterable[int], first: int) -> list[int]:
    """The seeds of a study: `seeds` of them from `first`, or those listed."""
    if not isinstance(seeds, Iterable):
        first = _checks.convert("seed", first, _checks.random_seed)
        seeds = range(first, first + _checks.convert("seeds", seeds, _checks.count))
    checked = [_checks.convert("A seed", seed, _checks.random_seed) for seed in seeds]
    if not checked:
        raise InputError("There are no seeds. Give at least one.")
    return checked


def padded_histories(outcomes: Sequence[Outcome]) -> dict[str, np.ndarray]:
    """Each curve as (runs, steps), with NaN after a run's last step."""
    tables = {}
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.history):
        curves = [outcome.history.get(name, ()) for outcome in outcomes]
        tables[name] = np.full((len(curves), max(map(len, curves))), np.nan)
        for row, curve in zip(tables[name], curves, strict=True):
            row[: len(curve)] = curve
    return tables


def _stack_alike(trees: list[Any]) -> Any:
    """Stack pytrees, with NaN for each that is None; None unless the others have equal shapes."""
    present = [tree for tree in trees if tree is not None]
    shapes = [jax.tree.map(np.shape, tree) for tree in present]
    if not present or any(shape != shapes[0] for shape in shapes):
        return None
    blank = jax.tree.map(
        lambda x: np.full_like(x, np.nan if x.dtype.kind == "f" else 0), present[0]
    )
    return jax.tree.map(lambda *x: np.stack(x), *(blank if t is None else t for t in trees))
