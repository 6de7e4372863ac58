"""How long the commands keep a user waiting, and how many programs they compile.

[taskset -c CORE] python -m benchmarks.waiting [DATA...] [--against CHECKOUT] [--store]

With a checkout of the last release, a cold `compare` is measured in turns with that one instead.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import _figures

HERE = Path(__file__).parents[1]


class Ran(NamedTuple):
    seconds: float
    compiled: int
    printed: bytes


def run(arguments: list[str], cache: Path | str, checkout: Path = HERE) -> Ran:
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_EXPLAIN_CACHE_MISSES": "1",
    }
    began, command = _figures.clock(), [sys.executable, "-m", "pll_jax", *arguments]
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True)
    compiled = done.stderr.lower().count(b"compilation cache miss")
    return Ran(_figures.clock() - began, compiled, done.stdout)


def commands(data: str, figures: _figures.Figures) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache, model = Path(scratch, "cache"), str(Path(scratch, "model.npz"))
        compare, predict = ["compare", data, "--methods", "pll-bc"], ["predict", model, data]
        for label, arguments in {
            "--help": ["--help"],
            "compare, first": compare,
            "compare, again": compare,
            "fit": ["fit", data, "--method", "pll-bc", "-o", model],
            "predict, first": predict,
            "predict, again": predict,
        }.items():
            seconds, compiled, _ = run(arguments, cache)
            figures.add(label, {"seconds": seconds, "programs compiled": compiled})


def cold_compare(data: str, checkout: Path) -> Ran:
    with tempfile.TemporaryDirectory() as cache:
        return run(["compare", data, "--methods", "pll-bc", "--json"], cache, checkout)


def beside(release: Path, data: str, repeats: int) -> dict[str, Any]:
    """Each side's best time counts."""
    turns = [[cold_compare(data, each) for each in (HERE, release)] for _ in range(repeats)]
    print("Seconds:", [[round(x.seconds, 1) for x in turn] for turn in turns], file=sys.stderr)
    ours, theirs = map(min, zip(*turns, strict=True))
    (now,), (before,) = (json.loads(side.printed)["results"] for side in (ours, theirs))
    return {
        "seconds": ours.seconds,
        "last release, s": theirs.seconds,
        "speed-up": theirs.seconds / ours.seconds,
        "runs": now["runs"],
        "its runs": before["runs"],
        "accuracy": 100 * now["accuracy"],
        "its accuracy": 100 * before["accuracy"],
    }


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("data", nargs="*", default=["lost"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--repeats", type=int, default=3, help="turns, with --against")
    args = parser.parse_args()
    figures = _figures.Figures("race" if args.against else "waiting", args.store)
    for data in args.data:
        if args.against:
            figures.add(data, beside(args.against, data, args.repeats))
        else:
            commands(data, figures)


if __name__ == "__main__":
    main()
