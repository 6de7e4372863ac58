"""Showing progress: a bar on standard error, and each epoch of each run to a user's function."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pll_jax.engine.runs import Run
from pll_jax.io.messages import spelt_out


class Epoch(NamedTuple):
    """An epoch, or a round, that one run has ended."""

    run: str  # A name that tells the run from the others.
    number: int  # Counted from 1.
    metrics: dict[str, float]  # Its entries in the run's history.
    settings: dict[str, Any]
    seed: int


Watch = Callable[[Epoch], object]


class Progress:
    """Of `total` of these runs. Unless `asked` is a truth value, the bar is shown on a terminal."""

    def __init__(
        self, runs: Sequence[Run], total: int, title: str, asked: Watch | bool | None
    ) -> None:
        self._runs, self._title, self._lock = runs, title, threading.Lock()
        self._bar: Any = None
        self.watch: Any = None  # The user's function, if that is what was asked for.
        if callable(asked):
            self.watch, asked = asked, None
        if asked or (asked is None and sys.stderr.isatty()):
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn("{task.completed:.0f}/{task.total} runs"),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                transient=sys.stderr.isatty(),
                redirect_stdout=False,
                refresh_per_second=4,
            )
            self._task = self._bar.add_task(spelt_out(title), total=total)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, runs: float) -> None:
        """Count runs, in fractions."""
        if self._bar:
            self._bar.advance(self._task, runs)

    def tell(self, run: Run, steps_before: int, history: dict[str, np.ndarray]) -> None:
        """Pass the `history` of some steps to `watch`, from one thread at a time."""
        name = self._name(run)
        with self._lock:
            for number, values in enumerate(zip(*history.values(), strict=True), steps_before + 1):
                metrics = dict(zip(history, map(float, values), strict=True))
                self.watch(Epoch(name, number, metrics, run.method.settings, run.seed))

    def _name(self, run: Run) -> str:
        own = run.method.plain_settings.items()
        settings = [f"{key}={value}" for key, value in own if key in self._varied]
        split = [f"split {'.'.join(map(str, run.split.path))}"] if run.split.path else []
        return ", ".join([self._title, *settings, f"seed {run.seed}", *split])

    @functools.cached_property
    def _varied(self) -> set[str]:
        first, *others = (run.method.plain_settings for run in self._runs)
        return {key for other in others for key in other if other[key] != first.get(key)}
