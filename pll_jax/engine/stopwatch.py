"""Timing runs without compilation, which only the first of like runs would pay."""

from __future__ import annotations

import time
from typing import Any, Self

import jax

_running: set[Stopwatch] = set()


class Stopwatch:
    """A context that counts `seconds`. It stands while any thread compiles: the others wait."""

    def __enter__(self) -> Self:
        self.pauses: list[tuple[float, float]] = []
        self._began = time.time()  # JAX's clock.
        _running.add(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _running.discard(self)
        self.seconds, counted_to, now = 0.0, self._began, time.time()
        for start, end in [*sorted(self.pauses), (now, now)]:  # One trace may lie within another.
            self.seconds += max(0, start - counted_to)
            counted_to = max(counted_to, end)


def _pause(event: str, start_time: float, end_time: float, **details: Any) -> None:
    if event.startswith("/jax/core/compile/"):
        for stopwatch in _running.copy():
            stopwatch.pauses.append((start_time, end_time))


jax.monitoring.register_event_time_span_listener(_pause)
