"""A progress bar on standard error."""

from __future__ import annotations

import sys
from typing import Any, Self

from pll_jax.engine.watching import Watch
from pll_jax.io.messages import spelt_out


class Progress:
    """Counts runs, in fractions. Unless `asked` is a truth value, it is shown on a terminal."""

    watch: Watch | None = None  # The user's function, if that is what was asked for.

    def __init__(self, title: str, total: int, asked: Watch | bool | None) -> None:
        self._bar: Any = None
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
        if self._bar:
            self._bar.advance(self._task, runs)
