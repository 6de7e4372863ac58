"""Summaries: the small JSON files from which `results_page` makes its tables.

An experiment's cell is a row of `compare`, cut down, with `reduced` (how it departs from the full
protocol). A benchmark's is a line of its table. Each has its `command`, `hardware` and `versions`,
which the file holds once for all their cells.
"""

import collections
import contextlib
import fcntl
import functools
import importlib.metadata
import json
import os
import platform
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pll_jax
from pll_jax._files import write_text

Cell = dict[str, Any]

FOLDER = Path(__file__).parent / "summaries"
_COPIED = ("flip", "method", "vary", "label", "protocol", "pairing", "settings", "failed_runs")
_ORIGIN = ("command", "hardware", "versions")


def cell(
    row: dict[str, Any], *, dataset: str, curve: str | None, reduced: list[str], command: str
) -> Cell:
    """What is kept of a result row."""
    scores = {name: row["scores"][name] for name in ("accuracy", "accuracy_with_candidates")}
    winners = collections.Counter(json.dumps(setting) for setting in row["chosen"])
    history = row["history"].get(curve)
    return {
        "dataset": dataset,
        **{key: row[key] for key in _COPIED},
        "scores": {name: _rounded(values) for name, values in scores.items()},
        "history": {curve: _rounded(history)} if history else {},
        "most_chosen": json.loads(winners.most_common(1)[0][0]),
        "seconds_per_fit": round(row["seconds"] / len(row["chosen"]), 3),
        "error": row["error"],
        "reduced": reduced,
        **origin(command),
    }


def origin(command: str) -> dict[str, str]:
    return {"command": command, "hardware": _hardware(), "versions": _versions()}


def measured_on(cells: Sequence[Cell]) -> str:
    """The machines and releases behind some cells. Only the summary names their commits."""
    hardware = " or ".join(sorted({one["hardware"] for one in cells}))
    found = {pair for one in cells for pair in re.findall(r"(\S*jax) ([^\s,]+)", one["versions"])}
    releases = (
        f"{name} {' or '.join(sorted(version for its, version in found if its == name))}"
        for name in ("pll-jax", "jax")
    )
    return f"{hardware}; {', '.join(releases)}"


def read(path: Path) -> list[Cell]:
    """The cells of a summary; none if there is no such file."""
    if not path.exists():
        return []
    content = json.loads(path.read_bytes())
    return [content["origins"][stored.pop("origin")] | stored for stored in content["cells"]]


@contextlib.contextmanager
def edited(path: Path) -> Iterator[list[Cell]]:
    """The cells of a summary, which are written back as the block leaves them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Parts of one experiment may run at the same time.
        cells = read(path)
        yield cells
        write_text(path, _as_json(cells))
    finally:
        os.close(lock)


def merge(path: Path, new: list[Cell]) -> list[Cell]:
    """Add cells, and return those left out because a reduced run never replaces a full one."""
    with edited(path) as stored:
        cells, left_out = {_place(old): old for old in stored}, []
        for one in new:
            old = cells.get(_place(one))
            if old and one["reduced"] and not old["reduced"] and not old["error"]:
                left_out.append(one)
            else:
                cells[_place(one)] = one
        stored[:] = [cells[place] for place in sorted(cells)]
    return left_out


def _place(one: Cell) -> tuple[str, str, str]:
    return one["dataset"], one["flip"] or "", one["label"]


def _as_json(cells: list[Cell]) -> str:
    """One line for each origin and cell, so that a diff shows what was run again."""
    origins: list[dict[str, str]] = []
    stored = []
    for one in cells:
        if (its := {key: one[key] for key in _ORIGIN}) not in origins:
            origins.append(its)
        rest = {key: value for key, value in one.items() if key not in _ORIGIN}
        stored.append(rest | {"origin": origins.index(its)})

    def lines(items: list[Any]) -> str:
        return ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)

    return f'{{"origins":[\n{lines(origins)}\n],"cells":[\n{lines(stored)}\n]}}\n'


def _rounded(values: list[float | None]) -> list[float | None]:
    return [None if value is None else float(f"{value:.4g}") for value in values]


@functools.cache
def _versions() -> str:
    # Through a shell, so that a machine without git gives no commit instead of an error.
    git = "git rev-parse --short HEAD"
    found = subprocess.run(git, shell=True, cwd=Path(__file__).parent, capture_output=True)
    commit = found.stdout.decode().strip() or "unknown"
    jax = importlib.metadata.version("jax")
    return f"pll-jax {pll_jax.__version__} at commit {commit}, jax {jax}"


def _hardware() -> str:
    import jax

    if jax.default_backend() != "cpu":
        return f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{cores} CPU core{'s' * (cores != 1)} ({model[1] if model else platform.machine()})"
