"""How long the commands keep a user waiting, in turns with a checkout of the last release.

[taskset -c CORE] python -m benchmarks.waiting [DATA...] --against CHECKOUT [--store]

With DATA it is a cold `compare`. Without, it is `fit` and `predict` on a small table.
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
    printed: bytes


def run(arguments: list[str], checkout: Path) -> Ran:
    """With nothing in the cache of compiled programs."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        began, command = _figures.clock(), [sys.executable, "-m", "pll_jax", *arguments]
        done = subprocess.run(
            command, cwd=checkout, env=environment, capture_output=True, check=True
        )
        return Ran(_figures.clock() - began, done.stdout)


def commands(release: Path, repeats: int, figures: _figures.Figures) -> None:
    """Each side predicts with its own model."""
    table = str(HERE / "docs" / "examples" / "leaves.csv")
    with tempfile.TemporaryDirectory() as scratch:
        sides = {HERE: f"{scratch}/ours", release: f"{scratch}/theirs"}
        for words in (["--help"], ["fit", table, "-o", "MODEL"], ["predict", "MODEL", table]):
            turns = [
                [
                    run([model if x == "MODEL" else x for x in words], checkout).seconds
                    for checkout, model in sides.items()
                ]
                for _ in range(repeats)
            ]
            ours, theirs = map(min, zip(*turns, strict=True))
            times = {"seconds": ours, "last release, s": theirs, "speed-up": theirs / ours}
            figures.add(words[0], times)


def beside(release: Path, data: str, repeats: int) -> dict[str, Any]:
    """Each side's best time counts."""
    compare = ["compare", data, "--methods", "pll-bc", "--json"]
    turns = [[run(compare, each) for each in (HERE, release)] for _ in range(repeats)]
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
    parser.add_argument("data", nargs="*")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", required=True)
    parser.add_argument("--repeats", type=int, default=3, help="turns")
    args = parser.parse_args()
    figures = _figures.Figures("race" if args.data else "waiting", args.store)
    for checkout in (HERE, args.against):
        _figures.as_installed(checkout)
    for data in args.data:
        figures.add(data, beside(args.against, data, args.repeats))
    if not args.data:
        commands(args.against, args.repeats, figures)


if __name__ == "__main__":
    main()
