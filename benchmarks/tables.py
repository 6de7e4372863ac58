"""`auto` on real tables, beside ten lines of scikit-learn: accuracy, honesty and cold CPU time.

python -m benchmarks.tables [TABLE ...] [--seeds N] [--shuffled | --store] [--keep FILE]

It needs PLL_JAX_DATA. Each side is timed as a fresh process with an empty compilation cache. With
--keep, finished problems are added to FILE and not run again.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import pll_jax
from benchmarks import _figures, ten_lines
from benchmarks.table_problems import DESIGN, SETS, TABLES, problem

COLUMNS = ("auto", "boosting", "forest", "exact rows", "lead", "printed", "majority")
TIMES = ("auto, s", "baselines, s")


def timed(module: str, *arguments: Any, scratch: Path) -> tuple[float, str]:
    """The CPU seconds and the output of a fresh process."""
    # Idle OpenMP threads would spin, and count against the baselines.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    environment["JAX_COMPILATION_CACHE_DIR"] = str(scratch / "compiled")
    command = [sys.executable, "-m", module, *map(str, arguments)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, env=environment, capture_output=True, check=True, text=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output.stdout


def measure(name: str, sets: str, seed: int, shuffled: bool) -> dict[str, Any]:
    train, test = problem(name, sets, seed)
    order = np.random.default_rng(seed).permutation(len(train)) if shuffled else slice(None)
    arrays = {"features": train.features, "candidates": train.candidates[order]}
    flags = ["--group", "unit"] if train.groups is not None else []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rows, model, guesses = (scratch / name for name in ("rows.npz", "model", "guesses.npz"))
        np.savez(rows, **arrays, unit=train.groups if flags else 0, fresh=test.features)
        ours, printed = timed(
            "pll_jax", "fit", rows, "--json", "-o", model, *flags, scratch=scratch
        )
        theirs, _ = timed("benchmarks.ten_lines", rows, guesses, scratch=scratch)
        predicted = dict(np.load(guesses), auto=pll_jax.load_model(model).predict(test.features))
    predicted["exact rows"] = ten_lines.exact_rows_only(*arrays.values()).predict(test.features)
    row = {key: 100 * np.mean(labels == test.labels) for key, labels in predicted.items()}
    figures = json.loads(printed)
    single = figures["single_accuracy"]
    return row | {
        "lead": row["auto"] - max(row["boosting"], row["forest"]),
        "printed": 100 * single["value"],
        "majority": 100 * figures["majority"]["value"],
        "holds": bool(single["low"] <= row["auto"] / 100 <= single["high"]),
        "model": figures["model"],
        **dict(zip(TIMES, (ours, theirs), strict=True)),
    }


def summary(lines: list[dict[str, float]]) -> dict[str, float]:
    def each(key: str) -> np.ndarray:
        return np.array([line[key] for line in lines])

    ratios = each(TIMES[0]) / each(TIMES[1])
    return {
        "mean lead": each("lead").mean(),
        "worst lead": each("lead").min(),
        "printed less fresh": (each("printed") - each("auto")).mean(),
        "without sign": each("error").mean(),
        "intervals that hold": each("holds").sum(),
        "most printed over majority": (each("printed") - each("majority")).max(),
        "median time ratio": np.median(ratios),
        "worst time ratio": ratios.max(),
    }


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the sets among the rows")
    parser.add_argument("tables", nargs="*", default=list(TABLES), metavar="TABLE")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="FILE")
    args = parser.parse_args()
    figures, kept = _figures.Figures("tables", args.store), _figures.Kept(args.keep, measure)
    _figures.as_installed()
    for name, sets in ((name, sets) for name in args.tables for sets in SETS):
        rows = [kept(name, sets, seed, args.shuffled) for seed in range(args.seeds)]
        rows = [row | {"error": abs(row["printed"] - row["auto"])} for row in rows]
        mean = {k: np.mean([row[k] for row in rows]) for k in (*COLUMNS, *TIMES, "holds", "error")}
        figures.add(f"{name}, {sets}", mean | {"designed on": name in DESIGN})
    totals = _figures.Figures("tables", store=False)
    totals.add("all", summary(figures.lines))
    if others := [line for line in figures.lines if not line["designed on"]]:
        totals.add("not designed on", summary(others))


if __name__ == "__main__":
    main()
