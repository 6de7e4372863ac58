"""A benchmark's figures: printed as they come and, with --store, kept for the docs."""

import argparse
import compileall
import json
import math
import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

from experiments import _summaries

_HAS_ONE_CORE = joblib.cpu_count() == 1


def clock() -> float:
    """Seconds. On one core they are CPU time, ended subprocesses included; on more, wall time."""
    if not _HAS_ONE_CORE:
        return time.perf_counter()
    return time.process_time() + os.times().children_user + os.times().children_system


def as_installed(checkout: Path = Path(__file__).parents[1]) -> None:
    """Write the package's bytecode, as pip has done for its rivals, before a process is timed."""
    compileall.compile_dir(checkout / "pll_jax", quiet=1)


def parser(description: str | None, shuffles: str = "") -> argparse.ArgumentParser:
    """The flags that all benchmarks share. `shuffles` says what --shuffled shuffles."""
    made = argparse.ArgumentParser(description=(description or "").splitlines()[0])
    flags = made.add_mutually_exclusive_group()
    flags.add_argument("--store", action="store_true", help="keep the figures for the docs")
    if shuffles:
        flags.add_argument("--shuffled", action="store_true", help=f"shuffle {shuffles}")
    return made


class Figures:
    """The lines of one table, which is `experiments/summaries/NAME.json` if it is stored."""

    def __init__(self, name: str, store: bool) -> None:
        self.lines: list[dict[str, Any]] = []
        self._path = _summaries.FOLDER / f"{name}.json" if store else None

    def add(self, case: str, figures: dict[str, Any]) -> None:
        """Print a line. A stored one takes the place of an older line of the same case."""
        line = {"case": case} | {key: _plain(value) for key, value in figures.items()}
        if not self.lines or self.lines[-1].keys() != line.keys():
            print("\n|", " | ".join(line), "|\n|:--|" + "--:|" * len(figures))
        print("|", " | ".join("" if x is None else str(x) for x in line.values()), "|", flush=True)
        self.lines.append(line)
        if self._path:
            with _summaries.edited(self._path) as stored:
                by_case = {each["case"]: each for each in stored}
                stored[:] = (by_case | {case: line | _summaries.origin(_command())}).values()


class Kept:
    """`measure`, whose results are added to a file, if there is one, and not measured again."""

    def __init__(self, path: Path | None, measure: Callable[..., dict[str, Any]]) -> None:
        lines = path.read_text().splitlines() if path and path.exists() else []
        self._known = {tuple(key): row for key, row in map(json.loads, lines)}
        self._path, self._measure = path, measure

    def __call__(self, *key: Any) -> dict[str, Any]:
        if key not in self._known:
            self._known[key] = self._measure(*key)
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps([key, self._known[key]]), file=file)
        return self._known[key]


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    return value


def _command() -> str:
    """The command line, less the files, which mean nothing on another machine."""
    module, left_out = sys.modules["__main__"].__spec__, argparse.ArgumentParser(allow_abbrev=False)
    left_out.add_argument("--store", action="store_true")
    left_out.add_argument("--keep", "--out", "--plot")
    left_out.add_argument("--against")
    words = left_out.parse_known_args()[1]
    return shlex.join(["python", "-m", module.name if module else sys.argv[0], *words])
