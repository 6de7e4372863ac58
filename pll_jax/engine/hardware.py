"""What a study may use: devices, cores and memory."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import jax
import joblib

from pll_jax.errors import InputError

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
# The share of a device that is budgeted by default; the rest is for the data and the system.
_DEFAULT_SHARE = 0.6
_ASSUMED_MEMORY = 8 * 10**9


class Hardware(NamedTuple):
    devices: tuple[Any, ...]  # This process's own, unless hosts train each run together.
    cores: int  # Within the process's affinity and a container's quota.
    memory: int  # Bytes per device.

    @property
    def on_cpu(self) -> bool:
        return self.devices[0].platform == "cpu"

    @property
    def threads(self) -> int:
        """Packs to run at once. Small programs cannot keep more than one core busy each."""
        return self.cores if self.on_cpu and len(self.devices) == 1 else 1

    def teams(self, runs: int) -> list[tuple[Any, ...]]:
        """The devices in equal groups, one for each run if there are enough."""
        count = len(self.devices)
        spans_hosts = len({device.process_index for device in self.devices}) > 1
        size = count if spans_hosts else max(1, count // max(1, runs))
        return [self.devices[start : start + size] for start in range(0, count - size + 1, size)]

    def of_all_hosts(self) -> Hardware | None:
        """If the hosts can send each other arrays."""
        is_cut_off = self.on_cpu and not jax.config.values["jax_cpu_collectives_implementation"]
        return None if is_cut_off else self._replace(devices=tuple(jax.devices()))

    def refusal(self, needed: int, name: str, rows: int) -> str | None:
        """Why a method that needs so many bytes cannot train on so many rows, if it cannot."""
        if needed <= self.memory:
            return None
        return (
            f"{name} needs about {format_bytes(needed)} of memory for {rows:,} training rows, and "
            f"the budget is {format_bytes(self.memory)}. Use fewer rows or a lighter method, or "
            "raise the budget with the option `memory` or PLL_JAX_MEMORY."
        )


def detect(memory: int | str | None = None) -> Hardware:
    """The local hardware, with the budget `memory`, else PLL_JAX_MEMORY, else a default.

    The default comes from the installed memory and not the free, so that a command always splits
    its runs in the same way and gives the same numbers.
    """
    devices = tuple(jax.local_devices())
    if (asked := asked_budget(memory)) is not None:
        budget = asked
    elif limit := (devices[0].memory_stats() or {}).get("bytes_limit"):
        budget = int(_DEFAULT_SHARE * limit)
    else:
        budget = int(_DEFAULT_SHARE * _host_memory() / len(devices))
    return Hardware(devices, joblib.cpu_count(), budget)


def asked_budget(memory: int | str | None) -> int | None:
    """The bytes of `memory`, else of PLL_JAX_MEMORY. Unlike the default, all hosts agree on it."""
    if memory is None:
        memory = os.environ.get("PLL_JAX_MEMORY") or None
    return None if memory is None else parse_bytes(memory)


def parse_bytes(size: int | str) -> int:
    """A number of bytes, or text such as "4GB"."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*(?:([KMGT])I?)?B?", str(size).strip().upper())
    if not match or float(match[1]) == 0:
        raise InputError(f"The memory budget {size!r} is no size. Write it as 4GB or 500MB.")
    return int(float(match[1]) * _UNITS[match[2] or ""])


def format_bytes(size: float) -> str:
    """A size as `parse_bytes` reads it."""
    prefix = max((p for p in _UNITS if _UNITS[p] <= max(size, 1)), key=_UNITS.__getitem__)
    return f"{size / _UNITS[prefix]:.3g}{prefix}B"


def _host_memory() -> int:
    """The installed memory, or a container's limit if that is lower."""
    limits = []
    with contextlib.suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=_ASSUMED_MEMORY)
