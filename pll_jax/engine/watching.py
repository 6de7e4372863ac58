"""Telling a user's function about each epoch of each run."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.engine.runs import Run


class Epoch(NamedTuple):
    """An epoch, or a round, that one run has ended."""

    run: str  # A name that tells the run from the others.
    number: int  # Counted from 1.
    metrics: dict[str, float]  # Its entries in the run's history.
    settings: dict[str, Any]
    seed: int


Watch = Callable[[Epoch], object]


class Watcher:
    """Calls `watch` for one list of runs, from one thread at a time."""

    def __init__(self, watch: Watch, runs: Sequence[Run], title: str) -> None:
        self._watch, self._runs, self._title, self._lock = watch, runs, title, threading.Lock()

    def tell(self, run: Run, steps_before: int, history: dict[str, np.ndarray]) -> None:
        """Pass on the `history` of some steps."""
        name = self._name(run)
        with self._lock:
            for number, values in enumerate(zip(*history.values(), strict=True), steps_before + 1):
                metrics = dict(zip(history, map(float, values), strict=True))
                self._watch(Epoch(name, number, metrics, run.method.settings, run.seed))

    def _name(self, run: Run) -> str:
        own = run.method.plain_settings.items()
        settings = [f"{key}={value}" for key, value in own if key in self._varied]
        split = [f"split {'.'.join(map(str, run.split.path))}"] if run.split.path else []
        return ", ".join([self._title, *settings, f"seed {run.seed}", *split])

    @functools.cached_property
    def _varied(self) -> set[str]:
        first, *others = (run.method.plain_settings for run in self._runs)
        return {key for other in others for key in other if other[key] != first.get(key)}
